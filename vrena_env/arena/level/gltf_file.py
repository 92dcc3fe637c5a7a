"""A .glb or .gltf file: its document, and the arrays in its buffers."""

import base64
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import numpy as np

from vrena_env.arena.level.folder import file_beside, read_bytes
from vrena_env.arena.level.gltf_schema import Accessor, Document, Header
from vrena_env.arena.level.scene import MOST_TRIANGLES
from vrena_env.storage.documents import check_json_values, decode, validate
from vrena_env.storage.errors import InputError

Item = TypeVar("Item")
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_JSON_MB = 64  # for its number of values: a .gltf file may also hold its buffers, as text
_MOST_DECODED = 12 * MOST_TRIANGLES
_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco",
    "EXT_meshopt_compression": "meshopt",
    "KHR_meshopt_compression": "meshopt",
}
# Extensions that we read, or that leave the shape of a level as it is, by the start of their names.
_HARMLESS = (
    *("EXT_mesh_gpu_instancing", "KHR_mesh_quantization", "KHR_node_visibility", "GODOT_single_root"),
    *("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_", "EXT_lights_", "KHR_animation_"),
)


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        data = memoryview(read_bytes(path))
        text, self._binary = self._chunks(data) if data[:4] == b"glTF" else (data, None)
        tree = self._parse(bytes(text))
        header = validate(Header, tree, path)
        self._check_support(header)
        self.document = validate(Document, tree, path)
        # Optional compression comes with plain data to fall back on, unless the exporter left that out.
        if any(each.buffer_view is None and not each.sparse for each in self.document.accessors):
            self._refuse_compression(header.extensions_used)
        self._buffers: dict[str | None, memoryview] = {}
        self._files: dict[Path, bytes] = {}
        self._arrays: dict[int, np.ndarray] = {}
        self._decoded = 0

    def damaged(self, place: str, problem: str) -> InputError:
        return InputError(f"{self.path}, at {place}: {problem}. Export or copy the level again.")

    def item(self, items: Sequence[Item], index: int, kind: str) -> Item:
        if index >= len(items):
            raise self.damaged(f"{kind}[{index}]", f"this is used, but there are only {len(items)} {kind}")
        return items[index]

    def count(self, index: int) -> int:
        """How many values an accessor says that it has."""
        count = self.item(self.document.accessors, index, "accessors").count
        if count > 3 * MOST_TRIANGLES:
            raise self._too_many(f"accessors[{index}]")
        return count

    def array(self, index: int, *types: str) -> np.ndarray:
        """An accessor's values, as (count, width). It must have one of `types`."""
        accessor, place = self.item(self.document.accessors, index, "accessors"), f"accessors[{index}]"
        if accessor.type not in types:
            raise self.damaged(place, f"the type is {accessor.type[:20]!r}, where {types[0]} is needed")
        if index not in self._arrays:
            # Plain values are only a view of their buffer. A small file can claim any amount of the others.
            is_plain = accessor.buffer_view is not None and not (accessor.sparse or accessor.normalized)
            self._decoded += self.count(index) * (not is_plain)
            if self._decoded > _MOST_DECODED:
                raise self._too_many(place)
            self._arrays[index] = self._decode(accessor, place)
        return self._arrays[index]

    def _too_many(self, place: str) -> InputError:
        return InputError(
            f"{self.path}, at {place}: its values are over the limit of {MOST_TRIANGLES:,} triangles. "
            "Export its collision meshes alone, or decimate it."
        )

    def _decode(self, accessor: Accessor, place: str) -> np.ndarray:
        kind, shape = accessor.component_type, (accessor.count, _WIDTHS[accessor.type])
        if accessor.buffer_view is None:
            values = np.zeros(shape, _DTYPES[kind])
        else:
            values = self._strided(accessor.buffer_view, accessor.byte_offset, kind, shape, place)
        if sparse := accessor.sparse:
            at, new, values = sparse.indices, sparse.values, values.copy()
            rows = self._strided(at.buffer_view, at.byte_offset, at.component_type, (sparse.count, 1), place)
            if (rows >= len(values)).any():
                raise self.damaged(place, "a sparse index is past the end")
            values[rows[:, 0]] = self._strided(
                new.buffer_view, new.byte_offset, kind, (sparse.count, shape[1]), place
            )
        if accessor.normalized and values.dtype.kind != "f":
            return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
        return values

    def view(self, index: int) -> memoryview:
        view = self.item(self.document.buffer_views, index, "bufferViews")
        uri = self.item(self.document.buffers, view.buffer, "buffers").uri
        if uri not in self._buffers:
            data = self._binary if uri is None else memoryview(self.fetch(uri))
            if data is None:
                self._refuse_compression(self.document.extensions_used)
                raise self.damaged(f"buffers[{view.buffer}]", "the buffer has no data")
            self._buffers[uri] = data
        if view.byte_offset + view.byte_length > len(self._buffers[uri]):
            raise self.damaged(f"bufferViews[{index}]", "its buffer is cut short")
        return self._buffers[uri][view.byte_offset : view.byte_offset + view.byte_length]

    def fetch(self, uri: str) -> bytes:
        """The bytes of a data URI, or of a file in the level's folder."""
        if uri[:5].lower() != "data:":
            path = file_beside(self.path, unquote(uri))
            if path not in self._files:
                self._files[path] = read_bytes(path)
            return self._files[path]
        try:
            return base64.b64decode(uri.partition(",")[2])
        except ValueError:
            raise self.damaged(f"the URI {uri[:40]!r}", "this is not Base64") from None

    def _strided(self, view: int, offset: int, kind: int, shape: tuple[int, int], place: str) -> np.ndarray:
        data, dtype = self.view(view), np.dtype(_DTYPES[kind])
        row_bytes = shape[1] * dtype.itemsize
        stride = self.document.buffer_views[view].byte_stride or row_bytes
        if shape[0] == 0:
            return np.zeros(shape, dtype)
        if offset + (shape[0] - 1) * stride + row_bytes > len(data):
            raise self.damaged(place, f"it runs past the end of bufferViews[{view}]")
        return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))

    def _chunks(self, data: memoryview) -> tuple[memoryview, memoryview | None]:
        version, length = struct.unpack_from("<II", data, 4) if len(data) >= 20 else (2, 20)
        self._check_version(str(version))
        if length > len(data):
            raise self.damaged(f"byte {len(data):,}", f"the file is cut short, and should have {length:,}")
        chunks: dict[bytes, memoryview] = {}
        offset = 12
        while offset + 8 <= length and len(chunks) < 2:  # The format puts these two first.
            size, kind = struct.unpack_from("<I4s", data, offset)
            if kind in chunks:
                break
            chunks[kind], offset = data[offset + 8 : offset + 8 + size], offset + 8 + size
        if b"JSON" not in chunks:
            raise self.damaged("byte 12", "there is no JSON chunk")
        return chunks[b"JSON"], chunks.get(b"BIN\0")

    def _parse(self, data: bytes) -> object:
        try:
            text = decode(data if data[:1] in b"\xff\xfe" else data.rstrip(b"\0"), self.path)
        except InputError:
            raise self.damaged("its start", "this is not a glTF file") from None
        check_json_values(text, self.path, _JSON_MB)
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise self.damaged(place, f"this is not glTF's JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise self.damaged("its JSON", "it is nested too deeply, or a number is too long") from None

    def _check_version(self, version: str) -> None:
        if version.partition(".")[0] != "2":
            raise InputError(f"{self.path}: this is glTF {version[:20]}. Export the level as glTF 2.0.")

    def _check_support(self, header: Header) -> None:
        self._check_version(header.asset.version)
        self._refuse_compression(header.extensions_required)
        for name in header.extensions_required:
            if not name.startswith(_HARMLESS):
                raise InputError(
                    f"{self.path}: it requires the extension {name[:80]!r}, which Vrena does not read. "
                    "Export the level without it."
                )

    def _refuse_compression(self, extensions: list[str]) -> None:
        for name in extensions:
            if name in _COMPRESSIONS:
                raise InputError(
                    f"{self.path}: its meshes have {_COMPRESSIONS[name]} compression ({name}), "
                    "which Vrena does not read. Export the level again with compression off."
                )
