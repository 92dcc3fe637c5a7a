"""An earlier result stays whole when writing its replacement is cut short."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vrena_env.storage import drafts

resource = pytest.importorskip("resource")
STORED = Path(__file__).parents[1] / "stored"
COMMANDS = {
    "record": ["record", "random", "--episodes", 3, "--time-limit", 2],
    "refine": ["refine", STORED / "logai-session-v1.json"],
    "train": ["train", "casebased", STORED / "recording-v1.parquet"],
    "onnx": ["export", STORED / "bot-bc-v1", "--to", "onnx"],
}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt(path):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_result_and_no_draft(
    full_disk, name, vrena, tmp_path, monkeypatch, request
):
    if name == "onnx":
        request.getfixturevalue("torch")
    out = tmp_path / ("out.onnx" if name == "onnx" else "out")
    command = *COMMANDS[name], "--out", out, "--force"
    assert vrena(*command).code == 0
    next(iter(files_in(tmp_path))).write_bytes(b"earlier")  # So that a replacement would show.
    earlier = files_in(tmp_path)
    with full_disk(1000):
        result = vrena(*command)
    assert result.code == 1 and str(out) in result.err and len(result.err.splitlines()) <= 2
    monkeypatch.setattr(drafts, "sync", interrupt)
    assert vrena(*command).code == 130
    assert files_in(tmp_path) == earlier and list(tmp_path.iterdir()) == [out]


def test_a_kill_between_a_bots_two_files_leaves_the_earlier_bot(tmp_path):
    out = shutil.copytree(STORED / "bot-lookup-v1", tmp_path / "bot")
    earlier = files_in(out)
    script = (
        "import os, sys\n"
        "from vrena_policies import bot, load_bot\n"
        "bot.write_arrays = lambda *_: os.kill(os.getpid(), 9)\n"
        "load_bot(sys.argv[1]).save(sys.argv[2], force=True)"
    )
    done = subprocess.run([sys.executable, "-c", script, STORED / "bot-irl-v1", out])
    assert done.returncode == -9 and files_in(out) == earlier
