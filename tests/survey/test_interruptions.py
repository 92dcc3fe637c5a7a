"""Ctrl+C, a kill or a full disk leaves earlier results whole."""

import asyncio
import errno
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from vrena_survey import export_study, tally_study
from vrena_survey.hosting.interview import Interview
from vrena_survey.hosting.message_queue import MessageQueue
from vrena_survey.live import LiveStudy
from vrena_survey.respondents import open_store
from vrena_survey.store import Store, StoreError
from vrena_survey.study import Clip

resource = pytest.importorskip("resource")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt(*arguments):
    raise KeyboardInterrupt


def test_a_build_that_is_cut_short_leaves_the_earlier_study(full_disk, make_study, tmp_path):
    make_study()
    before = snapshot(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        make_study(force=True, progress=interrupt)
    for room in 500, 2500:  # A clip does not fit, and then the form does not.
        with pytest.raises(OSError) as error, full_disk(room):
            make_study(force=True, consent="I agree. " * 1000)
        assert (error.value.errno, error.value.filename) == (errno.EFBIG, str(tmp_path / "study"))
    assert snapshot(tmp_path) == before


def test_a_killed_build_leaves_the_earlier_study_and_the_next_clears_up(make_study, videos, tmp_path):
    study = make_study().folder
    before = snapshot(study)
    script = (
        "import os, sys, vrena_survey\n"
        "vrena_survey.build_study({'bots': {'videos': sys.argv[1], 'truth': 'bot'}}, sys.argv[2],"
        " size='96x64', force=True, progress=lambda *_: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script, videos["lookup"]["videos"], study]).returncode == 9
    assert snapshot(study) == before
    make_study(force=True)
    assert list(tmp_path.iterdir()) == [study]


@pytest.mark.parametrize("name", ["answers.csv", "answers.xlsx"])
def test_an_export_that_is_cut_short_leaves_the_earlier_one(full_disk, stored, monkeypatch, tmp_path, name):
    study = shutil.copytree(stored / "study-v1", tmp_path / "study")
    export_study(study, study / name)
    tally_study(study, out=study / "results.html")
    before = snapshot(study)
    with pytest.raises(OSError, match=name), full_disk(500):
        export_study(study, study / name, force=True)
    with pytest.raises(OSError, match=r"results\.html"), full_disk(500):
        tally_study(study, out=study / "results.html", force=True)
    monkeypatch.setattr(Store, "_read", interrupt)
    with pytest.raises(KeyboardInterrupt):
        export_study(study, study / name, force=True)
    assert snapshot(study) == before


def test_an_answer_that_the_disk_refuses_can_be_sent_again(full_disk, make_study, take):
    study = make_study()
    take(study, lambda *_: 0)
    reply = {"token": "a" * 32, "values": {"gaming": 1, "vr": 2}}
    with open_store(study) as store:
        interview = Interview(study, store, {})
        for step in -1, 0:
            before = list(store.respondents())
            with pytest.raises(StoreError, match="its disk has room"), full_disk(500):
                interview.receive(reply | {"step": step})
            assert list(store.respondents()) == before
            interview.receive(reply | {"step": step})
        assert (interview.page()["step"], [each.number for each in store.respondents()]) == (1, [0, 1])


def test_no_message_of_a_batch_is_confirmed_unless_it_is_stored(full_disk, make_study):
    study = make_study()
    consents = [{"reply": {"step": -1, "token": f"{number % 40:032x}"}} for number in range(50)]
    with open_store(study) as store, closing(MessageQueue(study, store)) as queue:

        async def send_all():
            return await asyncio.gather(*(queue.respond({}, consent) for consent in consents))

        with full_disk(500):
            refused = asyncio.run(send_all())
        assert ([list(each) for each in refused], store.ids()) == ([["problem"]] * 50, [])
        accepted = asyncio.run(send_all())
        assert {each["page"]["respondent"] for each in accepted} == set(store.ids())
        assert [each.number for each in store.respondents()] == list(range(40))


def test_a_match_that_the_disk_refuses_leaves_a_live_test_whole(full_disk, stored, tmp_path):
    folder = shutil.copytree(stored / "study-live-v1", tmp_path / "study")
    study, before = LiveStudy(folder, "I agree."), snapshot(folder)
    with pytest.raises(OSError, match=r"key\.json"), full_disk(500):
        study.add({"next-0": [Clip(truth="bot", policy="orion")]})
    study.close()
    assert snapshot(folder) == before
