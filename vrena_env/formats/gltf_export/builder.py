"""Gathers a glTF 2.0 document and its one buffer."""

import base64
import json
import struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vrena_env.arena.level.colours import to_linear

# glTF's codes for types of component, and for what a buffer view holds.
_FLOAT = 5126
_UNSIGNED = 5125
_VERTICES = 34962
_INDICES = 34963
_MOST_MATERIALS = 256  # With more colours than this, they go on the vertices.


class GltfBuilder:
    """A glTF document that is being built. Each method that adds something returns its index."""

    def __init__(self) -> None:
        self.scene: dict[str, Any] = {"nodes": []}
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "Vrena"},
            "scene": 0,
            "scenes": [self.scene],
        }
        self._data = bytearray()
        self._materials: dict[str, int] = {}

    def add(self, kind: str, entry: dict[str, Any]) -> int:
        """Append an entry to one of the document's lists, such as `meshes`."""
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def node(self, name: str, parent: int | None = None, **fields: Any) -> int:
        """Add a node under `parent`, or at the top of the scene."""
        index = self.add("nodes", {"name": name} | fields)
        if parent is None:
            self.scene["nodes"].append(index)
        else:
            self.document["nodes"][parent].setdefault("children", []).append(index)
        return index

    def accessor(self, values: np.ndarray, target: int | None = None) -> int:
        """Store an array in the buffer, and add its accessor."""
        rows = values.reshape(len(values), -1).astype("<u4" if target == _INDICES else "<f4")
        view = {"buffer": 0, "byteOffset": len(self._data), "byteLength": rows.nbytes}
        self._data += rows.tobytes()
        accessor = {
            "bufferView": self.add("bufferViews", view | ({"target": target} if target else {})),
            "componentType": _UNSIGNED if target == _INDICES else _FLOAT,
            "count": len(rows),
            "type": "SCALAR" if rows.shape[1] == 1 else f"VEC{rows.shape[1]}",
            "min": rows.min(axis=0).tolist(),
            "max": rows.max(axis=0).tolist(),
        }
        return self.add("accessors", accessor)

    def mesh(self, name: str, triangles: np.ndarray, colours: ArrayLike) -> int:
        """Add a mesh. `colours` is sRGB: one for the mesh, or one for each triangle."""
        colours = np.broadcast_to(np.asarray(colours, np.float64), (len(triangles), 3))
        palette, which = np.unique(np.rint(colours * 255).astype(np.uint8), axis=0, return_inverse=True)
        if len(palette) > _MOST_MATERIALS:
            vertices = np.hstack([triangles.reshape(-1, 3), to_linear(colours).repeat(3, axis=0)])
            primitives = [self._primitive(vertices, np.full(3, 255, np.uint8))]
        else:
            primitives = [
                self._primitive(triangles[which.ravel() == number].reshape(-1, 3), colour)
                for number, colour in enumerate(palette)
            ]
        return self.add("meshes", {"name": name, "primitives": primitives})

    def glb(self) -> bytes:
        """The document in the binary form."""
        text = self._json({})
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self._data), b"BIN\0") + self._data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def gltf(self) -> bytes:
        """The document as JSON, with its buffer embedded."""
        return self._json(
            {"uri": f"data:application/octet-stream;base64,{base64.b64encode(self._data).decode()}"}
        )

    def _json(self, buffer: dict[str, Any]) -> bytes:
        document = self.document | {"buffers": [{"byteLength": len(self._data)} | buffer]}
        return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()

    def _primitive(self, vertices: np.ndarray, colour: np.ndarray) -> dict[str, Any]:
        """Flat-shaded triangles of one material. A row of `vertices` is a position and perhaps a colour."""
        shared, indices = np.unique(vertices, axis=0, return_inverse=True)
        attributes = {"POSITION": self.accessor(shared[:, :3], _VERTICES)}
        if shared.shape[1] > 3:
            attributes["COLOR_0"] = self.accessor(shared[:, 3:].clip(0, 1), _VERTICES)
        return {
            "attributes": attributes,
            "indices": self.accessor(indices.ravel(), _INDICES),
            "material": self._material(colour),
        }

    def _material(self, colour: np.ndarray) -> int:
        name = f"#{colour.tobytes().hex()}"
        if name not in self._materials:
            surface = {
                "baseColorFactor": [*to_linear(colour / 255).clip(0, 1).tolist(), 1],
                "metallicFactor": 0,
            }
            material = {"name": name, "doubleSided": True, "pbrMetallicRoughness": surface}
            self._materials[name] = self.add("materials", material)
        return self._materials[name]
