import tracemalloc
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from vrena_env.arena.loading import load_arena
from vrena_env.recording.loading import load_recording
from vrena_env.recording.parquet import save_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_evaluation.filming.clip import CAMERAS, ClipSettings, Pane, VideoClip
from vrena_evaluation.filming.excerpts import excerpt
from vrena_evaluation.filming.figures import animate
from vrena_evaluation.filming.video import film
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import play_batch

CONTRAST = load_arena("contrast")
SMALL = {"size": (160, 90), "fps": 10}
POSES = "head_position", "head_rotation", "hand_position", "hand_rotation"


@pytest.fixture(scope="module")
def runs():
    return play_batch(load_policy("pilot", CONTRAST), range(3), time_limit_s=4)


@pytest.fixture
def folder(runs, tmp_path):
    for number, run in enumerate(runs[:2]):
        save_recording(run, tmp_path / "runs" / f"run-{number}.parquet")
    return tmp_path / "runs"


def decoded(path):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)], int)


def test_an_mp4_is_what_browsers_play_and_keeps_its_colours(runs, tmp_path):
    steps, out = [], tmp_path / "a.mp4"
    frames = film(runs[0], out, size=(320, 180), progress=lambda *step: steps.append(step))
    assert frames == {out: 121} and steps[0] == (0, 121) and steps[-1] == (121, 121)
    with av.open(out) as container:
        (stream,) = container.streams
        assert (stream.codec.name, stream.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 30)
        assert container.duration / 1e6 == pytest.approx(121 / 30, abs=0.01)
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")
    pictures, drawn = (
        decoded(out),
        VideoClip([(runs[0], CONTRAST)], ClipSettings(size=(320, 180))).picture(60),
    )
    assert pictures.shape == (121, 180, 320, 3)
    assert np.abs((pictures[60] - drawn).mean(axis=(0, 1))).max() < 2.5


def test_chromium_plays_it(runs, tmp_path, browser):
    film(runs[0], tmp_path / "a.mp4", **SMALL)
    (tmp_path / "a.html").write_text('<video src="a.mp4" muted autoplay></video>')
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    page.wait_for_function("document.querySelector('video').currentTime > 0.2")
    assert page.evaluate("document.querySelector('video').videoWidth") == 160


@pytest.mark.parametrize("camera", CAMERAS)
def test_decoded_frames_show_ropes_when_hooked_and_never_the_inside_of_a_wall(runs, tmp_path, camera):
    film(runs[0], tmp_path / "a.mp4", camera=camera, size=(640, 360), fps=5)
    pictures, hooked = decoded(tmp_path / "a.mp4"), runs[0].hooked[::10].any(axis=1)
    red, green, blue = np.moveaxis(pictures, -1, 0)
    rope_pixels = ((red > 180) & (green > 0.85 * red) & (blue < 0.65 * green)).sum(axis=(1, 2))
    assert hooked.any() and not hooked.all()
    assert np.mean(rope_pixels[hooked] > 20) >= 0.8 and np.median(rope_pixels[~hooked]) < 10
    assert pictures.mean(axis=3).std(axis=(1, 2)).min() > 8


