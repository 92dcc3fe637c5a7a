"""The navigator of Sercan Altundaş's thesis on gameplay recordings (2018), as published."""

from collections.abc import Iterable

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.hooks.actions import body_action
from vrena_env.locomotion.hooks.observation import Senses
from vrena_env.locomotion.hooks.player import HEAD
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress
from vrena_policies.bot import Bot
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import blend, forward
from vrena_policies.navigators.lookup.difficulty import HARDEST, Difficulty, difficulty_range
from vrena_policies.navigators.lookup.refiner import refined
from vrena_policies.navigators.lookup.table import LookupTable

LOGGER_TICK_S = 0.2
"""The original tool's time between lines. Head and hands take this long to reach a new section's pose."""


class Lookup(LearnedPolicy):
    """Plays a recorded section from the head's sector to its end, and then picks another.

    It presses and releases when the player did, and aims each press at the point that the player's hook hit.
    Its body moves by the physics alone. It never looks at where it is going, nor at what its hook caught.
    """

    actions = "body"
    ticks_per_step = 1
    tasks = ("flag", "roam")

    class Settings(Schema):
        unit_m: float | None = Field(
            default=None, description="A sector's edge in metres; the arena's own by default."
        )

    def __init__(self, arena: Arena, bot: Bot, *, difficulty: Difficulty = (0, HARDEST)) -> None:
        super().__init__(arena, bot)
        self.table = LookupTable.of(bot)
        self.difficulty = difficulty_range(difficulty)

    @classmethod
    def train(
        cls, arena: Arena, recordings: Iterable[Recording], settings: Settings, seed: int, progress: Progress
    ) -> Bot:
        return refined(arena, recordings, settings.unit_m)

    def choose(self, head: np.ndarray, rng: np.random.Generator) -> int:
        """Pick the section to play from where the head is."""
        return self.table.choose(head, self.difficulty, rng)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        # For each world: the next line to play, and the line after its section's last.
        self._line, self._stop = np.zeros((2, worlds), np.int64)
        self._clock = np.zeros(worlds)
        self._played_s = np.zeros(worlds)
        self._button = np.zeros((worlds, 2), bool)
        self._offset = np.zeros((worlds, 3, 3))
        self._rotation = np.zeros((worlds, 3, 4))
        self._offset[..., 1] = self.arena.physics.eye_m

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = Senses.read(observations, self.arena)
        lines = self.table.lines
        for world in np.flatnonzero(self._line == self._stop):
            section = self.choose(senses.position[world] + self._offset[world, HEAD], rng)
            self._line[world], self._stop[world] = self.table.starts[section : section + 2]
            self._clock[world] = lines.time[self._line[world]]
            self._played_s[world] = 0.0
        self._move_limbs()
        hands = self._rotation[:, :HEAD]
        head = self._rotation[:, HEAD:]
        aim = forward(np.where(hands.any(axis=-1, keepdims=True), hands, head))
        self._play_due_lines(senses, aim)
        self._clock += TICK_S
        self._played_s += TICK_S
        return body_action(
            aim,
            self._button,
            head_offset=self._offset[:, HEAD],
            head_rotation=self._rotation[:, HEAD],
            hand_offset=self._offset[:, :HEAD],
            hand_rotation=self._rotation[:, :HEAD],
        )

    def _move_limbs(self) -> None:
        """Interpolate in a straight line toward the next line's pose, to arrive at its time."""
        lines = self.table.lines
        line = self._line
        left_s = np.maximum(lines.time[line] - self._clock, LOGGER_TICK_S - TICK_S - self._played_s)
        share = (TICK_S / (TICK_S + left_s.clip(0)))[:, None, None]
        share = np.where(self._rotation.any(axis=-1, keepdims=True), share, 1.0)
        self._offset += (lines.offset[line] - self._offset) * share
        recorded = lines.rotation[line]
        self._rotation = blend(self._rotation, recorded, share) * recorded.any(axis=-1, keepdims=True)

    def _play_due_lines(self, senses: Senses, aim: np.ndarray) -> None:
        """Apply the lines that are due. A button changes at most once a tick, so a line may have to wait."""
        lines = self.table.lines
        worlds = np.arange(len(aim))
        changed = np.zeros_like(self._button)
        while len(worlds):
            line = self._line[worlds]
            press = lines.press[line]
            release = lines.release[line]
            due = lines.time[line] <= self._clock[worlds] + TICK_S / 2
            due &= ~((press | release) & changed[worlds]).any(axis=1)
            # A hook that is still held from another section has to come up before it can fire.
            still_held = press & self._button[worlds] & due[:, None]
            self._button[worlds] &= ~still_held
            due &= ~still_held.any(axis=1)
            worlds = worlds[due]
            line = line[due]
            press = press[due]
            release = release[due]
            self._button[worlds] = (self._button[worlds] | press) & ~release
            changed[worlds] |= press | release
            to_target = lines.target[line] - senses.position[worlds, None] - self._offset[worlds, :HEAD]
            aim[worlds] = np.where(lines.has_target[line, :, None], to_target, aim[worlds])
            self._line[worlds] += 1
            worlds = worlds[self._line[worlds] < self._stop[worlds]]
