// The still behind the menu: a camera at the start, and a figure. The menu covers the left of it.

import { FORWARD, UP, add, along, facing, lookingAlong, rotate, scale, sub, turn, unit } from "./vectors.js";

const HEADINGS = 16;

/** Looks toward the goal, past a figure in mid-swing on whatever the level offers. */
export function hookBackdrop({ start, goal, physics }, rays) {
  const [x, , z] = sub(goal, start);
  const eye = along(start, UP, physics.eye_m);
  const view = turn(facing(0.4), lookingAlong([x, 0.16 * Math.hypot(x, z), z]));
  const position = add(eye, rotate(view, [1.5, -0.25, -3.6]));
  const aims = [
    [0.75, 0.75, 0.35],
    [-0.55, 0.8, 0.1],
  ].map((aim) => unit(rotate(view, aim)));
  const distancesM = aims.map((aim) => rays.cast(position, aim));
  const gaze = unit(rotate(view, [-0.35, 0.2, 1]));
  const avatar = {
    position,
    velocity: scale(gaze, 10),
    anchors: aims.map((aim, hand) => along(position, aim, distancesM[hand])),
    offsets: [...aims.map((aim) => along([0, 0.3, 0], aim, 0.75)), [0, 0.7, 0]],
    rotations: [...aims, gaze].map(lookingAlong),
    hooked: distancesM.map(Number.isFinite),
  };
  return { eye, view, avatar };
}

/** Looks along the longest open line, where a figure comes running. */
export function walkBackdrop({ start, physics }, rays) {
  const eye = along(start, UP, physics.eye_m);
  const wayOf = (yaw) => rotate(facing(yaw), FORWARD);
  const openM = (yaw) => Math.min(rays.cast(start, wayOf(yaw)), 1000);
  const yaws = Array.from({ length: HEADINGS }, (_, i) => (2 * Math.PI * i) / HEADINGS);
  const yaw = yaws.reduce((best, each) => (openM(each) > openM(best) ? each : best));
  const ownYaw = yaw + Math.PI - 0.9;
  const avatar = {
    position: along(start, wayOf(yaw), Math.min(2.2 * physics.height_m, openM(yaw) - physics.radius_m)),
    velocity: scale(wayOf(ownYaw), physics.run_speed_mps),
    offsets: [null, null, [0, physics.eye_m, 0]],
    rotations: [null, null, facing(ownYaw)],
    hooked: [false, false],
    grounded: true,
    walkedM: 0.35 * physics.height_m,
  };
  return { eye, view: facing(yaw + 0.35, -0.03), avatar };
}
