"""Recordings as a Minari dataset, for offline reinforcement learning."""

import re
from dataclasses import replace
from pathlib import Path

import gymnasium as gym

from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.formats.transitions import env_settings, transitions
from vrena_env.games.flag_run.observation import observation_space
from vrena_env.locomotion.hooks.actions import action_space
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
        recordings: Runs with hooks, or files or folders of them.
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
    settings = env_settings(iter_recordings(found))
    if arena is None:
        named = next((run for run in iter_recordings(found) if run.info.arena), next(iter_recordings(found)))
        arena = arena_of([named])
    arena = load_arena(arena)
    spec = replace(gym.spec("Vrena/FlagRun-v0"), kwargs=settings | {"arena": str(arena.file or arena.name)})
    name = re.sub(r"[^-\w]", "_", Path(out).resolve().name)
    with writing_folder(out, marker=_MARKER, force=force) as draft:
        storage = MinariStorage.new(
            draft / "data", observation_space(), action_space(settings["actions"]), spec
        )
        about = []
        for run in iter_recordings(found, progress=progress):
            steps = transitions(run, arena_of([run], arena), settings["actions"], settings["ticks_per_step"])
            # Minari draws seeds as 64-bit numbers, and stores none that is larger.
            seed = run.info.seed if run.info.seed is not None and 0 <= run.info.seed < 2**64 else None
            storage.update_episodes([EpisodeBuffer(seed=seed, **steps._asdict())])
            about.append(
                {"source": run.info.source, "player": run.info.player, "fingerprint": run.fingerprint}
            )
        storage.update_episode_metadata(about)
        sources = ", ".join(sorted({each["source"] for each in about}))
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "algorithm_name": f"recorded play ({sources})",
                "description": f"Runs in the Vrena arena {arena.name}. Sources: {sources}.",
            }
        )
