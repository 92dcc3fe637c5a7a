import errno
import os
import signal
import warnings
from itertools import count
from pathlib import Path

import pytest

import vrena_env
from vrena_env.storage import drafts
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import check_file, check_folder, writing_file, writing_folder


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


def write_later(folder):
    with writing_folder(folder, marker="data.txt", force=True) as draft:
        (draft / "data.txt").write_text("later")
        (draft / "more.txt").write_text("more")


def held(folder):
    return {path.name: path.read_text() for path in folder.glob("*.txt")}


def in_a_child(work):
    """The exit code of a fork that does the work."""
    with warnings.catch_warnings(action="ignore"):  # about threads, which the child does not use
        child = os.fork()
    if not child:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def before_rename(number, trouble, patch=setattr):
    rename, calls = Path.rename, count()

    def troubled(*names):
        if next(calls) == number:
            trouble()
        return rename(*names)

    patch(Path, "rename", troubled)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


EARLIER, LATER = {"data.txt": "earlier"}, {"data.txt": "later", "more.txt": "more"}


def test_a_replaced_folder_keeps_its_permissions(earlier):
    earlier.chmod(0o700)
    write_later(earlier)
    assert (held(earlier), earlier.stat().st_mode & 0o777) == (LATER, 0o700)


@pytest.mark.parametrize("step", range(4))
def test_a_kill_at_any_step_leaves_a_whole_result_in_sight(earlier, step):
    assert in_a_child(lambda: (before_rename(step, die), write_later(earlier))) == -signal.SIGKILL
    found = [held(folder) for folder in sorted(earlier.parent.glob("result*"))]
    assert found == ([EARLIER] if step < 3 else [LATER, EARLIER])


@pytest.mark.parametrize(("inside", "step"), [(False, 1), (False, 2), (True, 1), (True, 2), (True, 3)])
def test_ctrl_c_in_the_midst_of_the_renames_undoes_them(earlier, monkeypatch, inside, step):
    monkeypatch.chdir(earlier if inside else earlier.parent)
    before_rename(step, lambda: signal.default_int_handler(signal.SIGINT, None), monkeypatch.setattr)
    with pytest.raises(KeyboardInterrupt):
        write_later(earlier)
    assert held(earlier) == EARLIER and len(list(earlier.parent.rglob("*"))) == 2


def test_the_next_write_sweeps_up_after_a_kill_but_spares_a_living_writer(earlier):
    def killed():
        with writing_file(earlier / "data.txt", force=True) as draft:
            draft.write_text("half")
            die()

    assert in_a_child(killed) == -signal.SIGKILL
    assert held(earlier) == EARLIER and len(list(earlier.iterdir())) == 2
    with writing_file(earlier / "more.txt") as living:
        living.write_text("more")
        drafts.sweep(earlier)
    assert sorted(path.name for path in earlier.iterdir()) == ["data.txt", "more.txt"]


def test_a_full_disk_names_the_result_and_leaves_the_earlier_one(earlier):
    import resource

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))
        with (
            pytest.raises(OSError) as caught,
            writing_folder(earlier, marker="data.txt", force=True) as folder,
            writing_file(folder / "data.txt") as draft,
        ):
            draft.write_text("x" * 100)
        assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(earlier))

    assert in_a_child(fill) == 0
    assert held(earlier) == EARLIER and list(earlier.parent.iterdir()) == [earlier]


def test_every_file_is_on_the_disk_before_the_earlier_result_goes(earlier, monkeypatch):
    synced = {}
    monkeypatch.setattr(os, "fsync", lambda file: synced.update({os.fstat(file).st_ino: held(earlier)}))
    write_later(earlier)
    assert [synced[path.stat().st_ino] for path in (earlier, *earlier.iterdir())] == [EARLIER] * 3


def test_the_current_folder_is_filled_where_it_stands(earlier, monkeypatch):
    monkeypatch.chdir(earlier)
    write_later(".")
    assert held(Path()) == LATER and len(list(Path().iterdir())) == 2
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    with pytest.raises(InputError, match="holds the current folder"):
        write_later("..")


def test_a_result_that_appears_during_the_work_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="--force"), writing_folder(tmp_path / "out", marker="data.txt"):
        write_later(tmp_path / "out")
    assert held(tmp_path / "out") == LATER


def test_a_link_is_written_through(earlier):
    (earlier / "link.txt").symlink_to("data.txt")
    with writing_file(earlier / "link.txt", force=True) as draft:
        draft.write_text("later")
    assert held(earlier) == {"data.txt": "later", "link.txt": "later"}


def test_a_place_that_cannot_be_written_is_refused_before_the_work(earlier, monkeypatch):
    os.mkfifo(earlier / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        check_file(earlier / "pipe", force=True)
    monkeypatch.setattr(os, "access", lambda *_: False)  # The superuser may write anywhere.
    for name, problem in ("data.txt/out", "is no folder"), ("x" * 300, "too long"), ("a/b", "is read-only"):
        with pytest.raises(InputError, match=problem):
            check_file(earlier / name, force=True)
        with pytest.raises(InputError, match=problem):
            check_folder(earlier / name, force=True, marker="data.txt")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        ("save_recording", "a.parquet"),
        ("export_csv", "a.csv"),
        ("export_logai", "a.json"),
        ("export_gltf", "a.glb"),
    ],
)
def test_each_writer_leaves_the_earlier_file_when_the_disk_fills(stored, tmp_path, write, name):
    import resource

    run, write = vrena_env.load_recording(stored / "recording-v1.parquet"), getattr(vrena_env, write)
    write(run[:2], tmp_path / name)
    before, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as caught:
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
            write(run, tmp_path / name, force=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / name))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
