// Playing in a headset: tracked launchers, a pointer for each, the sign, and the veil.

import { weapon } from "./draw/arms.js";
import { HOOK_COLOURS } from "./draw/figures.js";
import { ball, rod } from "./draw/props.js";
import { clock } from "./page/match_hud.js";
import { nowS } from "./session.js";
import { FORWARD, add, along, dot, ease, facing, length, rotate, sub, unit, wrap, yawOf } from "./vectors.js";

const HOW_TO_S = 6;
const FACING_COS = 0.9;

export class InHeadset {
  constructor({ renderer, solid, game }, play, headset, consented) {
    Object.assign(this, { renderer, solid, play, headset, arena: game.arena });
    Object.assign(this, { vignette: 0, signYaw: 0, problem: null });
    this.grip = consented ? "Grip: record a run" : "To be recorded, leave VR and give your consent.";
  }

  frame(frameS) {
    const { play, headset } = this;
    const command = headset.command();
    play.session.command(command);
    const moment = play.moment(frameS);
    const centre = moment?.me.position ?? this.arena.start;
    const inWorld = (pose) => ({ ...pose, position: add(centre, pose.position) });
    const head = inWorld(headset.head);

    const props = headset.hands.flatMap((pose, hand) => {
      if (!pose || !moment) return [];
      const { position, rotation } = inWorld(pose);
      const [aim, down] = [command.aims[hand], command.buttons[hand] && (moment.alive ?? play.running)];
      if (play.shots.follow(hand, down, position, aim, moment.me, frameS)) headset.pulse(hand);
      return [
        ...play.shots.props(hand, position, rotation),
        ...(moment.weapons ? weapon(position, rotation, moment.weapons[hand]) : []),
        ...(down ? [] : this.pointer(hand, position, aim)),
      ];
    });
    this.vignette +=
      ((headset.comfort.vignette ? (moment?.rush ?? 0) : 0) - this.vignette) * ease(frameS, 0.15);
    // Walls cannot stop a real head, so the view goes dark while it is through one.
    const inWall =
      this.solid.cast(centre, unit(headset.head.position), length(headset.head.position)) < Infinity;
    this.renderer.draw({
      ...moment?.scene,
      eyes: headset.eyes.map(inWorld),
      framebuffer: headset.framebuffer,
      props: [...(moment?.scene.props ?? []), ...props],
      veil: { vignette: this.vignette, blackout: Number(inWall) },
      sign: this.sign(head, inWall ? ["Step back", "Your head is in a wall."] : this.words(moment), frameS),
    });
  }

  /** The crosshair of a hand: lit, with a dot, when it points at something within reach. */
  pointer(hand, origin, aim) {
    const distanceM = this.solid.cast(origin, aim, this.arena.physics.reach_m);
    const reaches = distanceM < Infinity;
    const look = { colour: reaches ? HOOK_COLOURS[hand] : [0.5, 0.5, 0.5], glow: 1 };
    const beam = rod(origin, along(origin, aim, Math.min(distanceM, 2)), 0.003, { ...look, opacity: 0.5 });
    return reaches ? [beam, ball(along(origin, aim, distanceM), 0.02 + 0.014 * distanceM, look)] : [beam];
  }

  words(moment) {
    const { play } = this;
    if (play.rules && !this.headset.calibrating) return this.matchWords(moment);
    if (this.problem) return ["Disconnected", this.problem, this.grip, "A or X: practise"];
    if (this.headset.calibrating) return ["Look around", "Turn your head quickly left and right."];
    if (play.result) return [play.result.title, ...play.result.lines, this.grip, "A or X: practise"];
    if (!moment) return ["Connecting"];
    if (play.recorded) return [`Recording ${moment.timeS.toFixed(0)} s`, "Grip: stop"];
    const howTo =
      moment.timeS < HOW_TO_S ? ["Point high, hold a trigger, let go to fly.", "Reach the red flag."] : [];
    return [`Practice ${moment.timeS.toFixed(0)} s`, ...howTo, this.grip];
  }

  matchWords(moment) {
    const { play } = this;
    if (this.problem) return ["Disconnected", this.problem, "A or X: join again"];
    if (!moment) return ["Waiting", "for the match to start"];
    if (play.result)
      return [play.result.title, play.scoreLine(moment), ...play.result.lines, "A or X: play again"];
    const team = play.ctf ? ` · you are ${play.roster[moment.you].team}` : "";
    return [
      `Health ${moment.state.health} · ${clock(play, moment.timeS)}`,
      play.scoreLine(moment) + team,
      play.alert(moment),
      nowS() < play.startsAtS + HOW_TO_S ? "Grips hook. Triggers shoot." : play.effects.news.at(-1),
      this.faced(moment),
    ].filter(Boolean);
  }

  /** A headset shows no names over heads, so the sign names whoever is nearest the middle of the view. */
  faced({ inSight, eye }) {
    const gaze = rotate(this.headset.head.rotation, FORWARD);
    const cos = ({ avatar }) => dot(gaze, unit(sub(avatar.position, eye)));
    const [nearest] = inSight.filter((each) => cos(each) > FACING_COS).sort((a, b) => cos(b) - cos(a));
    return nearest && `In view: ${nearest.name}`;
  }

  /** It trails the head, since text that is fixed to the eyes strains them. In flight it is small and low. */
  sign(head, lines, frameS) {
    this.signYaw += wrap(yawOf(head.rotation) - this.signYaw) * ease(frameS, 0.4);
    const low = this.play.running && !this.headset.calibrating;
    const rotation = facing(this.signYaw, low ? -0.42 : 0.1);
    return {
      lines,
      rotation,
      widthM: low ? 0.9 : 1.3,
      place: add(head.position, rotate(rotation, [0, 0, -1.6])),
    };
  }
}
