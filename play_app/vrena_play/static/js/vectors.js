// Vectors, xyzw quaternions and column-major matrices, as plain arrays. +Y is up, and things look along −Z.

export const UP = [0, 1, 0];
export const FORWARD = [0, 0, -1];
export const UNTURNED = [0, 0, 0, 1];

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const wrap = (angle) => Math.atan2(Math.sin(angle), Math.cos(angle));
/** The share of the way to its goal that an eased value covers in a frame. */
export const ease = (frameS, lagS) => 1 - Math.exp(-frameS / lagS);

export const add = (a, b) => a.map((value, i) => value + b[i]);
export const sub = (a, b) => a.map((value, i) => value - b[i]);
export const scale = (a, factor) => a.map((value) => value * factor);
export const along = (a, b, distance) => a.map((value, i) => value + b[i] * distance);
export const mix = (a, b, share) => a.map((value, i) => value + (b[i] - value) * share);
export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
export const length = (a) => Math.sqrt(dot(a, a));
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];

export const inverse = ([x, y, z, w]) => [-x, -y, -z, w];
export const blend = (a, b, share) => unit(mix(a, dot(a, b) < 0 ? scale(b, -1) : b, share));

/** The rotation `b`, and then `a`. */
export function turn([ax, ay, az, aw], [bx, by, bz, bw]) {
  return [
    aw * bx + ax * bw + ay * bz - az * by,
    aw * by - ax * bz + ay * bw + az * bx,
    aw * bz + ax * by - ay * bx + az * bw,
    aw * bw - ax * bx - ay * by - az * bz,
  ];
}

export function rotate(rotation, vector) {
  const twice = scale(cross(rotation, vector), 2);
  return add(along(vector, twice, rotation[3]), cross(rotation, twice));
}

export function facing(yaw, pitch = 0) {
  return turn([0, Math.sin(yaw / 2), 0, Math.cos(yaw / 2)], [Math.sin(pitch / 2), 0, 0, Math.cos(pitch / 2)]);
}

export const lookingAlong = ([x, y, z]) => facing(Math.atan2(-x, -z), Math.atan2(y, Math.hypot(x, z)));

/** The twist about the vertical. Unlike the heading of the gaze, it stays steady when one looks straight up. */
export const yawOf = (rotation) => wrap(2 * Math.atan2(rotation[1], rotation[3]));

export function placing(position, rotation, [wide, tall, long] = [1, 1, 1]) {
  const axes = [
    [wide, 0, 0],
    [0, tall, 0],
    [0, 0, long],
  ];
  return [...axes.flatMap((axis) => [...rotate(rotation, axis), 0]), ...position, 1];
}

export function viewing(position, rotation) {
  return placing(rotate(inverse(rotation), scale(position, -1)), inverse(rotation));
}

/** With no far plane, so that it suits a level of any size. */
export function perspective(verticalRad, aspect, nearM) {
  const focal = 1 / Math.tan(verticalRad / 2);
  return [focal / aspect, 0, 0, 0, 0, focal, 0, 0, 0, 0, -1, -1, 0, 0, -2 * nearM, 0];
}
