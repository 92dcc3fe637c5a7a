// The arena's surfaces. A level has only flat colours, so its tiles, lamps and shading are made up here.

import { cross, length, sub, unit } from "../vectors.js";
import { Mesh, Program } from "./gl.js";

const LIGHTS = 4;

const VERTEX = `
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 cornerNormal;
layout(location = 2) in vec3 cornerColour;
layout(location = 3) in vec3 cornerCreases;
out vec3 point, toCreases;
flat out vec3 faceNormal, paint;
void main() {
  point = corner;
  toCreases = cornerCreases;
  faceNormal = dot(cornerNormal, eye - corner) < 0.0 ? -cornerNormal : cornerNormal;
  paint = toLinear(cornerColour);
  gl_Position = projection * view * vec4(corner, 1);
}`;

const FRAGMENT = `
in vec3 point, toCreases;
flat in vec3 faceNormal, paint;
uniform vec4 lightPlaces[${LIGHTS}];
uniform vec3 lightColours[${LIGHTS}], sectorPivot, sectorStep, reachFrom;
uniform float reachM, hazeM, headM, showsCoverage;
uniform sampler3D shortfall;
out vec4 pixel;

// How much of this pixel lies on the lines of a grid. Far lines fade, so that they do not shimmer.
float lines(vec2 at, vec2 blur, float spacing, float width) {
  vec2 gap = abs(fract(at / spacing + 0.5) - 0.5) * spacing;
  vec2 cover = clamp((width - gap) / blur + 0.5, 0.0, 1.0) * min(vec2(1), 2.0 * width / blur);
  return max(cover.x, cover.y);
}

void main() {
  vec3 normal = faceNormal, size = abs(normal);
  vec2 at = size.y > 0.6 ? point.xz : size.x > size.z ? point.zy : point.xy;
  vec2 blur = fwidth(at) + 1e-5;
  float awayM = distance(eye, point), isCeiling = step(normal.y, -0.6), isFloor = step(0.6, normal.y);

  float tile = fract(sin(dot(floor(at / 2.0 + 1e-3), vec2(12.9898, 78.233))) * 437.585);
  vec3 surface = paint * (0.92 + 0.16 * tile) * (1.0 - 0.45 * lines(at, blur, 2.0, 0.02));

  vec2 fromLamp = abs(fract(point.xz / 8.0 + 0.5) - 0.5) * 8.0;
  float pool = 1.0 - smoothstep(0.0, 5.0, length(fromLamp));
  float sun = 0.5 + 0.5 * dot(normal, vec3(0.5, 0.75, -0.43));
  vec3 light = vec3(0.07, 0.08, 0.14) + vec3(0.55, 0.52, 0.48) * sun + pool * pool * (0.22 + 0.5 * isFloor);
  vec3 open = 1.0 - 0.5 * exp(-toCreases / 0.6);
  light *= max(open.x * open.y * open.z, 0.35);
  for (int i = 0; i < ${LIGHTS}; i++) {
    vec3 toLight = lightPlaces[i].xyz - point;
    float fall = max(0.0, 1.0 - length(toLight) / lightPlaces[i].w);
    light += lightColours[i] * fall * fall * fall;
  }
  vec3 colour = surface * light;

  float creaseM = min(toCreases.x, min(toCreases.y, toCreases.z)), pixelM = max(blur.x, blur.y);
  float trim = clamp((0.05 - creaseM) / pixelM + 0.5, 0.0, 1.0) * min(1.0, 0.15 / pixelM);
  colour += trim * (0.12 + 1.1 * paint);
  vec2 inLamp = clamp((vec2(0.16, 1.5) - fromLamp) / blur + 0.5, 0.0, 1.0);
  float halo = exp(-2.5 * length(max(fromLamp - vec2(0.16, 1.5), 0.0)));
  colour += isCeiling * (inLamp.x * inLamp.y + 0.08 * halo) * vec3(2.2, 2.1, 1.9);

  // Out of a hook's reach the level is dimmer, and a line marks where that begins.
  float beyondM = distance(reachFrom, point) - reachM;
  colour *= 1.0 - 0.3 * smoothstep(0.0, 1.0, beyondM);
  colour += 0.1 * exp(-abs(beyondM) * 5.0) * vec3(0.6, 0.9, 1.0);

  if (showsCoverage * isFloor > 0.0) {
    vec3 sector = (point + vec3(0, headM, 0) - sectorPivot) / sectorStep / vec3(textureSize(shortfall, 0));
    float stripe = smoothstep(0.2, 0.3, abs(fract((at.x + at.y) / 1.5) - 0.5));
    colour += textureLod(shortfall, sector, 0.0).r * (0.1 + 0.3 * stripe) * vec3(1.0, 0.55, 0.03);
  }
  pixel = vec4(toScreen(mix(HAZE, colour, exp(-awayM / hazeM))), 1);
}`;

