"""A level's nodes, sorted into solid surfaces and markers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from vrena_env.arena.arena import CameraZone, Flag, Pickup, Spawn
from vrena_env.arena.level.gltf import read_gltf
from vrena_env.arena.level.names import COLLIDING, Role, godot_suffix, resembles_marker, role_of
from vrena_env.arena.level.obj import read_obj
from vrena_env.arena.level.scene import Node, transformed
from vrena_env.arena.sectors import FARTHEST_M
from vrena_env.storage.documents import Schema, validate
from vrena_env.storage.errors import InputError

_MARKERS: dict[str, type[Schema]] = {"spawn": Spawn, "flag": Flag, "pickup": Pickup, "zone": CameraZone}
_UP = {"y": np.eye(3), "z": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])}
_CUBE = np.array(list(np.ndindex(2, 2, 2))) * 2.0 - 1


@dataclass
class Level:
    """Everything is in metres, with +Y up."""

    path: Path
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3, 3)))
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    markers: dict[str, list[Any]] = field(default_factory=lambda: {kind: [] for kind in _MARKERS})
    settings: object = None
    """The scene's property `vrena`, in which an exported arena keeps its physics and sectors."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Choices that the level's maker may not expect."""


def read_level(
    path: Path, *, scale: float = 1, up: str = "y", only_suffixed: bool = False, ignore: Sequence[str] = ()
) -> Level:
    scene = (read_obj if path.suffix.lower() == ".obj" else read_gltf)(path)
    level = Level(path, settings=scene.properties.get("vrena"), warnings=list(dict.fromkeys(scene.warnings)))
    frame = np.eye(4)
    frame[:3, :3] = scale * _UP[up]
    children: dict[Node | None, list[Node]] = defaultdict(list)
    for node in scene.nodes:
        node.transform, node.triangles = frame @ node.transform, transformed(node.triangles, frame)
        children[node.parent].append(node)

    roles = _roles(scene.nodes, children, ignore, path)
    solids, is_obj = [], path.suffix.lower() == ".obj"
    for node, role in roles.items():
        if role.kind in _MARKERS:
            # An OBJ object has no place but that of its faces, which may be in its groups.
            parts = [node, *children[node]] if is_obj else [node]
            corners = np.concatenate([part.triangles for part in parts]).reshape(-1, 3)
            values = _marker(node, role, corners, children[node])
            level.markers[role.kind].append(validate(_MARKERS[role.kind], values, _label(path, node)))
        elif len(node.triangles):
            solids.append(node)

    suffixes = {node: _suffix(node, is_obj) for node in solids}
    plain = [node for node in solids if suffixes[node] not in COLLIDING]
    hulled = ("convcol", "convcolonly", "rigid") if only_suffixed else ("convcolonly",)
    for node in solids:
        if not (np.abs(node.triangles) < FARTHEST_M).all():
            raise InputError(
                f"{_label(path, node)}: a corner is not finite, or is over 1,000 km away. "
                "Mend that mesh, or set a smaller scale in the level's TOML file."
            )
    kept = [
        _hull(node) if suffixes[node] in hulled else node
        for node in solids
        if not only_suffixed or suffixes[node] in COLLIDING
    ]
    level.triangles = np.concatenate([level.triangles, *(node.triangles for node in kept)])
    level.colours = np.concatenate([level.colours, *(node.colours for node in kept)])

    if not only_suffixed and 0 < len(plain) < len(solids):
        level.notes.append(
            f"Solid here, though without one of Godot's collision suffixes: {_listed(plain)}. "
            'For the collision that Godot builds, set solid = "suffixed".'
        )
    empties = [node for node, role in roles.items() if role.kind == "solid" and not len(node.triangles)]
    if missed := [node for node in empties if resembles_marker(node.name) and not children[node]]:
        level.notes.append(
            f"Not taken as a marker: {_listed(missed)}. "
            "To make one, name it like spawn_blue, flag_red or pickup_health."
        )
    return level


def _roles(
    nodes: list[Node], children: dict[Node | None, list[Node]], ignore: Sequence[str], path: Path
) -> dict[Node, Role]:
    """The role of each node that counts. Whatever hangs from a marker or an ignored node does not."""
    roles: dict[Node, Role] = {}
    has_mesh: dict[Node, bool] = {}
    for node in reversed(nodes):
        has_mesh[node] = bool(len(node.triangles)) or any(has_mesh[child] for child in children[node])
        if any(fnmatchcase(node.name.lower(), pattern.lower()) for pattern in ignore):
            roles[node] = Role("ignore")
            continue
        role = role_of(node.name, node.properties, has_mesh[node], _label(path, node))
        # A node `Spawn` that holds `Spawn.001` and `Spawn.002` is only their folder.
        groups = not len(node.triangles) and any(
            roles[child].kind == role.kind != "ignore" and not child.is_camera for child in children[node]
        )
        roles[node] = Role("solid") if groups else role
    counted: dict[Node, Role] = {}
    for node in nodes:
        is_free = node.parent is None or (node.parent in counted and roles[node.parent].kind == "solid")
        if is_free and roles[node].kind != "ignore":
            counted[node] = roles[node]
    return counted


def _marker(node: Node, role: Role, corners: np.ndarray, children: list[Node]) -> dict[str, Any]:
    if role.kind != "zone":
        if not len(corners):
            return {"position": node.transform[:3, 3].tolist()} | role.details
        x, _, z = (corners.min(axis=0) + corners.max(axis=0)) / 2
        return {"position": (x, corners[:, 1].min(), z)} | role.details
    corners = corners if len(corners) else transformed(_CUBE, node.transform)
    low, high = corners.min(axis=0), corners.max(axis=0)
    cameras = [child.transform[:3, 3] for child in children if child.is_camera or "cam" in child.name.lower()]
    camera = cameras[0] if cameras else low + 0.9 * (high - low)
    name = re.sub(r"^(camera)?[\W_]*zone[\s_-]+", "", node.name, flags=re.IGNORECASE)
    return {
        "name": name,
        "low": low.tolist(),
        "high": high.tolist(),
        "camera": camera.tolist(),
    } | role.details


def _suffix(node: Node, is_obj: bool) -> str | None:
    return godot_suffix(node.name) or (godot_suffix(node.parent.name) if is_obj and node.parent else None)


def _hull(node: Node) -> Node:
    points = node.triangles.reshape(-1, 3)
    try:
        hull = ConvexHull(points)
    except QhullError:  # A flat mesh has no hull but itself.
        return node
    triangles = points[hull.simplices]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    inward = (normals * hull.equations[:, :3]).sum(axis=1) < 0
    triangles[inward] = triangles[inward, ::-1]
    return replace(node, triangles=triangles, colours=node.colours[hull.simplices[:, 0] // 3])


def _label(path: Path, node: Node) -> str:
    return f"{path}, node {node.name[:60]!r}"


def _listed(nodes: list[Node]) -> str:
    names = ", ".join(repr(node.name[:60]) for node in nodes[:4])
    return names if len(nodes) <= 4 else f"{names} and {len(nodes) - 4:,} more"
