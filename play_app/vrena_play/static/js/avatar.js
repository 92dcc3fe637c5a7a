// A figure at one moment, from the row of numbers that `avatars.py` makes.

import { add, blend, mix } from "./vectors.js";

export const HEAD = 2;

export function avatarOf(row) {
  const some = (start, count, size) =>
    Array.from({ length: count }, (_, i) => row.slice(start + i * size, start + (i + 1) * size));
  return {
    position: row.slice(0, 3),
    velocity: row.slice(3, 6),
    anchors: some(6, 2, 3),
    offsets: some(12, 3, 3),
    rotations: some(21, 3, 4),
    buttons: row.slice(33, 35).map(Boolean),
    hooked: row.slice(35, 37).map(Boolean),
    grounded: Boolean(row[37]),
  };
}

export const placeOf = (avatar, part) => add(avatar.position, avatar.offsets[part]);

/** Hooks do not blend: they are those of the later moment, which shows a catch as early as it is known. */
export function between(before, after, share) {
  return {
    ...after,
    position: mix(before.position, after.position, share),
    velocity: mix(before.velocity, after.velocity, share),
    offsets: before.offsets.map((offset, part) => mix(offset, after.offsets[part], share)),
    rotations: before.rotations.map((rotation, part) => blend(rotation, after.rotations[part], share)),
  };
}
