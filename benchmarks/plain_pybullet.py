"""The baseline of every speed figure: the PyBullet loop that a user would write."""

import math
import time
from collections.abc import Callable

import numpy as np

from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.bullet import import_pybullet


def steps_per_s(step: Callable[[int], object], seconds: float = 2.0, worlds: int = 1) -> float:
    """The rate of `step(number)`: the median of five timings, after a warm-up."""
    rates, number = [], 0
    for _ in range(6):
        first, start = number, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds / 6:
            step(number)
            number += 1
        rates.append((number - first) * worlds / elapsed)
    return float(np.median(rates[1:]))


def plain_steps_per_s(seconds: float = 3.0) -> float:
    """One capsule in Contrast, pulled by one hook, with 5 ticks and 16 rays in a step."""
    p, arena = import_pybullet(), load_arena("contrast")
    client = {"physicsClientId": p.connect(p.DIRECT)}
    p.setGravity(0, -arena.physics.gravity_mps2, 0, **client)
    p.setTimeStep(TICK_S, **client)
    vertices = arena.triangles.reshape(-1, 3).tolist()
    level = p.createCollisionShape(p.GEOM_MESH, vertices=vertices, indices=range(len(vertices)), **client)
    p.createMultiBody(0, level, **client)
    upright = p.getQuaternionFromEuler((math.pi / 2, 0, 0))
    capsule = p.createCollisionShape(
        p.GEOM_CAPSULE, radius=0.5, height=1, collisionFrameOrientation=upright, **client
    )
    start = arena.standing_at(arena.starts[0].position)
    body = p.createMultiBody(1, capsule, basePosition=start, **client)
    p.changeDynamics(body, -1, localInertiaDiagonal=(0, 0, 0), **client)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    fan = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)])
    pulls = np.random.default_rng(0).uniform(-15, 15, (64, 3)).tolist()

    def step(number: int) -> np.ndarray:
        if number % 600 == 0:
            p.resetBasePositionAndOrientation(body, start, (0, 0, 0, 1), **client)
        for _ in range(5):
            position, _ = p.getBasePositionAndOrientation(body, **client)
            p.applyExternalForce(body, -1, pulls[number // 3 % 64], position, p.WORLD_FRAME, **client)
            p.stepSimulation(**client)
        position, _ = p.getBasePositionAndOrientation(body, **client)
        velocity, _ = p.getBaseVelocity(body, **client)
        hits = p.rayTestBatch((position + 0.6 * fan).tolist(), (position + 28 * fan).tolist(), **client)
        return np.array([*position, *velocity, *(hit[2] for hit in hits)], np.float32)

    try:
        return steps_per_s(step, seconds)
    finally:
        p.disconnect(**client)


if __name__ == "__main__":
    print(f"plain PyBullet loop: {plain_steps_per_s():,.0f} steps/s")
