import gzip
import io
import json
import socket
from contextlib import suppress

import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from PIL import Image

from vrena_env.arena.loading import load_arena
from vrena_env.storage.errors import InputError

QUARTER_TURN = [0, 0.5**0.5, 0, 0.5**0.5]
SQUARE = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (1, 0, 0)]


def palette():
    """Red on the left and blue on the right."""
    png = io.BytesIO()
    Image.fromarray(np.array([[(255, 0, 0), (0, 0, 255)]], np.uint8)).save(png, "PNG")
    return png.getvalue()


@pytest.mark.parametrize("name", ["robotfps_map.glb", "blenvy_Level1.glb", "godot_navigation_level.obj"])
def test_real_levels_have_the_triangles_that_trimesh_finds(shared_data, same_triangles, name):
    path = shared_data / "levels" / name
    mesh = trimesh.load(path, force="mesh", process=False)
    assert same_triangles(load_arena(path).triangles, mesh.triangles[mesh.area_faces > 5e-11])


@pytest.mark.parametrize("name", ["level.glb", "level.gltf", "LEVEL.GLB"])
def test_transforms_compose_from_parent_to_child(gltf, name):
    parent = gltf.node(translation=[10, 0, 0], rotation=QUARTER_TURN, scale=[2, 2, 2])
    gltf.node(parent=parent, mesh=gltf.mesh(), matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 3, 0, 0, 1, 0, 1])
    assert np.allclose(load_arena(gltf.save(name)).triangles, [[(10, 2, 0), (16, 2, 0), (10, 2, -2)]])


def test_a_mirrored_instance_is_reflected_and_keeps_its_outside(gltf):
    mesh = gltf.mesh()
    gltf.node(mesh=mesh, translation=[2, 0, 0])
    gltf.node(parent=gltf.node(scale=[-1, 1, 1]), mesh=mesh, translation=[2, 0, 0])
    arena = load_arena(gltf.save())
    assert arena.triangles[..., 0].sum(axis=1).tolist() == [7, -7]
    assert arena.normals[:, 1].tolist() == [1, 1]


def test_gpu_instances_are_placed_inside_their_node(gltf):
    attributes = {
        "TRANSLATION": gltf.accessor([(0, 0, 0), (5, 0, 0)]),
        "ROTATION": gltf.accessor([(0, 0, 0, 32767), (0, 32767, 0, 0)], "int16", normalized=True),
    }
    gltf.document["extensionsRequired"] = ["EXT_mesh_gpu_instancing"]
    gltf.node(
        mesh=gltf.mesh(), scale=[2, 2, 2], extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    )
    assert np.allclose(load_arena(gltf.save()).triangles[1], [(10, 0, 0), (10, 0, -2), (8, 0, 0)])


