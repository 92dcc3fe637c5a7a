"""The interfaces of a bot: `Policy` travels through an arena, and `Fighter` plays matches."""

from abc import ABC, abstractmethod

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.interface import ActionMode
from vrena_env.recording.recording import Source, Task

TICKS_PER_STEP = 5
STEP_S = TICKS_PER_STEP * TICK_S


class Policy(ABC):
    """Plays one run in each world of a batch. It may know the map, but it moves only through its actions.

    All randomness comes from the generator that is passed in, so that a seed repeats a run.

    Args:
        arena: The arena that the policy will play in.
    """

    actions: ActionMode = "aim"
    """The action mode in which `act` answers."""
    ticks_per_step: int = TICKS_PER_STEP
    """How many ticks of 0.02 s pass between two calls of `act`."""
    follows_goals: bool = False
    """Whether it heads for whatever goal it observes. A fighter can then travel anywhere by it."""
    tasks: tuple[Task, ...] = ("flag", "goal", "roam")
    """The tasks that it can play. It is refused any other."""
    task: Task = "flag"
    """The task of the runs that it is playing. The runner sets it before `reset`."""
    source: Source = "policy"
    """The source that its recordings are marked with."""
    learned_from: tuple[Source, ...] = ()
    """The sources of the recordings that it was made from."""
    trained_on: tuple[str, ...] = ()
    """The fingerprints of the recordings that it was made from."""
    name: str = ""
    """What its recordings and reports call it. `load_policy` sets it."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena

    def reset(self, worlds: int, rng: np.random.Generator) -> None:  # noqa: B027 (it is optional)
        """Forget earlier runs, because new ones begin.

        Args:
            worlds: How many runs begin. `act` then gets this many rows.
            rng: The generator for all random choices.
        """

    @abstractmethod
    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return an action for each world. The actions for runs that have ended are ignored.

        Args:
            observations: One row for each world.
            rng: The generator for all random choices.
        """

    def retire(self, over: np.ndarray) -> None:  # noqa: B027
        """Take note of the runs that have ended, so that a slow policy can skip them.

        Args:
            over: For each world, whether its run has ended.
        """

    def player(self, world: int) -> str:
        """Return the name of the player in a world. A policy that stands for several players overrides this.

        Args:
            world: The world's row in the batch.
        """
        return self.name or type(self).__name__


class Fighter(Policy):
    """A policy whose rows are players in matches: one row for each of its slots in each world.

    It reads its observations with `MatchSenses.read`, and builds its actions with `match_action`.
    `run_observations` turns them into a navigator's, toward any goal. A row plays on through its deaths.
    """

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Begin a new match in some rows, while the others play on. `reset` has been called before.

        Args:
            rows: The rows whose match begins again.
            rng: The generator for all random choices.
        """
