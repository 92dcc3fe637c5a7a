// One's own hooks. A rope leaves on the click, toward where it will probably hit, and then follows the server.

import { launcher, muzzleOf, rope } from "./draw/figures.js";
import { along, clamp, mix } from "./vectors.js";

const FLIGHT_S = 0.09;
const CONFIRMED_WITHIN_S = 0.5;

export class OwnHooks {
  /** Each hand's shot, while its button is down. */
  shots = [null, null];

  constructor(rays, reachM, sound) {
    this.rays = rays;
    this.reachM = reachM;
    this.sound = sound;
  }

  /** Call it in every frame. It says whether the hook has just caught. */
  follow(hand, down, origin, aim, me, frameS) {
    const shot = this.shots[hand];
    if (!down) {
      this.shots[hand] = null;
      return false;
    }
    if (!shot) return this.fire(hand, origin, aim);
    shot.ageS += frameS;
    if (shot.ageS > FLIGHT_S && me.hooked[hand]) {
      shot.target = me.anchors[hand];
      shot.holds = true;
    } else if (shot.ageS > CONFIRMED_WITHIN_S) {
      shot.holds = false;
    }
    return false;
  }

  fire(hand, origin, aim) {
    const distanceM = this.rays.cast(origin, aim, this.reachM);
    const holds = distanceM < Infinity;
    this.shots[hand] = { ageS: 0, holds, target: along(origin, aim, Math.min(distanceM, this.reachM)) };
    if (holds) this.sound.caught(hand);
    else this.sound.missed(hand);
    return holds;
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
