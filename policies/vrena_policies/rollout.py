"""Plays a policy and records its runs. Every run of a bot in Vrena comes through here."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from gymnasium.vector import AutoresetMode

from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.flag_run.goals import task_in
from vrena_env.games.flag_run.recorder import RunRecorder
from vrena_env.games.flag_run.vector import FlagRunVectorEnv
from vrena_env.games.roam.env import RoamVectorEnv
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, Task
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, writing_folder
from vrena_env.storage.progress import Progress, silent
from vrena_policies.policy import Fighter, Policy

BATCH_SIZE = 100
EPISODES = "episode-*.parquet"
ActionPerturbation = Callable[[FlagRunVectorEnv, np.ndarray], np.ndarray]
"""Called before each step with the environment and the policy's actions. It returns the actions to take."""


def episode_seeds(seed: int, episodes: int, purpose: str) -> list[int]:
    """Derive a seed for each episode.

    Different purposes get different seeds, so that no bot is measured on the runs that it learned from.
    """
    sequence = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())])
    return (sequence.generate_state(episodes, np.uint64) >> 12).tolist()  # 52 bits survive JSON and CSV.


def task_for(policy: Policy, task: str | None = None) -> Task:
    """Return the task by its name, or else the arena's default one, if the policy can play it."""
    chosen = task_in(policy.arena, task)
    if chosen not in policy.tasks:
        mend = "Choose another policy, such as planner"
        mend += ", or another --task." if policy.arena.flags else ", or give the arena a flag."
        raise InputError(
            f"{policy.name or type(policy).__name__} cannot play the task {chosen} in {policy.arena.name}: "
            f"it knows only {' and '.join(policy.tasks)}. {mend}"
        )
    return chosen


def play_batch(
    policy: Policy,
    seeds: Sequence[int],
    *,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    perturb: ActionPerturbation | None = None,
    task: str | None = None,
) -> list[Recording]:
    """Play one whole run for each seed, all in one batch. The seeds also seed the policy's generator."""
    if not isinstance(policy, Policy) or isinstance(policy, Fighter):
        raise InputError(
            f"{policy!r} is no policy that runs to the flag. `load_policy` makes one from a name."
        )
    policy.task = task_for(policy, task)
    env = RoamVectorEnv(
        len(seeds),
        policy.arena,
        policy.task,
        engine=engine,
        actions=policy.actions,
        ticks_per_step=policy.ticks_per_step,
        time_limit_s=time_limit_s,
        autoreset_mode=AutoresetMode.DISABLED,
    )
    finished: dict[int, Recording] = {}
    with closing(env):
        RunRecorder(
            env.batch,
            finished.__setitem__,
            source=policy.source,
            learned_from=policy.learned_from,
            trained_on=policy.trained_on,
        )
        observations, _ = env.reset(seed=seeds)
        rng = np.random.default_rng(list(seeds))
        policy.reset(len(seeds), rng)
        while len(finished) < len(seeds):
            actions = policy.act(observations, rng)
            if perturb:
                actions = perturb(env, actions)
            observations, _, terminated, truncated, _ = env.step(actions)
            policy.retire(terminated | truncated)
    return [
        replace(run, info=run.info.model_copy(update={"player": policy.player(world)}))
        for world, run in sorted(finished.items())
    ]


def play(
    policy: Policy,
    seeds: Sequence[int],
    *,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    progress: Progress = silent,
    task: str | None = None,
) -> Iterator[Recording]:
    """Play one whole run for each seed, and yield the recordings in order.

    Args:
        policy: Who plays. `load_policy` makes one from a name.
        seeds: Each seed decides where its run starts. Runs are played 100 at a time, and the policy's own
            random choices follow from all the seeds of that batch.
        engine: The physics engine, `numba` or `pybullet`.
        time_limit_s: When an unfinished run is stopped.
        progress: Called with the number of runs done and the total.
        task: `flag`, `goal` to reach a drawn goal, or `roam` to go from goal to goal until time is up. The
            default is `flag` where the arena has one, and otherwise `roam`.
    """
    for start in range(0, len(seeds), BATCH_SIZE):
        progress(start, len(seeds))
        yield from play_batch(
            policy, seeds[start : start + BATCH_SIZE], engine=engine, time_limit_s=time_limit_s, task=task
        )
    progress(len(seeds), len(seeds))


def record_policy(
    policy: Policy,
    episodes: int,
    out: PathLike,
    *,
    seed: int = 0,
    engine: str = "numba",
    time_limit_s: float = TIME_LIMIT_S,
    force: bool = False,
    progress: Progress = silent,
    task: str | None = None,
) -> int:
    """Save runs as a folder of recordings, and return how many of them reached the flag or their goal."""
    seeds = episode_seeds(seed, episodes, "record")
    reached = 0
    digits = max(5, len(str(episodes - 1)))  # Folders are read in the order of their names.
    with writing_folder(out, marker=EPISODES, force=force) as draft:
        runs = play(policy, seeds, engine=engine, time_limit_s=time_limit_s, progress=progress, task=task)
        for number, run in enumerate(runs):
            save_recording(run, draft / f"episode-{number:0{digits}d}.parquet")
            reached += run.succeeded
    return reached
