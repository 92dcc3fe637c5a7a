// Adaptive rotation: equations 1 to 5 of Makarov et al., "Adapting First-Person Shooter Video Game for
// Playing with Virtual Reality Headsets".

import { wrap } from "./vectors.js";

const CALIBRATION_S = 3;
const LEAST_PEAK = 10; // rad/s². Below this the head has not been turned quickly, and tremor would be amplified.
const LONGEST_FRAME_S = 0.5;

export class AdaptiveRotation {
  peak = 0;
  watchedS = 0;
  yaw = null;
  speed = null;

  /** Until then, the player is asked for quick turns, whose highest acceleration becomes a_max. */
  get calibrated() {
    return this.watchedS >= CALIBRATION_S && this.peak >= LEAST_PEAK;
  }

  /** After a gap in tracking, the head's jump is not a turn. */
  forget() {
    this.yaw = this.speed = null;
  }

  /** How much further than the head the view turns in this frame: φ′ₙ − φₙ. */
  extraTurn(yaw, frameS) {
    if (frameS <= 0) return 0;
    if (frameS > LONGEST_FRAME_S) this.forget();
    const turned = this.yaw === null ? null : wrap(yaw - this.yaw);
    // The size of ω is used, so that turns to the left and to the right are treated alike.
    const speed = turned === null ? null : Math.abs(turned) / frameS; // (1)
    const acceleration = this.speed === null ? 0 : (speed - this.speed) / frameS; // (2)
    this.yaw = yaw;
    this.speed = speed;
    if (!this.calibrated) {
      this.watchedS += frameS;
      this.peak = Math.max(this.peak, acceleration);
      return 0;
    }
    const gain = acceleration >= 0 ? 1 + Math.min(acceleration / this.peak, 1) : 1; // (3)
    return (gain - 1) * (turned ?? 0); // (4) and (5)
  }
}
