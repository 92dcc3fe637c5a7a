"""The survey and the play server at ten times their usual size. All answers are simulated, at random.

A study has 10,000 or 100,000 ratings, 20 from each respondent and half of them with a reason. A folder has
1,000 or 10,000 recordings. `python benchmarks/scale_survey.py 0.1` takes a tenth of each.
"""

import csv
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import numpy as np
from scaling import growth

import vrena_survey
from vrena_env.recording.parquet import save_recording
from vrena_play import PlayServer, PlaySettings
from vrena_survey import database
from vrena_survey.hosting.interview import Interview
from vrena_survey.questions import DESIGNS, SEVEN_POINTS
from vrena_survey.respondents import open_store
from vrena_survey.study import Clip, Form, Key, load_study, write_document

CLIPS = [f"c{number}" for number in range(20)]


def make_study(folder: Path, ratings: int) -> Path:
    """A study without videos, and beside it the same ratings as a form service would export them."""
    texts = {"title": "Scale", "consent": "Simulated.", "instructions": "", "design": "thesis"}
    durations_s = dict.fromkeys(CLIPS, 0)
    form = Form(id="0", questions=DESIGNS["thesis"], durations_s=durations_s, rehearsal=True, **texts)
    kinds = Clip(truth="synthetic", policy="pilots"), Clip(truth="bot", policy="lookup")
    key = Key(study="0", clips={clip: kinds[place % 2] for place, clip in enumerate(CLIPS)})
    write_document(form, folder / "study.json")
    write_document(key, folder / "key.json")
    open_store(load_study(folder)).close()

    levels = np.random.default_rng(0).integers(7, size=(ratings // len(CLIPS), len(CLIPS))).tolist()
    plan = [{"kind": "clips", "clips": [clip]} for clip in CLIPS]
    rows = {database.RESPONDENTS: [], database.STEPS: [], database.ANSWERS: []}
    for number, given in enumerate(levels):
        who = "0", f"{number * 0x9E3779B97F4A7C15 % 2**64:016x}"
        rows[database.RESPONDENTS].append((*who, number, plan, {}, 0))
        for step, (clip, level) in enumerate(zip(CLIPS, given, strict=True)):
            rows[database.STEPS].append((*who, step, step, 1, 1))
            rows[database.ANSWERS].append((*who, step, "humanness", clip, level, "", ""))
            if (number + step) % 2:
                rows[database.ANSWERS].append((*who, step, "reason", clip, None, f"Reason {number}.", ""))
    # In one transaction, since the store waits for the disk after each page.
    with database.engine_of(folder / "answers.sqlite").begin() as connection:
        for table, values in rows.items():
            connection.execute(
                table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in values]
            )
        connection.execute(database.STUDIES.update().values(joined=len(levels)))

    tables = {
        "form.csv": [
            ["Timestamp", *(f"Who plays? [{clip}]" for clip in CLIPS)],
            *(["9:00", *(SEVEN_POINTS.options[level] for level in given)] for given in levels),
        ],
        "key.csv": [["clip", "truth", "policy"], *([n, c.truth, c.policy] for n, c in key.clips.items())],
    }
    for name, table in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    return folder


def tally_study(study: Path) -> None:
    """Tally and write the report, as each load of the results page does."""
    vrena_survey.tally_study(study, out=study / "results.html")


def tally_form(study: Path) -> None:
    vrena_survey.tally_file(study / "form.csv", study / "key.csv")


def export_csv(study: Path) -> None:
    vrena_survey.export_study(study, study / "answers.csv")


def tally_export(study: Path) -> None:
    vrena_survey.tally_file(study / "answers.csv", study / "answers.csv")


def export_xlsx(study: Path) -> None:
    vrena_survey.export_study(study, study / "answers.xlsx")


def answering_ms(folder: Path) -> dict[str, float]:
    """The server's median CPU time for each part of a visit."""
    study = load_study(folder)
    spent = {}

    def timed(name, action, *arguments):
        started = time.process_time()
        action(*arguments)
        spent.setdefault(name, []).append(1000 * (time.process_time() - started))

    with open_store(study) as store:
        for number in range(100):
            interview = Interview(study, store, {})
            reply = {"token": f"{number:032x}", "plays": 1}
            timed("a new respondent's consent", interview.receive, reply | {"step": -1})
            timed("a respondent's page", interview.page)
            timed(
                "storing one answer", interview.receive, reply | {"step": 0, "values": {"gaming": 0, "vr": 0}}
            )
            assert interview.page()["step"] == 1
    return {name: median(times) for name, times in spent.items()}


def make_folder(folder: Path, count: int) -> Path:
    """A few synthetic runs, each shifted a little for each copy so that all differ."""
    from vrena_policies.catalogue import load_policy
    from vrena_policies.rollout import play_batch

    runs = [run for name in ("pilot", "lookup") for run in play_batch(load_policy(name), range(10))]
    for number in range(count):
        run = runs[number % len(runs)]
        save_recording(replace(run, position=run.position + number * 1e-9), folder / f"{number}.parquet")
    return folder


def build(folder: Path) -> None:
    small = {"clips": 2, "examples": 0, "size": (96, 64), "fps": 2, "max_seconds": 2, "match_lengths": True}
    vrena_survey.build_study(folder, folder.with_suffix(".study"), jobs=1, **small)


def fetch(server: PlayServer, path: str) -> dict:
    with build_opener(ProxyHandler({})).open(server.url + path) as response:
        return json.load(response)


def start_play(folder: Path) -> None:
    with PlayServer(PlaySettings(folder, port=0)) as server:
        fetch(server, "api/game")


def list_runs(folder: Path) -> None:
    with PlayServer(PlaySettings(folder, port=0)) as server:
        assert len(fetch(server, "api/library")["runs"]) == fetch(server, "api/coverage")["runs"]


def main(share: float = 1) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        studies = [make_study(Path(scratch) / f"study-{n}", round(n * share)) for n in (10_000, 100_000)]
        growth("tally a study, with its results page", tally_study, *studies)
        growth("tally a form service's file", tally_form, *studies)
        growth("export to CSV", export_csv, *studies)
        growth("tally that export", tally_export, *studies)
        growth("export to XLSX", export_xlsx, *studies)
        few, many = map(answering_ms, studies)
        for name in few:
            print(
                f"{name:44} {few[name]:5.1f} ms to {many[name]:5.1f} ms ({many[name] / few[name]:4.1f} times)"
            )

        folders = [make_folder(Path(scratch) / f"runs-{n}", round(n * share)) for n in (1000, 10_000)]
        build(make_folder(Path(scratch) / "warm-up", 20))  # This compiles the renderer.
        growth("build a study from a folder", build, *folders)
        growth("start and stop play over a folder", start_play, *folders)
        growth("and list and map its runs", list_runs, *folders)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
