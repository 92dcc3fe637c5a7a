// Playing on a screen: the first-person view, with a launcher in each lower corner.

import { weapon } from "./draw/arms.js";
import { showPlay } from "./page/hud.js";
import { showMatch, showWaiting } from "./page/match_hud.js";
import {
  FORWARD,
  UNTURNED,
  add,
  blend,
  ease,
  inverse,
  lookingAlong,
  mix,
  rotate,
  sub,
  turn,
  unit,
} from "./vectors.js";

const FIELD_DEG = 76;
const RUSH_DEG = 9;

export class OnScreen {
  constructor({ renderer, solid, preferences }, play, desktop) {
    Object.assign(this, {
      renderer,
      solid,
      preferences,
      play,
      desktop,
      rush: 0,
      pointing: [UNTURNED, UNTURNED],
    });
  }

  frame(frameS) {
    const { play, desktop } = this;
    const command = desktop.command();
    play.session.command(command);
    const moment = play.moment(frameS);
    if (!moment) return play.rules && showWaiting();
    const { me, eye, scene, weapons, alive = play.running } = moment;

    const props = [0, 1].flatMap((hand) => {
      play.shots.follow(hand, command.buttons[hand] && alive, eye, command.aims[hand], me, frameS);
      const pose = this.handPose(hand, eye, frameS);
      return [...play.shots.props(hand, ...pose), ...(weapons ? weapon(...pose, weapons[hand]) : [])];
    });
    this.rush += (moment.rush - this.rush) * ease(frameS, 0.3);
    const fieldDeg = FIELD_DEG + (this.preferences.speedEffects ? RUSH_DEG * this.rush ** 2 : 0);
    const dust = this.preferences.speedEffects && play.running ? me.velocity : null;
    const camera = { position: eye, rotation: desktop.rotation, fieldDeg };
    this.renderer.drawOnScreen(camera, { ...scene, props: [...scene.props, ...props], dust }, frameS);
    const aimedM = this.solid.cast(eye, command.aims[0]);
    if (play.rules) showMatch(play, moment, camera, aimedM);
    else showPlay(play, moment, aimedM);
  }

  /** A launcher stays with the view, so that it never lags, and leans toward its anchor. */
  handPose(hand, eye, frameS) {
    const { rotation } = this.desktop;
    const anchor = this.play.shots.anchor(hand);
    const place = add(eye, rotate(rotation, [0.76 * hand - 0.38, -0.31, -0.6]));
    const toward = anchor
      ? mix(FORWARD, unit(rotate(inverse(rotation), sub(anchor, place))), 0.45)
      : [0, 0.2, -1];
    this.pointing[hand] = blend(this.pointing[hand], lookingAlong(toward), ease(frameS, 0.06));
    return [place, turn(rotation, this.pointing[hand])];
  }
}
