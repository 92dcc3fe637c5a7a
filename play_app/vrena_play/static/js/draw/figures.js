// What players, hooks and flags look like, as lists of props.

import { HEAD, placeOf } from "../avatar.js";
import {
  FORWARD,
  UP,
  add,
  along,
  clamp,
  facing,
  length,
  lookingAlong,
  mix,
  rotate,
  scale,
  sub,
  turn,
  yawOf,
} from "../vectors.js";
import { ball, prop, rod } from "./props.js";

export const HOOK_COLOURS = [
  [0.15, 0.8, 1],
  [1, 0.5, 0.12],
];
export const TEAM_COLOURS = { blue: [0.25, 0.5, 1], red: [1, 0.25, 0.22] };
export const SHELL = { colour: [0.9, 0.92, 0.96] };
export const JOINT = { colour: [0.2, 0.22, 0.28] };
export const VISOR = { colour: [0.3, 0.95, 1], glow: 0.6 };
const GHOST = { colour: [0.55, 1, 0.75], glow: 0.35, opacity: 0.5 };
const MUZZLE_M = 0.07;

/** Props in a part's own frame. */
export const partsAt = (place, rotation) => (shape, offset, size, look) =>
  prop(shape, add(place, rotate(rotation, offset)), rotation, size, look);

export function launcher(place, rotation, hand, loaded) {
  const part = partsAt(place, rotation);
  const lit = { colour: HOOK_COLOURS[hand], glow: 0.8 };
  return [
    part("rod", [0, 0, 0.02], [0.058, 0.058, 0.15], JOINT),
    part("ball", [0, 0.002, 0.09], [0.082, 0.08, 0.24], SHELL),
    part("rod", [0, 0, -0.03], [0.066, 0.066, 0.012], lit),
    part("rod", [0, 0, -0.058], [0.07, 0.07, 0.022], SHELL),
    part("box", [0, 0.039, 0.085], [0.008, 0.008, 0.09], lit),
    part("box", [0, -0.06, 0.1], [0.03, 0.1, 0.045], JOINT),
    ...(loaded ? [part("ball", [0, 0, -0.08], [0.036, 0.036, 0.09], lit)] : []),
  ];
}

export const muzzleOf = (place, rotation) => along(place, rotate(rotation, FORWARD), MUZZLE_M);

/** It is drawn in lengths that thicken toward the anchor, so that it shows from afar. */
export function rope(from, to, hand, opacity = 1) {
  const lit = { colour: HOOK_COLOURS[hand], glow: 0.9, opacity };
  const cuts = [0, 0.03, 0.1, 0.25, 0.55, 1];
  const widthM = (share) => 0.01 + 0.0025 * share * length(sub(to, from));
  const lengths = cuts
    .slice(1)
    .map((end, i) => rod(mix(from, to, cuts[i]), mix(from, to, end), widthM(end), lit));
  return [
    ...lengths,
    ball(to, 5 * widthM(1), lit),
    ball(to, 11 * widthM(1), { ...lit, opacity: 0.2 * opacity }),
  ];
}

export function hooksOf(avatar) {
  return [0, 1].flatMap((hand) => {
    const place = placeOf(avatar, hand);
    const rotation = avatar.rotations[hand];
    const hooked = avatar.hooked[hand];
    const line = hooked ? rope(muzzleOf(place, rotation), avatar.anchors[hand], hand) : [];
    return [...launcher(place, rotation, hand, !hooked), ...line];
  });
}

