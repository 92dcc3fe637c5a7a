// One's own hooks. A rope leaves on the click, toward where it will probably hit, and then follows the server.

import { launcher, muzzleOf, rope } from "./draw/figures.js";
import { along, clamp, mix } from "./vectors.js";

const FLIGHT_S = 0.09;
const CONFIRMED_WITHIN_S = 0.5;

export class Shots {
  constructor(solid, reachM, sound) {
    Object.assign(this, { solid, reachM, sound, shots: [null, null] });
  }

  /** Call it in every frame. It says whether the hook has just caught. */
  follow(hand, down, origin, aim, me, frameS) {
    const shot = this.shots[hand];
    if (!down) this.shots[hand] = null;
    else if (shot) {
      shot.ageS += frameS;
      if (shot.ageS > FLIGHT_S && me.hooked[hand])
        Object.assign(shot, { target: me.anchors[hand], holds: true });
      else if (shot.ageS > CONFIRMED_WITHIN_S) shot.holds = false;
    } else {
      const distanceM = this.solid.cast(origin, aim, this.reachM);
      const holds = distanceM < Infinity;
      this.shots[hand] = { ageS: 0, holds, target: along(origin, aim, Math.min(distanceM, this.reachM)) };
      this.sound[holds ? "caught" : "missed"](hand);
      return holds;
    }
    return false;
  }

  anchor(hand) {
    return this.shots[hand]?.holds ? this.shots[hand].target : null;
  }

  props(hand, place, rotation) {
    const shot = this.shots[hand];
    const opacity = shot?.holds ? 1 : clamp(1 - (shot?.ageS ?? 1) / 0.25, 0, 1);
    if (!opacity) return launcher(place, rotation, hand, true);
    const muzzle = muzzleOf(place, rotation);
    const tip = mix(muzzle, shot.target, clamp(shot.ageS / FLIGHT_S, 0.1, 1));
    return [...launcher(place, rotation, hand, false), ...rope(muzzle, tip, hand, opacity)];
  }
}
