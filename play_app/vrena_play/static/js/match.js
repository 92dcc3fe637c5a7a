// What playing a match is on any device. It stands in for `Play`, and reads the states of `broadcast.py`.

import { HEAD, placeOf } from "./avatar.js";
import { pickup, projectile, weapon } from "./draw/arms.js";
import { TEAM_COLOURS, beacon, figure, pennant } from "./draw/figures.js";
import { Effects } from "./effects.js";
import { Session, nowS } from "./session.js";
import { Shots } from "./shots.js";
import { UP, along, clamp, length, sub, unit, yawOf } from "./vectors.js";

const KEPT_TICKS = 100;
const KEPT = {
  saved: "The match is saved.",
  delayed: "The server could not save the match yet. Tell the researcher.",
  empty: "Not saved: the match had hardly begun.",
  later: "The match is saved when it ends.",
};
const TEAMS = ["Blue", "Red"];

/** Tells `listeners` of `spawned(yaw)`, `finished(result)`, `ballot(players)` and `lost(reason)`. */
export class Match {
  constructor({ game, solid, sound }, listeners) {
    Object.assign(this, { arena: game.arena, rules: game.match, tickS: game.tick_s });
    Object.assign(this, { solid, sound, listeners });
    Object.assign(this, { result: null, recorded: true, roster: [], states: [], effects: null });
    this.shots = new Shots(solid, game.arena.physics.reach_m, sound);
    this.session = new Session(game, {
      heard: (message, run) => this.heard(message, run),
      ended: (run, ending) => run === this.session.run && this.ended(run, ending),
      lost: (reason) => {
        this.confirm?.(false);
        listeners.lost(reason);
      },
    });
  }

  get running() {
    return Boolean(this.session.run && !this.session.run.ending);
  }

  get ctf() {
    return this.rules.mode === "ctf";
  }

  start(player, options) {
    this.session.run = this.result = null;
    this.session.start(player, { ...options, recorded: true });
  }

  heard(message, run) {
    if (message.roster) this.roster = message.roster;
    if (message.type === "rated") this.confirm(message.kept);
    if (message.type === "ballot") this.balloted(message);
    if (!message.avatars) return;
    if (message.type === "spawned") {
      Object.assign(this, { states: [], result: null, startsAtS: nowS() + message.starts_in_s });
      this.effects = new Effects(this, run.you);
      run.playout.timeS = run.playout.newestS = message.tick * this.tickS;
    }
    this.states.push(message);
    this.effects.add(message);
    if (this.states.length > 2 * KEPT_TICKS) {
      this.states.splice(0, KEPT_TICKS);
      for (const track of run.tracks) track.forget(KEPT_TICKS);
    }
    const born = message.events.some(({ kind, player }) => kind === "spawn" && player === run.you);
    if (born || message.type === "spawned")
      this.listeners.spawned(yawOf(run.tracks[run.you].at(Infinity).rotations[HEAD]));
  }

  ended(run, { outcome, winner, kept }) {
    const won = winner === (this.ctf ? run.you % 2 : run.you);
    const name = this.ctf ? TEAMS[winner] : this.roster[winner]?.name;
    const decided = winner === null ? "A draw" : won ? "You win" : `${name} wins`;
    const title = { left: "You left", stopped: "Stopped" }[outcome] ?? decided;
    if (won) this.sound.fanfare();
    this.result = { title, lines: [KEPT[kept]], outcome: won ? "won" : outcome };
    this.listeners.finished(this.result);
  }

  balloted({ run, slots }) {
    if (!this.result) return; // The player has asked for the next match already.
    this.ballotRun = run;
    this.listeners.ballot(this.standings(this.states.at(-1)).filter(({ slot }) => slots.includes(slot)));
  }

  /** Resolves to whether the rating is on the server's disk. */
  rate(slot, choice, reason) {
    if (!this.session.socket) return Promise.resolve(false);
    this.session.send({ type: "rate", run: this.ballotRun, slot, choice, reason: reason.toWellFormed() });
    return new Promise((resolve) => (this.confirm = resolve));
  }

