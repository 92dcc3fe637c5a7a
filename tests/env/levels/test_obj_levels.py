import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vrena_env.arena.level.polygons import triangulate
from vrena_env.arena.loading import load_arena
from vrena_env.storage.errors import InputError

FLOOR = "v 0 0 0\nv 0 0 4.5\nv 4.5 0 4.5\nv 4.5 0 0\nf 1 2 3 4\n"


@pytest.fixture
def obj(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "level.obj").write_bytes(text.encode(encoding))
        return load_arena(tmp_path / "level.obj")

    return load


def area(triangles):
    a, b, c = np.moveaxis(triangles, 1, 0)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FLOOR.replace("\n", "\r\n"), "utf-8-sig"),
        ("# Größe\n" + FLOOR, "cp1252"),
        (FLOOR, "utf-16"),
        (FLOOR.replace(".", ","), "utf-8"),
        (FLOOR.upper().replace(" ", " \t"), "utf-8"),
        (FLOOR.replace("1 2 3 4", "-4 -3 \\\n -2 -1 # a quad"), "utf-8"),
        (FLOOR.replace("1 2 3 4", "1//1 2/1/1 3/1 4") + "l 1 2\ns off\nvn 0 1 0\n", "utf-8"),
    ],
)
def test_a_file_as_tools_save_it_reads_like_a_clean_one(obj, text, encoding):
    assert obj(text, encoding).triangles.tolist() == obj(FLOOR).triangles.tolist()


def test_a_concave_floor_does_not_gain_its_missing_corner(obj):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
    arena = obj("".join(f"v {x} 0 {z}\n" for x, z in outline) + "f 1 2 3 4 5 6")
    assert area(arena.triangles) == pytest.approx(3)


@given(st.lists(st.integers(1, 9), min_size=4, max_size=30), st.permutations([0, 1, 2]))
def test_the_triangles_of_any_star_cover_just_its_area(radii, axes):
    turns = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    star = (np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]) * np.c_[radii])[:, axes]
    exact = np.dot(radii, np.roll(radii, 1)) * np.sin(turns[1]) / 2
    assert area(star[triangulate(star[None])[0]]) == pytest.approx(exact)


def test_objects_are_markers_and_suffixes_count(obj):
    pole = "v 3 0 3\nv 4 0 4\nv 3 2 4\nf -3 -2 -1\n"
    arena = obj(
        f"o floor\n{FLOOR}o Spawn_Blue\nv 1 0 2\no Flag_red\ng cloth\n{pole}o sky-noimp\ng dome\n{pole}"
        f"o walk-navmesh\ng part\n{pole}"
    )
    assert len(arena.triangles) == 2
    assert [(spawn.position, spawn.team) for spawn in arena.spawns] == [((1, 0, 2), "blue")]
    assert [flag.position for flag in arena.flags] == [(3.5, 0, 3.5)]


def test_colours_come_from_materials_textures_and_vertices(obj, tmp_path):
    Image.fromarray(np.array([[(255, 0, 0)], [(0, 0, 255)]], np.uint8)).save(tmp_path / "two rows.png")
    (tmp_path / "Paint.mtl").write_text(
        "newmtl flat\nKd 1 0.5 0\nnewmtl mapped\nmap_Kd -s 1 1 1 two rows.png\n"
    )
    (tmp_path / "linear.mtl").write_text("# Blender 3.4.1 MTL File\nnewmtl lit\nKd 0.214 0.214 0.214\n")
    arena = obj(
        "mtllib paint.mtl linear.mtl\nv 0 0 0\nv 1 0 0\nv 0 0 1\nvt 0.5 0.1\n"
        "v 0 1 0 0 1 0\nv 1 1 0 0 1 0\nv 0 1 1 0 1 0\nf 4 5 6\n"
        "usemtl flat\nf 1 2 3\nusemtl mapped\nf 1/1 2/1 3/1\nusemtl lit\nf 1 2 3\n"
    )
    assert np.allclose(arena.colours, [(0, 1, 0), (1, 0.5, 0), (0, 0, 1), (0.5, 0.5, 0.5)], atol=0.01)


def test_texture_coordinates_that_overflow_still_give_a_colour(obj, tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "red.png")
    (tmp_path / "paint.mtl").write_text("newmtl red\nmap_Kd red.png")
    arena = obj("mtllib paint.mtl\nusemtl red\nvt 1e308 0\n" + FLOOR.replace("1 2 3 4", "1/1 2/1 3/1"))
    assert np.allclose(arena.colours, (1, 0, 0))


def test_a_material_file_outside_the_folder_is_not_read(tmp_path, caplog):
    (tmp_path / "paint.mtl").write_text("newmtl red\nKd 1 0 0\n")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "level.obj").write_text(f"mtllib ../paint.mtl\nusemtl red\n{FLOOR}")
    assert load_arena(tmp_path / "inner" / "level.obj").colours.min() > 0.5
    assert "outside its folder" in caplog.text


@pytest.mark.parametrize(
    "line", ["v 1 2", "v 1 nan 2", "f 1 2", "f 1 2 9", "f 0 1 2", "f 1 2 -5", "f a b c", f"f 1 2 {10**30}"]
)
def test_a_bad_line_is_named(obj, line):
    with pytest.raises(InputError, match=r"level.obj, line 6: .*Mend that line"):
        obj(FLOOR + line)
