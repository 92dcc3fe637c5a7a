"""The whole pipeline on synthetic play: record, refine, compare, film, and build a study."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from vrena_env import load_recordings
from vrena_env.files import check_folder
from vrena_env.progress import Progress
from vrena_evaluation import compare, film, show
from vrena_policies import load_policy, train
from vrena_policies.catalogue import builtin_policies
from vrena_policies.rollout import record_policy
from vrena_survey import build_study

CLIP_SIZE = 640, 360
_FILMED = "pilot", "lookup", "casebased"


def run_demo(
    out: Path, episodes: int, seed: int, force: bool, stage: Callable[[str], AbstractContextManager[Progress]]
) -> dict[str, Any]:
    """Each stage replaces only its own result, so a study that has answers is never lost."""
    check_folder(out, force=force, marker="recordings")
    recordings, reference, results = out / "recordings", out / "reference", out / "comparison"
    with stage("Recording pilots") as progress:
        record_policy(
            load_policy("pilot"), 3 * episodes, recordings, seed=seed, force=force, progress=progress
        )
    with stage("Recording other pilots") as progress:
        others = load_policy("pilot@cohort=1")
        record_policy(others, 2 * episodes, reference, seed=seed + 1, force=force, progress=progress)
    with stage("Refining") as progress:
        bot = train("lookup", recordings, progress=progress)
        bot.save(out / "lookup-bot", force=force)
        show(bot, out / "coverage.png", force=force)
    with stage("Comparing") as progress:
        setting: dict[str, Any] = {"episodes": episodes, "time_limit_s": 30, "clips": False, "seed": seed}
        compare(
            builtin_policies(),
            results,
            reference=reference,
            train=recordings,
            force=force,
            progress=progress,
            **setting,
        )

    runs = {name: load_recordings(results / "recordings" / name) for name in _FILMED}
    videos = [out / "videos" / f"{name}.mp4" for name in _FILMED]
    with stage("Filming") as progress:
        film([each[0] for each in runs.values()], videos, size=CLIP_SIZE, force=force, progress=progress)
    report, study = results / "report.html", out / "study"
    with stage("Building the study") as progress:
        setting = {
            "clips": 2,
            "size": CLIP_SIZE,
            "match_lengths": True,
            "examples": 1,
            "report": report,
            "seed": seed,
        }
        build_study(runs, study, force=force, progress=progress, **setting)
    return {"report": report, "videos": videos, "study": study, "coverage": out / "coverage.png"}
