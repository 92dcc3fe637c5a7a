import re
import tomllib

import numpy as np
import pytest
import tomli_w
import trimesh
from PIL import Image

from vrena_env.arena.loading import load_arena
from vrena_evaluation.arena_check.problems import check_arena
from vrena_evaluation.arena_check.trial import Course, playable_course


def box(centre, size):
    return {"centre": centre, "size": size}


def wall(z_from, z_to, y_from=0, y_to=5):
    """A single sheet across the hall, at x = 0."""
    return {"corners": [(0, y_from, z_from), (0, y_from, z_to), (0, y_to, z_to), (0, y_to, z_from)]}


FLOOR = box((0, -0.5, 0), (24, 1, 8))
HALL = box((0, 2.5, 0), (24, 5, 8))  # Its faces point outward, like those of a modeller's first cube.
BLOCK = box((-2, 2, 0), (4, 4, 4))
ISLANDS = [box((x, -0.5, 0), (4, 1, 4)) for x in (-20, 20)]
MARKERS = {"spawn": [{"position": (-9, 0, 0)}], "flag": [{"position": (9, 0, 0)}]}


@pytest.fixture
def saved(tmp_path):
    def save(**document):
        (tmp_path / "arena.toml").write_text(tomli_w.dumps(document))
        return tmp_path / "arena.toml"

    return save


@pytest.fixture
def bare_level(saved, tmp_path):
    """An OBJ level with no markers, in any unit and frame."""

    def save(boxes=(FLOOR, BLOCK), change=lambda triangles: triangles):
        triangles = change(load_arena(saved(box=boxes)).triangles)
        (tmp_path / "level").mkdir()
        trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)).export(tmp_path / "level" / "yard.obj")
        return tmp_path / "level" / "yard.obj"

    return save


def kinds(path):
    """The kinds of problem in the geometry."""
    return [problem.kind for problem in check_arena(path, try_planner=False).problems]


@pytest.mark.parametrize("name", ["contrast", "testmap"])
def test_the_built_in_arenas_have_no_problems(name):
    check = check_arena(name)
    assert check.problems == []
    assert len(check.paths) == len(check.arena.starts)
    assert sum(run.succeeded for run in check.planner_runs) >= 6


@pytest.mark.parametrize(
    "surfaces",
    [
        {"box": [FLOOR, BLOCK]},
        {"box": [HALL]},
        {"box": [HALL], "panel": [wall(-4, 1.3), wall(2.4, 4), wall(1.3, 2.4, 2.1)]},
        {"box": [box((x, -0.5, 0), (4, 1, 4)) for x in (-9, 9)]},
    ],
    ids=["open", "room", "a door that just fits", "islands in reach"],
)
def test_ordinary_levels_have_no_problems(saved, surfaces):
    assert kinds(saved(**surfaces, **MARKERS)) == []


@pytest.mark.parametrize(
    ("marker", "position", "kind"),
    [
        ("spawn", (-2, 0, 0), "spawn_in_wall"),
        ("spawn", (-4.1, 0, 0), "spawn_in_wall"),
        ("spawn", (-9, -1, 0), "spawn_in_wall"),
        ("spawn", (-9, 0, 6), "spawn_over_nothing"),
        ("spawn", (8, 0, 0), "spawn_at_flag"),
        ("flag", (-2, 0, 0), "flag_in_wall"),
        ("flag", (9, 80, 0), "unreachable_goal"),
        ("pickup", (-2, 1, 0), "pickup_in_wall"),
    ],
)
def test_a_misplaced_marker_is_listed_and_the_proposed_place_mends_it(saved, marker, position, kind):
    (problem,) = check_arena(
        saved(box=[FLOOR, BLOCK], **MARKERS | {marker: [{"position": position}]})
    ).problems
    assert (problem.kind, problem.position) == (kind, position)
    assert f"{problem.proposed[0]:g}" in problem.mend
    assert kinds(saved(box=[FLOOR, BLOCK], **MARKERS | {marker: [{"position": problem.proposed}]})) == []


