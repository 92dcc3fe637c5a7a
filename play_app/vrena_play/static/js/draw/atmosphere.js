// What is drawn without a mesh: the sky, dust that streaks with speed, and the darkening of the view in VR.

import { length } from "../vectors.js";
import { Program, drawBare } from "./gl.js";

const DUST_SPECKS = 260;

// One triangle over the whole view. `ray` is the direction of each pixel from the eye, which in a headset
// is not in the middle of its picture.
const WHOLE_VIEW = `
out vec3 ray;
void main() {
  vec2 at = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
  ray = vec3((at + projection[2].xy) / vec2(projection[0].x, projection[1].y), -1);
  gl_Position = vec4(at, 1, 1);
}`;

const SKY = `
in vec3 ray;
out vec4 pixel;
void main() {
  vec3 way = normalize(ray * mat3(view)), cell = floor(way * 90.0);
  float chance = fract(sin(dot(cell, vec3(12.9898, 78.233, 37.719))) * 43758.5);
  float star = step(0.985, chance) * smoothstep(0.25, 0.0, length(way * 90.0 - cell - 0.5));
  vec3 glow = vec3(0.5, 0.2, 0.16) * exp(-9.0 * abs(way.y)) + vec3(0.05, 0.07, 0.2) * exp(-2.5 * abs(way.y));
  pixel = vec4(toScreen(0.3 * HAZE + glow + star * max(way.y, 0.0)), 1);
}`;

const DARKENING = `
in vec3 ray;
uniform float vignette, blackout;
out vec4 pixel;
void main() {
  float angle = atan(length(ray.xy)), clear = mix(0.9, 0.3, vignette);
  pixel = vec4(0, 0, 0, max(blackout, smoothstep(clear, clear + 0.3, angle) * min(1.0, 4.0 * vignette)));
}`;

const DUST_VERTEX = `
uniform vec3 velocity;
out float strength;
void main() {
  vec3 home = 24.0 * fract(sin(float(gl_VertexID >> 1) * vec3(12.9898, 78.233, 37.719)) * 437.585);
  vec3 offset = mod(home - eye, 24.0) - 12.0;
  float isTail = float(gl_VertexID & 1);
  strength = 0.5 * (1.0 - isTail) * smoothstep(12.0, 5.0, length(offset)) * smoothstep(4.0, 14.0, length(velocity));
  gl_Position = projection * view * vec4(eye + offset + isTail * 0.07 * velocity, 1);
}`;

const DUST_FRAGMENT = `
in float strength;
out vec4 pixel;
void main() { pixel = vec4(0.9, 0.95, 1, strength); }`;

export class Atmosphere {
  constructor(gl) {
    this.gl = gl;
    this.sky = new Program(gl, WHOLE_VIEW, SKY);
    this.darkening = new Program(gl, WHOLE_VIEW, DARKENING);
    this.dust = new Program(gl, DUST_VERTEX, DUST_FRAGMENT);
  }

  drawSky(camera) {
    this.sky.use(camera);
    drawBare(this.gl, this.gl.TRIANGLES, 3);
  }

  drawDust(camera, velocity) {
    if (!velocity || length(velocity) < 4) return;
    this.dust.use({ ...camera, velocity });
    drawBare(this.gl, this.gl.LINES, 2 * DUST_SPECKS);
  }

  drawDarkening(camera, { vignette = 0, blackout = 0 }) {
    if (vignette < 0.01 && blackout < 0.01) return;
    this.darkening.use({ ...camera, vignette, blackout });
    drawBare(this.gl, this.gl.TRIANGLES, 3);
  }
}
