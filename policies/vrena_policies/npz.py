"""A bot's arrays as an .npz file, within a limit on their size."""

from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from vrena_env.storage.documents import MEGABYTE, check_size
from vrena_env.storage.errors import InputError

MAX_MB = 4096
MOST_PACKED_MB = 64
"""Larger arrays are stored as they are. So no small file unpacks to much, and large bots save fast."""


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], label: str) -> None:
    """Write arrays that `read_arrays` will accept. `label` names the bot in an error."""
    size_mb = sum(values.nbytes for values in arrays.values()) / MEGABYTE
    if size_mb > MAX_MB - 1:
        raise InputError(f"{label} takes {size_mb:.0f} MB, and the limit is {MAX_MB}. Use fewer recordings.")
    save = np.savez_compressed if size_mb < MOST_PACKED_MB - 1 else np.savez
    save(path, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read arrays of plain numbers, by name. Nothing is unpickled."""
    check_size(path, MAX_MB)
    try:
        with ZipFile(path) as archive:
            members = archive.infolist()
            if sum(each.file_size for each in members) > path.stat().st_size + MOST_PACKED_MB * MEGABYTE:
                raise ValueError(f"unpacking them adds over {MOST_PACKED_MB} MB")
            return {each.filename.removesuffix(".npy"): _read_array(archive, each) for each in members}
    except Exception as error:  # zipfile, zlib and numpy's header parser each have errors of their own.
        raise InputError(
            f"{path}: the arrays cannot be read ({str(error)[:200]}). Copy or make the bot again."
        ) from None


def _read_array(archive: ZipFile, member: ZipInfo) -> np.ndarray:
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks the others without a limit.
        raise ValueError(f"{member.filename} is packed by another method than deflate")
    with archive.open(member) as file:
        values = npy.read_array(file, allow_pickle=False)
    if values.dtype.kind not in "biuf" or values.dtype.itemsize > 8:
        raise ValueError(f"{member.filename} does not hold plain numbers")
    return values.astype(values.dtype.newbyteorder("="), copy=False)
