"""Whatever is written in one of our formats reads back, for any content."""

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from vrena_env import (
    MatchRecording,
    Recording,
    RecordingInfo,
    export_csv,
    export_gltf,
    export_logai,
    import_logs,
    load_arena,
    load_match,
    load_recording,
    save_match,
    save_recording,
)
from vrena_env.arena.physics import TICK_S
from vrena_env.recording.match import MATCH_CHANNELS, MatchInfo
from vrena_env.recording.recording import TRACKED_CHANNELS

SEEDS = st.integers(0, 2**64 - 1)
SOURCES = st.sampled_from(["human", "synthetic", "policy"])
INFOS = st.builds(
    RecordingInfo,
    source=SOURCES,
    player=st.text(max_size=20),
    seed=st.none() | SEEDS,
    trained_on=st.lists(st.text(max_size=3), max_size=2),
    notes=st.dictionaries(st.text(max_size=3), st.integers() | st.text(max_size=3), max_size=2),
)
# A table's cells lose the spaces round them, and an apostrophe before a formula is taken for our own.
IN_TABLES = st.builds(
    RecordingInfo,
    source=SOURCES,
    player=st.text('=＝+-@,;"\t\né01. ', min_size=1).map(str.strip).filter(bool),
)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return lambda name: tmp_path_factory.mktemp("round") / name


@st.composite
def recordings(draw, infos=INFOS, needed=(), least_rows=1):
    """Any channels, at any pace, with hooks that behave as hooks do."""
    rows, rng = draw(st.integers(least_rows, 30)), np.random.default_rng(draw(SEEDS))
    values = {name: rng.normal(size=(rows, *shape)) for name, (shape, _) in TRACKED_CHANNELS.items()}
    for name in "head_rotation", "hand_rotation", "aim":
        values[name] /= np.linalg.norm(values[name], axis=-1, keepdims=True)
    values["time"] = draw(st.floats(-99, 99)) + np.cumsum(rng.choice([0, 0.02, 0.3, 7], rows))
    values["position"] *= draw(st.sampled_from([0, 1e-9, 1, 30]))
    values["grounded"], values["button"] = values["grounded"] > 0, values["button"] > -0.5
    values["hooked"] = values["button"] & (values["hooked"] > -0.5)
    values["anchor"] *= values["hooked"][..., None]
    groups = [(name,) for name in TRACKED_CHANNELS if name not in ("hooked", "anchor")] + [
        ("button", "hooked", "anchor")
    ]
    names = {"time", "position", *needed}.union(*draw(st.sets(st.sampled_from(groups))))
    return Recording(draw(infos), **{name: values[name] for name in names})


def assert_alike(got, wanted, within):
    assert got.channels().keys() == wanted.channels().keys()
    for name, values in wanted.channels().items():
        again = getattr(got, name)
        sign = np.sign((again * values).sum(axis=-1, keepdims=True)) if name.endswith("rotation") else 1
        assert_allclose(again * sign, values * 1, rtol=0, atol=within, err_msg=name)


@given(recordings())
def test_a_recording(fresh, run):
    save_recording(run, path := fresh("run.parquet"))
    assert load_recording(path).info == run.info
    assert_alike(load_recording(path), run, 0)


@given(st.lists(recordings(IN_TABLES), min_size=1, max_size=3))
def test_a_csv_table(fresh, runs):
    export_csv(runs, path := fresh("runs.csv"))
    for again, run in zip(import_logs(path).recordings, runs, strict=True):
        assert (again.info.source, again.info.player) == (run.info.source, run.info.player)
        assert_alike(again, run, 1e-6)
        assert again.fingerprint == run.fingerprint


@given(recordings(needed=("grounded", "button", "hooked", "anchor")))
def test_a_session_log(fresh, run):
    export_logai(run, path := fresh("log.json"))
    assert load_recording(path).info == run.info
    assert_alike(load_recording(path), run, 1e-4)


