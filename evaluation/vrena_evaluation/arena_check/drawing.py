"""A checked arena as a picture, and as a map in text for the terminal."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.engine.queries import cast_rays
from vrena_env.locomotion.walking.graph import walk_graph
from vrena_env.storage.files import PathLike
from vrena_evaluation.arena_check.findings import ArenaCheck, positions
from vrena_evaluation.arena_check.places import UP
from vrena_evaluation.drawing.pictures import check_picture_path, save_picture

if TYPE_CHECKING:
    from vrena_evaluation.drawing.maps import MapView

_GREEN = "#1d8a4c"
_ORANGE = "#d96b00"
_VIOLET = "#7a4fc2"
_BLUE = "#2a7fb8"
_FLOOR_COLOURS = "#eef0f2", "#bcd3e0", "#e3cf94", "#b08a63"
_GROUND_COLOURS = "#9cc3dc", "#b5d6a8", "#e3cf94", "#b08a63"
_PIT = "#f0a0a0"
_MOST_LISTED = 8

_SHADES = ".:=#"
_COLUMNS = 72
_ROWS = 18
_RAYS_ACROSS = 3  # For each character, so that a thin pillar shows.


def draw_check(check: ArenaCheck, out: PathLike, *, force: bool = False) -> None:
    """Save the arena from above and from the side, with its markers, paths and numbered problems."""
    from vrena_evaluation.drawing.maps import arena_figure

    check_picture_path(out, force=force)
    figure, views = arena_figure(check.arena)
    _shade_floors(views[0], check)
    for view in views:
        _draw_paths(view, check)
        _draw_markers(view, check.arena)
        _draw_problems(view, check)

    axes = views[0].axes
    axes.scatter([], [], s=45, facecolors="none", edgecolors="#555555", label="spawn")
    axes.scatter([], [], s=120, marker="*", color="#555555", label="flag")
    keys = views[0].legend_handles()
    figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 8), frameon=False)

    lines = _title_lines(check)
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10, parse_math=False)
    figure.set_figheight(figure.get_figheight() + 0.18 * len(lines) + 0.3)
    save_picture(figure, out, force=force)


def _shade_floors(view: "MapView", check: ArenaCheck) -> None:
    """Colour the floors by their height, so that storeys and ramps can be told apart.

    For walkers, only the ground that they can use is coloured, so that roofs do not hide it.
    """
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LinearSegmentedColormap

    arena = check.arena
    if check.ground is None:
        floors = arena.triangles[arena.normals[:, 1] > GROUND_SLOPE_COS]
    else:
        floors = _tiles(arena, check.ground)
    if check.pits is not None and len(check.pits):
        pits = list(view.flatten(_tiles(arena, check.pits)))
        view.axes.add_collection(PolyCollection(pits, color=_PIT, zorder=1.4, label="pit", rasterized=True))
    floors = floors[np.argsort(floors[..., 1].mean(axis=1))]
    heights = floors[..., 1].mean(axis=1)
    if len(floors) and (np.ptp(heights) > 0.1 or check.ground is not None):
        shades = PolyCollection(
            list(view.flatten(floors)), array=heights, edgecolors="face", linewidths=0.3, rasterized=True
        )
        colours = _FLOOR_COLOURS if check.ground is None else _GROUND_COLOURS
        shades.set(cmap=LinearSegmentedColormap.from_list("floors", colours), zorder=1.5)
        view.axes.add_collection(shades)
        bar = view.axes.inset_axes((1.02, 0.0, 0.02, 1.0))
        view.axes.figure.colorbar(shades, cax=bar, label="floor height (m)")


def _tiles(arena: Arena, feet: np.ndarray) -> np.ndarray:
    """A square of the walking graph's grid around each place."""
    corners = np.array([(-1, 0, -1), (-1, 0, 1), (1, 0, 1), (1, 0, -1)])
    return np.asarray(feet[:, None] + corners * walk_graph(arena).grid.cell_m / 2)


def _draw_paths(view: "MapView", check: ArenaCheck) -> None:
    for run in check.planner_runs:
        colour, label = (_BLUE, "planner's run") if run.succeeded else (_ORANGE, "failed run")
        view.line(run.position, color=colour, linewidth=0.6, alpha=0.7, label=label, zorder=2.5)
    for path in check.paths:
        view.line(path, color=_GREEN, linewidth=1.2, label="shortest path", zorder=3)


def _draw_markers(view: "MapView", arena: Arena) -> None:
    """Draw zones and pickups. Every map has the spawns and flags already."""
    for zone in arena.zones:
        (left, bottom), (right, top) = view.flatten([zone.low, zone.high])
        outline = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        view.axes.plot(*outline, color=_VIOLET, linewidth=0.6, linestyle=":")
        view.dots(zone.camera, marker="s", s=14, color=_VIOLET, label="camera and zone")
    for pickup in arena.pickups:
        view.dots(pickup.position, marker="P", s=45, color=_GREEN, label="pickup")


