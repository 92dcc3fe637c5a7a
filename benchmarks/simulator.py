"""Steps a second of FlagRun beside the plain PyBullet loop, and how that scales with worlds and threads."""

import gymnasium as gym
import numba
import numpy as np
from plain_pybullet import plain_steps_per_s, steps_per_s

import vrena_env  # noqa: F401


def random_actions(worlds: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (64, worlds, 8)).astype(np.float32)


def batch_rate(worlds: int) -> float:
    """Random actions, each held for three steps, with resets as runs end."""
    envs, actions = gym.make_vec("Vrena/FlagRun-v0", num_envs=worlds), random_actions(worlds)
    envs.reset(seed=0)
    envs.step(actions[0])
    return steps_per_s(lambda number: envs.step(actions[number // 3 % 64]), 3.0, worlds)


def single_rate(engine: str) -> float:
    env, actions = gym.make("Vrena/FlagRun-v0", engine=engine), random_actions(1)[:, 0]
    env.reset(seed=0)
    env.step(actions[0])
    return steps_per_s(lambda number: any(env.step(actions[number // 3 % 64])[2:4]) and env.reset())


def main() -> None:
    plain, threads = plain_steps_per_s(), numba.config.NUMBA_NUM_THREADS

    def show(label: str, rate: float) -> None:
        print(f"{label:<34}{rate:>12,.0f} steps/s {rate / plain:>8.1f} times")

    show("plain PyBullet loop", plain)
    for engine in "numba", "pybullet":
        show(f"single env, {engine}", single_rate(engine))
    for worlds in 16, 128, 1024, 4096, 16384:
        show(f"batch of {worlds}, {threads} threads", batch_rate(worlds))
    numba.config.NUMBA_NUM_THREADS = 1
    show("batch of 1024, 1 thread", batch_rate(1024))


if __name__ == "__main__":
    main()
