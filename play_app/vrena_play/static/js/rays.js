// Rays against the level, for the crosshair and the cameras. The server alone decides what a hook hits.

import { cross, dot, sub } from "./vectors.js";

export const TRIANGLE_FLOATS = 15;
const LEAF_SIZE = 8;

/** From `/api/level`. `creases` says, for each corner, whether the opposite edge is one. */
export function trianglesOf(floats) {
  return Array.from({ length: floats.length / TRIANGLE_FLOATS }, (_, number) => {
    const [a, b, c, colour, creases] = [0, 3, 6, 9, 12].map((place) => {
      const start = number * TRIANGLE_FLOATS + place;
      return [floats[start], floats[start + 1], floats[start + 2]];
    });
    return { corners: [a, b, c], colour, creases };
  });
}

export class RayCaster {
  constructor(triangles) {
    this.root = split(triangles.map((triangle) => triangle.corners));
  }

  /** The distance along a unit direction to the first surface, or Infinity. */
  cast(origin, direction, withinM = Infinity) {
    let nearestM = Infinity;
    for (const waiting = [this.root]; waiting.length;) {
      const node = waiting.pop();
      if (!meetsBox(node, origin, direction, Math.min(nearestM, withinM))) continue;
      if (node.halves) waiting.push(...node.halves);
      else for (const corners of node.faces) nearestM = Math.min(nearestM, hit(corners, origin, direction));
    }
    return nearestM <= withinM ? nearestM : Infinity;
  }
}

/** A bounding volume hierarchy, halved along each box's longest side. */
function split(faces) {
  const low = [Infinity, Infinity, Infinity];
  const high = [-Infinity, -Infinity, -Infinity];
  for (const corners of faces) {
    for (const corner of corners) {
      for (let axis = 0; axis < 3; axis++) {
        low[axis] = Math.min(low[axis], corner[axis] - 1e-3);
        high[axis] = Math.max(high[axis], corner[axis] + 1e-3);
      }
    }
  }
  if (faces.length <= LEAF_SIZE) return { low, high, faces };
  const size = sub(high, low);
  const axis = size.indexOf(Math.max(...size));
  const middle = ([a, b, c]) => a[axis] + b[axis] + c[axis];
  faces.sort((one, other) => middle(one) - middle(other));
  const half = faces.length >> 1;
  return { low, high, halves: [split(faces.slice(0, half)), split(faces.slice(half))] };
}

function meetsBox({ low, high }, origin, direction, withinM) {
  let enters = 0;
  let leaves = withinM;
  for (let axis = 0; axis < 3; axis++) {
    const one = (low[axis] - origin[axis]) / direction[axis];
    const other = (high[axis] - origin[axis]) / direction[axis];
    enters = Math.max(enters, Math.min(one, other));
    leaves = Math.min(leaves, Math.max(one, other));
  }
  return enters <= leaves;
}

/** Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection". */
function hit([a, b, c], origin, direction) {
  const ab = sub(b, a);
  const ac = sub(c, a);
  const from = sub(origin, a);
  const p = cross(direction, ac);
  const q = cross(from, ab);
  const area = dot(ab, p);
  const u = dot(from, p) / area;
  const v = dot(direction, q) / area;
  const distanceM = dot(ac, q) / area;
  return u >= -1e-7 && v >= -1e-7 && u + v <= 1 + 1e-7 && distanceM > 0 ? distanceM : Infinity;
}
