"""The constants that an arena's physics runs on."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from vrena_env.storage.documents import ANY_CASE, Schema, fold, validate
from vrena_env.storage.errors import InputError

TICK_S = 0.02
GROUND_SLOPE_COS = 0.6
"""For a player on hooks, a surface is ground when it is flatter than about 53°."""
WALL_SLOPE_COS = 0.05
"""A surface is a wall when it is within about 3° of upright."""

Travel = Annotated[Literal["hooks", "walk"], ANY_CASE]
_AT_ONCE_PER_S = 1 / TICK_S

PRESETS: dict[str, dict[str, float]] = {
    # The character templates of Godot and Unity: the keys set the level velocity at once, in the air too.
    "direct": {
        "run_speed_mps": 5.0,
        "jump_speed_mps": 4.5,
        "gravity_mps2": 9.8,
        "ground_acceleration_per_s": _AT_ONCE_PER_S,
        "ground_friction_per_s": _AT_ONCE_PER_S,
        "stop_speed_mps": 0.0,
        "air_acceleration_per_s": _AT_ONCE_PER_S,
        "air_friction_per_s": _AT_ONCE_PER_S,
        "air_speed_mps": 100.0,
        "step_m": 0.3,
        "snap_m": 0.3,
        "slope_deg": 45.0,
        "radius_m": 0.4,
        "height_m": 1.8,
        "eye_m": 0.7,
    },
    # QuakeWorld's constants, at 32 of its units to the metre.
    "quake": {
        "run_speed_mps": 10.0,
        "jump_speed_mps": 8.4375,
        "gravity_mps2": 25.0,
        "ground_acceleration_per_s": 10.0,
        "ground_friction_per_s": 4.0,
        "stop_speed_mps": 3.125,
        "air_acceleration_per_s": 10.0,
        "air_friction_per_s": 0.0,
        "air_speed_mps": 1.16,  # In 50 ticks, this gains the speed that its 0.94 does in 77 frames.
        "step_m": 0.5625,
        "snap_m": 0.03125,
        "slope_deg": 45.5,
        "radius_m": 0.5,
        "height_m": 1.75,
        "eye_m": 0.5625,
    },
}
_DIRECT = PRESETS["direct"]
_SHARED = {"gravity_mps2", "reach_m", "radius_m", "height_m", "eye_m"}
_ONLY_FOR = {
    "hooks": {
        "hook_model",
        "hook_speed_mps",
        "pull_mps2",
        "slack_m",
        "hook_ahead_m",
        "drag_per_s",
        "friction",
        "wall_friction",
    },
    "walk": _DIRECT.keys() - _SHARED,
}


class Constants(NamedTuple):
    """The constants of hooks and of a capsule, as compiled code takes them."""

    reels: bool
    hook_speed_mps: float
    pull_mps2: float
    reach_m: float
    slack_m: float
    hook_ahead_m: float
    gravity_mps2: float
    drag_per_s: float
    friction: float
    wall_friction: float
    radius_m: float
    half_axis_m: float
    """From the capsule's centre to the centre of either cap."""
    eye_m: float
    takes_poses: bool = False
    """Whether commands also pose the head and hands, as in the action mode `body`."""


