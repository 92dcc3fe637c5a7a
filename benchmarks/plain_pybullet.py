"""The baseline of every speed figure: the PyBullet loop that a user would write."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import numpy as np

from vrena_env.arena.loading import load_arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.bullet import import_pybullet

Step = Callable[[int], object]


def steps_per_s(step: Step, seconds: float = 2.0, worlds: int = 1) -> float:
    """The rate of `step(number)`: the median of five timings, after a warm-up."""
    numbers = count()
    return worlds * float(np.median([_rate(step, numbers, seconds / 6) for _ in range(6)][1:]))


def in_turns(step: Step, other: Step, rounds: int = 15, other_s: float = 0.1) -> np.ndarray:
    """The rates of two steps in each round, timed in turns, since a shared machine's speed drifts."""
    turns = (step, count(), 0.3), (other, count(), other_s)
    _warm_up, *timings = [[_rate(*turn) for turn in turns] for _ in range(rounds + 1)]
    return np.transpose(timings)


def beside_the_baseline(step: Step, worlds: int = 1, rounds: int = 15) -> tuple[np.ndarray, np.ndarray]:
    """The rates of `step` and of the plain loop, timed in turns."""
    with plain_loop() as plain:
        own, plains = in_turns(step, plain, rounds)
    return own * worlds, plains


def plain_steps_per_s(seconds: float = 3.0) -> float:
    with plain_loop() as step:
        return steps_per_s(step, seconds)


def _rate(step: Step, numbers: Iterator[int], seconds: float) -> float:
    steps = 0
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        step(next(numbers))
        steps += 1
    return steps / elapsed


@contextmanager
def plain_loop() -> Iterator[Step]:
    """One capsule in Contrast, pulled by one hook, with 5 ticks and 16 rays in a step."""
    p = import_pybullet()
    arena = load_arena("contrast")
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
        yield step
    finally:
        p.disconnect(**client)


if __name__ == "__main__":
    print(f"plain PyBullet loop: {plain_steps_per_s():,.0f} steps/s")
