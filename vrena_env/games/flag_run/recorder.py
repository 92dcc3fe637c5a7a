"""Recording lone runs: from a batch, or by wrapping an environment."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.recorder import Recorder
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, RecordingInfo
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike


def record(env: Any, out: PathLike | None = None, **info: Any) -> "RecordRuns | RecordVectorRuns":
    """Wrap an environment so that its runs are recorded.

    A run that a reset or `close` cuts short is kept too, with the outcome `stopped`.

    Args:
        env: A single or batched FlagRun or Roam environment, under any other wrappers.
        out: A folder, in which each run is saved as it ends. Without one, runs are kept in the wrapper's
            list `recordings`.
        **info: Fields of `RecordingInfo`. The source is `policy` unless they say otherwise.
    """
    return RecordVectorRuns(env, out, **info) if isinstance(env, VectorEnv) else RecordRuns(env, out, **info)


class RunRecorder(Recorder[Recording]):
    """Records the runs of a batch. `info` sets fields of `RecordingInfo`."""

    _batch: RunBatch

    def __init__(self, batch: RunBatch, keep: Callable[[int, Recording], None], **info: Any) -> None:
        usual = {"source": "policy", "player": "policy"}
        self.info = validate(RecordingInfo, usual | info, "The recording's info")
        super().__init__(batch, keep)

    def _recording(self, world: int, parts: Sequence[np.ndarray], timed_out: bool) -> Recording:
        batch = self._batch
        (states,) = parts
        outcomes = {
            rules.RUNNING: "timeout" if timed_out else "stopped",
            rules.FLAG: batch.task,
            rules.FELL: "fell",
            rules.TIMEOUT: "timeout",
        }
        notes = dict(self.info.notes)
        if batch.task != "flag":
            notes["task"] = batch.task
        if batch.task == "goal":
            notes["goal"] = batch.courses["goal"][world].tolist()
        ending = {
            "outcome": outcomes[batch.worlds["outcome"][world]],
            "modelled": self._take_modelled(world),
            "seed": batch.seeds[world],
            "notes": notes,
        }
        info = self.info.model_copy(update=self._setting() | ending)
        channels: dict[str, Any] = batch.locomotion.channels(states)
        return Recording(info, time=np.arange(len(states)) * TICK_S, **channels)


class _RunKeeper:
    """What the two wrappers share."""

    def _start(self, env: Any, out: PathLike | None, info: dict[str, Any]) -> None:
        singles = getattr(env.unwrapped, "envs", [env])
        batches: list[Any] = [getattr(single.unwrapped, "batch", None) for single in singles]
        if not all(isinstance(batch, RunBatch) for batch in batches):
            raise InputError(
                f"{env} is not a FlagRun environment in this process. Wrap each one where it runs, "
                "or record matches with `vrena match`."
            )
        self.recordings: list[Recording] = []
        self._out = Path(out) if out else None
        self._saved = 0
        self._recorders = [RunRecorder(batch, self._keep, **info) for batch in batches]
        self._worlds = sum(map(len, batches))

    def _keep(self, world: int, recording: Recording) -> None:
        if not self._out:
            self.recordings.append(recording)
            return
        # The fingerprint keeps apart the files of several processes that share a folder.
        path = self._out / f"run-{self._saved:05d}-{recording.fingerprint[:8]}.parquet"
        while path.exists():
            path = path.with_stem(f"{path.stem}+")
        save_recording(recording, path)
        self._saved += 1

    def _stop(self, chosen: Any = True, *, timed_out: bool = False) -> None:
        shares = np.broadcast_to(chosen, self._worlds).reshape(len(self._recorders), -1)
        for recorder, own in zip(self._recorders, shares, strict=True):
            recorder.stop(own, timed_out=timed_out)


class RecordRuns(_RunKeeper, gym.Wrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env, out: PathLike | None = None, **info: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, out=out, **info)
        gym.Wrapper.__init__(self, env)
        self._start(env, out, info)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = super().step(action)
        if terminated or truncated:  # A wrapper can end a run that the game has not ended.
            self._stop(timed_out=bool(truncated))
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._stop()
        super().close()


class RecordVectorRuns(_RunKeeper, VectorWrapper):
    def __init__(self, env: VectorEnv, out: PathLike | None = None, **info: Any) -> None:
        VectorWrapper.__init__(self, env)
        self._start(env, out, info)

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = super().step(actions)
        self._stop(truncated, timed_out=True)
        self._stop(terminated)
        return observations, rewards, terminated, truncated, info

    def close(self, **options: Any) -> None:
        self._stop()
        super().close(**options)
