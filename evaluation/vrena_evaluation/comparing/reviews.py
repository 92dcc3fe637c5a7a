"""The job that looks at one policy's recordings: it judges them, draws their routes and films one."""

import io
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.errors import InputError
from vrena_env.recording.recording import Recording
from vrena_evaluation.comparing.metrics import played_in
from vrena_evaluation.judging.verdict import Verdict, judge
from vrena_evaluation.maps import arena_figure
from vrena_evaluation.video import film

DRAWN_ROUTES = 50
CLIP_S, CLIP_SIZE, CLIP_FPS = 12.0, (384, 216), 20
REACHED, MISSED = "#1f6feb", "#e0711b"


@dataclass(frozen=True)
class Review:
    verdict: Verdict | None = None
    routes_webp: bytes = b""
    clip_mp4: bytes = b""
    warnings: tuple[str, ...] = ()


def review(
    runs: Sequence[Recording],
    arena: Arena,
    reference: Sequence[Recording] | None,
    window_s: float | None,
    clips: bool,
    seed: int,
) -> Review:
    verdict, warnings = None, []
    if reference:
        shared = arena if played_in(reference, arena) else None
        try:
            verdict = judge(reference, runs, arena=shared, window_s=window_s, seed=seed)
        except InputError as error:
            warnings.append(f"It could not be judged. {error}")
    clip = _clip(runs, arena) if clips else b""
    return Review(verdict, _routes(runs, arena), clip, verdict.warnings if verdict else tuple(warnings))


def _routes(runs: Sequence[Recording], arena: Arena) -> bytes:
    figure, views = arena_figure(arena, width_in=7.5)
    drawn = runs[:DRAWN_ROUTES]
    missed = [run for run in drawn if run.info.outcome not in ("flag", None)]
    colours = [MISSED if run in missed else REACHED for run in drawn]
    for view in views:
        view.axes.set_autoscale_on(False)  # A fall off the map must not shrink it.
        view.axes.set_title("", loc="left")
        view.axes.set_axis_off()
        paths = [run.position[:: max(len(run) // 300, 1)] for run in drawn]
        view.lines(paths, colors=colours, linewidths=0.8, alpha=max(0.3, len(drawn) ** -0.4), zorder=3)
        view.dots([run.position[-1] for run in missed], s=14, marker="x", color=MISSED, linewidths=1.2)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="webp", dpi=120, bbox_inches="tight", pil_kwargs={"quality": 85})
    return buffer.getvalue()


def _clip(runs: Sequence[Recording], arena: Arena) -> bytes:
    """The run of median length, which is neither its best nor its worst."""
    run = sorted(runs, key=lambda run: run.duration_s)[len(runs) // 2]
    with tempfile.TemporaryDirectory(prefix="vrena-clip-") as folder:
        path = Path(folder, "clip.mp4")
        opening = run[: np.searchsorted(run.time, run.time[0] + CLIP_S, side="right")]
        film(opening, path, arena=arena, camera="chase", size=CLIP_SIZE, fps=CLIP_FPS)
        return path.read_bytes()
