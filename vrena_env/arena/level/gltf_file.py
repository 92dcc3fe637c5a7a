"""A .glb or .gltf file: its document, and the arrays in its buffers."""

import base64
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import DracoPy
import meshopt
import numpy as np

from vrena_env.arena.level import gltf_schema as schema
from vrena_env.arena.level.folder import file_beside, read_bytes
from vrena_env.arena.level.scene import MOST_TRIANGLES
from vrena_env.storage.documents import MEGABYTE, decode, parse_json, validate
from vrena_env.storage.errors import InputError

Item = TypeVar("Item")
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_MOST_UNPACKED_BYTES = 384 * MEGABYTE
_JSON_MB = 64  # This limits the number of values. A .gltf file may be larger, with its buffers as text.
# Extensions that we read, or that leave the shape of a level as it is, by the start of their names.
_SUPPORTED = (
    *("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"),
    *("EXT_mesh_gpu_instancing", "KHR_mesh_quantization", "KHR_node_visibility", "GODOT_single_root"),
    *("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_", "EXT_lights_", "KHR_animation_"),
)


class GltfFile:
    """Reads each buffer and accessor when it is first needed, and names the place of any fault."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = memoryview(read_bytes(path))
        text, self._binary_chunk = self._split_glb(data) if data[:4] == b"glTF" else (bytes(data), None)
        self.document = self._parse(text)
        self._buffers: dict[str, bytes] = {}
        self._files: dict[Path, bytes] = {}
        self._meshopt_views: dict[int, memoryview] = {}
        self._draco_meshes: dict[int, DracoPy.DracoMesh] = {}
        self._arrays: dict[int, np.ndarray] = {}
        self._unpacked_bytes = 0

    def damaged(self, place: str, problem: str) -> InputError:
        return InputError(f"{self.path}, at {place}: {problem}. Export or copy the level again.")

    def item(self, items: Sequence[Item], index: int, kind: str) -> Item:
        """An entry in one of the document's lists, which messages call `kind`."""
        if index >= len(items):
            raise self.damaged(f"{kind}[{index}]", f"this is used, but there are only {len(items)} {kind}")
        return items[index]

    def count(self, index: int) -> int:
        """How many values an accessor says that it has."""
        count = self.item(self.document.accessors, index, "accessors").count
        if count > 3 * MOST_TRIANGLES:
            raise self._too_large(f"accessors[{index}]")
        return count

    def array(self, index: int, *types: str) -> np.ndarray:
        """An accessor's values, as (count, width). It must have one of `types`."""
        accessor = self.item(self.document.accessors, index, "accessors")
        if accessor.type not in types:
            problem = f"the type is {accessor.type[:20]!r}, where {types[0]} is needed"
            raise self.damaged(f"accessors[{index}]", problem)
        if index not in self._arrays:
            self._arrays[index] = self._read_accessor(index)
        return self._arrays[index]

    def unpack_draco(self, primitive: schema.Primitive) -> bool:
        """Fill a primitive's accessors from its Draco mesh, and return whether it needed that.

        Draco rounds positions, so plain data is preferred where the file has that too.
        """
        draco = primitive.extensions.draco
        positions = self.item(self.document.accessors, primitive.attributes["POSITION"], "accessors")
        if draco is None or positions.buffer_view is not None:
            return False
        place = f"bufferViews[{draco.buffer_view}]"
        if draco.buffer_view not in self._draco_meshes:
            try:
                mesh = DracoPy.decode(bytes(self.view(draco.buffer_view)))
            except (DracoPy.FileTypeException, ValueError, RuntimeError, MemoryError):
                mesh = None
            if not isinstance(mesh, DracoPy.DracoMesh):
                raise self.damaged(place, "this is not a whole Draco mesh")
            self._reserve(mesh.faces.nbytes + sum(each["data"].nbytes for each in mesh.attributes), place)
            self._draco_meshes[draco.buffer_view] = mesh

        mesh = self._draco_meshes[draco.buffer_view]
        by_id = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
        unpacked = {
            index: by_id.get(draco.attributes[name])
            for name, index in primitive.attributes.items()
            if name in draco.attributes
        }
        if primitive.indices is not None:
            if mesh.faces.size > self.count(primitive.indices):
                raise self.damaged(place, f"it has more faces than accessors[{primitive.indices}] says")
            unpacked[primitive.indices] = mesh.faces.reshape(-1, 1)
        for index, values in unpacked.items():
            accessor = self.item(self.document.accessors, index, "accessors")
            if values is None or values.shape[1:] != (_WIDTHS.get(accessor.type),):
                raise self.damaged(place, f"its Draco mesh lacks the values of accessors[{index}]")
            self._arrays[index] = _normalised(values) if accessor.normalized else values
        return True

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view, unpacked if the file has them only as meshopt data."""
        view = self.item(self.document.buffer_views, index, "bufferViews")
        place = f"bufferViews[{index}]"
        packed = view.extensions.meshopt
        if packed is None or self.item(self.document.buffers, view.buffer, "buffers").uri:
            return self._slice(view, place)
        if index not in self._meshopt_views:
            self._reserve(packed.count * packed.byte_stride, place)
            data = self._slice(packed, place)
            try:
                rows = meshopt.decode_gltf_buffer(
                    bytes(data), packed.count, packed.byte_stride, packed.mode, packed.filter
                )
            except (ValueError, RuntimeError):
                raise self.damaged(place, "this is not whole meshopt data") from None
            self._meshopt_views[index] = memoryview(rows.tobytes())
        return self._meshopt_views[index]

    def fetch(self, uri: str) -> bytes:
        """The bytes of a data URI, or of a file in the level's folder."""
        if uri[:5].lower() == "data:":
            try:
                return base64.b64decode(uri.partition(",")[2])
            except ValueError:
                raise self.damaged(f"the URI {uri[:40]!r}", "this is not Base64") from None
        path = file_beside(self.path, unquote(uri))
        if path not in self._files:
            self._files[path] = read_bytes(path)
        return self._files[path]

    def _split_glb(self, data: memoryview) -> tuple[bytes, memoryview | None]:
        """The JSON chunk, and the binary chunk that may follow it."""
        if len(data) < 20:
            raise self.damaged(f"byte {len(data)}", "the file is cut short")
        version, length, json_length, kind = struct.unpack_from("<III4s", data, 4)
        self._check_version(str(version))
        if length > len(data):
            raise self.damaged(f"byte {len(data):,}", f"the file is cut short, and should have {length:,}")
        if kind != b"JSON":
            raise self.damaged("byte 12", "there is no JSON chunk")
        text = bytes(data[20 : 20 + json_length]).rstrip(b"\0")
        rest = data[20 + json_length : length]
        return text, rest[8:] if rest[4:8] == b"BIN\0" else None

    def _parse(self, data: bytes) -> schema.Document:
        try:
            text = decode(data, self.path)
        except InputError:
            raise self.damaged("its start", "this is not a glTF file") from None
        tree = parse_json(text, self.path, _JSON_MB)
        header = validate(schema.Header, tree, self.path)
        self._check_version(header.asset.version)
        for name in header.extensions_required:
            if not name.startswith(_SUPPORTED):
                raise InputError(
                    f"{self.path}: it requires the extension {name[:80]!r}, which Vrena does not read. "
                    "Export the level without it."
                )
        return validate(schema.Document, tree, self.path)

    def _check_version(self, version: str) -> None:
        if version.partition(".")[0] != "2":
            raise InputError(f"{self.path}: this is glTF {version[:20]}. Export the level as glTF 2.0.")

    def _slice(self, span: schema.ByteRange, place: str) -> memoryview:
        uri = self.item(self.document.buffers, span.buffer, "buffers").uri
        if uri is not None and uri not in self._buffers:
            self._buffers[uri] = self.fetch(uri)
        data = self._binary_chunk if uri is None else memoryview(self._buffers[uri])
        if data is None:
            raise self.damaged(f"buffers[{span.buffer}]", "the buffer has no data")
        end = span.byte_offset + span.byte_length
        if end > len(data):
            raise self.damaged(place, "its buffer is cut short")
        return data[span.byte_offset : end]

    def _read_accessor(self, index: int) -> np.ndarray:
        accessor = self.document.accessors[index]
        place = f"accessors[{index}]"
        shape = self.count(index), _WIDTHS[accessor.type]
        if accessor.buffer_view is None or accessor.sparse or accessor.normalized:
            self._reserve(4 * shape[0] * shape[1], place)  # Other accessors are only views of their buffer.

        if accessor.buffer_view is None:
            values = np.zeros(shape, _DTYPES[accessor.component_type])
        else:
            values = self._rows(accessor, accessor.component_type, shape, place)
        if sparse := accessor.sparse:
            rows = self._rows(sparse.indices, sparse.indices.component_type, (sparse.count, 1), place)[:, 0]
            if (rows >= len(values)).any():
                raise self.damaged(place, "a sparse index is past the end")
            values = values.copy()
            values[rows] = self._rows(sparse.values, accessor.component_type, (sparse.count, shape[1]), place)
        return _normalised(values) if accessor.normalized else values

    def _rows(
        self, start: schema.Accessor | schema.SparseValues, kind: int, shape: tuple[int, int], place: str
    ) -> np.ndarray:
        """A table of numbers in a buffer view. Other values may lie between its rows."""
        assert start.buffer_view is not None
        data = self.view(start.buffer_view)
        dtype = np.dtype(_DTYPES[kind])
        row_bytes = shape[1] * dtype.itemsize
        stride = self.document.buffer_views[start.buffer_view].byte_stride or row_bytes
        if shape[0] == 0:
            return np.zeros(shape, dtype)
        if start.byte_offset + (shape[0] - 1) * stride + row_bytes > len(data):
            raise self.damaged(place, f"it runs past the end of bufferViews[{start.buffer_view}]")
        return np.ndarray(shape, dtype, data, start.byte_offset, (stride, dtype.itemsize))

    def _reserve(self, size: int, place: str) -> None:
        """Count bytes that unpacking makes. A small file can claim any number of them."""
        self._unpacked_bytes += size
        if self._unpacked_bytes > _MOST_UNPACKED_BYTES:
            raise self._too_large(place)

    def _too_large(self, place: str) -> InputError:
        return InputError(
            f"{self.path}, at {place}: its values are over the limit of {MOST_TRIANGLES:,} triangles. "
            "Export its collision meshes alone, or decimate it."
        )


def _normalised(values: np.ndarray) -> np.ndarray:
    """Integers as shares of the largest that their type holds."""
    if values.dtype.kind == "f":
        return values
    return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
