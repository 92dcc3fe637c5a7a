"""Steps a second of FlagRun beside the plain PyBullet loop, by worlds, threads and triangles, and on foot."""

import gymnasium as gym
import numba
import numpy as np
from levels import fine_contrast
from plain_pybullet import Step, beside_the_baseline, in_turns

from vrena_env import Arena, load_arena


def random_actions(worlds: int, size: int = 8) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (64, worlds, size)).astype(np.float32)


def batch(worlds: int, arena: Arena | str = "contrast") -> Step:
    """Random actions, each held for three steps, with resets as runs end."""
    envs = gym.make_vec("Vrena/FlagRun-v0", num_envs=worlds, arena=arena)
    actions = random_actions(worlds, envs.single_action_space.shape[0])
    envs.reset(seed=0)
    for number in range(30):  # By then the players have left their spawns.
        envs.step(actions[number // 3])
    return lambda number: envs.step(actions[number // 3 % 64])


def single(engine: str) -> Step:
    env = gym.make("Vrena/FlagRun-v0", engine=engine)
    actions = random_actions(1)[:, 0]
    env.reset(seed=0)
    return lambda number: any(env.step(actions[number // 3 % 64])[2:4]) and env.reset()


def show(label: str, step: Step, worlds: int = 1) -> None:
    own, plain = beside_the_baseline(step, worlds)
    low, ratio, high = np.percentile(own / plain, [10, 50, 90])
    print(
        f"{label:<36}{np.median(own):>11,.0f} steps/s {ratio:>6.1f} times ({low:.0f} to {high:.0f}) "
        f"the plain loop's {np.median(plain):,.0f}",
        flush=True,
    )


def show_walking(worlds: int) -> None:
    """A batch of walkers in Atrium, as a share of the speed of a batch on hooks in Contrast."""
    walking, hooks = in_turns(batch(worlds, "atrium"), batch(worlds), other_s=0.3) * worlds
    low, ratio, high = np.percentile(walking / hooks, [10, 50, 90])
    print(
        f"{f'{worlds:,} worlds, walking in atrium':<36}{np.median(walking):>11,.0f} steps/s "
        f"{ratio:>6.2f} times ({low:.2f} to {high:.2f}) the hook batch's {np.median(hooks):,.0f}",
        flush=True,
    )


def main() -> None:
    most_threads = numba.config.NUMBA_NUM_THREADS
    for engine in "numba", "pybullet":
        show(f"single env, {engine}", single(engine))
    for threads in sorted({1, min(2, most_threads), most_threads}):
        numba.config.NUMBA_NUM_THREADS = threads
        for worlds in 16, 256, 1024, 4096, 16384, 65536:
            show(f"{worlds:,} worlds, {threads} threads", batch(worlds), worlds)
    show_walking(4096)
    for arena in load_arena("contrast"), *map(fine_contrast, (1000, 10_000, 100_000, 1_000_000)):
        show(f"4,096 worlds, {len(arena.triangles):,} triangles", batch(4096, arena), 4096)


if __name__ == "__main__":
    main()