@pytest.mark.parametrize(("mode", "order"), [(4, [0, 1, 2, 0, 2, 3]), (5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_lists_strips_and_fans_make_the_same_square(gltf, mode, order):
    gltf.node(mesh=gltf.mesh(SQUARE, mode=mode, indices=gltf.accessor(order, "uint8")))
    gltf.node("wire", mesh=gltf.mesh(mode=1))
    arena = load_arena(gltf.save())
    assert arena.normals[:, 1].tolist() == [1, 1]
    assert np.allclose(arena.triangles.mean(axis=(0, 1)), (0.5, 0, 0.5))


def test_interleaved_quantised_and_sparse_positions(gltf):
    rows = np.array([(9, 0, 0, 0), (9, 0, 0, 255), (9, 255, 0, 0)], np.uint8)
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(bytes([2])), "componentType": 5121},
        "values": {"bufferView": gltf.view(bytes([255, 255, 0]))},
    }
    layout = {"bufferView": gltf.view(rows.tobytes(), byteStride=4), "byteOffset": 1, "componentType": 5121}
    positions = gltf.add("accessors", **layout, count=3, type="VEC3", normalized=True, sparse=sparse)
    gltf.node(mesh=gltf.mesh(attributes={"POSITION": positions}))
    assert load_arena(gltf.save()).triangles.tolist() == [[[0, 0, 0], [0, 0, 1], [1, 1, 0]]]


def test_only_the_default_scene_counts_and_flat_triangles_are_dropped(gltf):
    gltf.node(mesh=gltf.cube())
    shown = [gltf.add("nodes", mesh=gltf.mesh()), gltf.add("nodes", mesh=gltf.cube(), scale=[0, 0, 1])]
    gltf.document["scene"] = gltf.add("scenes", nodes=shown)
    assert len(load_arena(gltf.save()).triangles) == 1


def test_base_colours_come_from_factors_vertices_and_textures(gltf):
    factor = gltf.add("materials", pbrMetallicRoughness={"baseColorFactor": [1, 0.214, 0, 1]})
    image = gltf.add("images", bufferView=gltf.view(palette()), mimeType="image/png")
    texture = {"index": gltf.add("textures", source=image)}
    textured = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": texture})
    for mesh in [
        gltf.mesh(material=factor),
        gltf.mesh(attributes={"COLOR_0": gltf.accessor([(0, 255, 0, 255)] * 3, "uint8", normalized=True)}),
        gltf.mesh(attributes={"TEXCOORD_0": gltf.accessor([(0.8, 0.5)] * 3)}, material=textured),
        gltf.mesh(attributes={"TEXCOORD_0": gltf.accessor([(0, 0), (9, 0), (0, 9)])}, material=textured),
    ]:
        gltf.node(mesh=mesh)
    expected = [(1, 0.5, 0), (0, 1, 0), (0, 0, 1), (0.735, 0, 0.735)]
    assert np.allclose(load_arena(gltf.save()).colours, expected, atol=0.01)


def draco_cube(gltf, change=lambda data: data):
    """A green cube with sides of 2 m. It returns the accessor of its indices."""
    cube = trimesh.creation.box((2, 2, 2))
    data = DracoPy.encode(cube.vertices, cube.faces, colors=np.full((8, 3), (0, 255, 0), np.uint8))
    ids = {each["data"].dtype.kind: each["unique_id"] for each in DracoPy.decode(data).attributes}
    draco = {"bufferView": gltf.view(change(data)), "attributes": {"POSITION": ids["f"], "COLOR_0": ids["u"]}}
    attributes = {
        "POSITION": gltf.add("accessors", componentType=5126, type="VEC3", count=8),
        "COLOR_0": gltf.add("accessors", componentType=5121, type="VEC3", count=8, normalized=True),
    }
    indices = gltf.add("accessors", componentType=5123, type="SCALAR", count=36)
    gltf.document["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    mesh = gltf.mesh(attributes=attributes, indices=indices, extensions={"KHR_draco_mesh_compression": draco})
    gltf.node(mesh=mesh)
    return gltf.document["accessors"][indices]


def meshopt_cube(gltf, extension="EXT_meshopt_compression"):
    """A cube with sides of 2 m. It returns the settings with which its positions are compressed."""

    def accessor(rows, mode, filter, **fields):
        data = meshopt.encode_gltf_buffer(rows, mode)
        gltf.view(data)
        packed = gltf.document["bufferViews"][-1]
        packed = packed | {"count": len(rows), "byteStride": rows[0].nbytes, "mode": mode, "filter": filter}
        view = gltf.add("bufferViews", buffer=0, byteLength=rows.nbytes, extensions={extension: packed})
        return gltf.add("accessors", bufferView=view, count=len(rows), **fields), packed

    cube = trimesh.creation.box((2, 2, 2))
    rows = meshopt.encode_filter_exp(cube.vertices, 15)
    positions, packed = accessor(rows, "ATTRIBUTES", "EXPONENTIAL", componentType=5126, type="VEC3")
    order = cube.faces.astype(np.uint16).ravel()
    indices, _ = accessor(order, "TRIANGLES", "NONE", componentType=5123, type="SCALAR")
    gltf.document["extensionsRequired"] = [extension]
    gltf.node(mesh=gltf.mesh(attributes={"POSITION": positions}, indices=indices))
    return packed


def test_a_draco_mesh_is_unpacked_with_its_colours(gltf, same_triangles):
    draco_cube(gltf)
    arena = load_arena(gltf.save())
    assert same_triangles(arena.triangles, trimesh.creation.box((2, 2, 2)).triangles)
    assert np.allclose(arena.colours, (0, 1, 0))


def test_plain_data_is_preferred_to_a_draco_mesh(gltf):
    draco = {"bufferView": gltf.view(b"unread"), "attributes": {"POSITION": 0}}
    gltf.node(mesh=gltf.mesh(extensions={"KHR_draco_mesh_compression": draco}))
    assert len(load_arena(gltf.save()).triangles) == 1


def test_a_draco_mesh_that_is_cut_short_is_named(gltf):
    draco_cube(gltf, lambda data: data[:40])
    with pytest.raises(InputError, match=r"level.glb, at bufferViews\[0\].*not a whole Draco mesh"):
        load_arena(gltf.save())


def test_a_draco_mesh_cannot_have_more_triangles_than_were_counted(gltf):
    draco_cube(gltf)["count"] = 3
    with pytest.raises(InputError, match="more faces than"):
        load_arena(gltf.save())


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt_data_is_unpacked(gltf, same_triangles, extension):
    meshopt_cube(gltf, extension)
    assert same_triangles(load_arena(gltf.save()).triangles, trimesh.creation.box((2, 2, 2)).triangles)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"byteLength": 9}, "not whole meshopt"), ({"byteStride": 3}, "meshopt"), ({"count": 10**9}, "limit")],
)
def test_damaged_meshopt_data_is_named(gltf, refused, change, message):
    meshopt_cube(gltf).update(change)
    with refused(rf"level.glb, at bufferViews\[1\].*{message}"):
        load_arena(gltf.save())


