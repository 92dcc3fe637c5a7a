"""A picture of an arena and its players."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from vrena_env.arena.arena import Arena, Flag
from vrena_env.engine.queries import cast_rays
from vrena_env.engine.threads import in_threads
from vrena_env.engine.vectors import DOWN
from vrena_env.rendering.avatar import Avatar, as_seen_from, draw_avatar
from vrena_env.rendering.camera import Camera
from vrena_env.rendering.carriers import draw_carriers
from vrena_env.rendering.flag import draw_flag
from vrena_env.rendering.lamps import Fittings, fit_lights
from vrena_env.rendering.lens import Lens
from vrena_env.rendering.lightmap import Lightmap, bake
from vrena_env.rendering.painting import paint
from vrena_env.rendering.props import Props, Spot
from vrena_env.rendering.raster import BAND_ROWS, Faces, project
from vrena_env.rendering.shading import SPOT, ShadingInputs

_CUBE = np.array(list(np.ndindex(2, 2, 2))) * 2.0 - 1


def render(
    arena: Arena,
    camera: Camera,
    avatars: Sequence[Avatar] = (),
    size: tuple[int, int] = (1280, 720),
    time_s: float = 0.0,
    extras: Callable[[Props], None] | None = None,
    flags: Sequence[Flag] | None = None,
) -> np.ndarray:
    """Draw a picture, as a new array of (height, width, rgb) bytes. An arena's first picture bakes its light.

    `time_s` makes the flags wave. `extras` may add more props, such as shots or pickups.
    `flags` take the place of the arena's own.
    """
    lens = camera.lens(*size)
    fittings, lightmap = _lighting(arena)
    props = Props(lens)
    props.sheet(*fittings)
    for flag in arena.flags if flags is None else flags:
        draw_flag(props, flag, time_s)
    for avatar in avatars:
        drawn = as_seen_from(lens.eye, avatar, arena.physics)
        draw_avatar(props, drawn, arena.physics, _above_floor_m(arena, avatar))
    draw_carriers(props, arena, avatars, time_s)
    if extras:
        extras(props)
    triangles, colours = props.mesh()
    triangles.setflags(write=False)  # Like the arena's, so that `project` is compiled once.

    faces = Faces.room_for(len(arena.triangles) + len(triangles))
    count = project(arena.triangles, 0, lens, faces, 0)
    count = project(triangles, len(arena.triangles), lens, faces, count)
    inputs = ShadingInputs(
        lens, faces.nearest_first(count), lightmap, colours, _spots_in_view(props.spots, lens)
    )
    picture = np.empty((lens.height, lens.width, 3), np.uint8)
    in_threads(paint, math.ceil(lens.height / BAND_ROWS), inputs, picture, least=8)
    return picture


def _above_floor_m(arena: Arena, avatar: Avatar) -> float:
    """From the body's centre down to the floor. A walker on an edge has floor only under its feet."""
    origins = [avatar.position]
    if avatar.legs:
        origins += [(foot.sole[0], avatar.position[1], foot.sole[2]) for foot in avatar.legs.feet]
    distances_m, _ = cast_rays(arena, origins, DOWN)
    return float(distances_m.min())


@lru_cache(maxsize=4)
def _lighting(arena: Arena) -> tuple[Fittings, Lightmap]:
    fittings, sources = fit_lights(arena)
    return fittings, bake(arena, sources)


def _spots_in_view(spots: list[Spot], lens: Lens) -> np.ndarray:
    """The spots that are not behind the camera, each with the pixels that it can reach."""
    records = np.array([(*spot, (0, 0, lens.width, lens.height)) for spot in spots], SPOT)
    corners = (records["centre"] - lens.eye)[:, None] + records["radius"][:, None, None] * _CUBE
    corners = corners @ np.transpose(lens.to_pixels)
    ahead = corners[..., 2] > 1e-3
    whole = ahead.all(axis=1)
    pixels = corners[whole, :, :2] / corners[whole, :, 2:]
    records["box"][whole] = np.hstack([pixels.min(axis=1) - 1, pixels.max(axis=1) + 1])
    return records[ahead.any(axis=1)]