def test_a_lone_spawn_is_told_from_a_block_and_a_room(saved):
    assert kinds(saved(box=[FLOOR, BLOCK], spawn=[{"position": (-2, 0, 0)}])) == ["no_flag", "spawn_in_wall"]
    assert kinds(saved(box=[HALL], spawn=[{"position": (-2, 0, 0)}])) == ["no_flag"]


@pytest.mark.parametrize(
    ("panels", "cause"),
    [([wall(-4, 4)], "walls seal them off"), ([wall(-4, 0.25), wall(0.75, 4)], "no opening fits a body")],
)
def test_a_thin_wall_makes_the_goal_unreachable(saved, panels, cause):
    (problem,) = check_arena(saved(box=[HALL], panel=panels, **MARKERS)).problems
    assert problem.kind == "unreachable_goal"
    assert cause in problem.message


def test_a_gap_that_no_hook_crosses_is_mended_by_something_to_hook(saved):
    islands = [box((x, -0.5, 0), (4, 1, 4)) for x in (-9, 9)]
    weak = MARKERS | {"physics": {"reach_m": 4, "hook_speed_mps": 4}}
    (problem,) = check_arena(saved(box=islands, **weak)).problems
    assert (problem.kind, "a gap" in problem.message) == ("unreachable_goal", True)
    assert kinds(saved(box=[*islands, box((0, 4, 0), (18, 1, 1))], **weak)) == []


def test_a_level_of_walls_alone_has_no_floor(saved):
    assert kinds(saved(panel=[wall(-10, 10)])) == ["no_spawn", "no_flag", "no_floor"]


@pytest.mark.parametrize(
    ("change", "kind", "setting"),
    [
        (lambda triangles: triangles * 100, "implausible_scale", ("scale", 0.01)),
        (lambda triangles: triangles / 100, "implausible_scale", ("scale", 100)),
        (lambda triangles: triangles[..., [0, 2, 1]] * (1, -1.5, 1), "on_its_side", ("up", "z")),
    ],
)
def test_a_wrong_frame_is_listed_and_the_starting_file_mends_it(vrena, bare_level, change, kind, setting):
    level = bare_level(change=change)
    result = vrena(
        "arena", "check", level, "--write-toml", level.with_suffix(".toml"), "--no-planner", "--json"
    )
    assert result.json["problems"][0]["kind"] == kind
    assert setting in tomllib.loads(level.with_suffix(".toml").read_text()).items()
    assert kinds(level) == []


def test_markers_are_proposed_inside_a_room_and_not_on_its_roof(vrena, bare_level, tmp_path):
    level, toml = bare_level([HALL]), tmp_path / "elsewhere" / "mine.toml"
    result = vrena("arena", "check", level, "--write-toml", toml, "--json")
    assert (result.code, result.json["triangles"]) == (0, 12)
    assert [problem["kind"] for problem in result.json["problems"]] == ["no_spawn", "no_flag"]
    arena = load_arena(toml)
    assert {marker.position[1] for marker in (*arena.spawns, *arena.flags)} == {0}
    assert abs(arena.goal[0] - arena.starts[0].position[0]) > 15
    assert vrena("arena", "check", toml, "--strict").code == 0
    assert vrena("arena", "check", level, "--strict").code == 1


def test_markers_are_proposed_inside_a_tunnel_though_its_roof_is_in_the_same_space(vrena, saved, tmp_path):
    walls = [box((20, 3, z), (40, 6, 0.2)) for z in (-5, 5)]
    floor_and_roof = [box((20, y, 0), (40, 0.2, 10)) for y in (-0.1, 6.1)]
    tower = box((-1, 10, 0), (2, 20, 14))
    vrena("arena", "check", saved(box=[*walls, *floor_and_roof, tower]), "--write-toml", tmp_path / "a.toml")
    arena = load_arena(tmp_path / "a.toml")
    assert [marker.position[1] for marker in (*arena.spawns, *arena.flags)] == [0] * 4
    assert abs(arena.goal[0] - arena.starts[0].position[0]) > 25
    result = vrena("arena", "check", tmp_path / "a.toml", "--json").json
    assert (result["problems"], result["planner"]) == ([], {"runs": 8, "reached_flag": 8})


