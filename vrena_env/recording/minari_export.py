"""Recordings as a Minari dataset, for offline reinforcement learning."""

import re
from dataclasses import replace
from pathlib import Path

import gymnasium as gym

from vrena_env.actions import action_space
from vrena_env.arena.loading import ArenaLike, arena_of
from vrena_env.errors import require_extra
from vrena_env.files import PathLike, writing_folder
from vrena_env.flag_run.batch import TIME_LIMIT_S
from vrena_env.flag_run.observation import observation_space
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_env.recording.transitions import env_settings, transitions


def export_minari(
    recordings: RecordingsLike,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> None:
    """An episode for each run. `minari.MinariDataset(out / "data")` opens it."""
    require_extra("minari", "minari", "Exporting a dataset")
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    runs = load_recordings(recordings)
    settings, arena = env_settings(runs), arena_of(runs, arena)
    limit_s = max(TIME_LIMIT_S, *(run.duration_s for run in runs))
    place = {"arena": str(arena.file or arena.name), "time_limit_s": limit_s}
    spec = replace(gym.spec("Vrena/FlagRun-v0"), kwargs=settings | place)
    name = re.sub(r"[^-\w]", "_", Path(out).resolve().name)
    sources = ", ".join(sorted({run.info.source for run in runs}))
    with writing_folder(out, marker="data/main_data.hdf5", force=force) as draft:
        storage = MinariStorage.new(
            draft / "data", observation_space(), action_space(settings["actions"]), spec
        )
        for done, run in enumerate(runs, 1):
            steps = transitions(run, arena, **settings)._asdict()
            # Minari draws seeds as 64-bit numbers, and stores none that is larger.
            seed = run.info.seed if run.info.seed is not None and run.info.seed < 2**64 else None
            storage.update_episodes([EpisodeBuffer(seed=seed, **steps)])
            progress(done, len(runs))
        storage.update_episode_metadata(
            {"source": run.info.source, "player": run.info.player, "fingerprint": run.fingerprint}
            for run in runs
        )
        storage.update_metadata(
            {
                "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
                "minari_version": minari.__version__,
                "algorithm_name": f"recorded play ({sources})",
                "description": f"Runs in the Vrena arena {arena.name}. Sources: {sources}.",
            }
        )
