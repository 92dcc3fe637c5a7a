"""A checked arena as a picture, and as a map in text for the terminal."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS
from vrena_env.engine.queries import cast_rays
from vrena_env.storage.files import PathLike
from vrena_evaluation.arena_check.places import UP
from vrena_evaluation.arena_check.problems import ArenaCheck
from vrena_evaluation.drawing.pictures import check_picture_path, save_picture

if TYPE_CHECKING:
    from vrena_evaluation.drawing.maps import MapView

_GREEN, _ORANGE, _VIOLET = "#1d8a4c", "#d96b00", "#7a4fc2"
_FLOORS = "#eef0f2", "#bcd3e0", "#e3cf94", "#b08a63"
_SHADES = ".:=#"
_COLUMNS, _ROWS = 72, 18
_MOST_LISTED = 8


def draw_check(check: ArenaCheck, out: PathLike, *, force: bool = False) -> None:
    """The arena from above and from the side, with its markers, paths and numbered problems."""
    from vrena_evaluation.drawing.maps import arena_figure

    check_picture_path(out, force=force)
    arena = check.arena
    figure, views = arena_figure(arena)
    _shade_floors(views[0], arena)
    for view in views:
        for path in check.paths:
            view.line(path, color=_GREEN, linewidth=1.2, label="shortest path", zorder=3)
        for zone in arena.zones:
            (left, bottom), (right, top) = view.flatten([zone.low, zone.high])
            outline = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
            view.axes.plot(*outline, color=_VIOLET, linewidth=0.6, linestyle=":")
            view.dots(zone.camera, marker="s", s=14, color=_VIOLET, label="camera and zone")
        for pickup in arena.pickups:
            view.dots(pickup.position, marker="P", s=45, color=_GREEN, label="pickup")
        for number, problem in enumerate(check.problems, 1):
            marks = (
                (problem.position, "x", _ORANGE, "problem"),
                (problem.proposed, "D", _GREEN, "proposed place"),
            )
            for place, marker, colour, label in marks:
                if place:
                    view.dots(place, marker=marker, s=60, color=colour, label=label, zorder=7)
                    text: dict[str, Any] = {
                        "color": colour,
                        "weight": "bold",
                        "textcoords": "offset points",
                        "zorder": 7,
                    }
                    view.axes.annotate(str(number), tuple(view.flatten(place)), (7, 7), **text)
    axes = views[0].axes
    axes.scatter([], [], s=45, facecolors="none", edgecolors="#555555", label="spawn")
    axes.scatter([], [], s=120, marker="*", color="#555555", label="flag")
    handles, labels = axes.get_legend_handles_labels()
    keys = dict(zip(labels, handles, strict=True))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys), frameon=False)

    lines = [f"{arena.name}: {len(arena.triangles):,} triangles{'' if check.problems else ', no problems'}"]
    for number, problem in enumerate(check.problems[:_MOST_LISTED], 1):
        lines += textwrap.wrap(f"{number}. {problem.message} {problem.mend}", 150, subsequent_indent="    ")
    lines += [f"And {len(check.problems) - _MOST_LISTED} more."] * (len(check.problems) > _MOST_LISTED)
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10, parse_math=False)
    figure.set_figheight(figure.get_figheight() + 0.18 * len(lines) + 0.3)
    save_picture(figure, out, force=force)


def _shade_floors(view: "MapView", arena: Arena) -> None:
    """Colour what faces up by its height, so that storeys and ramps can be told apart."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LinearSegmentedColormap

    floors = arena.triangles[arena.normals[:, 1] > GROUND_SLOPE_COS]
    floors = floors[np.argsort(floors[..., 1].mean(axis=1))]
    heights = floors[..., 1].mean(axis=1)
    if len(floors) and np.ptp(heights) > 0.1:
        shades = PolyCollection(
            list(view.flatten(floors)), array=heights, edgecolors="face", linewidths=0.3, rasterized=True
        )
        shades.set(cmap=LinearSegmentedColormap.from_list("floors", _FLOORS), zorder=1.5)
        view.axes.add_collection(shades)
        bar = view.axes.inset_axes((1.02, 0.0, 0.02, 1.0))
        view.axes.figure.colorbar(shades, cax=bar, label="floor height (m)")


def text_map(check: ArenaCheck) -> str:
    """The arena from above, shaded by height, with its longer axis across the page as in the picture."""
    arena, (low, high) = check.arena, check.arena.bounds
    size = np.maximum(high - low, 1e-6)
    across, down = (2, 0) if size[2] >= size[0] else (0, 2)
    cell_m = max(size[across] / _COLUMNS, size[down] / (2 * _ROWS))  # A character is twice as tall as wide.
    shape = np.maximum(np.rint([size[down] / (2 * cell_m), size[across] / cell_m]), 1).astype(int)
    # Several rays for each character, so that a thin pillar shows.
    shares = (np.moveaxis(np.indices(3 * shape), 0, -1) + 0.5) / (3 * shape)
    origins = np.full((*shares.shape[:2], 3), high[1] + 1)
    origins[..., [down, across]] = low[[down, across]] + shares * size[[down, across]]
    heights = (size[1] + 1 - cast_rays(arena, origins, -UP)[0]).reshape(shape[0], 3, -1, 3).max(axis=(1, 3))
    shades = np.clip(heights / size[1] * len(_SHADES), 0, len(_SHADES) - 1).astype(int)
    letters = np.where(np.isfinite(heights), np.array(list(_SHADES))[shades], " ")

    marks = [(point, "*") for path in check.paths for point in path]
    for letter, markers in ("P", arena.pickups), ("S", arena.spawns), ("F", arena.flags):
        marks += [(marker.position, letter) for marker in markers]
    marks += [(problem.position, "!") for problem in check.problems if problem.position]
    for point, letter in marks:
        row, column = np.clip(((point - low) / size)[[down, across]] * shape, 0, shape - 1).astype(int)
        letters[row, column] = letter
    rows = ["".join(row).rstrip() for row in (letters[::-1] if down == 0 else letters)]
    axes = "+z right, +x up" if down == 0 else "+x right, +z down"
    key = f"From above, {axes}. {' '.join(_SHADES)} low to high, S spawn, F flag, P pickup, * path, ! problem"
    return "\n".join([*rows, key])
