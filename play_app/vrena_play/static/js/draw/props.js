// Everything that is not the level is made of three shapes, each one unit across.

import { FORWARD, length, lookingAlong, mix, placing, sub, UNTURNED } from "../vectors.js";
import { Mesh, Program } from "./gl.js";

/** A look is `{colour, glow, opacity, onTop}`. Only the colour is needed. */
export const prop = (shape, place, rotation, size, look) => ({
  shape,
  model: placing(place, rotation, size),
  ...look,
});
export const ball = (place, widthM, look) => prop("ball", place, UNTURNED, [widthM, widthM, widthM], look);

export function rod(from, to, widthM, look) {
  const span = sub(to, from);
  const rotation = lookingAlong(length(span) ? span : FORWARD);
  return prop("rod", mix(from, to, 0.5), rotation, [widthM, widthM, length(span) + 1e-4], look);
}

const VERTEX = `
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 cornerNormal;
uniform mat4 model;
out vec3 point, bentNormal;
void main() {
  mat3 axes = mat3(model);
  vec3 squares = vec3(dot(axes[0], axes[0]), dot(axes[1], axes[1]), dot(axes[2], axes[2]));
  bentNormal = normalize(axes * (cornerNormal / squares));
  point = (model * vec4(corner, 1)).xyz;
  gl_Position = projection * view * vec4(point, 1);
}`;

const FRAGMENT = `
in vec3 point, bentNormal;
uniform vec3 colour;
uniform float glow, opacity;
out vec4 pixel;
void main() {
  vec3 normal = normalize(bentNormal), toEye = normalize(eye - point), paint = toLinear(colour);
  float rim = pow(1.0 - abs(dot(normal, toEye)), 3.0), sun = 0.5 + 0.5 * dot(normal, vec3(0.3, 0.9, -0.3));
  float shine = pow(max(0.0, dot(normal, normalize(toEye + vec3(0, 1, 0)))), 40.0);
  vec3 lit = paint * (0.12 + 0.9 * sun * sun) + rim * vec3(0.06, 0.09, 0.14) + 0.2 * shine;
  pixel = vec4(toScreen(mix(lit, 2.2 * paint, glow)), opacity);
}`;

export class Props {
  constructor(gl) {
    this.gl = gl;
    this.program = new Program(gl, VERTEX, FRAGMENT);
    const arc = Array.from({ length: 11 }, (_, i) => (Math.PI * i) / 10);
    const shapes = {
      ball: lathe(
        arc.map((angle) => [Math.sin(angle) / 2, -Math.cos(angle) / 2, Math.sin(angle), -Math.cos(angle)]),
      ),
      rod: lathe([
        [0, -0.5, 0, -1],
        [0.5, -0.5, 0, -1],
        [0.5, -0.5, 1, 0],
        [0.5, 0.5, 1, 0],
        [0.5, 0.5, 0, 1],
        [0, 0.5, 0, 1],
      ]),
      box: box(),
    };
    this.meshes = Object.fromEntries(
      Object.entries(shapes).map(([name, floats]) => [name, new Mesh(gl, floats, 2)]),
    );
  }

  draw(camera, props) {
    const { gl } = this;
    const layer = ({ opacity = 1, onTop }) => (onTop ? 2 : Number(opacity < 1));
    this.program.use(camera);
    gl.enable(gl.CULL_FACE);
    for (const each of [...props].sort((one, other) => layer(one) - layer(other))) {
      const { shape, model, colour, glow = 0, opacity = 1, onTop } = each;
      gl.depthMask(layer(each) === 0);
      gl.depthFunc(onTop ? gl.ALWAYS : gl.LEQUAL);
      this.program.use({ model, colour, glow, opacity });
      this.meshes[shape].draw();
    }
    gl.disable(gl.CULL_FACE);
    gl.depthFunc(gl.LEQUAL);
  }
}

/** Spins an outline about Z. Each of its points is a radius and a z, and then those of its normal. */
function lathe(outline, sides = 20) {
  const corner = (ring, side) => {
    const [radius, z, outward, normalZ] = outline[ring];
    const angle = (2 * Math.PI * side) / sides;
    const x = Math.cos(angle);
    const y = Math.sin(angle);
    return [radius * x, radius * y, z, outward * x, outward * y, normalZ];
  };
  return outline
    .slice(1)
    .flatMap((_, ring) =>
      Array.from({ length: sides }, (_, side) => QUAD.flatMap(([u, v]) => corner(ring + v, side + u))).flat(),
    );
}

function box() {
  const face = (axis, sign) =>
    QUAD.flatMap(([u, v]) => {
      const shifted = (values) => values.map((_, i) => values[(i + 3 - axis) % 3]);
      return [...shifted([sign / 2, sign * (u - 0.5), v - 0.5]), ...shifted([sign, 0, 0])];
    });
  return [0, 1, 2].flatMap((axis) => [...face(axis, 1), ...face(axis, -1)]);
}

const QUAD = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 0],
  [1, 1],
  [0, 1],
];
