"""An arena's TOML file: its markers, constants, and surfaces made of boxes and panels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena, CameraZone, Flag, Pickup, Spawn
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import Point, SectorGrid
from vrena_env.documents import Schema, check_version, read_toml, validate
from vrena_env.errors import InputError

VERSION = 1
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
_BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


class Box(Schema):
    centre: Point
    size: Point
    colour: Colour = "#b4b8c0"

    def polygons(self) -> list[np.ndarray]:
        corners = self.centre + (np.array(list(np.ndindex(2, 2, 2))) - 0.5) * self.size
        return [corners[list(face)] for face in _BOX_FACES]


class Panel(Schema):
    corners: list[Point] = Field(min_length=3)
    """A convex polygon."""
    colour: Colour = "#b4b8c0"

    def polygons(self) -> list[np.ndarray]:
        return [np.array(self.corners)]


class Mirror(Schema):
    """Adds the reflection of all boxes and panels in the plane where `axis` equals `at`."""

    axis: Literal["x", "y", "z"]
    at: float
    recolour: dict[Colour, Colour] = {}  # noqa: RUF012 (pydantic copies defaults)


class ArenaFile(Schema):
    version: Literal[1] = 1
    name: str | None = None
    physics: Physics = Physics()
    sectors: SectorGrid | None = None
    spawn: tuple[Spawn, ...] = ()
    flag: tuple[Flag, ...] = ()
    pickup: tuple[Pickup, ...] = ()
    zone: tuple[CameraZone, ...] = ()
    box: tuple[Box, ...] = ()
    panel: tuple[Panel, ...] = ()
    mirror: tuple[Mirror, ...] = Field(default=(), max_length=3)

    def surfaces(self) -> tuple[np.ndarray, np.ndarray]:
        """The triangles of the boxes and panels, and their colours."""
        shapes: list[Box | Panel] = [*self.box, *self.panel]
        faces = [(triangle, shape.colour.lower()) for shape in shapes for triangle in _triangles(shape)]
        for mirror in self.mirror:
            swaps = {old.lower(): new.lower() for old, new in mirror.recolour.items()}
            faces += [(_reflect(triangle, mirror), swaps.get(colour, colour)) for triangle, colour in faces]
        triangles = np.array([triangle for triangle, _ in faces]).reshape(-1, 3, 3)
        return triangles, np.array([list(bytes.fromhex(colour[1:])) for _, colour in faces]).reshape(
            -1, 3
        ) / 255


def read_arena_file(path: Path) -> Arena:
    document = read_toml(path)
    check_version(document.get("version"), VERSION, path)
    spec = validate(ArenaFile, document, path)
    triangles, colours = spec.surfaces()
    if not len(triangles):
        raise InputError(f"{path}: the arena has no surfaces. Add a [[box]] or a [[panel]].")
    return Arena(
        name=spec.name or path.stem,
        triangles=triangles,
        colours=colours,
        sectors=spec.sectors or _grid_around(triangles),
        physics=spec.physics,
        spawns=spec.spawn,
        flags=spec.flag,
        pickups=spec.pickup,
        zones=spec.zone,
        file=path,
    )


def _triangles(shape: Box | Panel) -> Iterator[np.ndarray]:
    for polygon in shape.polygons():
        for corner in range(1, len(polygon) - 1):
            yield polygon[[0, corner, corner + 1]]


def _reflect(triangle: np.ndarray, mirror: Mirror) -> np.ndarray:
    axis = "xyz".index(mirror.axis)
    reflected = triangle[::-1].copy()
    reflected[:, axis] = 2 * mirror.at - reflected[:, axis]
    return reflected


def _grid_around(triangles: np.ndarray, unit_m: float = 10.0) -> SectorGrid:
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    return SectorGrid(pivot=tuple(low), size=tuple(np.maximum(high - low, unit_m)), unit_m=unit_m)
