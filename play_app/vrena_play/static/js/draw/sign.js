// Text that floats in the world, since a headset does not show the page.

import { placing } from "../vectors.js";
import { Program, drawBare } from "./gl.js";

const WIDTH = 768;
const HEIGHT = 416;

const VERTEX = `
uniform mat4 model;
out vec2 at;
void main() {
  at = vec2(gl_VertexID & 1, gl_VertexID >> 1);
  gl_Position = projection * view * model * vec4(at.x - 0.5, -at.y, 0, 1);
}`;

const FRAGMENT = `
in vec2 at;
uniform sampler2D picture;
out vec4 pixel;
void main() { pixel = texture(picture, at); }`;

export class Sign {
  constructor(gl) {
    this.gl = gl;
    this.program = new Program(gl, VERTEX, FRAGMENT);
    this.texture = gl.createTexture();
    this.text = null;
    const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
    this.pen = canvas.getContext("2d");
  }

  /** `place` is the middle of the top edge. The first of the lines is the title. */
  draw(camera, { place, rotation, widthM, lines }) {
    const { gl } = this;
    gl.bindTexture(gl.TEXTURE_2D, this.texture);
    if (this.text !== lines.join("\n")) this.write(lines);
    this.program.use({ ...camera, model: placing(place, rotation, [widthM, (widthM * HEIGHT) / WIDTH, 1]) });
    drawBare(gl, gl.TRIANGLE_STRIP, 4);
  }

  write(lines) {
    const { gl, pen } = this;
    this.text = lines.join("\n");
    pen.reset();
    pen.fillStyle = "#0b1020d9";
    pen.roundRect(0, 0, WIDTH, 64 + 50 * lines.length, 28);
    pen.fill();
    pen.textAlign = "center";
    lines.forEach((line, row) => {
      pen.font = `${row ? "34px" : "bold 60px"} system-ui, sans-serif`;
      pen.fillStyle = row ? "#c9d3ea" : "#fff";
      pen.fillText(line, WIDTH / 2, 78 + 50 * row + (row ? 6 : 0), WIDTH - 40);
    });
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, pen.canvas);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
  }
}
