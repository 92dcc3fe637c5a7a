"""The constants that an arena's physics runs on."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from vrena_env.storage.documents import ANY_CASE, Schema

TICK_S = 0.02
GROUND_SLOPE_COS = 0.6
"""A surface is ground when it is flatter than about 53°."""
WALL_SLOPE_COS = 0.05
"""A surface is a wall when it is within about 3° of upright."""


class Constants(NamedTuple):
    """`Physics` as compiled code takes it."""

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


class Physics(Schema):
    """The defaults are Contrast's."""

    hook_model: Annotated[Literal["pull", "reel"], ANY_CASE] = "pull"
    """`pull` accelerates toward each anchor, up to the hook speed. `reel` sets the velocity to that speed."""
    hook_speed_mps: float = Field(default=16.0, gt=0, le=100)
    pull_mps2: float = Field(default=30.0, gt=0, le=1000)
    reach_m: float = Field(default=28.0, gt=0, le=10_000)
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
    height_m: float = Field(default=2.0, ge=0.2, le=20)
    eye_m: float = Field(default=0.7, ge=0, le=2)
    """How far the eyes are above the capsule's centre."""

    @model_validator(mode="after")
    def _is_a_capsule(self) -> Self:
        if self.height_m < 2 * self.radius_m:
            raise ValueError("height_m must be at least twice radius_m")
        return self

    def constants(self) -> Constants:
        numbers = {name: float(value) for name, value in vars(self).items() if name in Constants._fields}
        return Constants(self.hook_model == "reel", half_axis_m=self.height_m / 2 - self.radius_m, **numbers)
