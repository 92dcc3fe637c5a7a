"""The reference engine: Bullet's own rays, contacts and solver, which share no code with our kernels."""

import importlib
import math
import os
import sys
import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import GROUND_SLOPE_COS, TICK_S, WALL_SLOPE_COS, Constants
from vrena_env.engine.fan import RAYS
from vrena_env.engine.vectors import DOWN, Vec, along, length
from vrena_env.storage.errors import require_extra

_TRIANGLES_PER_BODY = 30_000  # PyBullet takes about 130,000 vertices in one shape.
_STRIDE = 0.2  # Of the radius. Bullet finds contacts after they happen, so its steps must be short.
_ARENA_GROUP, _BODY_GROUP = 1, 2
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


@cache
def import_pybullet() -> Any:
    """PyBullet, without the banner that its C code prints."""
    require_extra("pybullet", "bullet", "The pybullet engine")
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            return importlib.import_module("pybullet")
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class BulletEngine:
    """One client with one capsule, which stands in for each player in turn."""

    def __init__(self, arena: Arena) -> None:
        self._api = api = import_pybullet()
        client = api.connect(api.DIRECT)
        self._in = {"physicsClientId": client}
        # It runs once at most. A second disconnect would end whichever client has taken this number since.
        self._disconnect = weakref.finalize(self, api.disconnect, client)
        api.setPhysicsEngineParameter(
            deterministicOverlappingPairs=1,
            useSplitImpulse=1,
            splitImpulsePenetrationThreshold=0.0,
            contactERP=0.8,
            contactSlop=0.0,
            contactBreakingThreshold=0.001,
            **self._in,
        )
        walls = np.abs(arena.normals[:, 1]) < WALL_SLOPE_COS
        for chosen, friction in (walls, arena.physics.wall_friction), (~walls, arena.physics.friction):
            for start in range(0, chosen.sum(), _TRIANGLES_PER_BODY):
                self._add_surfaces(arena.triangles[chosen][start : start + _TRIANGLES_PER_BODY], friction)
        self._body = self._add_capsule(arena.physics.constants())
        self._parking = tuple(arena.bounds[1] + 10 * arena.physics.height_m)

    def run(self, rule: Callable[..., None], worlds: int, *arguments: Any, same_types: bool = False) -> None:
        if not self._disconnect.alive:
            raise RuntimeError("This environment is closed. Make a new one.")
        rule(self, *arguments, 0, worlds)

    def close(self) -> None:
        self._disconnect()

    def cast_ray(self, origin: Vec, direction: Vec, reach: float) -> float:
        end = along(origin, direction, reach)
        body, _, share, *_ = self._api.rayTest(origin, end, collisionFilterMask=_ARENA_GROUP, **self._in)[0]
        return share * reach if body >= 0 else math.inf

    def cast_fan(self, origin: np.ndarray, reach: float, shares: np.ndarray) -> None:
        starts, ends = [origin.tolist()] * len(RAYS), (origin + RAYS * reach).tolist()
        hits = self._api.rayTestBatch(starts, ends, collisionFilterMask=_ARENA_GROUP, **self._in)
        shares[:] = [hit[2] for hit in hits]

    def move_capsule(self, physics: Constants, position: Vec, velocity: Vec) -> tuple[Vec, Vec, bool]:
        api, body, grounded = self._api, self._body, False
        # Bullet remembers contacts between steps. Parking the capsule clears them, so that one player's
        # move never depends on another's, nor a reused world on its past.
        api.resetBasePositionAndOrientation(body, self._parking, _UPRIGHT, **self._in)
        api.performCollisionDetection(**self._in)
        api.resetBasePositionAndOrientation(body, position, _UPRIGHT, **self._in)
        api.resetBaseVelocity(body, velocity, (0, 0, 0), **self._in)
        strides = int(length(velocity) * TICK_S / (_STRIDE * physics.radius_m)) + 1
        api.setTimeStep(TICK_S / strides, **self._in)
        for _ in range(strides):
            api.stepSimulation(**self._in)
            contacts = api.getContactPoints(bodyA=body, **self._in)
            grounded |= any(contact[7][1] > GROUND_SLOPE_COS and contact[9] > 0 for contact in contacts)
        position = api.getBasePositionAndOrientation(body, **self._in)[0]
        # Now and then Bullet drops a contact for one step, and the body sinks. That is no take-off.
        grounded = (
            grounded
            or self.cast_ray(position, DOWN, physics.half_axis_m + physics.radius_m - 1e-3) < math.inf
        )
        return position, api.getBaseVelocity(body, **self._in)[0], grounded

    def _add_surfaces(self, triangles: np.ndarray, friction: float) -> None:
        api = self._api
        vertices, indices = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
        shape = api.createCollisionShape(
            api.GEOM_MESH, vertices=vertices.tolist(), indices=indices.ravel().tolist(), **self._in
        )
        body = api.createMultiBody(0, shape, useMaximalCoordinates=True, **self._in)
        api.changeDynamics(
            body, -1, lateralFriction=friction, restitution=0.0, collisionMargin=0.0, **self._in
        )
        api.setCollisionFilterGroupMask(body, -1, _ARENA_GROUP, -1, **self._in)

    def _add_capsule(self, physics: Constants) -> int:
        api = self._api
        shape = api.createCollisionShape(
            api.GEOM_CAPSULE,
            radius=physics.radius_m,
            height=2 * physics.half_axis_m,
            collisionFrameOrientation=(
                math.sqrt(0.5),
                0,
                0,
                math.sqrt(0.5),
            ),  # Bullet's capsule lies along Z.
            **self._in,
        )
        body = api.createMultiBody(1, shape, useMaximalCoordinates=True, **self._in)
        # Gravity and drag belong to the rules, and a body without inertia does not turn.
        api.changeDynamics(
            body,
            -1,
            mass=1,
            localInertiaDiagonal=(0, 0, 0),
            linearDamping=0.0,
            angularDamping=0.0,
            lateralFriction=1.0,  # Bullet multiplies it by the surface's.
            restitution=0.0,
            activationState=api.ACTIVATION_STATE_DISABLE_SLEEPING,
            **self._in,
        )
        api.setCollisionFilterGroupMask(body, -1, _BODY_GROUP, -1, **self._in)
        return body
