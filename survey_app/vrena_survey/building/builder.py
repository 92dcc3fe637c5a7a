"""Making a study's folder."""

import logging
import os
import secrets
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vrena_env.recording.loading import arena_of
from vrena_env.recording.match import MatchRun
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import read_text
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_folder, writing_folder
from vrena_env.storage.progress import Progress, silent
from vrena_survey.building.casting import cast
from vrena_survey.building.leaks import leaks
from vrena_survey.building.pools import Footage
from vrena_survey.building.settings import FOR_MATCHES, Settings, StudySources, read_settings
from vrena_survey.building.videos import encode_again, probe
from vrena_survey.hosting.launcher import write_launcher
from vrena_survey.hosting.secret import write_secret
from vrena_survey.questions import Design
from vrena_survey.store import Store
from vrena_survey.study import (
    ANSWERS_FILE,
    ELSEWHERE_FILE,
    FORM_FILE,
    KEY_FILE,
    REPORT_FILE,
    VIDEO_FOLDER,
    Form,
    Key,
    load_form,
    write_document,
)

_REPORT_LIMIT_MB = 100


@dataclass(frozen=True)
class BuiltStudy:
    study: Path
    design: Design
    clips: int
    conditions: dict[str, int]
    """How many clips each has."""
    rehearsal: bool
    warnings: tuple[str, ...]
    """What could give a condition away."""


def build_study(
    sources: StudySources,
    out: PathLike,
    *,
    force: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> BuiltStudy:
    """Film a blind study into the folder `out`.

    `sources` is a study's TOML file, or recordings that sort themselves into conditions, or a list with both.
    Or it gives each condition's name its recordings, or a mapping such as `{"videos": path, "truth": "bot"}`.
    The other keywords are the keys of the TOML file, and win over it. `progress` counts the files that are
    read, and then the clips.
    """
    chosen = read_settings(sources, settings)
    check_folder(out, force=force, marker=FORM_FILE)
    refuse_to_lose_answers(Path(out))
    consent = chosen.consent_text()
    report = read_text(chosen.report, _REPORT_LIMIT_MB) if chosen.report else None

    rated, examples, examples_are_bots = cast(chosen, progress)
    if any(isinstance(role.footage, MatchRun) for role in rated):
        unset = FOR_MATCHES.keys() - chosen.model_fields_set
        chosen = chosen.model_copy(update={name: FOR_MATCHES[name] for name in unset})
    longest_s = chosen.max_seconds
    if chosen.match_lengths:
        longest_s = min(longest_s, *(role.footage.duration_s for role in rated))
    warnings = leaks(rated, longest_s)
    for warning in warnings:
        logging.getLogger("vrena").warning("%s", warning)

    # Names owe nothing to the seed, or anyone could work them out from this code.
    named_roles = {_random_name(): role for role in rated}
    named_examples = {_random_name(): footage for footage in examples}
    footage = {name: role.footage for name, role in named_roles.items()} | named_examples
    with writing_folder(out, marker=FORM_FILE, force=force) as draft:
        form = Form(
            id=_random_name(),
            title=chosen.title,
            design=chosen.design,
            consent=consent,
            instructions=chosen.instructions,
            questions=chosen.asked(),
            durations_s=_make_clips(
                dict(sorted(footage.items())), draft / VIDEO_FOLDER, longest_s, chosen, progress
            ),
            examples=tuple(named_examples),
            examples_are_bots=examples_are_bots,
            attention_checks=chosen.attention_checks,
            completion_code=chosen.completion_code,
            rehearsal=not any(role.clip.truth == "human" for role in rated),
        )
        key = Key(
            study=form.id,
            clips={name: role.clip for name, role in named_roles.items()},
            order_seed=_random_name(),
            clips_per_respondent=chosen.clips_per_respondent,
            margin=chosen.margin,
            warnings=tuple(warnings),
        )
        write_document(form, draft / FORM_FILE)
        write_document(key, draft / KEY_FILE)
        if report:
            (draft / REPORT_FILE).write_text(report, encoding="utf-8")
        write_secret(draft)
        write_launcher(draft)
        refuse_to_lose_answers(Path(out))  # someone may have joined while the clips were filmed
    counts = dict(Counter(role.clip.policy for role in rated))
    return BuiltStudy(Path(out), form.design, len(rated), counts, form.rehearsal, key.warnings)


def _random_name() -> str:
    # The letter keeps a spreadsheet from reading a name such as 12e45 as a number.
    return "c" + secrets.token_hex(8)


def refuse_to_lose_answers(folder: Path) -> None:
    if (folder / ELSEWHERE_FILE).exists():
        raise InputError(
            f"{folder} holds the key to answers in another database, which even --force keeps. "
            f"Choose another folder, or delete {folder / ELSEWHERE_FILE} first."
        )
    if (folder / ANSWERS_FILE).exists():
        with Store(folder / ANSWERS_FILE, load_form(folder).id, create=False) as store:
            if count := len(store.ids()):
                raise InputError(
                    f"{folder} holds the answers of {count} respondents, which even --force keeps. "
                    f"Choose another folder, or delete {folder / ANSWERS_FILE} first."
                )


def _make_clips(
    footage: dict[str, Footage], folder: Path, longest_s: float, chosen: Settings, progress: Progress
) -> dict[str, float]:
    """Write each clip, and return their lengths."""
    folder.mkdir()
    outs = {name: folder / f"{name}.mp4" for name in footage}
    recordings = {name: each for name, each in footage.items() if isinstance(each, Recording)}
    if len(recordings) == len(footage):
        _film(recordings, folder, longest_s, chosen, progress)
    else:
        # Beside videos that users bring, filmed clips are encoded twice too, so that no encoder marks either.
        total = len(recordings) + len(footage)
        with tempfile.TemporaryDirectory() as scratch:
            if recordings:
                _film(recordings, Path(scratch), longest_s, chosen, lambda done, _: progress(done, total))
            for done, (name, each) in enumerate(footage.items(), start=len(recordings) + 1):
                source = Path(scratch) / outs[name].name if isinstance(each, Recording) else each.path
                encode_again(source, outs[name], seconds=longest_s, size=chosen.size, fps=chosen.fps)
                progress(done, total)
    # A server sends each file's time with it.
    moment = folder.stat().st_mtime
    for path in outs.values():
        os.utime(path, (moment, moment))
    return {name: round(probe(path).duration_s, 3) for name, path in outs.items()}


def _film(
    recordings: dict[str, Recording], folder: Path, longest_s: float, chosen: Settings, progress: Progress
) -> None:
    from vrena_evaluation import film
    from vrena_evaluation.filming.excerpts import highlight

    starts = [highlight(each, longest_s) for each in recordings.values()]
    film(
        starts,
        [folder / f"{name}.mp4" for name in recordings],
        arena=arena_of(starts, chosen.arena),
        camera=chosen.camera,
        size=chosen.size,
        fps=chosen.fps,
        zoom=chosen.zoom,
        jobs=chosen.jobs,
        progress=progress,
    )
