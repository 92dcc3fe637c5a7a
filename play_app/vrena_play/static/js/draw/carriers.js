// What teleporters, pads and lifts look like. Each is a box that the level's surfaces may not show.

import { UNTURNED, UP, add, along, lookingAlong, mix, rotate, scale, sub, unit } from "../vectors.js";
import { prop, rod } from "./props.js";

const TELEPORTER = [0.75, 0.35, 1];
const PAD = [0.3, 1, 0.45];
const LIFT = [1, 0.8, 0.2];
const MARGIN_M = 0.03; // A box that is flush with a wall would flicker.
const THIRDS = [0, 1 / 3, 2 / 3];

export function carrierProps({ teleporters, pads, lifts }, timeS) {
  return [
    ...teleporters.flatMap((each) => teleporter(each, timeS)),
    ...pads.flatMap((each) => pad(each, timeS)),
    ...lifts.flatMap((each) => lift(each, timeS)),
  ];
}

const lit = (colour, opacity = 1) => ({ colour, glow: 0.8, opacity });

function box(low, high, look) {
  const size = sub(high, low).map((metres) => metres + 2 * MARGIN_M);
  return prop("box", mix(low, high, 0.5), UNTURNED, size, look);
}

/** The four corners of a box's outline, at a height. */
function corners([lowX, , lowZ], [highX, , highZ], y) {
  return [
    [lowX, y, lowZ],
    [highX, y, lowZ],
    [highX, y, highZ],
    [lowX, y, highZ],
  ];
}

function outline(low, high, y, look) {
  return corners(low, high, y).map((corner, i, all) => rod(corner, all[(i + 1) % 4], 0.08, look));
}

function posts(low, high, look) {
  return corners(low, high, low[1]).map((foot) => rod(foot, [foot[0], high[1], foot[2]], 0.08, look));
}

/** A shimmering doorway, and a faint disc where it leads. */
function teleporter({ low, high, to }, timeS) {
  return [
    box(low, high, lit(TELEPORTER, 0.5 + 0.12 * Math.sin(3 * timeS))),
    ...posts(low, high, lit(TELEPORTER)),
    ...outline(low, high, high[1], lit(TELEPORTER)),
    rod(to, along(to, UP, 0.02), 1, lit(TELEPORTER, 0.3)),
  ];
}

/** A plate, with arrowheads that fly the way that it throws. */
function pad({ low, high, velocity }, timeS) {
  const top = [high[0], Math.min(high[1], low[1] + 0.1), high[2]];
  const way = unit(velocity);
  const across = rotate(lookingAlong(way), [0.4, 0, 0]);
  const ahead = rotate(lookingAlong(way), [0, 0.4, 0]);
  const arrowheads = THIRDS.flatMap((start) => {
    const share = (start + timeS / 1.2) % 1;
    const tip = along(mix(low, top, 0.5), way, 0.5 + 2.2 * share);
    const barbs = [across, scale(across, -1), ahead, scale(ahead, -1)];
    return barbs.map((barb) =>
      rod(tip, add(along(tip, way, -0.4), barb), 0.07, lit(PAD, 0.95 * (1 - share))),
    );
  });
  return [box(low, top, lit(PAD)), ...arrowheads];
}

/** A shaft with a plate at its bottom, and frames that rise through it. */
function lift({ low, high }, timeS) {
  const rising = THIRDS.flatMap((start) => {
    const y = mix(low, high, (start + timeS / 2) % 1)[1];
    return outline(low, high, y, lit(LIFT, 0.7));
  });
  return [
    box(low, [high[0], low[1], high[2]], lit(LIFT)),
    box(low, high, lit(LIFT, 0.12)),
    ...posts(low, high, lit(LIFT)),
    ...rising,
  ];
}
