// Keeping a screen responsive on a weak graphics chip: fewer pixels, and no queue of stale frames.

import { clamp } from "../vectors.js";

const MOST_PIXELS = 2560 * 1440;
const MOST_IN_FLIGHT = 2;
const SLOW_FPS = 24;
const SMOOTH_FPS = 55;

export class Screen {
  /** One for each frame that the graphics chip has not finished. */
  fences = [];
  /** The share of the full resolution that is drawn. */
  sharpness = 1;
  frames = 0;
  countedS = 0;

  constructor(gl) {
    this.gl = gl;
  }

  /** Call it once in each frame of a moving picture. It says whether there is time to draw this one. */
  ready(frameS) {
    const { gl, fences } = this;
    while (fences.length && gl.getSyncParameter(fences[0], gl.SYNC_STATUS) === gl.SIGNALED) {
      gl.deleteSync(fences.shift());
    }
    const ready = fences.length < MOST_IN_FLIGHT;
    this.frames += ready;
    this.countedS += Math.min(frameS, 0.5);
    if (this.countedS >= 1) {
      const fps = this.frames / this.countedS;
      this.sharpness = clamp(this.sharpness * (fps < SLOW_FPS ? 0.7 : fps > SMOOTH_FPS ? 1.05 : 1), 0.35, 1);
      this.frames = this.countedS = 0;
    }
    return ready;
  }

  drawn() {
    this.fences.push(this.gl.fenceSync(this.gl.SYNC_GPU_COMMANDS_COMPLETE, 0));
  }

  /** Sizes the canvas, and gives its viewport. */
  fit(still) {
    const { canvas } = this.gl;
    const wide = canvas.clientWidth || 1;
    const tall = canvas.clientHeight || 1;
    const density =
      Math.min(devicePixelRatio, Math.sqrt(MOST_PIXELS / (wide * tall))) * (still ? 1 : this.sharpness);
    const width = Math.ceil(wide * density);
    const height = Math.ceil(tall * density);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    return [0, 0, width, height];
  }
}
