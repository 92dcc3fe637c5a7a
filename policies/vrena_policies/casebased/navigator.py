"""The case-based navigator, after Linus Griebsch, "The Concept behind Player Immitation" (2022)."""

from collections.abc import Sequence

import numpy as np

from vrena_env.actions import body_action
from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.documents import Schema
from vrena_env.errors import InputError
from vrena_env.flag_run.observation import Senses
from vrena_env.progress import Progress
from vrena_env.recording.recording import Recording
from vrena_env.sim.player import HEAD, PLAYER
from vrena_policies.bot import Bot
from vrena_policies.casebased import memory
from vrena_policies.casebased.cases import CASE_TICKS, Cases
from vrena_policies.casebased.choice import Chooser, Moment
from vrena_policies.casebased.limbs import Limbs
from vrena_policies.difficulty import HARDEST, Difficulty, difficulty_range
from vrena_policies.directions import from_angles, rotation_of, to_angles, wrap
from vrena_policies.learned import LearnedPolicy

_FITS = 2.0
"""A sequence is played on for as long as its misfit stays below this."""
_LOST = 8.0
_PATIENCE = 1.5  # How much worse than when it was chosen a case may get, before its shot is over.


class CaseBased(LearnedPolicy):
    """Follows a recorded sequence while it fits, and otherwise changes to the case that fits best."""

    actions = "body"
    ticks_per_step = 1

    def __init__(self, arena: Arena, bot: Bot, difficulty: Difficulty = (0, HARDEST)) -> None:
        super().__init__(arena, bot)
        self.rows = memory.from_bot(bot)
        self.cases = Cases(self.rows)
        self.chooser = Chooser(arena, self.rows, self.cases, difficulty_range(difficulty))

    @classmethod
    def train(
        cls, arena: Arena, recordings: Sequence[Recording], settings: Schema, seed: int, progress: Progress
    ) -> Bot:
        parts = []
        for recording in recordings:
            parts.append(memory.remember(recording, arena))
            progress(len(parts), len(recordings))
        rows = np.concatenate(parts)
        if rows["rows_left"].max() < CASE_TICKS or not (cases := Cases(rows)).can_fire:
            raise InputError(
                f"{recordings[0].name}: no recording has a hook shot in it. Record some play first."
            )
        return Bot.made(
            "casebased", arena, recordings, memory.to_arrays(parts), summary={"cases": len(cases)}
        )

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._limbs = Limbs(self.arena, self.rows, worlds)
        self.row = np.zeros(worlds, np.int64)
        """The remembered row that each world is playing."""
        self._idle_ticks, self._due = np.zeros(worlds, np.int64), np.full((worlds, 2), -1)
        self._shift, self._aim_turn = np.zeros((worlds, 3)), np.zeros((worlds, 2, 2))
        self._tolerance, self._velocity = np.zeros(worlds), np.zeros((worlds, 3))
        self._over, self._fired, self._busy = np.zeros((3, worlds), bool)
        self._begun = False

    def retire(self, over: np.ndarray) -> None:
        self._over = over

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses, physics = Senses.read(observations, self.arena), self.arena.physics
        busy = senses.button.any(axis=1)
        shot_over = ~busy & self._busy
        self._idle_ticks = np.where(busy, 0, self._idle_ticks + self._begun)
        most_change = 1.2 * (senses.hooked.sum(axis=1) * physics.pull_mps2 + physics.gravity_mps2) * TICK_S
        jolted = (np.linalg.norm(senses.velocity - self._velocity, axis=1) > most_change + 0.4) & ~self._fired
        missed = self._fired & (senses.hooked != self.rows["hooked"][self.row - 1]).any(axis=1)
        self._shift[shot_over], self._velocity, self._busy = 0, senses.velocity, busy
        self._tolerance[shot_over] = _FITS
        self._tolerance[missed | (self.rows["rows_left"][self.row] == 0) | (not self._begun)] = -np.inf
        deciding = self.cases.begins[self.row] | shot_over | jolted | self._fired
        if (worlds := np.flatnonzero(deciding & ~self._over)).size:
            self._decide(worlds, self._moment(senses)[worlds], rng)
        self._begun = True
        return self._play(senses)

    def _moment(self, senses: Senses) -> Moment:
        player = np.zeros(len(self.row), PLAYER)
        for name in "position", "velocity", "grounded", "button", "hooked", "anchor":
            player[name] = getattr(senses, name)
        limbs, posed = self._limbs, np.full(len(player), self._begun)
        return Moment(
            player,
            senses.distance_m,
            senses.way,
            self._idle_ticks,
            limbs.pose,
            posed,
            limbs.sway,
            self.row,
            self._shift,
        )

    def _decide(self, worlds: np.ndarray, moment: Moment, rng: np.random.Generator) -> None:
        trials, misfit = self.chooser.carry_on(moment)
        if (unfit := np.flatnonzero(misfit > self._tolerance[worlds])).size:
            trials[unfit], misfit[unfit] = self.chooser.search(moment[unfit], rng)
            ended = self.rows["rows_left"][trials["row"][unfit]] == 0
            free = ~moment.player["button"][unfit].any(axis=1)
            if (lost := unfit[((misfit[unfit] > _LOST) & free) | ended]).size:
                trials[lost] = self.chooser.improvise(moment[lost], rng)[0]
                misfit[lost] = np.inf
            self._tolerance[worlds[unfit]] = np.maximum(misfit[unfit] + _PATIENCE, _FITS)
        changed = trials["row"] != self.row[worlds]
        if self._begun:
            self._limbs.switch(worlds[changed], trials["row"][changed])
        self.row[worlds], self._shift[worlds], self._due[worlds] = (
            trials["row"],
            trials["shift"],
            trials["press_tick"],
        )
        firing = np.minimum(trials["row"][:, None] + trials["press_tick"], len(self.rows) - 1)
        self._aim_turn[worlds] = wrap(to_angles(trials["aim"]) - self.rows["angles"][firing, (0, 1), :2])

    def _play(self, senses: Senses) -> np.ndarray:
        """One tick of each world's case. A hook leaves wherever its hand has come to point."""
        rows, limbs = self.rows[self.row], self._limbs
        aiming, holding = self._due >= 0, senses.hooked & (rows["hooked"] > 0)
        own_rope = rows["target"] - rows["position"][:, None] - rows["offset"][:, :HEAD]
        rope = senses.anchor - senses.position[:, None] - limbs.pose[:, :HEAD, :3]
        hands = np.where(
            holding[..., None],
            wrap(to_angles(rope) - to_angles(own_rope)),
            self._aim_turn * aiming[..., None],
        )
        head = hands.sum(axis=1, keepdims=True) / np.maximum((aiming | holding).sum(axis=1), 1)[:, None, None]
        turn = np.hstack([np.where((aiming | holding)[..., None], hands, head * (1, 0)), head * (1, 0.5)])
        due = np.where(aiming & ~holding, self._due + 1.0, np.inf).clip(4)
        limbs.move(rows, turn, np.column_stack([due, np.full(len(due), np.inf)]))

        offset, angles = limbs.offsets(senses.position), limbs.pose[..., 3:]
        rotation = rotation_of(angles, angles[..., 2]) * rows["tracked"][..., None]
        self._fired = (rows["button"] > senses.button).any(axis=1)
        self.row += rows["rows_left"] > 0
        self._due -= 1
        return body_action(
            from_angles(angles[:, :HEAD]),
            rows["button"],
            head_offset=offset[:, HEAD],
            head_rotation=rotation[:, HEAD],
            hand_offset=offset[:, :HEAD],
            hand_rotation=rotation[:, :HEAD],
        )
