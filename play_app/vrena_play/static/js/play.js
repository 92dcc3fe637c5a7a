// What playing is on any device: the runs, the other figures, the ghost and the result.

import { HEAD } from "./avatar.js";
import { beacon, figure, ghost } from "./draw/figures.js";
import { Session, nowS } from "./session.js";
import { Shots } from "./shots.js";
import { UP, along, clamp, length, sub, yawOf } from "./vectors.js";

const TITLES = { flag: "Flag", fell: "You fell", timeout: "Out of time", stopped: "Stopped" };
const KEPT = {
  saved: "The run is saved.",
  delayed: "The server could not save the run yet. Tell the researcher.",
  empty: "Not saved: there was too little play in it.",
  practice: "Practice is not recorded.",
};

export const seconds = (timeS) => `${timeS.toFixed(2)} s`;

/** Tells `listeners` of `spawned(yaw)`, `finished(result)`, `saved()` and `lost(reason)`. */
export class Play {
  constructor({ game, solid, sound, preferences }, listeners) {
    Object.assign(this, { arena: game.arena, sound, preferences, listeners });
    Object.assign(this, { best: null, rival: null, result: null, recorded: false });
    this.shots = new Shots(solid, game.arena.physics.reach_m, sound);
    this.session = new Session(game, {
      spawned: (run) => {
        this.result = null;
        listeners.spawned(yawOf(run.tracks[run.you].at(0).rotations[HEAD]));
      },
      ended: (run, ending) => this.ended(run, ending),
      lost: listeners.lost,
    });
  }

  get running() {
    return Boolean(this.session.run && !this.session.run.ending);
  }

  get ghost() {
    return this.rival ?? (this.preferences.raceBest ? this.best : null);
  }

  start(player, options) {
    this.recorded = options.recorded;
    this.session.start(player, { ...options, seed: this.rival?.seed ?? null });
  }

  ended(run, { outcome, time_s: timeS, kept }) {
    const { rival, best } = this;
    const lines = [];
    if (outcome === "flag") {
      const marginS = rival?.outcome === "flag" ? rival.durationS - timeS : null;
      if (marginS !== null)
        lines.push(`${seconds(Math.abs(marginS))} ${marginS > 0 ? "ahead of" : "behind"} ${rival.name}`);
      if (best)
        lines.push(timeS < best.durationS ? "A new best!" : `Your best is ${seconds(best.durationS)}`);
      if (!best || timeS < best.durationS) this.best = run.tracks[run.you];
      this.sound.fanfare();
    }
    if (kept === "saved") this.listeners.saved();
    if (run !== this.session.run) return;
    this.result = { title: `${TITLES[outcome]} · ${seconds(timeS)}`, lines: [...lines, KEPT[kept]], outcome };
    this.listeners.finished(this.result);
  }

  /** The moment to draw, or null before the first spawn. `rush` runs from 0 at rest to 1 at top speed. */
  moment(frameS) {
    const { run } = this.session;
    if (!run) return null;
    const timeS = run.playout.advance(nowS(), frameS);
    const avatars = run.tracks.map((track) => track.at(timeS));
    const me = avatars[run.you];
    const eye = along(me.position, UP, this.arena.physics.eye_m);
    const rush = this.running ? clamp(length(me.velocity) / this.arena.physics.hook_speed_mps, 0, 1) : 0;
    const goalM = length(sub(this.arena.goal, me.position));
    const props = [
      ...avatars.flatMap((avatar, seat) => (seat === run.you ? [] : figure(avatar, run.tracks[seat].team))),
      ...(this.ghost && this.running ? ghost(this.ghost.at(timeS), eye) : []),
      ...(goalM > 8 ? beacon(along(this.arena.goal, UP, 3.2), eye, nowS()) : []),
    ];
    this.sound.wind(rush);
    const reach = { from: eye, metres: this.arena.physics.reach_m };
    return { me, eye, timeS, rush, goalM, scene: { props, subject: me, reach } };
  }
}
