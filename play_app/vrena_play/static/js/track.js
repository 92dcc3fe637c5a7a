// Figures over time: a whole run that was fetched, or a live one that grows as states arrive.

import { avatarOf, between } from "./avatar.js";
import { clamp, ease, length, sub } from "./vectors.js";

const TELEPORT_MPS = 60;

export class Track {
  /** `rows` has an avatar's row for each of `times`. */
  constructor({ name, source, outcome = null, seed = null, team = "blue", times = [], rows = [] }) {
    this.name = name;
    this.source = source;
    this.outcome = outcome;
    this.seed = seed;
    this.team = team;
    this.times = [];
    this.rows = [];
    /** For each row, the level distance covered so far. It times a walker's steps. */
    this.walkedM = [];
    times.forEach((timeS, row) => this.append(timeS, rows[row]));
  }

  get durationS() {
    return this.times.at(-1);
  }

  append(timeS, row) {
    const last = this.rows.at(-1) ?? row;
    this.walkedM.push((this.walkedM.at(-1) ?? 0) + Math.hypot(row[0] - last[0], row[2] - last[2]));
    this.times.push(timeS);
    this.rows.push(row);
  }

  forget(rows) {
    this.times.splice(0, rows);
    this.rows.splice(0, rows);
    this.walkedM.splice(0, rows);
  }

  at(timeS) {
    let early = 0;
    let late = this.times.length - 1;
    while (late - early > 1) {
      const middle = (early + late) >> 1;
      if (this.times[middle] <= timeS) early = middle;
      else late = middle;
    }
    const stepS = this.times[late] - this.times[early] || 1;
    const before = avatarOf(this.rows[early]);
    const after = avatarOf(this.rows[late]);
    let share = clamp((timeS - this.times[early]) / stepS, 0, 1);
    // Blending across a teleport would drag the figure through the walls.
    const stepM = length(sub(after.position, before.position));
    if (stepM > 2 && stepM > TELEPORT_MPS * stepS) share = Math.floor(share);
    const walkedM = this.walkedM[early] + (this.walkedM[late] - this.walkedM[early]) * share;
    return { ...between(before, after, share), walkedM };
  }
}

const LEAST_DELAY_S = 0.025;
const MOST_DELAY_S = 0.2;

/** Which moment of a live run to draw: just far enough behind the states that their uneven arrival is hidden. */
export class Playout {
  timeS = 0;
  newestS = 0;
  jitterS = 0;
  /** The page's clock less the game's. */
  offsetS = null;

  startAt(timeS) {
    this.timeS = timeS;
    this.newestS = timeS;
  }

  arrived(timeS, nowS) {
    const offsetS = nowS - timeS;
    // The quickest arrival sets the clock. It creeps later, in case the server itself has slipped.
    this.offsetS = Math.min(offsetS, (this.offsetS ?? offsetS) + 0.001);
    // After the game has paused, the clock jumps.
    this.offsetS = Math.max(this.offsetS, offsetS - MOST_DELAY_S);
    this.jitterS = Math.max(offsetS - this.offsetS, this.jitterS * 0.98);
    this.newestS = timeS;
  }

  advance(nowS, frameS) {
    if (this.offsetS === null) return 0;
    const goalS = nowS - this.offsetS - Math.min(LEAST_DELAY_S + this.jitterS, MOST_DELAY_S);
    const steadyS = this.timeS + frameS;
    this.timeS = clamp(steadyS + (goalS - steadyS) * ease(frameS, 0.25), this.timeS, this.newestS);
    return this.timeS;
  }
}
