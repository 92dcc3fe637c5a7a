"""The scene of a Wavefront OBJ level: a node for each object or group, coloured by its MTL files."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from vrena_env.arena.level.colours import read_texture, texture_colours, to_linear, to_srgb
from vrena_env.arena.level.folder import file_beside, read_bytes
from vrena_env.arena.level.polygons import MOST_CORNERS, triangulate
from vrena_env.arena.level.scene import (
    GREY,
    MOST_NODES,
    MOST_TRIANGLES,
    LevelNode,
    LevelScene,
    check_triangle_count,
)
from vrena_env.storage.documents import decode, lines_of
from vrena_env.storage.errors import InputError

_MOST_LINES = 10 * MOST_TRIANGLES
_TEXTURE_OPTIONS = re.compile(r"^(-\w+(\s+(on|off|[-+.\d]+)(?=\s))+\s+)*")
_NEEDS = {"f": "three or more vertex numbers", "v": "three finite numbers"}


@dataclass
class _ObjMaterial:
    linear_colour: np.ndarray | None = None
    texture: np.ndarray | None = None


@dataclass
class _Polygons:
    """The faces that have one number of corners. Flat arrays take a fraction of the memory of lists."""

    vertices: "array[int]" = field(default_factory=lambda: array("q"))
    uvs: "array[int]" = field(default_factory=lambda: array("q"))
    """The number of each corner's texture coordinates, or −1 for none."""
    origins: "array[int]" = field(default_factory=lambda: array("q"))
    """For each face, the numbers of its line, its node and its material."""


def read_obj(path: Path) -> LevelScene:
    return _ObjReader(path).read()


