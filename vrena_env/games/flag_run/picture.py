"""What `render_mode="rgb_array"` shows."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import FORWARD, load, load_quat, rotate
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.locomotion.player import HEAD, Player
from vrena_env.storage.errors import InputError

if TYPE_CHECKING:
    from vrena_env.rendering.avatar import Avatar
    from vrena_env.rendering.camera import Camera

PICTURE_SIZE = 640, 360


class Watchable(Protocol):
    step_s: float

    def watch(self) -> None: ...


def prepare_pictures(batch: Watchable, render_mode: str | None) -> dict[str, Any]:
    """Make a batch ready for a render mode, and give the metadata that goes with it."""
    if render_mode not in (None, "rgb_array"):
        raise InputError(f"There is no render mode {render_mode!r}. Choose rgb_array.")
    if render_mode:
        batch.watch()
    return {"render_fps": 1 / batch.step_s}


def picture(batch: RunBatch, world: int) -> np.ndarray:
    """The world as it is now, from behind its player."""
    from vrena_env.rendering.renderer import render

    avatar, time_s = avatar_of(batch.players[world, 0]), int(batch.worlds[world]["ticks"]) * TICK_S
    return render(batch.arena, camera_behind(batch.arena, avatar), [avatar], PICTURE_SIZE, time_s)


def avatar_of(player: Player) -> "Avatar":
    from vrena_env.rendering.avatar import Avatar, Hand

    centre, rotations = player["position"], [load_quat(rotation) for rotation in player["rotation"]]
    places = [load(centre + offset) for offset in player["offset"]]
    left, right = (
        Hand(places[hand], rotations[hand], load(player["anchor"][hand]) if player["hooked"][hand] else None)
        for hand in range(2)
    )
    facing = rotate(rotations[HEAD], FORWARD)
    return Avatar(
        load(centre), load(player["velocity"]), places[HEAD], rotations[HEAD], (left, right), facing
    )


def camera_behind(arena: Arena, avatar: "Avatar") -> "Camera":
    from vrena_env.rendering.camera import CHASE_FOV_DEG, Camera, chase_offsets

    centre, heading = np.array(avatar.position), avatar.velocity + np.multiply(avatar.facing, 4)
    eye = centre + chase_offsets(arena, centre[None], heading[None])[0]
    return Camera.facing(eye, np.add(centre, (0, arena.physics.eye_m, 0)), CHASE_FOV_DEG)