  /** The players, best first. */
  standings(state) {
    const { score, kills, deaths } = state;
    return this.roster
      .map((seat, slot) => ({ ...seat, slot, score: score[slot], kills: kills[slot], deaths: deaths[slot] }))
      .sort((one, other) => other.score - one.score);
  }

  /** One line on how the match stands. */
  scoreLine({ state, you }) {
    const scores = state.side_scores;
    if (this.ctf) return `Blue ${scores[0]} : ${scores[1]} Red`;
    return `You ${scores[you]} : ${Math.max(...scores.filter((_, slot) => slot !== you))} best rival`;
  }

  /** What the player most needs to know just now, if anything. */
  alert({ state, you }) {
    if (!this.running) return "";
    if (nowS() < this.startsAtS) return `The match starts in ${Math.ceil(this.startsAtS - nowS())}`;
    if (!state.alive[you]) return `You are back in ${Math.max(1, Math.ceil(state.respawn_s))}`;
    if (state.carrying[you]) return "You have the flag. Take it to your base.";
    return state.flags[you % 2]?.state === "carried" ? "The enemy has your flag." : "";
  }

  /** The moment to draw, or null while waiting for a match. */
  moment(frameS) {
    const { run } = this.session;
    if (!run) return null;
    const { you } = run;
    const timeS = Math.max(run.playout.advance(nowS(), frameS), this.states[0].tick * this.tickS);
    const past = this.states.findLast(({ tick }) => tick * this.tickS <= timeS);
    const state = this.running ? past : this.states.at(-1);
    // A life begins far from where the last one ended, so nothing is blended across a death.
    const unbroken = (slot) => this.states.at(-1).alive[slot] === state.alive[slot];
    const avatars = run.tracks.map((track, slot) =>
      track.at(unbroken(slot) ? timeS : state.tick * this.tickS),
    );
    const me = avatars[you];
    const eye = along(me.position, UP, this.arena.physics.eye_m);
    const alive = this.running && state.alive[you];
    const rush = alive ? clamp(length(me.velocity) / this.arena.physics.hook_speed_mps, 0, 1) : 0;
    const others = avatars.flatMap((avatar, slot) =>
      slot !== you && state.alive[slot] ? [{ avatar, slot, ...this.roster[slot] }] : [],
    );
    const kindsOf = (slot) => state.weapon[slot].map((kind) => this.rules.weapons[kind]);
    const props = [
      ...others.flatMap(({ avatar, slot, team }) => [
        ...figure(avatar, team ?? "red"),
        ...kindsOf(slot).flatMap((kind, hand) => weapon(placeOf(avatar, hand), avatar.rotations[hand], kind)),
        ...(state.carrying[slot] ? pennant(placeOf(avatar, HEAD), team === "red" ? "blue" : "red") : []),
      ]),
      ...this.rules.pickups.flatMap((each, index) => pickup(each, state.stocked[index], nowS())),
      ...state.projectiles.flatMap((row) =>
        projectile(row.slice(0, 3), row.slice(3, 6), this.rules.weapons[row[6]], eye),
      ),
      ...this.effects.props(timeS, avatars, eye),
      ...this.goalBeacon(state, you, eye),
    ];
    const toFeetM = -this.arena.physics.height_m / 2;
    const flags = state.flags
      .filter((flag) => flag.state !== "carried")
      .map(({ team, position }) => ({ team, position: along(position, UP, toFeetM) }));
    this.sound.wind(rush);
    const scene = { props, flags, subject: me, reach: { from: eye, metres: this.arena.physics.reach_m } };
    const inSight = others.filter(({ avatar }) => {
      const span = sub(placeOf(avatar, HEAD), eye);
      return this.solid.cast(eye, unit(span), length(span)) === Infinity;
    });
    return { me, you, eye, timeS, rush, state, alive, inSight, weapons: kindsOf(you), scene };
  }

  /** Marks the enemy's base, or for a carrier their own. */
  goalBeacon(state, you, eye) {
    if (!this.ctf) return [];
    const team = TEAMS[state.carrying[you] ? you % 2 : 1 - (you % 2)].toLowerCase();
    const place = along(this.arena.flags.find((flag) => flag.team === team).position, UP, 4);
    return length(sub(place, eye)) > 8 ? beacon(place, eye, nowS(), TEAM_COLOURS[team]) : [];
  }
}
