import shutil
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from vrena_env import export_gltf
from vrena_env.arena.loading import find_arena, load_arena, stored_arena
from vrena_env.games.flag_run.recorder import record
from vrena_env.recording.loading import arena_of, load_recordings
from vrena_env.recording.parquet import save_recording
from vrena_env.storage.errors import InputError


@pytest.fixture
def level(gltf):
    gltf.node("floor", mesh=gltf.cube(), scale=[10, 1, 10], translation=[0, -1, 0])
    gltf.node("Sky dome", mesh=gltf.cube(), scale=[12, 12, 12])
    gltf.node("spawn", translation=[-8, 0, 0])
    gltf.node("flag", translation=[8, 0, 1])
    return gltf.save()


def test_the_stored_file_still_opens(stored):
    arena = load_arena(stored / "arena-v1" / "yard.obj")
    assert (arena.name, len(arena.triangles), arena.physics.hook_model) == ("The yard", 30, "reel")
    assert arena.bounds.tolist() == [[-20, 0, -10], [20, 9, 10]]
    assert [spawn.position for spawn in arena.spawns] == [(-15, 0, -2)]
    assert (arena.flags[0].team, arena.pickups[0].kind, arena.zones[0].name) == ("red", "rocket", "all")
    assert arena.sectors.shape == (8, 2, 4)
    assert arena.fingerprint == "1e00b8aae6cbc29c"  # Recordings and bots store it.


def test_the_stored_export_still_opens(stored):
    arena, source = load_arena(stored / "arena-v1.glb"), load_arena(stored / "arena-v1" / "yard.toml")
    assert (arena.physics, arena.sectors, arena.spawns) == (source.physics, source.sectors, source.spawns)


@pytest.fixture
def runs(level):
    env = record(gym.make("Vrena/FlagRun-v0", arena=str(level)))
    env.reset(seed=0)
    env.step(np.zeros(env.action_space.shape, np.float32))
    env.close()
    return env.recordings


def test_a_level_works_where_a_name_does_and_its_recordings_find_it_again(level, runs):
    assert np.allclose(runs[0].position[0], (-8, 1, 0), atol=1)
    assert arena_of(runs) is load_arena(level)


def test_a_renamed_or_exported_level_is_known_by_its_surfaces(level, runs):
    export_gltf(level, level.with_name("exported.glb"))
    renamed = level.rename(level.with_name("final.glb"))
    with pytest.raises(InputError, match="not here"):
        arena_of(runs)
    assert [arena_of(runs, each).name for each in (renamed, level.with_name("exported.glb"))] == [
        "final",
        "exported",
    ]


@pytest.mark.parametrize("old_file", ["/old/game/art/level.glb", r"C:\Users\me\game\art\level.glb"])
@pytest.mark.parametrize("recording", ["runs/day/a.parquet", "art/a.parquet", "a.parquet"])
def test_a_level_that_moved_together_with_a_recording_is_found(level, tmp_path, old_file, recording):
    fingerprint = load_arena(level).fingerprint
    stored = SimpleNamespace(arena="level", arena_file=old_file, arena_fingerprint=fingerprint)
    game = tmp_path / "renamed"
    (game / "art").mkdir(parents=True)
    level.rename(game / "art" / "level.glb")
    (game / "runs").mkdir()
    (game / "runs" / "level.glb").write_text("not a level")
    assert find_arena(stored, "It", stored_in=game / recording).file == game / "art" / "level.glb"

    (game / "art" / "level.toml").write_text("scale = 2")
    assert stored_arena(stored, game / recording) is None


def test_a_folder_of_recordings_finds_its_level_after_both_have_moved(level, runs, tmp_path):
    save_recording(runs[0], tmp_path / "runs" / "a.parquet")
    moved = tmp_path / "moved"
    moved.mkdir()
    level.rename(moved / "level.glb")
    (tmp_path / "runs").rename(moved / "runs")
    assert arena_of(load_recordings(moved / "runs")).file == moved / "level.glb"


