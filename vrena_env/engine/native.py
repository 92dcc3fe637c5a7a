"""The default engine: our own kernels, compiled by Numba."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba

from vrena_env.arena.arena import Arena
from vrena_env.engine.bvh import Bvh
from vrena_env.engine.compiled import kernel
from vrena_env.engine.fan import Fan, build_fan
from vrena_env.engine.queries import bvh_of
from vrena_env.engine.threads import in_threads
from vrena_env.engine.tiles import tiles_of
from vrena_env.engine.vicinity import Vicinity, build_vicinity

_UNCHECKED: dict[Callable[..., None], Callable[..., None]] = {}


class NumbaScene(NamedTuple):
    bvh: Bvh
    fan: Fan
    vicinity: Vicinity


class NumbaEngine:
    def __init__(self, arena: Arena) -> None:
        self.scene = _scene_of(arena)

    def run(self, rule: Callable[..., None], worlds: int, *arguments: Any, same_types: bool = False) -> None:
        if same_types and rule not in _UNCHECKED:
            compiled: Any = kernel(rule)
            _UNCHECKED[rule] = compiled.compile(tuple(map(numba.typeof, (self.scene, *arguments, 0, 0))))
        in_threads(_UNCHECKED[rule] if same_types else kernel(rule), worlds, self.scene, *arguments)

    def close(self) -> None:
        pass


@lru_cache(maxsize=4)
def _scene_of(arena: Arena) -> NumbaScene:
    bvh, tiles = bvh_of(arena), tiles_of(arena.triangles)
    vicinity = build_vicinity(bvh, arena.triangles, tiles, arena.physics.constants())
    return NumbaScene(bvh, build_fan(tiles), vicinity)