def test_an_unknown_required_extension_is_refused_by_name(gltf):
    gltf.node(mesh=gltf.mesh())
    gltf.document["extensionsRequired"] = ["KHR_lights_punctual", "ACME_voxels"]
    with pytest.raises(InputError, match="ACME_voxels"):
        load_arena(gltf.save())


@pytest.mark.parametrize(
    "uri", ["parts/my%20level.bin", "parts\\My Level.BIN", "./parts/../parts/my level.bin"]
)
def test_a_buffer_is_read_from_the_levels_folder(gltf, tmp_path, uri):
    gltf.node(mesh=gltf.mesh())
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "my level.bin").write_bytes(gltf.data)
    assert len(load_arena(gltf.save("level.gltf", uri)).triangles) == 1


@pytest.mark.parametrize(
    ("uri", "problem"),
    [
        ("../other.bin", "outside its folder"),
        ("%2e%2e%2fother.bin", "outside its folder"),
        ("..\\other.bin", "outside its folder"),
        ("{folder}/other.bin", "outside its folder"),
        ("link.bin", "outside its folder"),
        ("file://{folder}/other.bin", "a URL is never read"),
        ("absent.bin", "missing"),
        ("nul%00.bin", "missing"),
    ],
)
def test_a_buffer_elsewhere_is_not_read(gltf, tmp_path, uri, problem):
    gltf.node(mesh=gltf.mesh())
    (tmp_path / "other.bin").write_bytes(gltf.data)
    path = gltf.save("inner/level.gltf", uri.format(folder=tmp_path))
    (tmp_path / "inner" / "link.bin").symlink_to(tmp_path / "other.bin")
    with pytest.raises(InputError, match=f"level.gltf: it refers to .*{problem}"):
        load_arena(path)


