// What a match's events leave behind for a moment: tracers, blasts, sounds and the news.

import { placeOf } from "./avatar.js";
import { blast, tracer } from "./draw/weapons.js";
import { nowS } from "./session.js";
import { add, length, rotate, sub } from "./vectors.js";

const LASTS_S = 0.5;
const NEWS_S = 6;
const MOST_NEWS = 4;
const FLAG_VERBS = { take: "took", drop: "dropped", return: "returned", capture: "captured" };

export class Effects {
  /** Impacts and deaths that are still drawn. */
  marks = [];
  newsItems = [];
  health = null;
  /** When the player was last hurt, and when they last hit someone. */
  hurtS = -Infinity;
  hitS = -Infinity;

  constructor(match, you) {
    this.match = match;
    this.you = you;
  }

  add({ tick, events, avatars, health }) {
    const { rules, sound, tickS } = this.match;
    const timeS = tick * tickS;
    const placeOfSlot = (slot) => avatars[slot].slice(0, 3);
    if (health < this.health) {
      this.hurtS = nowS();
      sound.hurt();
    }
    this.health = health;
    this.marks = this.marks.filter((mark) => timeS - mark.timeS < 2 * LASTS_S);
    for (const event of events) {
      const { kind, player, other } = event;
      const weapon = rules.weapons[event.weapon];
      if (kind === "shot") sound.shot(weapon, length(sub(placeOfSlot(player), placeOfSlot(this.you))));
      if (kind === "impact") this.marks.push({ ...event, weapon, timeS });
      if (kind === "kill") this.marks.push({ weapon: "death", position: placeOfSlot(other), timeS });
      if (kind === "pickup" && player === this.you) sound.pickedUp();
      if (event.hit && player === this.you) this.hitS = nowS();
      const text = this.newsOf(event);
      if (text) this.newsItems = [...this.newsItems, { text, atS: nowS() }].slice(-MOST_NEWS);
    }
  }

  newsOf({ kind, player, other }) {
    const name = (slot) => this.match.roster[slot].name;
    if (kind === "kill")
      return player === other ? `${name(player)} died` : `${name(player)} killed ${name(other)}`;
    if (!(kind in FLAG_VERBS)) return null;
    const flag = `${other ? "red" : "blue"} flag`;
    return player < 0 ? `The ${flag} went home` : `${name(player)} ${FLAG_VERBS[kind]} the ${flag}`;
  }

  get news() {
    return this.newsItems.filter(({ atS }) => nowS() - atS < NEWS_S).map(({ text }) => text);
  }

  props(timeS, avatars, eye) {
    return this.marks.flatMap((mark) => {
      const age = (timeS - mark.timeS) / LASTS_S;
      if (age < 0 || age >= 1 || !this.match.running) return [];
      const burst = blast(mark.position, mark.weapon, age, eye);
      if (!["pistol", "railgun"].includes(mark.weapon)) return burst;
      const shooter = avatars[mark.player];
      mark.from ??= add(placeOf(shooter, mark.hand), rotate(shooter.rotations[mark.hand], [0, 0.06, -0.5]));
      return [...burst, ...tracer(mark.from, mark.position, mark.weapon, age)];
    });
  }
}
