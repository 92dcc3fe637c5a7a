import base64
import json
import struct

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


class Gltf:
    """Writes small glTF files piece by piece, apart from the product's own writer."""

    def __init__(self, folder):
        self.folder, self.data = folder, b""
        self.document = {"asset": {"version": "2.0"}, "scenes": [{"nodes": []}], "nodes": []}

    def add(self, kind, **entry):
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def view(self, data, **fields):
        start, self.data = len(self.data), self.data + data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)

    def accessor(self, values, dtype="float32", **fields):
        values = np.asarray(values, dtype)
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        view = self.view(values.tobytes())
        return self.add(
            "accessors",
            bufferView=view,
            componentType=_COMPONENTS[dtype],
            count=len(values),
            type=kind,
            **fields,
        )

    def mesh(self, corners=((0, 0, 0), (0, 0, 1), (1, 0, 0)), attributes=None, **fields):
        """By default, one triangle that faces up."""
        attributes = {"POSITION": self.accessor(np.reshape(corners, (-1, 3)))} | (attributes or {})
        return self.add("meshes", primitives=[{"attributes": attributes, **fields}])

    def cube(self):
        return self.mesh(trimesh.creation.box((2, 2, 2)).triangles)

    def node(self, name="thing", parent=None, **fields):
        index = self.add("nodes", name=name, **fields)
        if parent is None:
            self.document["scenes"][0]["nodes"].append(index)
        else:
            self.document["nodes"][parent].setdefault("children", []).append(index)
        return index

    def save(self, name="level.glb", uri=None):
        path, buffer = self.folder / name, {"byteLength": len(self.data)}
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.lower().endswith(".gltf"):
            buffer["uri"] = (
                uri or f"data:application/octet-stream;base64,{base64.b64encode(self.data).decode()}"
            )
            path.write_text(json.dumps(self.document | {"buffers": [buffer]}))
            return path
        text = json.dumps(self.document | {"buffers": [buffer]}).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(self.data), b"BIN\0") + self.data
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
        return path


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)


@pytest.fixture(scope="session")
def same_triangles():
    """Whether two sets of triangles match, in any order."""

    def summary(triangles):
        return np.hstack([triangles.mean(axis=1), triangles.min(axis=1), triangles.max(axis=1)])

    def same(first, second):
        first, second = summary(np.asarray(first)), summary(np.asarray(second))
        gaps = KDTree(first).query(second)[0], KDTree(second).query(first)[0]
        return len(first) == len(second) and max(map(np.max, gaps)) < 1e-3

    return same
