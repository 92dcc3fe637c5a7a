"""A bot's arrays as an .npz file, which is read without trusting its headers."""

import math
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from vrena_env.storage.documents import MEGABYTE, check_size
from vrena_env.storage.errors import InputError

MAX_MB, MOST_ARRAYS = 4096, 1000
MOST_PACKED_MB = 64
"""Larger arrays are stored as they are. So no small file unpacks to much, and large bots save fast."""


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], label: str) -> None:
    size_mb = sum(values.nbytes for values in arrays.values()) / MEGABYTE
    if size_mb > MAX_MB - 1:
        raise InputError(f"{label} takes {size_mb:.0f} MB, and the limit is {MAX_MB}. Use fewer recordings.")
    save = np.savez_compressed if size_mb < MOST_PACKED_MB - 1 else np.savez
    save(path, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    check_size(path, MAX_MB)
    try:
        with ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MOST_ARRAYS:
                raise ValueError(f"there are over {MOST_ARRAYS:,}")
            if sum(each.file_size for each in members) > path.stat().st_size + MOST_PACKED_MB * MEGABYTE:
                raise ValueError(f"unpacking them adds over {MOST_PACKED_MB} MB")
            return {each.filename.removesuffix(".npy"): _read(archive, each) for each in members}
    except Exception as error:  # zipfile, zlib and numpy's header parser each have errors of their own.
        raise InputError(
            f"{path}: the arrays cannot be read ({str(error)[:200]}). Copy or make the bot again."
        ) from None


def _read(archive: ZipFile, member: ZipInfo) -> np.ndarray:
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile sets the others no bound.
        raise ValueError(f"{member.filename} is packed by another method than deflate")
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):  # Only records with thousands of fields need a later one.
            raise ValueError(f"{member.filename} is not of the .npy version 1.0")
        shape, _, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in "biuf" or dtype.itemsize > 8:
            raise ValueError(f"{member.filename} does not hold plain numbers")
        if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{member.filename} is not as long as its header says")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)
