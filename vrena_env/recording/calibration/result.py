"""What a calibration found."""

from dataclasses import dataclass

import tomli_w

from vrena_env.arena.physics import Physics


@dataclass(frozen=True)
class Calibration:
    """The constants that fit some recordings, and how well they fit."""

    physics: Physics
    fitted: tuple[str, ...]
    """The constants that the recordings determine."""
    flight_error_m: dict[str, float]
    """The error of each model that was tried: of each hook model in flight, or of each preset on foot."""
    median_error_m: float
    """With hooks, of whole replays. On foot, at the ends of calm windows of a second."""
    arena_error_m: float
    """The same, under the arena's own constants."""
    undetermined: tuple[str, ...] = ()
    """The other constants. They are the arena's own, or on foot those of the preset that fits best."""
    preset: str | None = None
    """On foot, the preset whose kind of movement fits best."""

    def toml(self) -> str:
        """The `[physics]` table for an arena's file."""
        return tomli_w.dumps({"physics": self.physics.model_dump()})
