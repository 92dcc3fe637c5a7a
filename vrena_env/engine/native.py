"""The default engine: our own kernels, compiled by Numba."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import kernel
from vrena_env.engine.contact_grid import ContactGrid, build_contact_grid
from vrena_env.engine.fan import Fan, build_fan
from vrena_env.engine.hulls import Hulls, build_hulls
from vrena_env.engine.queries import bvh_of
from vrena_env.engine.threads import in_threads
from vrena_env.engine.tiles import tiles_of

_UNCHECKED: dict[tuple[Callable[..., None], type], Callable[..., None]] = {}


class CapsuleScene(NamedTuple):
    bvh: Bvh
    fan: Fan
    contact_grid: ContactGrid


class BoxScene(NamedTuple):
    bvh: Bvh
    fan: Fan
    hulls: Hulls


class NumbaEngine:
    def __init__(self, arena: Arena) -> None:
        self.scene = _scene_of(arena)

    def run(self, rule: Callable[..., None], worlds: int, *arguments: Any, same_types: bool = False) -> None:
        if not same_types:
            in_threads(kernel(rule), worlds, self.scene, *arguments)
            return
        key = rule, type(self.scene)
        if key not in _UNCHECKED:
            compiled: Any = kernel(rule)
            _UNCHECKED[key] = compiled.compile(tuple(map(numba.typeof, (self.scene, *arguments, 0, 0))))
        in_threads(_UNCHECKED[key], worlds, self.scene, *arguments)

    def close(self) -> None:
        pass


@lru_cache(maxsize=4)
def _scene_of(arena: Arena) -> CapsuleScene | BoxScene:
    bvh = bvh_of(arena)
    tiles = tiles_of(arena.triangles)
    physics = arena.physics
    if physics.body == "box":
        half_size = np.array([physics.radius_m, physics.height_m / 2, physics.radius_m])
        return BoxScene(bvh, build_fan(tiles), build_hulls(tiles.corners, tiles.halved, half_size))
    return CapsuleScene(
        bvh, build_fan(tiles), build_contact_grid(bvh, arena.triangles, tiles, physics.constants())
    )
