import gymnasium as gym
import numpy as np
import pytest

from vrena_env import record
from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.arena_file import ArenaFile
from vrena_env.arena.physics import PRESETS, Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.engine.hulls import SKIN_M

FLOOR = (-12, -1, -8), (12, 0, 8)
_arenas = {}  # Search trees and graphs are cached for each Arena object, so equal stages share one.


@pytest.fixture(scope="module", params=list(PRESETS))
def physics(request):
    return Physics(travel="walk", preset=request.param)


@pytest.fixture
def stage(physics):
    """Makes a floor with boxes, each from its low to its high corner, and panels. The flag is in a corner."""

    def make(*boxes, panels=(), **carriers):
        shapes = ArenaFile(
            box=[
                {"centre": tuple(np.add(low, high) / 2), "size": np.subtract(high, low).tolist()}
                for low, high in (FLOOR, *boxes)
            ],
            panel=[{"corners": corners} for corners in panels],
        )
        grid = SectorGrid(pivot=(-12, 0, -8), size=(24, 10, 16), unit_m=10)
        markers = (Spawn(position=(-6, 0, 0)),), (Flag(position=(-11, 0, -7)),)
        arena = Arena("stage", *shapes.surfaces(), grid, physics, *markers, **carriers)
        return _arenas.setdefault((arena.fingerprint, physics, *carriers.values()), arena)

    return make


@pytest.fixture
def walk(engine):
    """Records a walker who starts by facing +X, with +Z to its right. Each action lasts for 0.1 s."""

    def run(arena, actions, feet=(0, 0, 0), velocity=(0, 0, 0)):
        env = record(gym.make("Vrena/FlagRun-v0", arena=arena, engine=engine))
        position = arena.standing_at(np.add(feet, (0, SKIN_M, 0)))
        env.reset(seed=0, options={"position": position, "velocity": velocity})
        env.unwrapped.batch.players["heading"] = 1, 0
        for action in actions:
            env.step(action)
        env.close()
        (recording,) = env.recordings
        assert recording.info.outcome == "stopped"
        return recording

    return run