@settings(max_examples=12)
@given(st.lists(INFOS, min_size=1, max_size=3), st.integers(2, 8), st.integers(1, 9), SEEDS, st.booleans())
def test_a_match(fresh, seats, slots, ticks, seed, ctf):
    rng, setting = np.random.default_rng(seed), {"score_limit": 3, "time_limit_s": 9, "outcome": "time"}
    info = MatchInfo(mode="ctf" if ctf else "deathmatch", slots=slots, seats=seats, arena="a", **setting)
    channels = {
        name: rng.uniform(0, 2, (ticks, slots, *shape)).astype(int if dtype is np.bool_ else dtype)
        for name, (shape, dtype) in MATCH_CHANNELS.items()
    }
    channels["time"] = np.tile(np.arange(ticks)[:, None] * TICK_S, slots)
    channels["seat"] = rng.integers(-1, len(seats), (ticks, slots))
    channels["alive"] &= channels["seat"] >= 0
    channels["sees"][..., slots:] = channels["hears"][..., slots:] = 0
    save_match(MatchRecording(info, channels), path := fresh("match.parquet"))
    again = load_match(path)
    assert again.info == info
    for name, values in channels.items():
        assert_array_equal(again[name], values, name)


POINTS = st.lists(st.floats(-500, 500), min_size=3, max_size=3)
SIZES = st.lists(st.floats(0.1, 100), min_size=3, max_size=3)
TEAMS = st.sampled_from(["blue", "red"])


def tables(least=0, **keys):
    return st.lists(st.fixed_dictionaries(keys), min_size=least, max_size=3)


ARENAS = st.fixed_dictionaries(
    {
        "box": tables(
            1,
            centre=POINTS,
            size=SIZES,
            colour=st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}"),
        ),
        "mirror": tables(axis=st.sampled_from("xyz"), at=st.floats(-9, 9)),
        "spawn": tables(position=POINTS, team=TEAMS, spread_m=st.floats(0, 9)),
        "flag": tables(position=POINTS, team=TEAMS),
        "pickup": tables(position=POINTS, kind=st.sampled_from(["health", "rocket"])),
        "zone": tables(
            name=st.text(max_size=9) | st.sampled_from(["spawn", "hall-noimp"]),
            low=st.just([-1, -2, -3]),
            high=SIZES,
            camera=POINTS,
        ),
        "physics": st.fixed_dictionaries(
            {"hook_model": st.sampled_from(["pull", "reel"]), "reach_m": st.floats(1, 99)}
        ),
        "sectors": st.fixed_dictionaries({"unit_m": st.floats(0.1, 99)}),
    }
)


def arena_from(document, path):
    path.write_text(tomli_w.dumps(document), encoding="utf-8")
    return load_arena(path)


@given(ARENAS)
def test_an_arenas_toml_file(fresh, document):
    arena = arena_from(document, fresh("arena.toml"))
    for kind in "spawn", "flag", "pickup", "zone":
        assert [each.model_dump(mode="json") for each in getattr(arena, f"{kind}s")] == document[kind]
    assert document["physics"].items() <= arena.physics.model_dump().items()
    sides = np.array([box["size"] for box in document["box"]])
    a, b, c = arena.triangles.transpose(1, 0, 2)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    assert area == pytest.approx(2 * (sides * np.roll(sides, 1, axis=1)).sum() * 2 ** len(document["mirror"]))


@given(ARENAS, st.sampled_from(["level.glb", "level.gltf"]))
def test_an_arena_as_gltf(fresh, document, name):
    arena = arena_from(document, fresh("arena.toml"))
    export_gltf(arena, path := fresh(name))
    again = load_arena(path)
    for part in "fingerprint", "physics", "sectors", "spawns", "flags", "pickups":
        assert getattr(again, part) == getattr(arena, part), part
    assert sorted(np.rint(again.colours * 255).tolist()) == sorted(np.rint(arena.colours * 255).tolist())
    for got, zone in zip(again.zones, arena.zones, strict=True):
        assert got.name == zone.name
        assert_allclose([got.low, got.high, got.camera], [zone.low, zone.high, zone.camera], atol=1e-6)