/** A hovering robot. Only its head and hands are known, so the rest hangs from the head and trails behind. */
export function figure(avatar, team) {
  const paint = { colour: TEAM_COLOURS[team] };
  const eyes = placeOf(avatar, HEAD);
  const gaze = avatar.rotations[HEAD];
  const ahead = facing(yawOf(gaze));
  const lean = clamp(-0.035 * rotate(facing(-yawOf(gaze)), avatar.velocity)[2], -0.5, 0.5);
  const posture = turn(ahead, facing(0, -lean));
  const head = partsAt(eyes, gaze);
  const body = partsAt(eyes, posture);
  const arms = [0, 1].flatMap((hand) => {
    const shoulder = add(eyes, rotate(posture, [0.56 * hand - 0.28, -0.3, 0.05]));
    const wrist = along(placeOf(avatar, hand), rotate(avatar.rotations[hand], FORWARD), -0.14);
    return [ball(shoulder, 0.19, paint), rod(shoulder, wrist, 0.07, JOINT)];
  });
  return [
    head("ball", [0, 0.02, 0.04], [0.31, 0.33, 0.34], SHELL),
    head("ball", [0, 0.02, -0.05], [0.27, 0.15, 0.22], VISOR),
    body("ball", [0, -0.47, 0.05], [0.52, 0.58, 0.36], SHELL),
    body("ball", [-0.09, -0.46, 0.24], [0.16, 0.44, 0.17], paint),
    body("ball", [0.09, -0.46, 0.24], [0.16, 0.44, 0.17], paint),
    body("ball", [0, -0.42, -0.11], [0.13, 0.13, 0.06], { ...paint, glow: 0.8 }),
    body("ball", [0, -0.82, 0.05], [0.3, 0.3, 0.24], JOINT),
    body("ball", [0, -1.1, 0.05], [0.34, 0.62, 0.28], paint),
    body("ball", [0, -1.48, 0.05], [0.13, 0.36, 0.13], { colour: [0.5, 0.9, 1], glow: 1, opacity: 0.7 }),
    ...arms,
    ...hooksOf(avatar),
  ];
}

/** A figure's props as a ghost. It fades as it nears the eyes, so that it never blocks the view. */
export function ghost(props, avatar, eye) {
  const opacity = GHOST.opacity * clamp(length(sub(placeOf(avatar, HEAD), eye)) / 2 - 0.6, 0, 1);
  return opacity ? props.map((each) => ({ ...each, ...GHOST, opacity })) : [];
}

export function flag({ position, team }, timeS) {
  const cloth = { colour: TEAM_COLOURS[team], glow: 0.45 };
  const top = along(position, UP, 3.4);
  const edge = (i) => add(top, [0.18 * i, -0.62, 0.035 * i * Math.sin(0.8 * i - 4 * timeS)]);
  const strips = Array.from({ length: 9 }, (_, i) => {
    const [x, , z] = sub(edge(i + 1), edge(i));
    const size = [0.02, 1.05, Math.hypot(x, z) + 0.01];
    return prop("box", mix(edge(i), edge(i + 1), 0.5), facing(Math.atan2(x, z)), size, cloth);
  });
  const swell = (timeS / 1.6) % 1;
  return [
    rod(position, top, 0.08, SHELL),
    ball(top, 0.2, { ...cloth, glow: 1 }),
    rod(position, along(position, UP, 0.12), 1.2, JOINT),
    rod(position, along(position, UP, 0.03), 1.2 + 2.8 * swell, {
      ...cloth,
      glow: 1,
      opacity: 0.6 * (1 - swell),
    }),
    ...strips,
  ];
}

/** A flag on its carrier's back. */
export function pennant(head, team) {
  const cloth = { colour: TEAM_COLOURS[team], glow: 0.8 };
  const top = along(head, UP, 1.4);
  const middle = add(top, [0.3, -0.3, 0.3]);
  return [rod(head, top, 0.05, SHELL), prop("box", middle, facing(Math.PI / 4), [0.03, 0.6, 0.85], cloth)];
}

/** Shows through walls, at one size whatever the distance. */
export function beacon(place, eye, timeS, paint = TEAM_COLOURS.red) {
  const sizeM = (0.03 + 0.002 * Math.sin(4 * timeS)) * length(sub(place, eye));
  const rotation = turn(lookingAlong(sub(place, eye)), [0, 0, Math.sin(Math.PI / 8), Math.cos(Math.PI / 8)]);
  const diamond = (share, colour) =>
    prop("box", place, rotation, scale([1, 1, 0.01], share * sizeM), { colour, glow: 1, onTop: true });
  return [diamond(1, [1, 1, 1]), diamond(0.72, paint)];
}
