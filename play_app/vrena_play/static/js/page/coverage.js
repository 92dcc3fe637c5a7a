// The coverage map: the level from above, one picture for each storey of sectors.

import { TEAM_COLOURS } from "../draw/figures.js";
import { cross, sub, unit } from "../vectors.js";
import { byId, count, make, setText } from "./elements.js";

const [WIDTH, MOST_HEIGHT] = [1000, 640];

export function showCoverage(coverage, arena, triangles) {
  const { sectors, enough, runs } = coverage;
  const having = (least) => sectors.filter((sector) => sector[3] >= least).length;
  setText(
    "coverage-summary",
    `From ${count(runs, "run")}, the bot knows a jump in ${having(1)} of ${count(sectors.length, "sector")}, ` +
      `and ${enough} or more in ${having(enough)}.`,
  );
  byId("coverage-bar").value = having(1) / (sectors.length || 1);
  const storeys = [...new Set(sectors.map((sector) => sector[1]))];
  storeys.sort((one, other) => (other - one) * coverage.step[1]);
  byId("storeys").replaceChildren(...storeys.map((storey) => picture(storey, coverage, arena, triangles)));
}

function picture(storey, { pivot, step, sectors, enough }, arena, triangles) {
  const cornerOf = (index, by) => pivot.map((value, axis) => value + (index[axis] + by) * step[axis]);
  const [low, high] = [0, 1].map((by) => cornerOf([0, storey, 0], by)[1]).sort((a, b) => a - b);
  const headM = arena.physics.height_m / 2 + arena.physics.eye_m;
  const onStorey = (floorM) => floorM + headM >= low && floorM + headM <= high;
  const { canvas, toPixel } = plan(sectors.flatMap((sector) => [cornerOf(sector, 0), cornerOf(sector, 1)]));
  const pen = canvas.getContext("2d");

  pen.fillStyle = pen.strokeStyle = "#56648c";
  for (const { corners } of triangles) {
    const normal = unit(cross(sub(corners[1], corners[0]), sub(corners[2], corners[0])));
    if (Math.abs(normal[1]) < 0.6) continue;
    pen.beginPath();
    corners.forEach((corner) => pen.lineTo(...toPixel(corner)));
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const sector of sectors.filter((each) => each[1] === storey)) {
    const [[x, y], jumps] = [toPixel(cornerOf(sector, 0.5)), sector[3]];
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
  return make("figure", {}, make("figcaption", {}, `Head height ${+low.toFixed(1)} to ${+high.toFixed(1)} m`), canvas);
}

/** A canvas that holds these points as seen from above, with the longer side across. */
function plan(points) {
  const boxOf = (flat) => {
    const extreme = (pick) => flat.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]);
    return { origin: extreme(Math.min), size: sub(extreme(Math.max), extreme(Math.min)) };
  };
  const [alongX, alongZ] = [([x, , z]) => [x, z], ([x, , z]) => [z, -x]];
  const [acrossM, downM] = boxOf(points.map(alongX)).size;
  const flatten = acrossM > downM ? alongX : alongZ;
  const { origin, size } = boxOf(points.map(flatten));
  const pixelsPerM = Math.min(WIDTH / size[0], MOST_HEIGHT / size[1]);
  const [width, height] = size.map((metres) => Math.ceil(metres * pixelsPerM));
  const toPixel = (point) => sub(flatten(point), origin).map((metres) => metres * pixelsPerM);
  return { canvas: make("canvas", { width, height }), toPixel };
}
