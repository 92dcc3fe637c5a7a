"""One colour for each triangle, from materials and textures."""

import io
import warnings

import numpy as np

from vrena_env.storage.errors import InputError

_MOST_PIXELS = 8192 * 8192
_KEPT_SIDE = 256
_WIDE_SHARE = 0.25


def to_linear(srgb: np.ndarray) -> np.ndarray:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    linear = np.clip(np.nan_to_num(linear), 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


def read_texture(data: bytes, label: str) -> np.ndarray:
    """A small copy of an image, in linear light."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP", "BMP", "TGA"])
            if image.width * image.height > _MOST_PIXELS:
                raise ValueError
            image.draft("RGB", (_KEPT_SIDE, _KEPT_SIDE))
            small = image.convert("RGB")
            small.thumbnail((_KEPT_SIDE, _KEPT_SIDE), Image.Resampling.BOX)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError(
            f"{label} is not a PNG, JPEG, WebP, BMP or TGA image of up to 8192 × 8192. Save it as one."
        ) from None
    return to_linear(np.asarray(small) / 255)


def texture_colours(texture: np.ndarray, uvs: np.ndarray) -> np.ndarray:
    """A colour for each triangle: the pixel at its middle, or the texture's mean if it spans much of it.

    `uvs` has the shape (triangles, 3, 2), with v downward.
    """
    middles = np.nan_to_num(uvs.mean(axis=1), posinf=0, neginf=0)
    size = np.array(texture.shape[1::-1])
    column, row = np.minimum((middles % 1 * size).astype(int), size - 1).T
    is_wide = np.ptp(uvs, axis=1).max(axis=1) > _WIDE_SHARE
    return np.where(is_wide[:, None], texture.mean(axis=(0, 1)), texture[row, column])