def test_a_clip_does_not_betray_its_source(runs, tmp_path):
    run = runs[0]
    other = run.info.model_copy(
        update={"source": "policy", "player": "x", "device": "vr", "modelled": ("head",)}
    )
    film(run, tmp_path / "pilot.mp4", **SMALL)
    film(replace(run, info=other, velocity=None, grounded=None, path=tmp_path), tmp_path / "b.mp4", **SMALL)
    assert (tmp_path / "pilot.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()
    with av.open(tmp_path / "b.mp4") as container:
        assert set(container.metadata) <= {"major_brand", "minor_version", "compatible_brands"}


def test_missing_hands_are_posed_as_a_bots_are():
    (run,) = play_batch(load_policy("random", CONTRAST), [0], time_limit_s=3)
    assert set(run.info.modelled) == {"head", "hands"}
    whole, bare = (animate(each, CONTRAST, 30) for each in (run, replace(run, **dict.fromkeys(POSES))))
    assert np.median(np.linalg.norm(whole.hand_position - bare.hand_position, axis=-1)[15:]) < 0.05


def test_a_slow_irregular_log_with_repeated_times_moves_smoothly(runs):
    run, rows = runs[0], np.r_[0, 0, np.cumsum(np.tile([8, 12, 0], 10))]
    slow = replace(run[rows], time=run.time[rows] + 1234.5)
    full, sparse = animate(run, CONTRAST, 30), animate(slow, CONTRAST, 30)
    assert np.linalg.norm(full.position - sparse.position, axis=1).max() < 0.5
    straight = np.column_stack([np.interp(np.arange(121) / 30, run.time[rows], x) for x in slow.position.T])
    jerk, corners = (np.square(np.diff(path, 3, axis=0)).sum() for path in (sparse.position, straight))
    assert jerk < corners / 2
    assert sparse.position[:, 1].min() >= slow.position[:, 1].min() - 1e-9


def test_a_quaternions_sign_changes_nothing(runs):
    signs = np.random.default_rng(0).choice([-1, 1], (len(runs[0]), 1))
    flipped = animate(replace(runs[0], head_rotation=runs[0].head_rotation * signs), CONTRAST, 30)
    assert np.abs(
        (flipped.head_rotation * animate(runs[0], CONTRAST, 30).head_rotation).sum(axis=-1)
    ) == pytest.approx(1)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("rows", [1, 2, 60])
def test_any_channel_may_be_missing(runs, camera, rows):
    run = runs[0][:rows]
    optional = [name for name in run.channels() if name not in ("time", "position")]
    for missing in [optional, *([name] for name in optional)]:
        pane = Pane(replace(run, **dict.fromkeys(missing)), CONTRAST, ClipSettings(camera, fps=5))
        places = np.hstack([pane.animation.hand_position, pane.animation.head_position[:, None]])
        assert np.linalg.norm(places - pane.animation.position[:, None], axis=-1).max() < 2
        assert pane.picture(3, (64, 64)).std() > 5


def test_a_real_log_is_filmed(shared_data, tmp_path):
    log = load_recording(sorted((shared_data / "grapple-logs").glob("*.json"))[0])
    assert film(log, tmp_path / "a.mp4", arena="testmap", **SMALL) == {
        tmp_path / "a.mp4": int(log.duration_s * 10) + 1
    }
    assert decoded(tmp_path / "a.mp4").std(axis=(1, 2, 3)).min() > 5


def test_a_level_without_zones_spawns_or_flags_is_filmed(shared_data, runs, tmp_path):
    level = load_arena(shared_data / "levels" / "godot_navigation_level.obj")
    bare, start = replace(level, spawns=(), flags=()), level.triangles[0].mean(axis=0)
    info = runs[0].info.model_copy(update={"arena": None})
    run = Recording(info, np.array([0.0, 1.0]), np.add(start, [(0, 1, 0), (0, 4, 0)]))
    film(run, tmp_path / "a.mp4", arena=bare, size=(320, 180), fps=5)
    middles = decoded(tmp_path / "a.mp4")[:, 60:120, 130:190]
    assert ((middles[..., 2] > 170) & (middles[..., 0] < 70)).any(axis=(1, 2)).all()


def test_memory_holds_no_frames(runs, tmp_path):
    def peak(run):
        tracemalloc.start()
        film(run, tmp_path / "a.mp4", size=(320, 180), force=True)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    film(runs[0][:2], tmp_path / "a.mp4", **SMALL)
    assert peak(runs[0])[0] - peak(runs[0][:20])[0] < 10 * 320 * 180 * 3


def test_side_by_side_lasts_as_long_as_the_longest(runs, tmp_path):
    short, out = runs[1][:51], tmp_path / "a.mp4"
    assert film([runs[0], short], out, side_by_side=True, size=(322, 120), fps=10) == {out: 41}
    last = decoded(out)[-1]
    for run, half in (runs[0], last[:, :160]), (short, last[:, 162:]):
        assert np.abs(half - Pane(run, CONTRAST, ClipSettings(fps=10)).picture(40, (160, 120))).mean() < 6


def test_a_gif_loops_at_the_right_speed(runs, tmp_path):
    film(runs[0], tmp_path / "a.GIF", **SMALL)
    with Image.open(tmp_path / "a.GIF") as gif:
        assert (gif.n_frames, gif.info["loop"], gif.info["duration"]) == (41, 0, 100)
        gif.seek(20)
        drawn = VideoClip([(runs[0], CONTRAST)], ClipSettings(**SMALL)).picture(20)
        assert np.abs(np.asarray(gif.convert("RGB"), int) - drawn).mean() < 5


def test_a_cluster_writes_the_same_bytes(runs, tmp_path, dask_cluster):
    out, steps = tmp_path / "far.mp4", []
    frames = film(
        runs[:1], [out], cluster=dask_cluster.address, progress=lambda *at: steps.append(at), **SMALL
    )
    film(runs[0], tmp_path / "here.mp4", **SMALL)
    assert frames == {out: 41} and steps == [(0, 1), (1, 1)]
    assert out.read_bytes() == (tmp_path / "here.mp4").read_bytes()


def test_a_batch_is_checked_before_any_filming(runs, tmp_path):
    a, b = tmp_path / "a.mp4", tmp_path / "b.mp4"
    b.write_text("mine")
    for outs, problem in ([a, b], "--force"), ([a, a], "2 clips"), ([a], "one for each"):
        with pytest.raises(InputError, match=problem):
            film(runs[:2], outs)
    assert not a.exists() and b.read_text() == "mine"


def test_an_interruption_keeps_the_earlier_file(runs, tmp_path):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    (tmp_path / "a.mp4").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        film(runs[0], tmp_path / "a.mp4", force=True, progress=interrupt, **SMALL)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_time_in_milliseconds_is_refused(runs, tmp_path):
    with pytest.raises(InputError, match="in seconds"):
        film(replace(runs[0], time=runs[0].time * 1000), tmp_path / "a.mp4")


def test_an_excerpt_counts_from_the_first_row(runs):
    part = excerpt(replace(runs[0], time=runs[0].time + 100), 1, 2)
    assert (part.time[0], part.duration_s) == pytest.approx((101, 2))


def test_the_command_films_one_run_a_folder_and_a_pair(vrena, folder, tmp_path):
    options = "--size", "160x90", "--fps", 10, "--max-seconds", 1, "--json"
    odd_name = tmp_path / "100% é: a.mp4"
    assert vrena("video", folder / "run-0.parquet", "--out", odd_name, *options).json["frames"] == 11
    assert len(decoded(odd_name)) == 11
    assert (
        vrena("video", folder, "--side-by-side", "--out", tmp_path / "b.gif", *options).json["frames"] == 11
    )
    many = vrena(
        "video", folder, folder / "run-0.parquet", "--out", tmp_path / "clips", "--jobs", 1, *options
    )
    assert many.json["frames"] == 33
    clips = [(tmp_path / "clips" / f"run-{name}.mp4").read_bytes() for name in ("0", "0-2", "1")]
    assert odd_name.read_bytes() == clips[0] == clips[1] != clips[2]
    assert {path.name for path in (tmp_path / "clips").iterdir()} == {"run-0.mp4", "run-1.mp4", "run-0-2.mp4"}


@pytest.mark.parametrize(
    ("options", "mend"),
    [
        (["--size", "1281x720"], "even"),
        (["--size", "99999x720"], "4096"),
        (["--size", "big"], "1280x720"),
        (["--fps", "0"], "from 1 to 120"),
        (["--fps", "nan"], "from 1 to 120"),
        (["--camera", "drone"], "monitor, chase, first-person"),
        (["--start", "99"], "earlier --start"),
        (["--arena", "testmap"], "played in contrast"),
        (["--out", "a.avi"], ".mp4 or .gif"),
        (["--out", "a.gif", "--fps", "60"], "Lower --fps"),
        (["runs/run-1.parquet"], "--side-by-side"),
    ],
)
def test_bad_input_names_the_mend(vrena, folder, tmp_path, monkeypatch, options, mend):
    monkeypatch.chdir(tmp_path)
    result = vrena("video", "runs/run-0.parquet", "--out", "a.mp4", *options)
    assert result.code == 2 and mend in result.err
    assert list(tmp_path.iterdir()) == [folder]
