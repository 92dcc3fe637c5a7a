// Mouse and keyboard. The view turns at once, and the server hears of it afterwards.

import { FORWARD, clamp, facing, rotate } from "./vectors.js";

const RADIANS_PER_COUNT = 0.0022;
const MOST_PITCH = 1.55;
const MOUSE_HANDS = { 0: 0, 2: 1 };
const KEY_HANDS = { KeyA: 0, KeyD: 1 };
const NO_LOCK = "The browser did not hand over the mouse. Wait a second, and click again.";

/** False on a phone or a tablet, whose only pointer is a finger. */
export function hasMouse() {
  const touchOnly = matchMedia("(pointer: coarse)").matches && !matchMedia("(any-hover: hover)").matches;
  return "requestPointerLock" in Element.prototype && !touchOnly;
}

/**
 * Tells `listeners` of `clicked()` and `pressed(code)` while it holds the pointer, and then of `released()`.
 * In a match the mouse buttons shoot, and only the keys hook.
 */
export class Desktop {
  yaw = 0;
  pitch = 0;

  constructor({ renderer, game, preferences }, listeners) {
    this.canvas = renderer.canvas;
    this.eyeM = game.arena.physics.eye_m;
    this.releaseAll();
    const whileLocked = (type, handle) =>
      document.addEventListener(type, (event) => this.locked && !event.repeat && handle(event));
    const hold = (pair, hand, down) => {
      if (hand === undefined) return;
      this[pair][hand] = down;
      listeners.clicked();
    };
    const mousePair = game.match ? "triggers" : "buttons";

    whileLocked("mousemove", ({ movementX, movementY }) => {
      const rate = RADIANS_PER_COUNT * preferences.sensitivity;
      const upward = preferences.invert ? movementY : -movementY;
      this.yaw -= movementX * rate;
      this.pitch = clamp(this.pitch + upward * rate, -MOST_PITCH, MOST_PITCH);
    });
    whileLocked("mousedown", (event) => hold(mousePair, MOUSE_HANDS[event.button], true));
    whileLocked("mouseup", (event) => hold(mousePair, MOUSE_HANDS[event.button], false));
    whileLocked("keyup", (event) => hold("buttons", KEY_HANDS[event.code], false));
    whileLocked("keydown", (event) => {
      if (event.code === "Escape") this.unlock();
      else if (event.code in KEY_HANDS) hold("buttons", KEY_HANDS[event.code], true);
      else listeners.pressed(event.code);
    });
    whileLocked("contextmenu", (event) => event.preventDefault());
    // A touch screen has no Esc key, so there a touch is the way out.
    whileLocked("touchstart", () => this.unlock());
    document.addEventListener("pointerlockchange", () => {
      this.releaseAll();
      if (!this.locked) listeners.released();
    });
  }

  get locked() {
    return document.pointerLockElement === this.canvas;
  }

  get rotation() {
    return facing(this.yaw, this.pitch);
  }

  /** Resolves once the pointer is locked. Some browsers report a refusal by a promise, and some by an event. */
  lock() {
    if (this.locked) return Promise.resolve();
    const listening = new AbortController();
    const { signal } = listening;
    return new Promise((resolve, reject) => {
      const refused = () => reject(new Error(NO_LOCK));
      document.addEventListener("pointerlockchange", () => this.locked && resolve(), { signal });
      document.addEventListener("pointerlockerror", refused, { signal });
      this.canvas.requestPointerLock()?.catch(refused);
    }).finally(() => listening.abort());
  }

  unlock() {
    if (this.locked) document.exitPointerLock();
  }

  releaseAll() {
    this.buttons = [false, false];
    this.triggers = [false, false];
  }

  face(yaw) {
    this.yaw = yaw;
    this.pitch = 0;
  }

  /** Both hooks fire from the eyes. Nothing tracks the hands, so the server's body model poses them. */
  command() {
    const aim = rotate(this.rotation, FORWARD);
    return {
      aims: [aim, aim],
      buttons: [...this.buttons],
      triggers: [...this.triggers],
      head: [0, this.eyeM, 0, ...this.rotation],
      hands: [null, null],
    };
  }
}
