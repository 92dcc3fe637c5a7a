"""The scene of a Wavefront OBJ level: a node for each object or group, coloured by its MTL files."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vrena_env.arena.level.colours import read_texture, texture_colours, to_linear, to_srgb
from vrena_env.arena.level.folder import file_beside, read_bytes
from vrena_env.arena.level.polygons import MOST_CORNERS, triangulate
from vrena_env.arena.level.scene import GREY, Node, Scene, check_triangle_count
from vrena_env.documents import decode
from vrena_env.errors import InputError

_TEXTURE_OPTIONS = re.compile(r"^(-\w+(\s+(on|off|[-+.\d]+)(?=\s))+\s+)*")


@dataclass
class _Material:
    linear: np.ndarray | None = None
    texture: np.ndarray | None = None


@dataclass
class _Faces:
    """Those that have the same number of corners."""

    corners: list[list[int]] = field(default_factory=list)
    uvs: list[list[int]] = field(default_factory=list)
    origins: list[tuple[int, int, int]] = field(default_factory=list)
    """The line, the node and the material."""


def read_obj(path: Path) -> Scene:
    with np.errstate(all="ignore"):
        return _Reader(path).read()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.scene = path, Scene(path, [Node("")])
        self.vertices: list[list[float]] = []
        self.uvs: list[list[float]] = []
        self.faces: dict[int, _Faces] = defaultdict(_Faces)
        self.libraries: dict[str, None] = {}
        self.material_numbers = {"": 0}
        self.material = self.triangle_count = 0
        self.object: Node | None = None
        self.unplaced: list[Node] = []

    def read(self) -> Scene:
        for number, key, rest in _statements(decode(read_bytes(self.path), self.path)):
            try:
                self._statement(number, key, rest)
            except InputError:
                raise
            except ValueError:
                needs = {"f": "three or more vertex numbers", "v": "three finite numbers"}.get(key, "numbers")
                raise self._fault(number, f"`{key}` needs {needs}, and has {rest[:40]!r}") from None
        if self.faces:
            self._fill_nodes()
        return self.scene

    def _statement(self, number: int, key: str, rest: str) -> None:
        if key == "v":
            x, y, z, *more = _numbers(rest)
            self.vertices.append([x, y, z, *(more[:3] if len(more) >= 3 else [math.nan] * 3)])
            while self.unplaced:  # An object of one vertex can then be a marker.
                self.unplaced.pop().transform[:3, 3] = x, y, z
        elif key == "vt":
            u, v, *_ = *_numbers(rest), 0.0
            self.uvs.append([u, 1 - v])
        elif key == "f":
            self._face(number, [corner.split("/") for corner in rest.partition("#")[0].split()])
        elif key in ("o", "g"):
            node = Node(rest, parent=self.object if key == "g" else None)
            self.object = node if key == "o" else self.object
            self.scene.nodes.append(node)
            self.unplaced.append(node)
        elif key == "usemtl":
            self.material = self.material_numbers.setdefault(rest, len(self.material_numbers))
        elif key == "mtllib":
            self.libraries |= dict.fromkeys(re.split(r"(?<=\.mtl)\s+", rest, flags=re.IGNORECASE))

    def _face(self, number: int, corners: list[list[str]]) -> None:
        if len(corners) < 3:
            raise ValueError
        if len(corners) > MOST_CORNERS:
            raise self._fault(number, f"the face is over the limit of {MOST_CORNERS:,} corners")
        self.triangle_count += len(corners) - 2
        check_triangle_count(self.triangle_count, self.path)
        faces, vertices, uvs = self.faces[len(corners)], len(self.vertices), len(self.uvs)
        faces.corners.append([_from_zero(corner[0], vertices) for corner in corners])
        faces.uvs.append([_from_zero(each[1], uvs) if each[1:] and each[1] else -1 for each in corners])
        faces.origins.append((number, len(self.scene.nodes) - 1, self.material))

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
        corners, origins = np.array(faces.corners), np.array(faces.origins)
        astray = ((corners < 0) | (corners >= len(positions))).any(axis=1)
        if astray.any():
            problem = f"the face uses a vertex that is not among the file's {len(positions):,}"
            raise self._fault(origins[astray.argmax(), 0], problem)
        cuts = triangulate(positions[corners])
        rows = np.arange(len(corners))[:, None, None]
        uvs = np.array(faces.uvs)[rows, cuts].reshape(-1, 3)
        return corners[rows, cuts].reshape(-1, 3), uvs, origins.repeat(cuts.shape[1], axis=0)

    def _colours(self, painted: np.ndarray, uvs: np.ndarray, materials: np.ndarray) -> np.ndarray:
        known = {name: each for library in self.libraries for name, each in self._library(library).items()}
        painted = painted / 255 if (painted > 1.001).any() else painted
        plain = np.isnan(painted)
        linear, coordinates = to_linear(np.where(plain, 1, painted)), np.reshape(self.uvs, (-1, 2))
        for name, number in self.material_numbers.items():
            material, chosen = known.get(name, _Material()), materials == number
            if material.linear is not None:
                linear[chosen] *= material.linear
            elif material.texture is None:
                linear[chosen & plain[:, 0]] = to_linear(GREY)
            if material.texture is not None:
                mapped = ((uvs >= 0) & (uvs < len(coordinates))).all(axis=1)
                linear[chosen & mapped] *= texture_colours(
                    material.texture, coordinates[uvs[chosen & mapped]]
                )
                linear[chosen & ~mapped] *= material.texture.mean(axis=(0, 1))
        return to_srgb(linear)

    def _library(self, reference: str) -> dict[str, _Material]:
        materials: dict[str, _Material] = {}
        try:
            path = file_beside(self.path, reference)
            text = decode(read_bytes(path), path)
        except InputError as error:
            self.scene.warnings.append(str(error))
            return materials
        is_linear = text.startswith("# Blender")  # Others write the colour as it is shown.
        material = _Material()
        for number, key, rest in _statements(text):
            try:
                if key == "newmtl":
                    material = materials[rest] = _Material()
                elif key == "kd":
                    colour = np.broadcast_to(_numbers(rest)[:3], 3)
                    material.linear = colour if is_linear else to_linear(colour)
                elif key == "map_kd":
                    image = file_beside(self.path, _TEXTURE_OPTIONS.sub("", rest))
                    material.texture = read_texture(read_bytes(image), str(image))
            except InputError as error:
                self.scene.warnings.append(str(error))
            except ValueError:
                self.scene.warnings.append(f"{path}, line {number}: `Kd` needs three numbers. Mend it there.")
        return materials

    def _fault(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}. Mend that line, or export the level again.")


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each statement's line number, its keyword in lower case, and the rest."""
    begun: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.endswith("\\") and not line.startswith("#"):
            begun.append(line[:-1])
            continue
        key, *rest = " ".join([*begun, line]).split(maxsplit=1) or [""]
        begun.clear()
        yield number, key.lower(), rest[0].strip() if rest else ""


def _numbers(text: str) -> list[float]:
    # Exporters that are scripted in an engine write decimal commas in many locales.
    numbers = [float(word) for word in text.partition("#")[0].replace(",", ".").split()]
    if not math.isfinite(sum(numbers)):
        raise ValueError
    return numbers


def _from_zero(word: str, count: int) -> int:
    """OBJ counts from one, or back from the latest."""
    number = int(word)
    if abs(number) > 1 << 40:
        raise ValueError
    return number - 1 if number >= 0 else count + number
