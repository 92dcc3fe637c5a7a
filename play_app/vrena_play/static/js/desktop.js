// Mouse and keyboard. The view turns here and now, and the server hears of it afterwards.

import { FORWARD, clamp, facing, rotate } from "./vectors.js";

const RADIANS_PER_COUNT = 0.0022;
const MOUSE_HANDS = { 0: 0, 2: 1 };
const KEY_HANDS = { KeyA: 0, KeyD: 1 };

/**
 * Tells `listeners` of `clicked()`, `pressed(code)` and `left()`, while it holds the pointer.
 * When `armed`, the mouse buttons shoot, and only the keys hook.
 */
export class Desktop {
  constructor(canvas, eyeM, preferences, armed, listeners) {
    Object.assign(this, { canvas, eyeM, yaw: 0, pitch: 0, buttons: [false, false], triggers: [false, false] });
    const whileLocked = (type, obey) =>
      document.addEventListener(type, (event) => this.locked && !event.repeat && obey(event));
    const hold = (hand, down, shoots = false) => {
      if (hand === undefined) return;
      (shoots ? this.triggers : this.buttons)[hand] = down;
      listeners.clicked();
    };

    whileLocked("mousemove", ({ movementX, movementY }) => {
      const rate = RADIANS_PER_COUNT * preferences.sensitivity;
      this.yaw -= movementX * rate;
      this.pitch = clamp(this.pitch - movementY * rate * (preferences.invert ? -1 : 1), -1.55, 1.55);
    });
    whileLocked("mousedown", (event) => hold(MOUSE_HANDS[event.button], true, armed));
    whileLocked("mouseup", (event) => hold(MOUSE_HANDS[event.button], false, armed));
    whileLocked("keyup", (event) => hold(KEY_HANDS[event.code], false));
    whileLocked("keydown", (event) => {
      if (event.code === "Escape") this.unlock();
      else if (event.code in KEY_HANDS) hold(KEY_HANDS[event.code], true);
      else listeners.pressed(event.code);
    });
    whileLocked("contextmenu", (event) => event.preventDefault());
    document.addEventListener("pointerlockchange", () => {
      this.buttons = [false, false];
      this.triggers = [false, false];
      if (!this.locked) listeners.left();
    });
  }

  get locked() {
    return document.pointerLockElement === this.canvas;
  }

  async lock() {
    try {
      await this.canvas.requestPointerLock();
    } catch {
      throw new Error("The browser did not hand over the mouse. Wait a second, and click again.");
    }
  }

  unlock() {
    if (this.locked) document.exitPointerLock();
  }

  face(yaw) {
    Object.assign(this, { yaw, pitch: 0 });
  }

  get rotation() {
    return facing(this.yaw, this.pitch);
  }

  /** Both hooks fire from the eyes. Nothing tracks the hands, so the server's body model poses them. */
  command() {
    const aim = rotate(this.rotation, FORWARD);
    const head = [0, this.eyeM, 0, ...this.rotation];
    const [buttons, triggers] = [[...this.buttons], [...this.triggers]];
    return { aims: [aim, aim], buttons, triggers, head, hands: [null, null] };
  }
}
