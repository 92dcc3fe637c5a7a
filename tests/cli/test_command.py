import importlib
import json
import re
from pathlib import Path

import av
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "package", ["vrena_env", "vrena_policies", "vrena_evaluation", "vrena_survey", "vrena_play"]
)
def test_every_public_name_is_a_function_a_class_or_a_constant(package):
    module = importlib.import_module(package)
    assert module.__all__
    assert [name for name in module.__all__ if not (callable(getattr(module, name)) or name.isupper())] == []


def test_links_between_the_docs_lead_somewhere():
    broken = [
        (page.name, target)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_record_repeats_with_a_seed_and_keeps_an_earlier_result(vrena, tmp_path):
    def record(out, *more):
        return vrena(
            "record", "random", "--episodes", 2, "--time-limit", 2, "--out", tmp_path / out, "--json", *more
        )

    assert record("a").json["recordings"] == record("b").json["recordings"] == 2
    refused, other = record("a", "--seed", 1), record("c", "--seed", 1)
    assert (refused.code, refused.out, other.code) == (2, "", 0) and "--force" in refused.err
    a, b, c = ((tmp_path / out / "episode-00001.parquet").read_bytes() for out in "abc")
    assert a == b != c


def test_the_demo_goes_from_recordings_to_a_rehearsal_study(vrena, tmp_path, monkeypatch):
    monkeypatch.setattr("vrena_cli.demo.CLIP_SIZE", (128, 72))
    made = vrena("demo", "--out", tmp_path / "demo", "--episodes", 6, "--json").json
    report = Path(made["report"]).read_text()
    assert all(name in report for name in ("random", "pilot", "lookup", "casebased", "ppo", "synthetic"))
    results = json.loads(next(Path(made["report"]).parent.glob("*.json")).read_text())
    assert [name for name, standing in results["policies"].items() if standing["error"]] == []
    for video in made["videos"]:
        with av.open(video) as clip:
            assert clip.streams.video[0].frames > 200
    assert len(list(Path(made["study"]).rglob("*.mp4"))) == 7
    assert vrena("demo", "--out", tmp_path / "demo").code == 2
