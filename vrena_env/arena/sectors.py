"""The thesis's sectors: cubes that make a position a discrete state."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from vrena_env.storage.documents import Schema, validate

FARTHEST_M = 1e6
"""From the origin, along any axis."""
_MOST_SECTORS = 10**18  # Their numbers have 64 bits.
_Coordinate = Annotated[float, Field(ge=-2 * FARTHEST_M, le=2 * FARTHEST_M)]
Point = tuple[_Coordinate, _Coordinate, _Coordinate]
"""A place, or the way from one place to another."""


class SectorGrid(Schema):
    """Cubes counted from a pivot.

    A negative size counts toward the negative axis. The original tool's X axis is the mirror of ours,
    and this gives its sectors the same indices here, at any unit size.
    """

    pivot: Point
    size: Point
    unit_m: float = Field(ge=0.1, le=100_000)

    @model_validator(mode="after")
    def _can_be_counted(self) -> Self:
        if 0 in self.size:
            raise ValueError("size must not be zero on any axis")
        if self.count > _MOST_SECTORS:
            raise ValueError("there are too many sectors to number them. Give a larger unit_m")
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        x, y, z = (max(math.ceil(abs(length) / self.unit_m), 1) for length in self.size)
        return x, y, z

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def step(self) -> np.ndarray:
        """The signed edge of a cube on each axis."""
        return np.copysign(self.unit_m, self.size)

    def with_unit(self, unit_m: float) -> "SectorGrid":
        return validate(SectorGrid, self.model_dump() | {"unit_m": unit_m}, "The unit size")

    def index(self, head_position: np.ndarray) -> np.ndarray:
        """Three integers for each position. Outside the grid they simply count on."""
        return np.ceil((np.asarray(head_position) - self.pivot) / self.step).astype(np.int64) - 1

    def number(self, index: np.ndarray) -> np.ndarray:
        """One integer below `count` for each index. Outside the grid it is the nearest sector's."""
        return np.ravel_multi_index(tuple(np.moveaxis(index, -1, 0)), self.shape, mode="clip")

    def centre(self, index: np.ndarray) -> np.ndarray:
        return self.pivot + (np.asarray(index) + 0.5) * self.step
