// WebXR: the tracked head and controllers, their buttons, and the ways of turning.

import { AdaptiveRotation } from "./adaptive.js";
import { Rig } from "./rig.js";
import { FORWARD, rotate, yawOf } from "./vectors.js";

const SIDES = ["left", "right"];
// The buttons of WebXR's "xr-standard" mapping.
const TRIGGER = 0;
const GRIP = 1;
const LOWER_BUTTON = 4;
const UPPER_BUTTON = 5;
const SNAP_RAD = Math.PI / 6;

export async function headsetProblem() {
  if (!window.isSecureContext) return "VR needs an https link, or localhost.";
  const supported = await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false);
  return supported ? null : "This browser has found no headset.";
}

/**
 * Tells `listeners` of `frame(frameS)`, `gripped()`, `practise()`, `coverage()`, `hidden()` and `left()`.
 * In a match the triggers shoot, and the grips hook.
 */
export class Headset {
  static async enter({ renderer: { gl }, game }, comfort, listeners) {
    const session = await navigator.xr.requestSession("immersive-vr");
    try {
      await gl.makeXRCompatible();
      session.updateRenderState({
        baseLayer: new XRWebGLLayer(session, gl),
        depthNear: 0.05,
        depthFar: 5000,
      });
      return new Headset(session, await session.requestReferenceSpace("local"), game, comfort, listeners);
    } catch (error) {
      session.end();
      throw error;
    }
  }

  constructor(session, space, game, comfort, listeners) {
    this.session = session;
    this.space = space;
    this.comfort = comfort;
    this.listeners = listeners;
    this.inMatch = Boolean(game.match);
    this.rig = new Rig(game.arena.physics.eye_m);
    this.lastMs = null;
    this.adaptive = comfort.adaptive_rotation ? new AdaptiveRotation() : null;
    this.held = new Set();
    this.wantedYaw = 0;
    space.addEventListener("reset", () => this.face(this.head ? yawOf(this.head.rotation) : 0));
    session.addEventListener("end", listeners.left);
    session.addEventListener(
      "visibilitychange",
      () => session.visibilityState !== "visible" && listeners.hidden(),
    );
    session.requestAnimationFrame(this.onFrame);
  }

  get calibrating() {
    return this.adaptive?.calibrated === false;
  }

  /** The session may have ended already. */
  end() {
    this.session.end().catch(() => {});
  }

  face(yaw) {
    this.wantedYaw = yaw;
    this.adaptive?.forget();
  }

  onFrame = (timeMs, frame) => {
    this.session.requestAnimationFrame(this.onFrame);
    const frameS = (timeMs - (this.lastMs ?? timeMs)) / 1000;
    this.lastMs = timeMs;
    const viewer = frame.getViewerPose(this.space);
    if (!viewer) return this.adaptive?.forget();

    const head = poseOf(viewer.transform);
    if (this.wantedYaw !== null) this.rig.centre(head, this.wantedYaw);
    this.wantedYaw = null;
    this.sources = SIDES.map((side) =>
      [...this.session.inputSources].find((each) => each.handedness === side),
    );
    this.readButtons(head);
    if (this.adaptive) this.rig.turnBy(this.adaptive.extraTurn(yawOf(head.rotation), frameS), head);
    this.rig.follow(head);

    this.head = this.rig.place(head);
    this.hands = this.sources.map((source) => {
      const pointing = source && frame.getPose(source.targetRaySpace, this.space);
      return pointing ? this.rig.place(poseOf(pointing.transform)) : null;
    });
    const layer = this.session.renderState.baseLayer;
    this.framebuffer = layer.framebuffer;
    this.eyes = viewer.views.map((view) => {
      const { x, y, width, height } = layer.getViewport(view);
      const lens = { projection: view.projectionMatrix, viewport: [x, y, width, height] };
      return { ...this.rig.place(poseOf(view.transform)), ...lens };
    });
    this.listeners.frame(frameS);
  };

  readButtons(head) {
    const pads = this.sources.map((source) => source?.gamepad);
    const either = (button) => pads.some((pad) => pad?.buttons[button]?.pressed);
    const onPress = (name, down, act) => {
      if (down && !this.held.has(name)) act();
      this.held[down ? "add" : "delete"](name);
    };
    const each = (button) => pads.map((pad) => Boolean(pad?.buttons[button]?.pressed));
    this.buttons = each(this.inMatch ? GRIP : TRIGGER);
    this.triggers = this.inMatch ? each(TRIGGER) : [false, false];
    onPress("grip", !this.inMatch && either(GRIP), this.listeners.gripped);
    onPress("lower", either(LOWER_BUTTON), this.listeners.practise);
    onPress("upper", either(UPPER_BUTTON), this.listeners.coverage);

    // A thumbstick is axis 2, and a touchpad axis 0. It must come most of the way back before it snaps again.
    const pushes = pads.flatMap((pad) => [pad?.axes[2] ?? 0, pad?.axes[0] ?? 0]);
    const push = pushes.find((value) => Math.abs(value) > (this.held.has("snap") ? 0.3 : 0.7));
    onPress("snap", this.comfort.snap_turning && push, () =>
      this.rig.turnBy(-Math.sign(push) * SNAP_RAD, head),
    );
  }

  /** A controller that has lost tracking is left to the body model, and aims where the head looks. */
  command() {
    const row = (pose) => pose && [...pose.position, ...pose.rotation];
    const aims = this.hands.map((hand) => rotate((hand ?? this.head).rotation, FORWARD));
    const { buttons, triggers } = this;
    return { type: "command", aims, buttons, triggers, head: row(this.head), hands: this.hands.map(row) };
  }

  pulse(hand) {
    this.sources[hand]?.gamepad?.hapticActuators?.[0]?.pulse?.(0.6, 40);
  }
}

function poseOf({ position: p, orientation: q }) {
  return { position: [p.x, p.y, p.z], rotation: [q.x, q.y, q.z, q.w] };
}
