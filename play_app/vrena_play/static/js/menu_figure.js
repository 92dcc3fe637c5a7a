// The figure behind the menu, posed in mid-swing on whatever the level offers.

import { add, along, lookingAlong, rotate, scale, unit } from "./vectors.js";

export function menuFigure(eye, view, rays) {
  const position = add(eye, rotate(view, [1.5, -0.25, -3.6]));
  const aims = [
    [0.75, 0.75, 0.35],
    [-0.55, 0.8, 0.1],
  ].map((aim) => unit(rotate(view, aim)));
  const distancesM = aims.map((aim) => rays.cast(position, aim));
  const gaze = unit(rotate(view, [-0.35, 0.2, 1]));
  return {
    position,
    velocity: scale(gaze, 10),
    anchors: aims.map((aim, hand) => along(position, aim, distancesM[hand])),
    offsets: [...aims.map((aim) => along([0, 0.3, 0], aim, 0.75)), [0, 0.7, 0]],
    rotations: [...aims, gaze].map(lookingAlong),
    hooked: distancesM.map(Number.isFinite),
  };
}