def _draw_problems(view: "MapView", check: ArenaCheck) -> None:
    text_style: dict[str, Any] = {"weight": "bold", "textcoords": "offset points", "zorder": 7}
    for number, problem in enumerate(check.problems, 1):
        marks = (problem.position, "x", _ORANGE, "problem"), (problem.proposed, "D", _GREEN, "proposed place")
        for place, marker, colour, label in marks:
            if place:
                view.dots(place, marker=marker, s=60, color=colour, label=label, zorder=7)
                view.axes.annotate(
                    str(number), tuple(view.flatten(place)), (7, 7), color=colour, **text_style
                )


def _title_lines(check: ArenaCheck) -> list[str]:
    verdict = "" if check.problems else ", no problems"
    lines = [f"{check.arena.name}: {len(check.arena.triangles):,} triangles{verdict}"]
    for number, problem in enumerate(check.problems[:_MOST_LISTED], 1):
        lines += textwrap.wrap(f"{number}. {problem.message} {problem.mend}", 150, subsequent_indent="    ")
    if len(check.problems) > _MOST_LISTED:
        lines.append(f"And {len(check.problems) - _MOST_LISTED} more.")
    return lines


def text_map(check: ArenaCheck) -> str:
    """The arena from above, shaded by height, with its longer axis across the page as in the picture."""
    arena = check.arena
    low, high = arena.bounds
    size = np.maximum(high - low, 1e-6)
    across, down = (2, 0) if size[2] >= size[0] else (0, 2)
    shown = [down, across]
    cell_m = max(size[across] / _COLUMNS, size[down] / (2 * _ROWS))  # A character is twice as tall as wide.
    shape = np.maximum(np.rint([size[down] / (2 * cell_m), size[across] / cell_m]), 1).astype(int)

    def cells_of(points: ArrayLike) -> tuple[np.ndarray, ...]:
        shares = ((np.reshape(points, (-1, 3)) - low) / size)[:, shown]
        return tuple(np.clip(shares * shape, 0, shape - 1).astype(int).T)

    if check.ground is None:
        heights = _heights_from_above(arena, shown, shape)
    else:
        heights = np.full(shape, -np.inf)
        np.maximum.at(heights, cells_of(check.ground), check.ground[:, 1] - low[1])
    shades = np.clip(heights / size[1] * len(_SHADES), 0, len(_SHADES) - 1).astype(int)
    letters = np.where(np.isfinite(heights), np.array(list(_SHADES))[shades], " ")

    # Each mark covers those before it.
    marks: list[tuple[str, str, Any]] = [
        ("o", "pit", [] if check.pits is None else check.pits),
        ("*", "path", [point for path in check.paths for point in path]),
        ("T", "teleporter", [teleporter.low for teleporter in arena.teleporters]),
        ("J", "pad", [pad.low for pad in arena.pads]),
        ("L", "lift", [lift.low for lift in arena.lifts]),
        ("P", "pickup", positions(arena.pickups)),
        ("S", "spawn", positions(arena.spawns)),
        ("F", "flag", positions(arena.flags)),
        ("!", "problem", [problem.position for problem in check.problems if problem.position]),
    ]
    keys = [f"{' '.join(_SHADES)} low to high"]
    for letter, meaning, points in marks:
        if len(points):
            letters[cells_of(points)] = letter
            keys.append(f"{letter} {meaning}")

    rows = ["".join(row).rstrip() for row in (letters[::-1] if down == 0 else letters)]
    axes = "+z right, +x up" if down == 0 else "+x right, +z down"
    return "\n".join([*rows, f"From above, {axes}. {', '.join(keys)}"])


def _heights_from_above(arena: Arena, shown: list[int], shape: np.ndarray) -> np.ndarray:
    """For each character, the height of the highest surface above the arena's lowest point, or −inf."""
    low, high = arena.bounds
    ray_shape = _RAYS_ACROSS * shape
    shares = (np.moveaxis(np.indices(ray_shape), 0, -1) + 0.5) / ray_shape
    origins = np.full((*ray_shape, 3), high[1] + 1)
    origins[..., shown] = low[shown] + shares * (high - low)[shown]
    drops_m, _ = cast_rays(arena, origins, -UP)
    heights = high[1] + 1 - drops_m - low[1]
    return np.asarray(heights.reshape(shape[0], _RAYS_ACROSS, -1, _RAYS_ACROSS).max(axis=(1, 3)))