def test_an_edited_level_serves_only_when_it_is_asked_for(level, runs, caplog):
    level.with_suffix(".toml").write_text("ignore = ['sky*']")
    with pytest.raises(InputError, match="surfaces have changed"):
        arena_of(runs)
    assert len(arena_of(runs * 3, level).triangles) == 12
    assert caplog.text.count("had other surfaces") == 1


@pytest.mark.parametrize("name", ["level.toml", "level.glb.toml", "Level.TOML"])
def test_the_file_beside_a_level_scales_it_and_adds_to_it(level, name):
    (level.parent / name).write_text(
        'Scale = 2\nignore = ["sky*"]\n[[Flag]]\nposition = [1, 0, 1]\n'
        "[sectors]\nunit_m = 4\n[physics]\nreach_m = 9"
    )
    for arena in load_arena(level), load_arena(level.parent / name):
        assert (arena.name, arena.bounds.tolist()) == ("level", [[-20, -4, -20], [20, 0, 20]])
        assert [each.position for each in (*arena.spawns, *arena.flags)] == [(-16, 0, 0), (1, 0, 1)]
        assert (arena.sectors.shape, arena.physics.reach_m) == ((10, 1, 10), 9)


def test_a_file_elsewhere_names_its_level(level, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "a.toml").write_text("level = '..\\level.glb'\nup = 'Z'\nspawn = []")
    arena = load_arena(tmp_path / "mine" / "a.toml")
    assert (arena.spawns, arena.flags[0].position) == ((), (8, 1, 0))


def test_a_link_to_a_level_takes_the_file_beside_the_link(level, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "own.glb").symlink_to(level)
    (tmp_path / "mine" / "own.toml").write_text("scale = 3")
    assert load_arena(tmp_path / "mine" / "own.glb").spawns[0].position == (-24, 0, 0)


def test_an_arena_of_boxes_does_not_take_in_its_own_export(level):
    level.with_suffix(".toml").write_text("[[box]]\ncentre = [0, 5, 0]\nsize = [1, 1, 1]")
    assert len(load_arena(level.with_suffix(".toml")).triangles) == 12
    assert len(load_arena(level).triangles) == 36


def test_an_edit_is_seen_at_the_next_load(level):
    before = load_arena(level)
    level.with_suffix(".toml").write_text("[physics]\nreach_m = 9")
    assert (before.physics.reach_m, load_arena(level).physics.reach_m) == (28, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Version = 3\nnew_key = 1", "Upgrade Vrena"),
        ("scale = 0", "at scale"),
        ("scael = 2", "at scael: this key is unknown"),
        ("[[spawn]]\nposition = [1, 2]", r"at spawn\[0\].position"),
        ("[sectors]\npivot = [0, 0, 0]", "both pivot and size"),
        ("level = 'file:///level.glb'", "is a URL"),
        ("level = 'notes.txt'", "not a .glb"),
        ("level = 'gone.glb'", "is missing"),
        ("ignore = ['*']", "no surfaces"),
    ],
)
def test_a_fault_in_the_file_names_its_place(level, text, message):
    level.with_suffix(".toml").write_text(text)
    with pytest.raises(InputError, match=f"level.toml.*{message}"):
        load_arena(level.with_suffix(".toml"))


def test_the_file_beside_a_level_cannot_swap_it_for_another(level):
    shutil.copy(level, level.with_name("other.glb"))
    level.with_suffix(".toml").write_text("level = 'other.glb'")
    with pytest.raises(InputError, match=r"names 'other.glb', but lies beside level.glb"):
        load_arena(level)


@pytest.mark.parametrize(("name", "mend"), [("a.fbx", "as glTF 2.0"), ("a.glb.gz", ".gz compression")])
def test_another_format_is_refused_with_its_mend(tmp_path, name, mend):
    (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=mend):
        load_arena(tmp_path / name)