export class Level {
  constructor(gl, triangles, { bounds, physics }) {
    this.gl = gl;
    this.program = new Program(gl, VERTEX, FRAGMENT);
    this.mesh = new Mesh(gl, triangles.flatMap(cornersOf), 4);
    this.constants = {
      hazeM: Math.max(60, 0.8 * length(sub(bounds[1], bounds[0]))),
      headM: physics.height_m / 2 + physics.eye_m,
    };
    this.shortfall = gl.createTexture();
    this.setCoverage({ pivot: [0, 0, 0], step: [1, 1, 1], enough: 1, sectors: [] });
  }

  /** Floors glow where sectors need play. The texture has a border of empty sectors. */
  setCoverage({ pivot, step, enough, sectors }) {
    const { gl } = this;
    const extreme = (pick) =>
      [0, 1, 2].map((axis) => sectors.reduce((most, each) => pick(most, each[axis]), 0));
    const low = extreme(Math.min).map((index) => index - 1);
    const [wide, tall, long] = sub(extreme(Math.max), low).map((span) => span + 2);
    const shortfall = new Uint8Array(wide * tall * long);
    for (const [x, y, z, count] of sectors) {
      const texel = x - low[0] + wide * (y - low[1] + tall * (z - low[2]));
      shortfall[texel] = 255 * Math.max(0, 1 - count / enough);
    }
    gl.bindTexture(gl.TEXTURE_3D, this.shortfall);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.texImage3D(gl.TEXTURE_3D, 0, gl.R8, wide, tall, long, 0, gl.RED, gl.UNSIGNED_BYTE, shortfall);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) {
      gl.texParameteri(gl.TEXTURE_3D, filter, gl.NEAREST);
    }
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T, gl.TEXTURE_WRAP_R]) {
      gl.texParameteri(gl.TEXTURE_3D, axis, gl.CLAMP_TO_EDGE);
    }
    const sectorPivot = pivot.map((value, axis) => value + low[axis] * step[axis]);
    this.constants.sectorPivot = sectorPivot;
    this.constants.sectorStep = step;
  }

  draw(camera, { lights, reach, showsCoverage }) {
    const lit = Array.from(
      { length: LIGHTS },
      (_, i) => lights[i] ?? { place: [0, 0, 0], radiusM: 1, colour: [0, 0, 0] },
    );
    this.program.use({
      ...camera,
      ...this.constants,
      lightPlaces: lit.flatMap(({ place, radiusM }) => [...place, radiusM]),
      lightColours: lit.flatMap(({ colour }) => colour),
      reachFrom: reach?.from ?? camera.eye,
      reachM: reach?.metres ?? 1e7,
      showsCoverage: Number(showsCoverage),
    });
    this.mesh.draw();
  }
}

/** Each corner carries its distance from each of the three edges. One that is no crease is far from all. */
function cornersOf({ corners, colour, creases }) {
  const edges = corners.map((_, i) => sub(corners[(i + 2) % 3], corners[(i + 1) % 3]));
  const area = cross(edges[0], edges[1]);
  return corners.flatMap((corner, i) => {
    const distances = edges.map((edge, j) => (creases[j] ? (i === j) * (length(area) / length(edge)) : 100));
    return [...corner, ...unit(area), ...colour, ...distances];
  });
}
