"""`lookup` on foot: the table of Sercan Altundaş's thesis (2018), with sections of walking."""

import itertools
from collections.abc import Iterable

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.walking.observation import WalkerSenses
from vrena_env.locomotion.walking.recovery import RecoveredWalk
from vrena_env.locomotion.walking.walker import walk_constants, wrapped
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.lookup.difficulty import HARDEST, Difficulty, difficulty_range
from vrena_policies.navigators.lookup.refiner import lookup_bot
from vrena_policies.navigators.lookup.sections import success_value, worth_keeping
from vrena_policies.navigators.lookup.table import SectionIndex, indexed
from vrena_policies.navigators.walking.calm_play import SHORTEST_TICKS, calm_walks, part_of
from vrena_policies.navigators.walking.keys import action_for

LARGEST_DEFAULT_UNIT_M = 2.0
"""A larger sector would hold the play of two floors, or of both sides of a wall."""
_LONGEST_RUN_TICKS = 50
_JUMP_WAIT_TICKS = 4
_CATCH_UP_S = 0.3
_VIEW_CATCH_UP_S = 0.1


class LookupWalkerSettings(Schema):
    unit_m: float | None = Field(
        default=None, description="A sector's edge in metres; by default the arena's own, up to 2."
    )


class LookupWalker(LearnedPolicy):
    """Plays a recorded section from the head's sector to its end, and then picks another.

    It jumps and turns when the player did, and runs for the places where the player was. It never looks at
    what lies in its way.
    """

    ticks_per_step = 1
    tasks = ("flag", "roam")
    Settings = LookupWalkerSettings

    def __init__(self, arena: Arena, bot: Bot, *, difficulty: Difficulty = (0, HARDEST)) -> None:
        super().__init__(arena, bot)
        self.index = SectionIndex.of(bot)
        self.difficulty = difficulty_range(difficulty)
        lines = int(self.index.starts[-1])
        self._position = stored.numbers(bot, "line_position", lines, 3)
        self._velocity = stored.numbers(bot, "line_velocity", lines, 3)
        self._yaw = stored.numbers(bot, "line_yaw", lines)
        self._pitch = stored.numbers(bot, "line_pitch", lines)
        self._takes_off = stored.flags(bot, "line_takes_off", lines)
        self._physics = walk_constants(arena)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: LookupWalkerSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        usual_m = min(arena.sectors.unit_m, LARGEST_DEFAULT_UNIT_M)
        grid = arena.sectors.with_unit(usual_m if settings.unit_m is None else settings.unit_m)
        sections = [each for walk in calm_walks("lookup", arena, recordings) for each in sections_of(walk)]
        values = np.array([success_value(each.time, each.position, presses=1) for each in sections])
        is_kept = worth_keeping(values)
        kept = list(itertools.compress(sections, is_kept))
        if not kept:
            raise InputError("There is nothing to refine: no one moves by their own keys. Record more play.")
        heads = np.array([each.position[0] for each in kept]) + np.array([0, arena.physics.eye_m, 0])
        index, order = indexed(grid, grid.index(heads), values[is_kept], [*map(len, kept)])
        arrays = index.arrays()
        for name in "position", "velocity", "yaw", "pitch", "takes_off":
            column = np.concatenate([getattr(kept[each], name) for each in order])
            arrays[f"line_{name}"] = column if name == "takes_off" else column.astype(np.float32)
        return lookup_bot("lookup-walker", arena, index, arrays, len(sections))

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        # For each world: the line to play, and its section's last.
        self._line, self._last = np.zeros((2, worlds), np.int64)
        self._jump_ticks = np.zeros(worlds, np.int64)
        """For how much longer a recorded jump is tried, since the bot may land later than the player did."""

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = WalkerSenses.read(observations, self.arena)
        for world in np.flatnonzero(self._line == self._last):
            head = senses.position[world] + (0, self.arena.physics.eye_m, 0)
            section = self.index.choose(head, self.difficulty, rng)
            self._line[world] = self.index.starts[section]
            self._last[world] = self.index.starts[section + 1] - 1
        line = self._line
        following = np.minimum(line + 1, self._last)
        self._line = following

        self._jump_ticks = np.where(self._takes_off[line], _JUMP_WAIT_TICKS, self._jump_ticks - 1)
        velocity = self._velocity[following] + (self._position[line] - senses.position) / _CATCH_UP_S
        share = TICK_S / _VIEW_CATCH_UP_S
        turn = self._yaw[following] - self._yaw[line] + share * wrapped(self._yaw[line] - senses.yaw)
        pitch = self._pitch[following] + (1 - share) * (senses.pitch - self._pitch[line])
        return action_for(self._physics, senses, velocity, self._jump_ticks > 0, turn, pitch)


def sections_of(walk: RecoveredWalk) -> list[RecoveredWalk]:
    """Cut a walk at its landings, and after each second on the ground. A cut's tick is in both sections.

    No cut comes within half a second of another, or of the end, since each stair down is a landing too.
    """
    lands = walk.grounded & ~np.roll(walk.grounded, 1)
    cuts = [0]
    for tick in np.flatnonzero(walk.grounded[:-SHORTEST_TICKS]).tolist():
        if tick - cuts[-1] >= (SHORTEST_TICKS if lands[tick] else _LONGEST_RUN_TICKS):
            cuts.append(tick)
    return [part_of(walk, slice(first, last + 1)) for first, last in itertools.pairwise([*cuts, len(walk)])]
