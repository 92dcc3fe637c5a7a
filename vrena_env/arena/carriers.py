"""The parts of an arena that move a walker: teleporters, pads and lifts."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from vrena_env.arena.sectors import Point
from vrena_env.storage.documents import Schema

_Speed = Annotated[float, Field(ge=-100, le=100)]
Velocity = tuple[_Speed, _Speed, _Speed]


class Carrier(Schema):
    """A box, from its lowest to its highest corner, that acts on a body which touches it."""

    low: Point
    high: Point

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("low is above high on an axis. Swap those two numbers")
        return self


class Teleporter(Carrier):
    to: Point
    """Where the feet land."""
    velocity: Velocity = (0.0, 0.0, 0.0)
    """The player leaves with this velocity, and faces along it."""


class Pad(Carrier):
    velocity: Velocity
    """A body has this velocity for as long as it touches the pad."""


class Lift(Carrier):
    """It carries a player's feet from its bottom to its top, and gives footing."""

    speed_mps: float = Field(default=4.0, gt=0, le=100)
