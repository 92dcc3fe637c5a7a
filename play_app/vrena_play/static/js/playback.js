// Watching a recording or a policy's run, from behind the player or through their eyes.

import { HEAD, placeOf } from "./avatar.js";
import { UP, along, clamp, ease, facing, rotate, wrap, yawOf } from "./vectors.js";

const BOOM_M = 4.2;

export class Playback {
  timeS = 0;
  speed = 1;
  paused = false;
  throughEyes = false;
  boomM = BOOM_M;
  /** How far the viewer has dragged the camera around the player, and up. */
  orbit = 0;
  tilt = -0.2;

  constructor({ renderer, rays, travel }, track) {
    this.renderer = renderer;
    this.rays = rays;
    this.travel = travel;
    this.track = track;
    this.yaw = yawOf(track.at(0).rotations[HEAD]);
  }

  togglePause() {
    if (this.timeS >= this.track.durationS) this.timeS = 0;
    this.paused = !this.paused;
  }

  drag(rightPx, downPx) {
    this.orbit -= 0.006 * rightPx;
    this.tilt = clamp(this.tilt - 0.006 * downPx, -1.4, 1);
  }

  frame(frameS) {
    const { track, renderer, travel } = this;
    if (!this.paused) this.timeS = Math.min(this.timeS + frameS * this.speed, track.durationS);
    if (this.timeS >= track.durationS) this.paused = true;
    const avatar = track.at(this.timeS);
    const camera = this.throughEyes
      ? { position: placeOf(avatar, HEAD), rotation: avatar.rotations[HEAD], fieldDeg: 76 }
      : this.chaseCamera(avatar, frameS);
    const props = this.throughEyes ? travel.ownProps(avatar) : travel.figure(avatar, track.team);
    renderer.drawOnScreen(
      camera,
      { props, subject: avatar, dust: this.paused || !travel.hooks ? null : avatar.velocity },
      frameS,
    );
  }

  /** The boom shortens at once for a wall, and grows back slowly. */
  chaseCamera(avatar, frameS) {
    this.yaw += wrap(yawOf(avatar.rotations[HEAD]) - this.yaw) * ease(frameS, 0.5);
    const rotation = facing(this.yaw + this.orbit, this.tilt);
    const pivot = along(avatar.position, UP, 0.8);
    const back = rotate(rotation, [0, 0, 1]);
    const freeM = Math.max(0, this.rays.cast(pivot, back, BOOM_M + 0.3) - 0.3);
    this.boomM = Math.min(freeM, this.boomM + (BOOM_M - this.boomM) * ease(frameS, 0.5));
    return { position: along(pivot, back, this.boomM), rotation, fieldDeg: 64 };
  }
}
