"""A run as animated nodes: the body, and the head, hands and ropes if the recording has them."""

import math

import numpy as np
from trimesh import creation

from vrena_env.arena.physics import Physics
from vrena_env.formats.gltf_export.arena_nodes import TEAM_COLOURS
from vrena_env.formats.gltf_export.builder import GltfBuilder
from vrena_env.recording.recording import Recording

_PALE = 0.9, 0.9, 0.88
_DARK = 0.2, 0.21, 0.24
_ROPE = 0.95, 0.75, 0.25
_CAMERA = {"type": "perspective", "perspective": {"yfov": math.radians(70), "znear": 0.15, "zfar": 2000}}
_ROPE_RADIUS_M = 0.025
_UP = np.array([0, 1, 0])

Tracks = dict[str, np.ndarray]
"""The values of a node's translation, rotation or scale at each key."""
Part = tuple[np.ndarray, tuple[float, float, float], Tracks]
"""Its triangles, its colour and its motion."""


def add_run(builder: GltfBuilder, recording: Recording, physics: Physics) -> None:
    """Add a node for each part of the player, and one animation that moves them all."""
    # Keys must rise strictly in single precision. Of rows at one time, the last one stands.
    times = (recording.time - recording.time[0]).astype(np.float32)
    last = np.append(np.diff(times) > 0, True)
    run = recording[last]
    info = recording.info
    about = info.model_dump(include={"source", "player", "outcome"}, exclude_none=True)
    player = builder.node("player", extras={"vrena": "ignore"} | about)
    clock = builder.accessor(times[last])
    channels = []
    samplers: list[dict[str, int]] = []
    for name, (triangles, colour, tracks) in _parts(run, physics).items():
        at_rest = {path: values[0].tolist() for path, values in tracks.items()}
        node = builder.node(name, player, mesh=builder.mesh(name, triangles, colour), **at_rest)
        if name == "head":
            builder.node("eyes", node, camera=builder.add("cameras", _CAMERA))
        for path, values in tracks.items():
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": clock, "output": builder.accessor(values)})
    builder.add("animations", {"name": f"{info.source} run", "channels": channels, "samplers": samplers})


def _parts(run: Recording, physics: Physics) -> dict[str, Part]:
    """The parts that the recording has channels for, by name."""
    eyes = run.position + _UP * physics.eye_m if run.head_position is None else run.head_position
    has_head = run.head_position is not None or run.head_rotation is not None
    parts: dict[str, Part] = {"body": (_body(physics, has_head), TEAM_COLOURS["blue"], _posed(run.position))}
    if has_head:
        parts["head"] = _box(0.24, 0.24, 0.26), _PALE, _posed(eyes, run.head_rotation)
    for hand, side in enumerate(["left", "right"]):
        wrist = eyes - 0.3 * _UP if run.hand_position is None else run.hand_position[:, hand]
        if run.hand_position is not None:
            rotation = None if run.hand_rotation is None else run.hand_rotation[:, hand]
            parts[f"{side}_hand"] = _box(0.08, 0.1, 0.22), _DARK, _posed(wrist, rotation)
        if run.hooked is not None and run.anchor is not None and run.hooked[:, hand].any():
            rope = creation.cylinder(_ROPE_RADIUS_M, segment=[(0, 0, 0), (0, 0, -1)], sections=6).triangles
            parts[f"{side}_rope"] = rope, _ROPE, _stretched(wrist, run.anchor[:, hand], run.hooked[:, hand])
    return parts


def _body(physics: Physics, has_head: bool) -> np.ndarray:
    """The collision capsule, or a slimmer one that leaves the head and hands in view."""
    bottom_m = -physics.height_m / 2
    radius_m = physics.radius_m * (0.5 if has_head else 1)
    top_m = min(physics.eye_m - 0.2, -bottom_m) if has_head else -bottom_m
    capsule = creation.capsule(max(top_m - bottom_m - 2 * radius_m, 0.01), radius_m, count=[8, 8])
    triangles = capsule.triangles[capsule.area_faces > 1e-9][..., [1, 2, 0]]
    return triangles + _UP * (bottom_m - triangles[..., 1].min())


def _box(*size_m: float) -> np.ndarray:
    return creation.box(size_m).triangles


def _posed(positions: np.ndarray, rotations: np.ndarray | None = None) -> Tracks:
    return {"translation": positions} | ({} if rotations is None else {"rotation": _continuous(rotations)})


def _stretched(wrists: np.ndarray, anchors: np.ndarray, hooked: np.ndarray) -> Tracks:
    """A metre of rope along −Z, turned and scaled to reach the anchor. A loose hook scales it to nothing."""
    # While loose, it points at the nearest anchor in time, so that it does not swing as it appears.
    held = np.flatnonzero(hooked)
    nearest = held[np.searchsorted((held[:-1] + held[1:]) / 2, np.arange(len(hooked)))]
    offsets = anchors[nearest] - wrists
    lengths = np.linalg.norm(offsets, axis=1)
    x, y, z = offsets.T
    turns = np.column_stack([y, -x, 0 * x, lengths - z])
    turns[np.linalg.norm(turns, axis=1) < 1e-9] = 0, 1, 0, 0
    scales = np.column_stack([hooked, hooked, hooked * lengths])
    return {"translation": wrists, "rotation": _continuous(turns), "scale": scales}


def _continuous(quaternions: np.ndarray) -> np.ndarray:
    """Unit quaternions, each with the sign nearest to the one before, so that viewers turn the short way."""
    units = quaternions.astype(np.float64)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    flips = np.where((units[1:] * units[:-1]).sum(axis=1) < 0, -1.0, 1.0)
    return units * np.cumprod(np.append(1.0, flips))[:, None]
