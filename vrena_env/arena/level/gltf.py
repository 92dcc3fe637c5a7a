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
from vrena_env.arena.level.scene import GREY, LevelNode, LevelScene, check_triangle_count
from vrena_env.storage.errors import InputError

# A primitive's modes. Points and lines come before these, and the strip lies between them.
_TRIANGLES = 4
_FAN = 6
_INSTANCE_DEFAULTS = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}


def read_gltf(path: Path) -> LevelScene:
    return _GltfReader(GltfFile(path)).read()


class _GltfReader:
    def __init__(self, file: GltfFile) -> None:
        self.file = file
        self.document = file.document
        self.scene = LevelScene()
        self.meshes: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.images: dict[int, np.ndarray | None] = {}

    def read(self) -> LevelScene:
        if self.document.scenes:
            shown = self.file.item(self.document.scenes, self.document.scene, "scenes")
            self.scene.properties = shown.extras
            roots = shown.nodes
        else:
            children = {child for node in self.document.nodes for child in node.children}
            roots = [index for index in range(len(self.document.nodes)) if index not in children]
        parents = self._parents(roots)
        check_triangle_count(self._triangle_count(parents), self.file.path)
        nodes: dict[int | None, LevelNode] = {}
        for index, parent in parents.items():
            nodes[index] = self._node(index, nodes.get(parent))
        self.scene.nodes = list(nodes.values())
        return self.scene

    def _parents(self, roots: list[int]) -> dict[int, int | None]:
        """The parent of each node in the scene. Each node comes after its parent."""
        waiting: list[tuple[int, int | None]] = [(root, None) for root in reversed(roots)]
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
        """How many triangles the document claims, before any is made. An empty mesh counts as one."""

        @cache
        def count_in_mesh(index: int) -> int:
            count = 0
            for primitive in self.file.item(self.document.meshes, index, "meshes").primitives:
                if _has_faces(primitive):
                    corners = self.file.count(primitive.corner_accessor)
                    count += corners // 3 if primitive.mode == _TRIANGLES else max(corners - 2, 0)
            return max(count, 1)

        total = 0
        for index in nodes:
            node = self.document.nodes[index]
            if node.mesh is not None:
                accessors = node.extensions.instancing.attributes.values()
                instances = max(map(self.file.count, accessors), default=1)
                total += instances * count_in_mesh(node.mesh)
        return total

    def _node(self, index: int, parent: LevelNode | None) -> LevelNode:
        spec = self.document.nodes[index]
        if spec.matrix:
            local = np.reshape(spec.matrix, (4, 4)).T
        else:
            local = _matrices([spec.translation], [spec.rotation], [spec.scale])[0]
        mesh_name = "" if spec.mesh is None else self.document.meshes[spec.mesh].name or ""
        node = LevelNode(
            spec.name or mesh_name or f"nodes[{index}]",
            parent.transform @ local if parent else local,
            properties=spec.extras,
            parent=parent,
            mesh_name=mesh_name,
            is_camera=spec.camera is not None,
            is_light=spec.extensions.light is not None,
            is_hidden=not spec.extensions.visibility.visible or bool(parent and parent.is_hidden),
        )
        if spec.mesh is not None and len(instances := self._instances(index)):
            triangles, colours = self._mesh(spec.mesh)
            node.triangles = _placed(triangles, node.transform @ instances)
            node.colours = np.tile(colours, (len(instances), 1))
        return node

    def _instances(self, index: int) -> np.ndarray:
        """The transform of each copy of a node's mesh, in the node's frame."""
        accessors = self.document.nodes[index].extensions.instancing.attributes
        given = {
            name: self.file.array(accessors[name], f"VEC{len(default)}")
            for name, default in _INSTANCE_DEFAULTS.items()
            if name in accessors
        }
        if not given:
            return np.eye(4)[None]
        count, *other_counts = {len(values) for values in given.values()}
        if other_counts:
            raise self.file.damaged(f"nodes[{index}]", "the attributes of its instances differ in length")
        defaults = {name: np.tile(default, (count, 1)) for name, default in _INSTANCE_DEFAULTS.items()}
        return _matrices(*(defaults | given).values())

    def _mesh(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A mesh's triangles in its own frame, and their colours."""
        if index not in self.meshes:
            triangles = [np.empty((0, 3, 3))]
            colours = [np.empty((0, 3))]
            for number, primitive in enumerate(self.document.meshes[index].primitives):
                if _has_faces(primitive):
                    place = f"meshes[{index}].primitives[{number}]"
                    faces = self._faces(primitive, place)
                    triangles.append(self._at_corners(primitive, "POSITION", faces, place, "VEC3"))
                    colours.append(self._colours(primitive, faces, place))
            self.meshes[index] = np.concatenate(triangles), np.concatenate(colours)
        return self.meshes[index]

    def _faces(self, primitive: schema.Primitive, place: str) -> np.ndarray:
        """The three vertex numbers of each triangle."""
        is_draco = self.file.unpack_draco(primitive)
        if primitive.indices is None:
            order = np.arange(self.file.count(primitive.corner_accessor))
        else:
            order = self.file.array(primitive.indices, "SCALAR")[:, 0]
            if order.dtype.kind == "f" or (order < 0).any():
                raise self.file.damaged(place, "its indices are not whole numbers from zero up")
        if primitive.mode == _TRIANGLES or is_draco:  # Draco unpacks a strip as a list.
            return order[: len(order) // 3 * 3].reshape(-1, 3)
        first = np.arange(len(order) - 2)
        if primitive.mode == _FAN:
            return order[np.column_stack([np.zeros_like(first), first + 1, first + 2])]
        is_odd = first % 2  # Every second triangle of a strip is wound the other way.
        return order[np.column_stack([first, first + 1 + is_odd, first + 2 - is_odd])]

    def _at_corners(
        self, primitive: schema.Primitive, attribute: str, faces: np.ndarray, place: str, *types: str
    ) -> np.ndarray:
        """An attribute's values at the corners of each triangle."""
        values = self.file.array(primitive.attributes[attribute], *types)
        if (faces >= len(values)).any():
            raise self.file.damaged(place, f"an index is past the end of {attribute}")
        return values[faces].astype(np.float64)

    def _colours(self, primitive: schema.Primitive, faces: np.ndarray, place: str) -> np.ndarray:
        """For each triangle, the product of its vertex colours, its material's factor and its texture."""
        has_vertex_colours = "COLOR_0" in primitive.attributes
        linear = np.ones((len(faces), 3))
        if has_vertex_colours:
            linear *= self._at_corners(primitive, "COLOR_0", faces, place, "VEC3", "VEC4")[..., :3].mean(1)
        if primitive.material is None:
            return to_srgb(linear if has_vertex_colours else linear * to_linear(GREY))
        base = self.file.item(self.document.materials, primitive.material, "materials").pbr_metallic_roughness
        use = base.base_color_texture
        if use and (texture := self._texture(use.index)) is not None:
            attribute = f"TEXCOORD_{use.tex_coord}"
            if attribute in primitive.attributes:
                uvs = self._at_corners(primitive, attribute, faces, place, "VEC2")
                linear *= texture_colours(texture, _transformed_uvs(uvs, use.extensions.transform))
            else:
                linear *= texture.mean(axis=(0, 1))
        return to_srgb(linear * base.base_color_factor[:3])

    def _texture(self, index: int) -> np.ndarray | None:
        """A texture's pixels. One that cannot be read gives None, and a warning."""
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
        if source not in self.images:
            image = self.file.item(self.document.images, source, "images")
            try:
                view = image.buffer_view
                data = self.file.fetch(image.uri or "") if view is None else bytes(self.file.view(view))
                self.images[source] = read_texture(data, f"{self.file.path}: images[{source}]")
            except InputError as error:
                self.images[source] = None
                self.scene.warnings.append(str(error))
        return self.images[source]


def _has_faces(primitive: schema.Primitive) -> bool:
    return primitive.mode >= _TRIANGLES and "POSITION" in primitive.attributes


def _matrices(translations: ArrayLike, rotations: ArrayLike, scales: ArrayLike) -> np.ndarray:
    """A 4 × 4 transform for each row. A quaternion of no length counts as no rotation."""
    quaternions = np.array(rotations, dtype=np.float64)
    lengths = np.linalg.norm(quaternions, axis=1)
    quaternions[~(np.isfinite(lengths) & (lengths > 1e-12))] = 0, 0, 0, 1
    matrices = np.tile(np.eye(4), (len(quaternions), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(quaternions).as_matrix() * np.asarray(scales)[:, None]
    matrices[:, :3, 3] = translations
    return matrices


def _placed(triangles: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """A copy of the triangles for each transform. A mirrored copy is rewound, so that it still faces out."""
    corners = triangles.reshape(-1, 3) @ transforms[:, :3, :3].mT + transforms[:, None, :3, 3]
    copies = corners.reshape(len(transforms), len(triangles), 3, 3)
    is_mirrored = np.linalg.det(transforms[:, :3, :3]) < 0
    copies[is_mirrored] = copies[is_mirrored, :, ::-1]
    return copies.reshape(-1, 3, 3)


def _transformed_uvs(uvs: np.ndarray, transform: schema.TextureTransform) -> np.ndarray:
    cos = math.cos(transform.rotation)
    sin = math.sin(transform.rotation)
    return (uvs * transform.scale) @ np.array([[cos, -sin], [sin, cos]]) + transform.offset
