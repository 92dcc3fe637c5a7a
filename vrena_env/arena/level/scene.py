"""What a level's file holds, whichever format it has."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vrena_env.storage.errors import InputError

MOST_MB = 256
MOST_TRIANGLES = 2_000_000
MOST_NODES = 100_000
GREY = np.array([0xB4, 0xB8, 0xC0]) / 255
"""The colour of a surface without a material."""


@dataclass(eq=False)
class Node:
    name: str
    transform: np.ndarray = field(default_factory=lambda: np.eye(4))
    """From the node's frame to the level's."""
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3, 3)))
    """Its own mesh, in the level's frame."""
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    properties: dict[str, Any] = field(default_factory=dict)
    parent: "Node | None" = field(default=None, repr=False)
    is_camera: bool = False


@dataclass(eq=False)
class Scene:
    path: Path
    nodes: list[Node] = field(default_factory=list)
    """Each comes after its parent."""
    properties: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """What could not be read, and costs only colour."""


def check_triangle_count(count: int, path: Path) -> None:
    if count > MOST_TRIANGLES:
        raise InputError(
            f"{path}: the level has more than {MOST_TRIANGLES:,} triangles, counting each instance. "
            "Export its collision meshes alone, or decimate it."
        )


def transformed(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return points @ transform[:3, :3].T + transform[:3, 3]
