"""How points in the world map to the pixels of one picture."""

import math
from typing import NamedTuple

from vrena_env.engine.vectors import Vec


class Lens(NamedTuple):
    """A camera at one picture size. Pixel (x, y) looks along `corner + x * right + y * down`."""

    eye: Vec
    corner: Vec
    right: Vec
    down: Vec
    to_pixels: tuple[Vec, Vec, Vec]
    """The rows of a matrix that takes an offset from the eye to (x × depth, y × depth, depth)."""
    width: int
    height: int

    @property
    def pixel_rad(self) -> float:
        """The angle that a pixel in the middle of the picture covers."""
        return math.hypot(*self.down)
