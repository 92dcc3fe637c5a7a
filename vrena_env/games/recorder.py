"""Wrappers that record each run of an environment, a row for every tick."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from vrena_env.arena.physics import TICK_S
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.locomotion.player import AIM_COMMAND_SIZE, HEAD, PLAYER, POSE_SIZE
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording, RecordingInfo, played_in
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike

_OUTCOMES = {rules.RUNNING: "stopped", rules.FLAG: "flag", rules.FELL: "fell", rules.TIMEOUT: "timeout"}


def record(env: Any, out: PathLike | None = None, **info: Any) -> "Recorder | VectorRecorder":
    """Wrap a single or batched FlagRun environment, under any other wrappers, so that its runs are recorded.

    Each run is saved in the folder `out` as it ends, or else kept in the wrapper's list `recordings`.
    One that a reset or `close` cuts short is kept too, with the outcome `stopped`.
    `info` sets fields of `RecordingInfo`. The source is `policy` unless it says otherwise.
    """
    return VectorRecorder(env, out, **info) if isinstance(env, VectorEnv) else Recorder(env, out, **info)


class RunRecorder:
    """Listens to a batch, and hands each finished run to `keep` with the number of its world."""

    def __init__(self, batch: RunBatch, keep: Callable[[int, Recording], None], **info: Any) -> None:
        arena = batch.arena
        usual = {"source": "policy", "player": "policy"}
        setting = played_in(arena) | {"physics": arena.physics, "engine": batch.engine_name}
        self.info = validate(RecordingInfo, usual | info | setting, "The recording's info")
        self._batch, self._keep = batch, keep
        self._rows = [bytearray() for _ in range(len(batch))]
        self._commanded = np.zeros((len(batch), 3), bool)
        batch.watch()
        batch.listeners.append(self)

    def stepped(self) -> None:
        batch = self._batch
        played, trace = batch.worlds["ticks_played"], batch.state.trace.view(np.uint8)
        if batch.commands.shape[-1] > AIM_COMMAND_SIZE:
            poses = batch.commands[:, 0, AIM_COMMAND_SIZE:].reshape(-1, 3, POSE_SIZE)
            self._commanded |= poses[..., 3:].any(axis=-1) & (played > 0)[:, None]
        for world, ticks in enumerate(played.tolist()):
            if ticks:
                self._rows[world] += trace[world, :ticks].data
        self.stop((played > 0) & (batch.worlds["outcome"] != rules.RUNNING))

    def stop(self, chosen: np.ndarray) -> None:
        """End the chosen worlds' recordings here."""
        for world in np.flatnonzero(chosen).tolist():
            rows, self._rows[world] = self._rows[world], bytearray()
            commanded, self._commanded[world] = self._commanded[world].copy(), False
            if rows:
                modelled = ("head",) * (not commanded[HEAD]) + ("hands",) * (not commanded[:HEAD].any())
                outcome = _OUTCOMES[self._batch.worlds[world]["outcome"]]
                ending = {"outcome": outcome, "modelled": modelled, "seed": self._batch.seeds[world]}
                states = np.frombuffer(rows + self._batch.players[world].tobytes(), PLAYER)
                self._keep(world, from_states(self.info.model_copy(update=ending), states))


def from_states(info: RecordingInfo, states: np.ndarray) -> Recording:
    """The recording of one player's state on consecutive ticks."""
    places = states["position"][:, None] + states["offset"]
    copied = "position", "velocity", "grounded", "aim", "button", "hooked", "anchor"
    channels: dict[str, Any] = {name: states[name] for name in copied}
    return Recording(
        info,
        time=np.arange(len(states)) * TICK_S,
        head_position=places[:, HEAD],
        head_rotation=states["rotation"][:, HEAD],
        hand_position=places[:, :HEAD],
        hand_rotation=states["rotation"][:, :HEAD],
        **channels,
    )


class _Shelf:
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
        self._out, self._saved = Path(out) if out else None, 0
        self._tapes = [(RunRecorder(batch, self._keep, **info), len(batch)) for batch in batches]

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

    def _stop(self) -> None:
        for tape, worlds in self._tapes:
            tape.stop(np.ones(worlds, bool))


class Recorder(_Shelf, gym.Wrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env, out: PathLike | None = None, **info: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, out=out, **info)
        gym.Wrapper.__init__(self, env)
        self._start(env, out, info)

    def close(self) -> None:
        self._stop()
        super().close()


class VectorRecorder(_Shelf, VectorWrapper):
    def __init__(self, env: VectorEnv, out: PathLike | None = None, **info: Any) -> None:
        VectorWrapper.__init__(self, env)
        self._start(env, out, info)

    def close(self, **options: Any) -> None:
        self._stop()
        super().close(**options)