class _ObjReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scene = LevelScene([LevelNode("")])
        self.vertices = array("d")
        """Six numbers for each vertex: its position, then its colour or NaN."""
        self.uvs = array("d")
        self.polygons: dict[int, _Polygons] = defaultdict(_Polygons)
        self.triangle_count = 0
        self.libraries: dict[str, None] = {}
        self.material_numbers = {"": 0}
        self.current_material = 0
        self.current_object: LevelNode | None = None
        self.awaiting_vertex: list[LevelNode] = []
        self.read_library = cache(self._read_library)
        self.read_texture = cache(lambda image: read_texture(read_bytes(image), str(image)))

    def read(self) -> LevelScene:
        text = _read_text(self.path)
        check_triangle_count(max(text.count("\nf "), text.count("\nv ") // 3), self.path)
        for line, key, rest in _statements(text):
            try:
                self._read_statement(line, key, rest)
            except InputError:
                raise
            except ValueError:
                needs = _NEEDS.get(key, "numbers")
                raise self._fault(line, f"`{key}` needs {needs}, and has {rest[:40]!r}") from None
            if len(self.scene.nodes) + len(self.material_numbers) + len(self.libraries) > MOST_NODES:
                raise InputError(
                    f"{self.path}, line {line}: there are over {MOST_NODES:,} objects, groups and "
                    "materials. Join some, and export the level again."
                )
        if self.polygons:
            self._give_nodes_their_triangles()
        return self.scene

    def _read_statement(self, line: int, key: str, rest: str) -> None:
        if key == "v":
            x, y, z, *more = _numbers(rest)
            colour = more[:3] if len(more) >= 3 else [math.nan] * 3
            self.vertices.extend([x, y, z, *colour])
            while self.awaiting_vertex:  # A node stands at its first vertex, so one vertex can be a marker.
                self.awaiting_vertex.pop().transform[:3, 3] = x, y, z
        elif key == "vt":
            u, v, *_ = [*_numbers(rest), 0.0]
            self.uvs.extend([u, 1 - v])
        elif key == "f":
            self._read_face(line, rest)
        elif key in ("o", "g"):
            if key == "o":
                node = self.current_object = LevelNode(rest)
            else:
                node = LevelNode(rest, parent=self.current_object, is_group=True)
            self.scene.nodes.append(node)
            self.awaiting_vertex.append(node)
        elif key == "usemtl":
            self.current_material = self.material_numbers.setdefault(rest, len(self.material_numbers))
        elif key == "mtllib":
            names = re.split(r"(?i)(?<=\.mtl)\s+", rest, maxsplit=MOST_NODES)  # A name can hold spaces.
            self.libraries |= dict.fromkeys(names)

    def _read_face(self, line: int, text: str) -> None:
        words = text.partition("#")[0].split(None, MOST_CORNERS)
        if len(words) < 3:
            raise ValueError
        if len(words) > MOST_CORNERS:
            raise self._fault(line, f"the face is over the limit of {MOST_CORNERS:,} corners")
        self.triangle_count += len(words) - 2
        check_triangle_count(self.triangle_count, self.path)
        polygons = self.polygons[len(words)]
        for word in words:
            vertex, uv, *_ = f"{word}/".split("/", 2)
            polygons.vertices.append(_index(vertex, len(self.vertices) // 6))
            polygons.uvs.append(_index(uv, len(self.uvs) // 2) if uv else -1)
        polygons.origins.extend((line, len(self.scene.nodes) - 1, self.current_material))

    def _give_nodes_their_triangles(self) -> None:
        positions, vertex_colours = np.hsplit(np.reshape(self.vertices, (-1, 6)), 2)
        parts = [self._cut(polygons, positions) for polygons in self.polygons.values()]
        corners, uvs, origins = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        file_order = np.argsort(origins[:, 0], kind="stable")
        corners = corners[file_order]
        _, nodes, materials = origins[file_order].T
        colours = self._colours(vertex_colours[corners].mean(axis=1), uvs[file_order], materials)
        starts = np.searchsorted(nodes, np.arange(len(self.scene.nodes) + 1))
        for node, start, stop in zip(self.scene.nodes, starts, starts[1:], strict=False):
            node.triangles = positions[corners[start:stop]]
            node.colours = colours[start:stop]

    def _cut(self, polygons: _Polygons, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The vertices, texture coordinates and origins of the polygons' triangles."""
        origins = np.reshape(polygons.origins, (-1, 3))
        vertices = np.reshape(polygons.vertices, (len(origins), -1))
        uvs = np.reshape(polygons.uvs, vertices.shape)
        is_out_of_range = ((vertices < 0) | (vertices >= len(positions))).any(axis=1)
        if is_out_of_range.any():
            problem = f"the face uses a vertex that is not among the file's {len(positions):,}"
            raise self._fault(origins[is_out_of_range.argmax(), 0], problem)
        cuts = triangulate(positions[vertices])
        rows = np.arange(len(vertices))[:, None, None]
        return (
            vertices[rows, cuts].reshape(-1, 3),
            uvs[rows, cuts].reshape(-1, 3),
            origins.repeat(cuts.shape[1], axis=0),
        )

    def _colours(self, vertex_colours: np.ndarray, uvs: np.ndarray, materials: np.ndarray) -> np.ndarray:
        """For each triangle, the product of its vertex colours, its material's colour and its texture."""
        known: dict[str, _ObjMaterial] = {}
        for reference in self.libraries:
            try:
                known |= self.read_library(file_beside(self.path, reference))
            except InputError as error:
                self.scene.warnings.append(str(error))

        if (vertex_colours > 1.001).any():
            vertex_colours = vertex_colours / 255
        is_plain = np.isnan(vertex_colours)
        linear = to_linear(np.where(is_plain, 1, vertex_colours))
        coordinates = np.reshape(self.uvs, (-1, 2))
        is_mapped = (uvs.min(axis=1) >= 0) & (uvs.max(axis=1) < len(coordinates))
        by_material = np.split(np.argsort(materials, kind="stable"), np.cumsum(np.bincount(materials)))
        for name, triangles in zip(self.material_numbers, by_material, strict=False):
            material = known.get(name, _ObjMaterial())
            if material.linear_colour is not None:
                linear[triangles] *= material.linear_colour
            elif material.texture is None:
                linear[triangles[is_plain[triangles, 0]]] = to_linear(GREY)
            if material.texture is not None:
                mapped = triangles[is_mapped[triangles]]
                unmapped = triangles[~is_mapped[triangles]]
                linear[mapped] *= texture_colours(material.texture, coordinates[uvs[mapped]])
                linear[unmapped] *= material.texture.mean(axis=(0, 1))
        return to_srgb(linear)

    def _read_library(self, path: Path) -> dict[str, _ObjMaterial]:
        """The materials in an MTL file that the level uses."""
        materials: dict[str, _ObjMaterial] = {}
        text = _read_text(path)
        is_linear = text.startswith("# Blender")  # Other tools write the colour as it is shown.
        material = None
        for line, key, rest in _statements(text):
            try:
                if key == "newmtl":
                    is_used = rest in self.material_numbers
                    material = materials.setdefault(rest, _ObjMaterial()) if is_used else None
                elif material and key == "kd":
                    colour = np.broadcast_to(_numbers(rest)[:3], 3)
                    material.linear_colour = colour if is_linear else to_linear(colour)
                elif material and key == "map_kd":
                    image = file_beside(self.path, _TEXTURE_OPTIONS.sub("", rest))
                    material.texture = self.read_texture(image)
            except InputError as error:
                self.scene.warnings.append(str(error))
            except ValueError:
                self.scene.warnings.append(f"{path}, line {line}: `Kd` needs three numbers. Mend it there.")
        return materials

    def _fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}. Mend that line, or export the level again.")


def _read_text(path: Path) -> str:
    text = decode(read_bytes(path), path)
    if text.count("\n") > _MOST_LINES:
        raise InputError(f"{path}: there are over {_MOST_LINES:,} lines. Export its collision meshes alone.")
    return text


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each statement's line number, its keyword in lower case, and the rest. A backslash joins two lines."""
    continued: list[str] = []
    for number, line in enumerate(lines_of(text), 1):
        if line.endswith("\\\n") and not line.startswith("#"):
            continued.append(line[:-2])
            continue
        key, *rest = " ".join([*continued, line]).split(maxsplit=1) or [""]
        continued.clear()
        yield number, key.lower(), rest[0].strip() if rest else ""


def _numbers(text: str) -> list[float]:
    """Up to seven finite numbers. Exporters that are scripted in an engine may write decimal commas."""
    words = text.partition("#")[0].replace(",", ".").split(None, 7)[:7]
    numbers = [float(word) for word in words]
    if not math.isfinite(sum(numbers)):
        raise ValueError
    return numbers


def _index(word: str, count: int) -> int:
    """An index from zero. OBJ counts from one, or back from the latest of the `count` so far."""
    number = int(word)
    if abs(number) > 1 << 40:
        raise ValueError
    return number - 1 if number >= 0 else count + number
