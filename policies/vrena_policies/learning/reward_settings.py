"""The weights of the reward's terms, as settings of every kind that learns from the reward."""

from typing import Annotated

from pydantic import Field

from vrena_env.games.flag_run.rules import RewardWeights
from vrena_env.storage.documents import Schema

_USUAL = RewardWeights()
_Weight = Annotated[float, Field(ge=-100, le=100)]


class RewardSettings(Schema):
    reward_progress: _Weight = Field(
        default=_USUAL.progress, description="For each metre gained on the route to the goal."
    )
    reward_time: _Weight = Field(default=_USUAL.time, description="For each second.")
    reward_flag: _Weight = Field(default=_USUAL.flag, description="For reaching the flag or a drawn goal.")
    reward_fall: _Weight = Field(default=_USUAL.fall, description="For falling out of the arena.")

    @property
    def rewards(self) -> dict[str, float]:
        """The weights, as the environments take them."""
        return {term: getattr(self, f"reward_{term}") for term in RewardWeights._fields}
