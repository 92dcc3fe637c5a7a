import subprocess
import sys

import pytest

from vrena_env.errors import InputError
from vrena_env.files import writing_file, writing_folder


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "result").mkdir()
    (tmp_path / "result" / "data.txt").write_text("earlier")
    return tmp_path / "result"


def test_a_result_is_replaced_only_with_force(earlier):
    with pytest.raises(InputError, match="--force"), writing_folder(earlier, marker="data.txt"):
        pass
    with pytest.raises(InputError, match="--force"), writing_file(earlier / "data.txt"):
        pass
    with writing_folder(earlier, marker="data.txt", force=True) as draft:
        (draft / "data.txt").write_text("later")
    assert (earlier / "data.txt").read_text() == "later" and list(earlier.parent.iterdir()) == [earlier]


def test_force_does_not_replace_a_folder_of_other_files(earlier):
    with (
        pytest.raises(InputError, match="holds other files"),
        writing_folder(earlier, marker="bot.json", force=True),
    ):
        pass


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_the_earlier_result_and_no_litter(earlier, trouble):
    with pytest.raises(trouble), writing_folder(earlier, marker="data.txt", force=True) as draft:
        (draft / "data.txt").write_text("half")
        raise trouble
    with pytest.raises(trouble), writing_file(earlier / "data.txt", force=True) as draft:
        draft.write_text("half")
        raise trouble
    assert sorted(earlier.parent.rglob("*")) == [earlier, earlier / "data.txt"]
    assert (earlier / "data.txt").read_text() == "earlier"


@pytest.mark.parametrize(
    "ending", ["os.kill(os.getpid(), 9)", "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"]
)
def test_a_kill_or_a_full_disk_leaves_the_earlier_result(earlier, ending):
    script = f"""
import os, resource, sys
from vrena_env.files import writing_file
with writing_file(sys.argv[1], force=True) as draft:
    draft.write_text("half"); {ending}; draft.write_text("x" * 100)
"""
    assert subprocess.run(
        [sys.executable, "-c", script, earlier / "data.txt"], capture_output=True
    ).returncode
    assert (earlier / "data.txt").read_text() == "earlier"