def test_a_flag_is_proposed_in_the_room_that_has_the_spawn(saved):
    yard = box((-20, -0.5, 0), (16, 1, 8))
    large_hall = box((30, 2.5, 0), (60, 5, 60))
    pillars = [box((x, 2.5, z), (3, 4.8, 3)) for x in range(8, 60, 11) for z in range(-22, 30, 11)]
    level = saved(box=[yard, large_hall, *pillars], spawn=[{"position": (-26, 0, 0)}])
    assert kinds(level) == ["no_flag"]
    flag = check_arena(level, try_planner=False).problems[0].proposed
    assert (
        kinds(saved(box=[yard, large_hall], spawn=[{"position": (-26, 0, 0)}], flag=[{"position": flag}]))
        == []
    )


def test_a_level_that_the_planner_cannot_play_is_not_called_free_of_problems(vrena, saved):
    """A flight could cross the gap, but there is nothing to gain its speed from."""
    level = saved(box=ISLANDS, spawn=[{"position": (-20, 0, 0)}], flag=[{"position": (20, 0, 0)}])
    assert "planner was not tried" in vrena("arena", "check", level, "--no-planner").out
    result = vrena("arena", "check", level, "--json")
    assert [problem["kind"] for problem in result.json["problems"]] == ["planner_fails"]
    assert result.json["planner"] == {"runs": 8, "reached_flag": 0}


def test_a_course_that_the_planner_fails_gives_way_to_one_that_it_finishes(saved):
    arena = load_arena(saved(box=[*ISLANDS, box((28, -0.5, 0), (14, 1, 4))]))
    across_the_gap = Course((-20, 0, 0), (33, 0, 0))
    on_one_island = Course((20, 0, 0), (33, 0, 0))
    assert playable_course(arena, [across_the_gap, on_one_island]) == on_one_island


def test_every_unit_that_fits_is_offered_and_scale_chooses_one(vrena, bare_level):
    level = bare_level([box((0, 128, 0), (4096, 256, 2048))])
    mend = check_arena(level, try_planner=False).problems[0].mend
    assert re.findall(r"scale = (\S+) .*?\((\d+) m\)", mend) == [
        ("0.01", "41"),
        ("0.03125", "128"),
        ("0.0254", "104"),
    ]
    vrena(
        "arena",
        "check",
        level,
        "--metres-per-unit",
        0.03125,
        "--write-toml",
        level.with_suffix(".toml"),
        "--no-planner",
    )
    assert np.ptp(load_arena(level).bounds, axis=0).tolist() == [128, 8, 64]
    assert vrena("arena", "check", level, "--metres-per-unit", 0).code == 2


def test_a_starting_file_keeps_what_the_user_wrote(vrena, saved):
    mirror = [{"axis": "x", "at": 0, "recolour": {"#b4b8c0": "#ff0000"}}]
    path = saved(
        name='My "yard"', box=[FLOOR, BLOCK], mirror=mirror, flag=MARKERS["flag"], physics={"reach_m": 9}
    )
    before, text = load_arena(path), path.read_text()
    assert (vrena("arena", "check", path, "--write-toml", path).code, path.read_text()) == (2, text)
    assert vrena("arena", "check", path, "--write-toml", path, "--force", "--no-planner").code == 0
    after = load_arena(path)
    assert (after.name, after.physics, after.flags) == (before.name, before.physics, before.flags)
    assert (after.fingerprint, after.colours.tolist()) == (before.fingerprint, before.colours.tolist())
    assert kinds(path) == []


def test_the_level_is_drawn_with_its_problem_in_text_and_as_a_picture(vrena, saved, tmp_path):
    path = saved(name=r"$\cost{$", box=[FLOOR, BLOCK], **MARKERS | {"spawn": [{"position": (-2, 0, 0)}]})
    result = vrena("arena", "check", path, "--out", tmp_path / "map.png", "--no-planner")
    assert "#!#" in result.out
    assert ".F." in result.out
    assert "1. The spawn at [-2, 0, 0] is inside a wall" in result.out
    pixels = np.asarray(Image.open(tmp_path / "map.png").convert("RGB"))
    assert (pixels[: -len(pixels) // 10] == (0xD9, 0x6B, 0x00)).all(axis=-1).sum() > 50
    assert vrena("arena", "check", path, "--out", tmp_path / "map.doc").code == 2
