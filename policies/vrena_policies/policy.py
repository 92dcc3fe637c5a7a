"""The interface that every bot has."""

from abc import ABC, abstractmethod

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.hooks.actions import ActionMode
from vrena_env.recording.recording import Source

TICKS_PER_STEP = 5
STEP_S = TICKS_PER_STEP * TICK_S


class Policy(ABC):
    """Plays one run in each world of a batch. It may know the map, and it moves only through its actions.

    All chance comes from the generator that is passed in, so that a seed repeats a run.
    """

    actions: ActionMode = "aim"
    ticks_per_step: int = TICKS_PER_STEP
    """It decides once in this many ticks of 0.02 s."""
    follows_goals: bool = False
    """Whether it heads for whatever goal it observes. A fighter can then travel anywhere by it."""
    source: Source = "policy"
    learned_from: tuple[Source, ...] = ()
    trained_on: tuple[str, ...] = ()
    """The fingerprints of the recordings that it was made from."""
    name: str = ""
    """What its recordings and reports call it. `load_policy` sets it."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena

    def reset(self, worlds: int, rng: np.random.Generator) -> None:  # noqa: B027 (it is optional)
        """Forget earlier runs: this many new ones begin."""

    @abstractmethod
    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An action for each row of observations. Those for runs that have ended are ignored."""

    def retire(self, over: np.ndarray) -> None:  # noqa: B027
        """Learn which worlds' runs are over. A costly policy can stop thinking about them."""

    def player(self, world: int) -> str:
        """Who plays in a world, for a policy that stands for several players."""
        return self.name or type(self).__name__
