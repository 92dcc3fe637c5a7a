"""Steps a second of FlagRun beside the plain PyBullet loop, by worlds, threads and triangles.

The baseline is timed before and after each figure, since a shared machine's speed drifts.
"""

from collections.abc import Callable

import gymnasium as gym
import numba
import numpy as np
from levels import fine_contrast
from plain_pybullet import plain_steps_per_s, steps_per_s

from vrena_env import Arena, load_arena


def random_actions(worlds: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (64, worlds, 8)).astype(np.float32)


def batch_rate(worlds: int, arena: Arena | str = "contrast") -> float:
    """Random actions, each held for three steps, with resets as runs end."""
    envs, actions = gym.make_vec("Vrena/FlagRun-v0", num_envs=worlds, arena=arena), random_actions(worlds)
    envs.reset(seed=0)
    for number in range(30):  # By then the players have left their spawns.
        envs.step(actions[number // 3])
    return steps_per_s(lambda number: envs.step(actions[number // 3 % 64]), 3.0, worlds)


def single_rate(engine: str) -> float:
    env, actions = gym.make("Vrena/FlagRun-v0", engine=engine), random_actions(1)[:, 0]
    env.reset(seed=0)
    env.step(actions[0])
    return steps_per_s(lambda number: any(env.step(actions[number // 3 % 64])[2:4]) and env.reset())


def main() -> None:
    plains, most_threads = [plain_steps_per_s()], numba.config.NUMBA_NUM_THREADS

    def show(label: str, measure: Callable[..., float], *arguments: object) -> None:
        rate = measure(*arguments)
        plains.append(plain_steps_per_s(1.5))
        print(f"{label:<44}{rate:>12,.0f} steps/s {rate / np.mean(plains[-2:]):>8.1f} times", flush=True)

    for engine in "numba", "pybullet":
        show(f"single env, {engine}", single_rate, engine)
    for threads in sorted({1, min(2, most_threads), most_threads}):
        numba.config.NUMBA_NUM_THREADS = threads
        for worlds in 16, 128, 1024, 4096, 16384, 65536:
            show(f"{worlds:,} worlds, {threads} threads", batch_rate, worlds)
    for arena in load_arena("contrast"), *map(fine_contrast, (1000, 10_000, 100_000, 1_000_000)):
        show(f"4,096 worlds, {len(arena.triangles):,} triangles", batch_rate, 4096, arena)
    print(f"plain PyBullet loop: {np.median(plains):,.0f} steps/s ({min(plains):,.0f} to {max(plains):,.0f})")


if __name__ == "__main__":
    main()
