// What weapons, pickups and shots look like, in the colours of the videos.

import { UP, along, facing, length, sub } from "../vectors.js";
import { partsAt } from "./figures.js";
import { ball, rod } from "./props.js";

const KINDS = {
  pistol: { colour: [1, 0.98, 0.88], barrelM: 0.16, boreM: 0.026, blastM: 0.3 },
  railgun: { colour: [0.24, 1, 0.67], barrelM: 0.46, boreM: 0.028, blastM: 0.8 },
  plasma: { colour: [0.88, 0.35, 1], barrelM: 0.24, boreM: 0.055, blastM: 3 },
  rocket: { colour: [1, 0.59, 0.16], barrelM: 0.34, boreM: 0.075, blastM: 8 },
  health: { colour: [0.3, 1, 0.35] },
  death: { colour: [1, 0.3, 0.25], blastM: 3 },
};
const STEEL = { colour: [0.3, 0.33, 0.4] };
const lit = (kind, opacity = 1) => ({ colour: KINDS[kind].colour, glow: 0.8, opacity });

/** It sits on top of a hand's launcher. */
export function weapon(place, rotation, kind, size = 1) {
  const { barrelM, boreM } = KINDS[kind];
  const part = (z, widthM, lengthM, look) =>
    partsAt(place, rotation)(
      "rod",
      [0, 0.04 + boreM / 2, size * z],
      [size * widthM, size * widthM, size * lengthM],
      look,
    );
  const rings = [0.3, 0.62, 0.94].map((share) => part(0.1 - share * barrelM, 1.3 * boreM, 0.018, lit(kind)));
  return [part(0.1 - barrelM / 2, boreM, barrelM, STEEL), ...rings];
}

/** Its halo stays, faintly, while it is gone. */
export function pickup({ kind, position }, stocked, timeS) {
  const below = along(position, UP, -0.6);
  const halo = rod(below, along(below, UP, 0.04), 1.4, lit(kind, stocked ? 0.7 : 0.15));
  if (!stocked) return [halo];
  const place = along(position, UP, 0.1 * Math.sin(2 * timeS));
  const rotation = facing(1.5 * timeS);
  const bar = (size) => partsAt(place, rotation)("box", [0, 0, 0], size, lit(kind));
  const thing =
    kind === "health" ? [bar([0.8, 0.26, 0.26]), bar([0.26, 0.8, 0.26])] : weapon(place, rotation, kind, 4);
  return [halo, ...thing, ball(place, 1.3, lit(kind, 0.14))];
}

/** One's own leaves from the eyes, so it starts small. */
export function projectile(place, direction, kind, eye) {
  const widthM = Math.min(kind === "rocket" ? 0.4 : 0.26, length(sub(place, eye)) / 14);
  const trail = rod(place, along(place, direction, -5 * widthM), 0.6 * widthM, lit(kind, 0.45));
  return [ball(place, widthM, lit(kind)), trail];
}

/** `age` runs from 0 to 1. */
export function tracer(from, to, kind, age) {
  const [widthM, opacity] = kind === "railgun" ? [0.06, 1 - age] : [0.02, 1 - 3.5 * age];
  return opacity > 0 ? [rod(from, to, widthM, lit(kind, 0.9 * opacity))] : [];
}

/** It stops short of the eyes, so that being hit does not blind. */
export function blast(place, kind, age, eye) {
  const widthM = Math.min(KINDS[kind].blastM * (0.3 + 0.7 * Math.sqrt(age)), length(sub(place, eye)) / 4);
  return [ball(place, widthM, lit(kind, 0.55 * (1 - age)))];
}
