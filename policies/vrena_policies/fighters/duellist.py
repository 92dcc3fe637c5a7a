"""The environments' synthetic duellist, as a fighter with options."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.games.match.duellist import duellist
from vrena_env.games.match.duellist.mind import SKILLS
from vrena_env.recording.recording import Recording
from vrena_policies.fighters.matches import play_matches
from vrena_policies.policy import Fighter
from vrena_policies.rollout import episode_seeds


class Duellist(Fighter):
    """A scripted player. `reaction_s` and `aim_error_deg` replace the values of its `skill`."""

    ticks_per_step = 1
    source = "synthetic"

    def __init__(
        self,
        arena: Arena,
        *,
        skill: Literal["novice", "casual", "skilled", "expert"] = "skilled",
        reaction_s: Annotated[float, Field(ge=0.01, le=1)] | None = None,
        aim_error_deg: Annotated[float, Field(ge=0, le=45)] | None = None,
    ) -> None:
        super().__init__(arena)
        level = SKILLS[skill]
        self.skill = level._replace(
            reaction_s=level.reaction_s if reaction_s is None else reaction_s,
            aim_error_deg=level.aim_error_deg if aim_error_deg is None else aim_error_deg,
        )
        self._player = duellist.ScriptedDuellist(arena, self.skill, self.ticks_per_step)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._player.reset(worlds, rng)

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        self._player.restart(rows, rng)

    def retire(self, over: np.ndarray) -> None:
        self._player.minds["retired"] = over

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._player.act(observations, rng)


def default_lives(
    arena: Arena, mode: str, players: int, matches: int, time_limit_s: float
) -> list[Recording]:
    """Record duellists' matches for a default bot to learn from, on seeds that nothing else uses."""
    seeds = episode_seeds(0, matches, "default bots")
    duellists = [Duellist(arena)] * players
    results = play_matches(duellists, seeds, mode=mode, time_limit_s=time_limit_s, recorded=matches)
    return [life for result in results if result.recording for life in result.recording.lives()]
