"""Recordings as a Minari dataset, for offline reinforcement learning."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.formats.transitions import env_settings, goal_of, transitions
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.recording.loading import RecordingsLike, arena_of, find_recordings, iter_recordings
from vrena_env.storage.errors import require_extra
from vrena_env.storage.files import PathLike, check_folder, writing_folder
from vrena_env.storage.progress import Progress, silent

_MARKER = "data/main_data.hdf5"


def export_minari(
    recordings: RecordingsLike,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> None:
    """Write a dataset with an episode for each run. `minari.MinariDataset(out / "data")` opens it.

    Args:
        recordings: Runs of one task, or files or folders of them.
        out: The dataset's folder.
        arena: The arena that they were played in. By default it is the one that they name.
        force: Whether to replace an earlier dataset in `out`.
        progress: Called with the number of files that are done, and their total.
    """
    require_extra("minari", "minari", "Exporting a dataset")
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    check_folder(out, force=force, marker=_MARKER)
    found = find_recordings(recordings)
    if arena is None:
        named = next((run for run in iter_recordings(found) if run.info.arena), next(iter_recordings(found)))
        arena = arena_of([named])
    arena = load_arena(arena)
    settings = env_settings(iter_recordings(found), arena)
    task = settings.pop("task")
    env_id, task_argument = ("Vrena/FlagRun-v0", {}) if task == "flag" else ("Vrena/Roam-v0", {"task": task})
    spec = replace(
        gym.spec(env_id), kwargs=settings | task_argument | {"arena": str(arena.file or arena.name)}
    )
    locomotion = locomotion_of(arena)
    spaces = locomotion.observation_space(), locomotion.action_space(settings["actions"])
    name = re.sub(r"[^-\w]", "_", Path(out).resolve().name)
    with writing_folder(out, marker=_MARKER, force=force) as draft:
        storage = MinariStorage.new(draft / "data", *spaces, spec)
        about: list[dict[str, Any]] = []
        for run in iter_recordings(found, progress=progress):
            steps = transitions(
                run, arena_of([run], arena), task, settings["actions"], settings["ticks_per_step"]
            )
            # Minari draws seeds as 64-bit numbers, and stores none that is larger.
            seed = run.info.seed if run.info.seed is not None and 0 <= run.info.seed < 2**64 else None
            storage.update_episodes([EpisodeBuffer(seed=seed, **steps._asdict())])
            labels = {"source": run.info.source, "player": run.info.player, "fingerprint": run.fingerprint}
            about.append(labels | {"goal": goal_of(run)} if task == "goal" else labels)
        storage.update_episode_metadata(about)
        sources = ", ".join(sorted({each["source"] for each in about}))
        hindsight = " The goals were chosen in hindsight." if task == "roam" else ""
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "algorithm_name": f"recorded play ({sources})",
                "description": f"Runs in the Vrena arena {arena.name}. Sources: {sources}.{hindsight}",
            }
        )