class Physics(Schema):
    """How players travel in an arena, and the constants of that.

    The defaults are Contrast's. With `travel = "walk"` they are those of a `preset`, by default `direct`.
    """

    hook_model: Annotated[Literal["pull", "reel"], ANY_CASE] = "pull"
    """`pull` accelerates toward each anchor, up to the hook speed. `reel` sets the velocity to that speed."""
    hook_speed_mps: float = Field(default=16.0, gt=0, le=100)
    pull_mps2: float = Field(default=30.0, gt=0, le=1000)
    reach_m: float = Field(default=28.0, gt=0, le=10_000)
    """How far hooks fly, and how far the rays of an observation reach."""
    slack_m: float = Field(default=1.0, ge=0.01, le=100)
    """A hook stops pulling this near to its anchor."""
    hook_ahead_m: float = Field(default=0.0, ge=0, le=2)
    """Ropes pull from this far in front of the centre, on the side that faces the anchor."""
    gravity_mps2: float = Field(default=12.0, ge=0, le=100)
    drag_per_s: float = Field(default=0.1, ge=0, le=10)
    friction: float = Field(default=0.8, ge=0, le=10)
    wall_friction: float = Field(default=0.3, ge=0, le=10)
    """Takes the place of `friction` on upright surfaces."""
    radius_m: float = Field(default=0.5, ge=0.1, le=5)
    """Half the body's width."""
    height_m: float = Field(default=2.0, ge=0.2, le=20)
    eye_m: float = Field(default=0.7, ge=0, le=2)
    """How far the eyes are above the body's centre."""

    travel: Travel = "hooks"
    run_speed_mps: float = Field(default=_DIRECT["run_speed_mps"], ge=0.1, le=50)
    jump_speed_mps: float = Field(default=_DIRECT["jump_speed_mps"], ge=0, le=50)
    ground_acceleration_per_s: float = Field(default=_AT_ONCE_PER_S, gt=0, le=_AT_ONCE_PER_S)
    """The speed gained in a second, as a multiple of the wished speed."""
    ground_friction_per_s: float = Field(default=_AT_ONCE_PER_S, ge=0, le=_AT_ONCE_PER_S)
    """The speed lost in a second, as a multiple of the speed."""
    stop_speed_mps: float = Field(default=_DIRECT["stop_speed_mps"], ge=0, le=50)
    """Ground friction brakes a slower walker as hard as one at this speed."""
    air_acceleration_per_s: float = Field(default=_AT_ONCE_PER_S, ge=0, le=_AT_ONCE_PER_S)
    air_friction_per_s: float = Field(default=_AT_ONCE_PER_S, ge=0, le=_AT_ONCE_PER_S)
    air_speed_mps: float = Field(default=_DIRECT["air_speed_mps"], ge=0, le=100)
    """In the air, a walker gains speed along the wished direction only up to this."""
    step_m: float = Field(default=_DIRECT["step_m"], ge=0, le=5)
    """The highest stair that needs no jump."""
    snap_m: float = Field(default=_DIRECT["snap_m"], ge=0, le=5)
    """A walker keeps to ground that falls away by this much in a tick."""
    slope_deg: float = Field(default=_DIRECT["slope_deg"], ge=1, le=80)
    """The steepest ground."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = {fold(str(key)): key for key in given}
        walks = fold(str(given.get(keys.get("travel")))) == "walk"
        if not walks and "preset" in keys:
            raise ValueError('a preset holds the constants of walking. Add travel = "walk"')
        if not walks:
            return given
        preset = fold(str(given.get(keys.get("preset"), "direct")))
        if preset not in PRESETS:
            raise ValueError(f"there is no preset {preset[:40]!r}. Choose {' or '.join(PRESETS)}")
        filled = {name: value for name, value in PRESETS[preset].items() if fold(name) not in keys}
        return filled | {key: value for key, value in given.items() if key != keys.get("preset")}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.height_m < 2 * self.radius_m:
            raise ValueError("height_m must be at least twice radius_m")
        if unused := sorted(self.model_fields_set & self._unused()):
            raise ValueError(
                f'{unused[0]} has no effect with travel = "{self.travel}". Remove it, or change travel'
            )
        if self.travel == "walk" and self.gravity_mps2 < 0.1:
            raise ValueError("a walker needs a gravity_mps2 of at least 0.1")
        return self

    @model_serializer(mode="wrap")
    def _without_unused(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The constants of the other way of travel are left out, and so is the default way."""
        left_out = self._unused() | ({"travel"} if self.travel == "hooks" else set())
        return {name: value for name, value in serialize(self).items() if name not in left_out}

    def _unused(self) -> set[str]:
        return _ONLY_FOR["walk" if self.travel == "hooks" else "hooks"]

    @property
    def body(self) -> Literal["capsule", "box"]:
        """The shape that collides. A walker's is a box, since that can stand on an edge."""
        return "box" if self.travel == "walk" else "capsule"

    def amended(self, changes: "Mapping[str, Any] | Physics", label: str = "physics") -> "Physics":
        """These constants with some changed. A change of the way of travel, or a preset, starts afresh."""
        if isinstance(changes, Physics):
            return changes
        if not isinstance(changes, Mapping):
            raise InputError(f"{label} must be a dict of constants, such as {{'gravity_mps2': 9.8}}.")
        given = {fold(str(name)): value for name, value in changes.items()}
        starts_afresh = "preset" in given or fold(str(given.get("travel", self.travel))) != self.travel
        kept = {"travel": self.travel} if starts_afresh else self.model_dump()
        kept = {name: value for name, value in kept.items() if fold(name) not in given}
        return validate(Physics, kept | dict(changes), label)

    def constants(self) -> Constants:
        numbers = {name: float(value) for name, value in vars(self).items() if name in Constants._fields}
        half_axis_m = self.height_m / 2 - self.radius_m
        return Constants(self.hook_model == "reel", half_axis_m=half_axis_m, takes_poses=False, **numbers)
