// The coverage map: the level from above, one picture for each storey of sectors.

import { TEAM_COLOURS } from "../draw/figures.js";
import { cross, sub, unit } from "../vectors.js";
import { byId, count, make, setText } from "./elements.js";

const WIDTH = 1000;
const MOST_HEIGHT = 640;

export function showCoverage(coverage, arena, triangles) {
  const { sectors, enough, runs } = coverage;
  const sectorsWith = (least) => sectors.filter((sector) => sector[3] >= least).length;
  setText(
    "coverage-summary",
    `${sectorsWith(1)} of ${count(sectors.length, "sector")} covered, from ${count(runs, "run")}. ` +
      `With ${enough} or more jumps: ${sectorsWith(enough)}.`,
  );
  byId("coverage-bar").value = sectorsWith(1) / (sectors.length || 1);
  const storeys = [...new Set(sectors.map((sector) => sector[1]))];
  storeys.sort((one, other) => (one - other) * coverage.step[1]);
  const floors = floorsOf(triangles);
  byId("storeys").replaceChildren(...storeys.map((storey) => storeyPicture(storey, coverage, arena, floors)));
}

/** The level's flat triangles, lowest first. */
function floorsOf(triangles) {
  return triangles
    .filter(({ corners: [a, b, c] }) => Math.abs(unit(cross(sub(b, a), sub(c, a)))[1]) > 0.6)
    .map(({ corners }) => ({ corners, heightM: Math.min(...corners.map((corner) => corner[1])) }))
    .sort((one, other) => one.heightM - other.heightM);
}

function storeyPicture(storey, { pivot, step, sectors, enough }, arena, floors) {
  const cornerOf = (index, by) => pivot.map((value, axis) => value + (index[axis] + by) * step[axis]);
  const [low, high] = [0, 1].map((by) => cornerOf([0, storey, 0], by)[1]).sort((a, b) => a - b);
  const headM = arena.physics.height_m / 2 + arena.physics.eye_m;
  const onStorey = (floorM) => floorM + headM >= low && floorM + headM <= high;
  const { canvas, toPixel } = planCanvas(
    sectors.flatMap((sector) => [cornerOf(sector, 0), cornerOf(sector, 1)]),
  );
  const pen = canvas.getContext("2d");

  const below = floors.filter(({ heightM }) => heightM + headM <= high);
  for (const { corners, heightM } of below) {
    const rise = (heightM - below[0].heightM) / (below.at(-1).heightM - below[0].heightM || 1);
    pen.fillStyle = pen.strokeStyle = `hsl(224 24% ${30 + 20 * rise}%)`;
    pen.beginPath();
    corners.forEach((corner) => pen.lineTo(...toPixel(corner)));
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const sector of sectors.filter((each) => each[1] === storey)) {
    const [x, y] = toPixel(cornerOf(sector, 0.5));
    const jumps = sector[3];
    const edge = Math.abs(toPixel(cornerOf(sector, 1))[0] - x) * 2;
    pen.fillStyle = jumps >= enough ? "#12b88ab0" : jumps ? "#12b88a55" : "#ff950090";
    pen.fillRect(x - 0.46 * edge, y - 0.46 * edge, 0.92 * edge, 0.92 * edge);
    Object.assign(pen, { font: `600 ${0.4 * edge}px system-ui, sans-serif`, fillStyle: "#fff" });
    if (edge > 26) pen.fillText(jumps, x, y, 0.85 * edge);
  }
  for (const { position, team } of arena.flags.filter((flag) => onStorey(flag.position[1]))) {
    const fillStyle = `rgb(${TEAM_COLOURS[team].map((share) => 255 * share)})`;
    Object.assign(pen, { fillStyle, strokeStyle: "#fff", lineWidth: 3 }).beginPath();
    pen.arc(...toPixel(position), 9, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
  return make(
    "figure",
    {},
    make("figcaption", {}, `Head height ${+low.toFixed(1)} to ${+high.toFixed(1)} m`),
    canvas,
  );
}

/** A canvas that holds these points as seen from above, with the longer side across. */
function planCanvas(points) {
  const boxOf = (flat) => {
    const extreme = (pick) => flat.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]);
    return { origin: extreme(Math.min), size: sub(extreme(Math.max), extreme(Math.min)) };
  };
  const alongX = ([x, , z]) => [x, z];
  const alongZ = ([x, , z]) => [z, -x];
  const [acrossM, downM] = boxOf(points.map(alongX)).size;
  const flatten = acrossM > downM ? alongX : alongZ;
  const { origin, size } = boxOf(points.map(flatten));
  const pixelsPerM = Math.min(WIDTH / size[0], MOST_HEIGHT / size[1]);
  const [width, height] = size.map((metres) => Math.ceil(metres * pixelsPerM));
  const toPixel = (point) => sub(flatten(point), origin).map((metres) => metres * pixelsPerM);
  return { canvas: make("canvas", { width, height }), toPixel };
}