def test_a_url_is_never_contacted(gltf):
    gltf.node(mesh=gltf.mesh())
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(InputError, match="a URL is never read"):
            load_arena(gltf.save("level.gltf", f"http://127.0.0.1:{server.getsockname()[1]}/level.bin"))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_texture_elsewhere_costs_only_its_colour(gltf, tmp_path, caplog):
    (tmp_path / "paint.png").write_bytes(palette())
    texture = {"index": gltf.add("textures", source=gltf.add("images", uri="../paint.png"))}
    gltf.node(
        mesh=gltf.mesh(material=gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": texture}))
    )
    path = gltf.save("inner/level.glb")
    assert np.allclose(load_arena(path).colours, 1)
    load_arena(path)
    assert caplog.text.count("outside its folder") == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tree: tree["nodes"][0].update(children=[0]), r"nodes\[0\].*own ancestor"),
        (lambda tree: tree["nodes"][0].update(mesh=7), r"meshes\[7\]"),
        (lambda tree: tree["nodes"][0].update(scale=[1, 1]), r"nodes\[0\].scale"),
        (lambda tree: tree["nodes"][0].update(scale=[1e300] * 3), "node 'thing'.*1,000 km"),
        (lambda tree: tree["accessors"][0].update(count=4), r"accessors\[0\].*past the end"),
        (lambda tree: tree["accessors"][0].update(count=10**12), "over the limit"),
        (lambda tree: tree["bufferViews"][0].update(byteLength=999), "cut short"),
        (lambda tree: tree["asset"].update(version="1.0"), "Export the level as glTF 2.0"),
        (lambda tree: tree["nodes"][0].pop("mesh"), "no surfaces"),
    ],
)
def test_a_fault_is_named_where_it_is(gltf, damage, message):
    gltf.node(mesh=gltf.mesh())
    damage(gltf.document)
    with pytest.raises(InputError, match=f"level.glb.*{message}"):
        load_arena(gltf.save())


@pytest.mark.parametrize("way", ["instances", "nodes", "accessors"])
def test_what_a_small_file_claims_is_counted_before_it_is_made(gltf, refused, way):
    def claimed(count):
        return gltf.add("accessors", componentType=5126, type="VEC3", count=count)

    if way == "instances":
        places = {"attributes": {"TRANSLATION": claimed(2_000_000)}}
        gltf.node(mesh=gltf.cube(), extensions={"EXT_mesh_gpu_instancing": places})
    elif way == "nodes":
        mesh = gltf.mesh(attributes={"POSITION": claimed(6_000_000)})
        gltf.node(parent=gltf.node(mesh=mesh), mesh=mesh)
    else:
        for _ in range(99):
            one = gltf.accessor([0, 1, 2], "uint8")
            gltf.node(mesh=gltf.mesh(attributes={"POSITION": claimed(6_000_000)}, indices=one))
    with refused("2,000,000 triangles"):
        load_arena(gltf.save())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-9], "cut short"),
        (lambda data: data[:6], "cut short"),
        (lambda data: b"", "empty"),
        (gzip.compress, "gzip"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (lambda data: b"<html>Sign in</html>", "line 1, column 1"),
        (lambda data: bytes(range(256)), "not a glTF file"),
    ],
)
def test_what_is_not_a_whole_gltf_file_says_so(gltf, change, message):
    gltf.node(mesh=gltf.mesh())
    path = gltf.save()
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_arena(path)


@pytest.mark.filterwarnings("error")
def test_any_one_wrong_value_loads_or_is_an_input_error(gltf):
    texture = {"index": gltf.add("textures", source=gltf.add("images", bufferView=gltf.view(palette())))}
    material = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": texture})
    uvs, indices = {"TEXCOORD_0": gltf.accessor([(0, 0)] * 4)}, gltf.accessor([0, 1, 2], "uint16")
    floor = gltf.node(mesh=gltf.mesh(SQUARE, uvs, indices=indices, material=material), rotation=[0, 0, 0, 1])
    gltf.node("Spawn", floor, translation=[0, 0, 0], extras={"vrena": "spawn", "team": "red"})
    path = gltf.save("level.gltf")
    tree = json.loads(path.read_text())

    def slots(holder):
        for key in range(len(holder)) if isinstance(holder, list) else holder:
            yield holder, key
            yield from slots(holder[key]) if isinstance(holder[key], list | dict) else ()

    outcomes = set()
    for holder, key in list(slots(tree)):
        kept = holder[key]
        for holder[key] in [None, -1, 0, 1, 10**30, 1e308, "x", [], {}]:
            path.write_text(json.dumps(tree))
            with suppress(InputError):
                outcomes.add(len(load_arena(path).triangles))
        holder[key] = kept
    assert outcomes == {1}
