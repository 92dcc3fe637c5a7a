"""The scene of a glTF level: each node in its place, with its triangles and their base colours."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from vrena_env.arena.level import gltf_schema as schema
from vrena_env.arena.level.colours import read_texture, texture_colours, to_linear, to_srgb
from vrena_env.arena.level.gltf_file import GltfFile
from vrena_env.arena.level.scene import GREY, Node, Scene, check_triangle_count
from vrena_env.storage.errors import InputError

_TRIANGLES, _FAN = 4, 6  # Below them are points and lines, and between them is the strip.


def read_gltf(path: Path) -> Scene:
    return _Reader(GltfFile(path)).read()


class _Reader:
    def __init__(self, file: GltfFile) -> None:
        self.file, self.document, self.scene = file, file.document, Scene(file.path)
        self.meshes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.textures: dict[int, np.ndarray | None] = {}

    def read(self) -> Scene:
        parents = self._parents()
        check_triangle_count(self._triangle_count(parents), self.file.path)
        nodes: dict[int | None, Node] = {}
        for index, parent in parents.items():
            nodes[index] = self._node(self.document.nodes[index], index, nodes.get(parent))
        self.scene.nodes = list(nodes.values())
        return self.scene

    def _parents(self) -> dict[int, int | None]:
        """The parent of each node in the scene. Each comes after its parent."""
        waiting: list[tuple[int, int | None]] = [(root, None) for root in reversed(self._roots())]
        parents: dict[int, int | None] = {}
        while waiting:
            index, parent = waiting.pop()
            if index in parents:
                raise self.file.damaged(f"nodes[{index}]", "the node has two parents, or is its own ancestor")
            parents[index] = parent
            children = self.file.item(self.document.nodes, index, "nodes").children
            waiting += [(child, index) for child in reversed(children)]
        return parents

    def _triangle_count(self, nodes: Iterable[int]) -> int:
        """From what the document says, before any triangle is made. An empty mesh counts as one."""

        @cache
        def in_mesh(index: int) -> int:
            count = 0
            for each in filter(_has_faces, self.file.item(self.document.meshes, index, "meshes").primitives):
                corners = self.file.count(
                    each.attributes["POSITION"] if each.indices is None else each.indices
                )
                count += corners // 3 if each.mode == _TRIANGLES else max(corners - 2, 0)
            return max(count, 1)

        specs = [self.document.nodes[index] for index in nodes]
        return sum(
            in_mesh(spec.mesh) * max(map(self.file.count, _instancing(spec).values()), default=1)
            for spec in specs
            if spec.mesh is not None
        )

    def _roots(self) -> list[int]:
        if self.document.scenes:
            shown = self.file.item(self.document.scenes, self.document.scene, "scenes")
            self.scene.properties = shown.extras
            return shown.nodes
        children = {child for node in self.document.nodes for child in node.children}
        return [index for index in range(len(self.document.nodes)) if index not in children]

    def _node(self, spec: schema.Node, index: int, parent: Node | None) -> Node:
        if spec.matrix:
            local = np.reshape(spec.matrix, (4, 4)).T
        else:
            local = _compose([spec.translation], [spec.rotation], [spec.scale])[0]
        mesh = None if spec.mesh is None else self.file.item(self.document.meshes, spec.mesh, "meshes")
        node = Node(
            spec.name or (mesh and mesh.name) or f"nodes[{index}]",
            parent.transform @ local if parent else local,
            properties=spec.extras,
            parent=parent,
            is_camera=spec.camera is not None,
        )
        if spec.mesh is not None:
            places = node.transform @ self._instances(spec, index)
            triangles, colours = self._mesh(spec.mesh) if len(places) else (node.triangles, node.colours)
            corners = triangles.reshape(-1, 3) @ places[:, :3, :3].mT + places[:, None, :3, 3]
            copies = corners.reshape(len(places), len(triangles), 3, 3)
            mirrored = np.linalg.det(places[:, :3, :3]) < 0
            copies[mirrored] = copies[mirrored, :, ::-1]  # So that outsides stay outsides.
            node.triangles, node.colours = copies.reshape(-1, 3, 3), np.tile(colours, (len(places), 1))
        return node

    def _instances(self, spec: schema.Node, index: int) -> np.ndarray:
        if not (given := _instancing(spec)):
            return np.eye(4)[None]
        defaults = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
        arrays = {
            name: self.file.array(given[name], f"VEC{len(default)}")
            for name, default in defaults.items()
            if name in given
        }
        counts = {len(array) for array in arrays.values()} or {1}
        if len(counts) > 1:
            raise self.file.damaged(f"nodes[{index}]", "the attributes of its instances differ in length")
        count = counts.pop()
        return _compose(*(arrays.get(name, np.tile(value, (count, 1))) for name, value in defaults.items()))

    def _mesh(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        if index not in self.meshes:
            triangles, colours = [np.empty((0, 3, 3))], [np.empty((0, 3))]
            for number, primitive in enumerate(self.document.meshes[index].primitives):
                if _has_faces(primitive):
                    place = f"meshes[{index}].primitives[{number}]"
                    faces = self._faces(primitive, place)
                    triangles.append(self._at_corners(primitive, "POSITION", faces, place, "VEC3"))
                    colours.append(self._colours(primitive, faces, place))
            self.meshes[index] = np.concatenate(triangles), np.concatenate(colours)
        return self.meshes[index]

    def _faces(self, primitive: schema.Primitive, place: str) -> np.ndarray:
        if primitive.indices is None:
            order = np.arange(len(self.file.array(primitive.attributes["POSITION"], "VEC3")))
        else:
            order = self.file.array(primitive.indices, "SCALAR")[:, 0]
            if order.dtype.kind == "f" or (order < 0).any():
                raise self.file.damaged(place, "its indices are not whole numbers from zero up")
        if primitive.mode == _TRIANGLES:
            return order[: len(order) // 3 * 3].reshape(-1, 3)
        first = np.arange(len(order) - 2)
        if primitive.mode == _FAN:
            return order[np.column_stack([0 * first, first + 1, first + 2])]
        return order[np.column_stack([first, first + 1 + first % 2, first + 2 - first % 2])]

    def _at_corners(
        self, primitive: schema.Primitive, attribute: str, faces: np.ndarray, place: str, *types: str
    ) -> np.ndarray:
        values = self.file.array(primitive.attributes[attribute], *types)
        if (faces >= len(values)).any():
            raise self.file.damaged(place, f"an index is past the end of {attribute}")
        return values[faces].astype(np.float64)

    def _colours(self, primitive: schema.Primitive, faces: np.ndarray, place: str) -> np.ndarray:
        """The product of the vertex colours, the material's factor and its texture."""
        painted = "COLOR_0" in primitive.attributes
        linear = np.ones((len(faces), 3))
        if painted:
            linear *= self._at_corners(primitive, "COLOR_0", faces, place, "VEC3", "VEC4")[..., :3].mean(1)
        if primitive.material is None:
            return to_srgb(linear if painted else linear * to_linear(GREY))
        base = self.file.item(self.document.materials, primitive.material, "materials").pbr_metallic_roughness
        use = base.base_color_texture
        if use and (texture := self._texture(use.index)) is not None:
            if (attribute := f"TEXCOORD_{use.tex_coord}") in primitive.attributes:
                uvs = self._at_corners(primitive, attribute, faces, place, "VEC2")
                linear *= texture_colours(texture, _moved(uvs, use.extensions.transform))
            else:
                linear *= texture.mean(axis=(0, 1))
        return to_srgb(linear * base.base_color_factor[:3])

    def _texture(self, index: int) -> np.ndarray | None:
        texture = self.file.item(self.document.textures, index, "textures")
        source = texture.source
        if source is None:
            source = texture.extensions.get("EXT_texture_webp", {}).get("source")
        if not isinstance(source, int) or source < 0:
            names = ", ".join(texture.extensions)[:80] or "no image"
            self.scene.warnings.append(
                f"{self.file.path}: a texture has {names}, which Vrena does not read. Export it as PNG."
            )
            return None
        if source not in self.textures:
            image = self.file.item(self.document.images, source, "images")
            try:
                view = image.buffer_view
                data = self.file.fetch(image.uri or "") if view is None else bytes(self.file.view(view))
                self.textures[source] = read_texture(data, f"{self.file.path}: images[{source}]")
            except InputError as error:
                self.textures[source] = None
                self.scene.warnings.append(str(error))
        return self.textures[source]


def _has_faces(primitive: schema.Primitive) -> bool:
    return primitive.mode >= _TRIANGLES and "POSITION" in primitive.attributes


def _instancing(node: schema.Node) -> dict[str, int]:
    return node.extensions.instancing.attributes if node.extensions.instancing else {}


def _compose(translations: ArrayLike, rotations: ArrayLike, scales: ArrayLike) -> np.ndarray:
    quaternions = np.array(rotations, dtype=np.float64)
    lengths = np.linalg.norm(quaternions, axis=1)
    quaternions[~(np.isfinite(lengths) & (lengths > 1e-12))] = 0, 0, 0, 1
    matrices = np.tile(np.eye(4), (len(quaternions), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(quaternions).as_matrix() * np.asarray(scales)[:, None]
    matrices[:, :3, 3] = translations
    return matrices


def _moved(uvs: np.ndarray, transform: schema.TextureTransform) -> np.ndarray:
    cos, sin = math.cos(transform.rotation), math.sin(transform.rotation)
    return (uvs * transform.scale) @ np.array([[cos, -sin], [sin, cos]]) + transform.offset
