// Who is playing: the pseudonym and the consent. Neither passes to the next person at a shared computer.

import { byId, setText } from "./elements.js";

const IDLE_S = 180;

/** Asks `listeners.inUse()` before it times out, and tells them of `playerChanged()`. */
export class PlayerForm {
  /** Who played last, until someone else takes over. */
  lastPlayer = null;

  constructor(listeners) {
    this.listeners = listeners;
    byId("pseudonym").addEventListener("input", () => this.lastPlayer && this.forgetPlayer());
    byId("next-player").addEventListener("click", () => {
      this.clear();
      byId("pseudonym").focus();
    });
    for (const type of ["pointermove", "pointerdown", "keydown"])
      addEventListener(type, () => this.stayAwake());
  }

  /** The fields of the `join` message. Practice needs neither a pseudonym nor consent. */
  read(recorded) {
    const pseudonym = byId("pseudonym").value.trim();
    const consent = byId("consent").checked;
    if (recorded && !(pseudonym && consent)) {
      byId("tab-play").click();
      byId(pseudonym ? "consent" : "pseudonym").focus();
      const otherwise = document.body.dataset.match ? "" : ", or just practise";
      throw new Error(pseudonym ? `Tick the consent line first${otherwise}.` : "Choose a pseudonym first.");
    }
    this.lastPlayer = { pseudonym: pseudonym || "guest", consent: consent && Boolean(pseudonym) };
    setText("last-player", this.lastPlayer.pseudonym);
    byId("last-player-note").hidden = false;
    return this.lastPlayer;
  }

  clear() {
    byId("pseudonym").value = "";
    byId("consent").checked = false;
    this.forgetPlayer();
  }

  forgetPlayer() {
    if (this.lastPlayer?.consent) byId("consent").checked = false;
    this.lastPlayer = null;
    byId("last-player-note").hidden = true;
    this.listeners.playerChanged();
  }

  /** A page that no one has touched for a while is taken to be waiting for the next person. */
  stayAwake() {
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(
      () => (this.listeners.inUse() ? this.stayAwake() : this.clear()),
      1000 * IDLE_S,
    );
  }
}
