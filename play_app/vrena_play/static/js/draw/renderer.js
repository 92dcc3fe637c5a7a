// Draws a scene for each eye: one on a screen, and two in a headset.

import { UP, along, perspective, scale, viewing } from "../vectors.js";
import { Atmosphere } from "./atmosphere.js";
import { carrierProps } from "./carriers.js";
import { HOOK_COLOURS, TEAM_COLOURS, flag } from "./figures.js";
import { Level } from "./level.js";
import { Props } from "./props.js";
import { Screen } from "./screen.js";
import { Sign } from "./sign.js";

export class Renderer {
  constructor(canvas, triangles, arena) {
    const gl = canvas.getContext("webgl2", { alpha: false, powerPreference: "high-performance" });
    if (!gl)
      throw new Error("This browser has no WebGL 2. Turn on its hardware acceleration, or try another.");
    this.gl = gl;
    this.canvas = canvas;
    this.arena = arena;
    this.flags = arena.flags;
    this.showsCoverage = false;
    this.level = new Level(gl, triangles, arena);
    this.props = new Props(gl);
    this.atmosphere = new Atmosphere(gl);
    this.sign = new Sign(gl);
    this.screen = new Screen(gl);
  }

  /** Draws a frame of a moving picture, or a still if there is no `frameS`. */
  drawOnScreen({ position, rotation, fieldDeg }, scene = {}, frameS = null) {
    if (frameS !== null && !this.screen.ready(frameS)) return;
    const viewport = this.screen.fit(frameS === null);
    const projection = perspective((fieldDeg * Math.PI) / 180, viewport[2] / viewport[3], 0.05);
    this.draw({ ...scene, eyes: [{ position, rotation, projection, viewport }] });
    this.screen.drawn();
  }

  /** `subject` is the avatar whose hooks light the level. All but `eyes` may be left out. */
  draw(scene) {
    const { eyes, framebuffer = null, props = [], flags = this.flags, darkening = {} } = scene;
    const { subject, reach, dust, sign } = scene;
    const { gl } = this;
    const timeS = performance.now() / 1000;
    const all = [...flags.flatMap((each) => flag(each, timeS)), ...carrierProps(this.arena, timeS), ...props];
    const lights = [
      ...[0, 1]
        .filter((hand) => subject?.hooked[hand])
        .map((hand) => ({ place: subject.anchors[hand], radiusM: 5, colour: scale(HOOK_COLOURS[hand], 3) })),
      ...flags.map(({ position, team }) => ({
        place: along(position, UP, 1),
        radiusM: 11,
        colour: scale(TEAM_COLOURS[team], 3),
      })),
    ];
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ZERO, gl.ONE);
    gl.depthFunc(gl.LEQUAL);
    gl.depthMask(true);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    for (const { position, rotation, projection, viewport } of eyes) {
      const camera = { eye: position, view: viewing(position, rotation), projection };
      gl.viewport(...viewport);
      gl.enable(gl.DEPTH_TEST);
      gl.depthMask(true);
      gl.disable(gl.BLEND);
      this.level.draw(camera, { lights, reach, showsCoverage: this.showsCoverage });
      this.atmosphere.drawSky(camera);
      gl.enable(gl.BLEND);
      this.props.draw(camera, all);
      gl.depthMask(false);
      this.atmosphere.drawDust(camera, dust);
      gl.disable(gl.DEPTH_TEST);
      this.atmosphere.drawDarkening(camera, darkening);
      if (sign) this.sign.draw(camera, sign);
    }
  }
}
