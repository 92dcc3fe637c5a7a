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
from vrena_env.arena.level.scene import GREY, MOST_NODES, MOST_TRIANGLES, Node, Scene, check_triangle_count
from vrena_env.storage.documents import decode, lines_of
from vrena_env.storage.errors import InputError

_MOST_LINES = 10 * MOST_TRIANGLES
_TEXTURE_OPTIONS = re.compile(r"^(-\w+(\s+(on|off|[-+.\d]+)(?=\s))+\s+)*")


@dataclass
class _Material:
    linear: np.ndarray | None = None
    texture: np.ndarray | None = None


@dataclass
class _Faces:
    """Those that have the same number of corners."""

    corners: "array[int]" = field(default_factory=lambda: array("q"))
    uvs: "array[int]" = field(default_factory=lambda: array("q"))
    origins: "array[int]" = field(default_factory=lambda: array("q"))
    """The line, the node and the material."""


def read_obj(path: Path) -> Scene:
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.scene = path, Scene(path, [Node("")])
        # Flat arrays of plain numbers take a fraction of the memory that lists would.
        self.vertices, self.uvs = array("d"), array("d")
        self.faces: dict[int, _Faces] = defaultdict(_Faces)
        self.libraries: dict[str, None] = {}
        self.material_numbers = {"": 0}
        self.material = self.triangle_count = 0
        self.object: Node | None = None
        self.unplaced: list[Node] = []
        self.library_in, self.texture_in = cache(self._library), cache(_texture)

    def read(self) -> Scene:
        text = _text(self.path)
        check_triangle_count(max(text.count("\nf "), text.count("\nv ") // 3), self.path)
        for number, key, rest in _statements(text):
            try:
                self._statement(number, key, rest)
            except InputError:
                raise
            except ValueError:
                needs = {"f": "three or more vertex numbers", "v": "three finite numbers"}.get(key, "numbers")
                raise self._fault(number, f"`{key}` needs {needs}, and has {rest[:40]!r}") from None
            if len(self.scene.nodes) + len(self.material_numbers) + len(self.libraries) > MOST_NODES:
                raise InputError(
                    f"{self.path}, line {number}: there are over {MOST_NODES:,} objects, groups and "
                    "materials. Join some, and export the level again."
                )
        if self.faces:
            self._fill_nodes()
        return self.scene

    def _statement(self, number: int, key: str, rest: str) -> None:
        if key == "v":
            x, y, z, *more = _numbers(rest)
            self.vertices.extend([x, y, z, *(more[:3] if len(more) >= 3 else [math.nan] * 3)])
            while self.unplaced:  # An object of one vertex can then be a marker.
                self.unplaced.pop().transform[:3, 3] = x, y, z
        elif key == "vt":
            u, v, *_ = *_numbers(rest), 0.0
            self.uvs.extend([u, 1 - v])
        elif key == "f":
            self._face(
                number, [each.split("/", 2) for each in rest.partition("#")[0].split(None, MOST_CORNERS)]
            )
        elif key in ("o", "g"):
            node = Node(rest, parent=self.object if key == "g" else None)
            self.object = node if key == "o" else self.object
            self.scene.nodes.append(node)
            self.unplaced.append(node)
        elif key == "usemtl":
            self.material = self.material_numbers.setdefault(rest, len(self.material_numbers))
        elif key == "mtllib":
            self.libraries |= dict.fromkeys(re.split(r"(?i)(?<=\.mtl)\s+", rest, maxsplit=MOST_NODES))

    def _face(self, number: int, corners: list[list[str]]) -> None:
        if len(corners) < 3:
            raise ValueError
        if len(corners) > MOST_CORNERS:
            raise self._fault(number, f"the face is over the limit of {MOST_CORNERS:,} corners")
        self.triangle_count += len(corners) - 2
        check_triangle_count(self.triangle_count, self.path)
        faces, vertices, uvs = self.faces[len(corners)], len(self.vertices) // 6, len(self.uvs) // 2
        faces.corners.extend([_from_zero(corner[0], vertices) for corner in corners])
        faces.uvs.extend([_from_zero(each[1], uvs) if each[1:] and each[1] else -1 for each in corners])
        faces.origins.extend((number, len(self.scene.nodes) - 1, self.material))

    def _fill_nodes(self) -> None:
        vertices = np.reshape(self.vertices, (-1, 6))
        cut = [self._cut(faces, vertices[:, :3]) for faces in self.faces.values()]
        corners, uvs, origins = (np.concatenate(arrays) for arrays in zip(*cut, strict=True))
        in_order = np.argsort(origins[:, 0], kind="stable")
        corners, uvs, (_, nodes, materials) = corners[in_order], uvs[in_order], origins[in_order].T
        colours = self._colours(vertices[corners, 3:].mean(axis=1), uvs, materials)
        starts = np.searchsorted(nodes, np.arange(len(self.scene.nodes) + 1))
        for node, start, stop in zip(self.scene.nodes, starts, starts[1:], strict=False):
            node.triangles, node.colours = vertices[corners[start:stop], :3], colours[start:stop]

    def _cut(self, faces: _Faces, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        origins = np.reshape(faces.origins, (-1, 3))
        corners = np.reshape(faces.corners, (len(origins), -1))
        astray = ((corners < 0) | (corners >= len(positions))).any(axis=1)
        if astray.any():
            problem = f"the face uses a vertex that is not among the file's {len(positions):,}"
            raise self._fault(origins[astray.argmax(), 0], problem)
        cuts = triangulate(positions[corners])
        rows = np.arange(len(corners))[:, None, None]
        uvs = np.reshape(faces.uvs, corners.shape)[rows, cuts].reshape(-1, 3)
        return corners[rows, cuts].reshape(-1, 3), uvs, origins.repeat(cuts.shape[1], axis=0)

    def _colours(self, painted: np.ndarray, uvs: np.ndarray, materials: np.ndarray) -> np.ndarray:
        known = self._materials()
        painted = painted / 255 if (painted > 1.001).any() else painted
        plain = np.isnan(painted)
        linear, coordinates = to_linear(np.where(plain, 1, painted)), np.reshape(self.uvs, (-1, 2))
        by_material = np.split(np.argsort(materials, kind="stable"), np.cumsum(np.bincount(materials)))
        for name, chosen in zip(self.material_numbers, by_material, strict=False):
            material = known.get(name, _Material())
            if material.linear is not None:
                linear[chosen] *= material.linear
            elif material.texture is None:
                linear[chosen[plain[chosen, 0]]] = to_linear(GREY)
            if material.texture is not None:
                mapped = ((uvs[chosen] >= 0) & (uvs[chosen] < len(coordinates))).all(axis=1)
                linear[chosen[mapped]] *= texture_colours(material.texture, coordinates[uvs[chosen[mapped]]])
                linear[chosen[~mapped]] *= material.texture.mean(axis=(0, 1))
        return to_srgb(linear)

    def _materials(self) -> dict[str, _Material]:
        known: dict[str, _Material] = {}
        for reference in self.libraries:
            try:
                known |= self.library_in(file_beside(self.path, reference))
            except InputError as error:
                self.scene.warnings.append(str(error))
        return known

    def _library(self, path: Path) -> dict[str, _Material]:
        """Those of its materials that the level uses."""
        materials: dict[str, _Material] = {}
        text = _text(path)
        is_linear = text.startswith("# Blender")  # Others write the colour as it is shown.
        material = None
        for number, key, rest in _statements(text):
            try:
                if key == "newmtl":
                    material = (
                        materials.setdefault(rest, _Material()) if rest in self.material_numbers else None
                    )
                elif not material:
                    continue
                elif key == "kd":
                    colour = np.broadcast_to(_numbers(rest)[:3], 3)
                    material.linear = colour if is_linear else to_linear(colour)
                elif key == "map_kd":
                    material.texture = self.texture_in(file_beside(self.path, _TEXTURE_OPTIONS.sub("", rest)))
            except InputError as error:
                self.scene.warnings.append(str(error))
            except ValueError:
                self.scene.warnings.append(f"{path}, line {number}: `Kd` needs three numbers. Mend it there.")
        return materials

    def _fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}. Mend that line, or export the level again.")


def _text(path: Path) -> str:
    text = decode(read_bytes(path), path)
    if text.count("\n") > _MOST_LINES:
        raise InputError(f"{path}: there are over {_MOST_LINES:,} lines. Export its collision meshes alone.")
    return text


def _texture(path: Path) -> np.ndarray:
    return read_texture(read_bytes(path), str(path))


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each statement's line number, its keyword in lower case, and the rest."""
    begun: list[str] = []
    for number, line in enumerate(lines_of(text), 1):
        if line.endswith("\\\n") and not line.startswith("#"):
            begun.append(line[:-2])
            continue
        key, *rest = " ".join([*begun, line]).split(maxsplit=1) or [""]
        begun.clear()
        yield number, key.lower(), rest[0].strip() if rest else ""


def _numbers(text: str) -> list[float]:
    # Exporters that are scripted in an engine write decimal commas in many locales.
    numbers = [float(word) for word in text.partition("#")[0].replace(",", ".").split(None, 7)[:7]]
    if not math.isfinite(sum(numbers)):
        raise ValueError
    return numbers


def _from_zero(word: str, count: int) -> int:
    """OBJ counts from one, or back from the latest."""
    number = int(word)
    if abs(number) > 1 << 40:
        raise ValueError
    return number - 1 if number >= 0 else count + number
