// Where the player's room lies in the game: which point of it is the avatar's eyes, and how it is turned.

import { add, along, clamp, facing, rotate, sub, turn, yawOf } from "./vectors.js";

const MOST_WANDER_M = 2.8; // With an arm's length, this stays within the 4 m that a command can express.

/** A pose is `{position, rotation}`. */
export class Rig {
  constructor(eyeM) {
    this.eyes = [0, eyeM, 0];
    this.origin = [0, 0, 0];
    this.yaw = 0;
  }

  /** From the room to an offset from the body's centre, along the world's axes. */
  place({ position, rotation }) {
    const turned = facing(this.yaw);
    return {
      position: add(this.eyes, rotate(turned, sub(position, this.origin))),
      rotation: turn(turned, rotation),
    };
  }

  /** Put the head at the avatar's eyes, whether the player sits or stands, and face it along `yaw`. */
  centre(head, yaw) {
    this.origin = head.position;
    this.yaw = yaw - yawOf(head.rotation);
  }

  /** Turn about the head, so that the view turns without sliding. */
  turnBy(angle, head) {
    this.origin = sub(head.position, rotate(facing(-angle), sub(head.position, this.origin)));
    this.yaw += angle;
  }

  /** Drag the origin along if the player walks too far from it. */
  follow(head) {
    const away = sub(head.position, this.origin);
    this.origin = along(this.origin, away, clamp(1 - MOST_WANDER_M / Math.hypot(...away), 0, 1));
  }
}
