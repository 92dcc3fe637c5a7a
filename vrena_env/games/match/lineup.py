"""Which bot plays in which slot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vrena_env.games.match.actions import ACTION_SIZES, as_body
from vrena_env.games.match.batch import MatchBatch
from vrena_env.locomotion.hooks.actions import ActionMode, checked_actions
from vrena_env.storage.errors import InputError


class Opponent(Protocol):
    """What a match needs of a bot. Every `vrena_policies.Fighter` is one. A row is a player in a world."""

    actions: ActionMode
    ticks_per_step: int

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        """It is to play this many rows."""

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """A new match begins for these rows, while the others play on."""

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...


@dataclass
class _Squad:
    bot: Opponent
    slots: np.ndarray
    playing: np.ndarray
    """Which of the slots are still its own."""
    held: np.ndarray | None = None


class Lineup:
    """Asks bots for their actions, each at its own rate and from its own players' observations alone."""

    def __init__(self, batch: MatchBatch, rng: np.random.Generator) -> None:
        self._batch, self.rng = batch, rng
        self._squads: list[_Squad] = []
        self._ticks = 0

    def seat(self, bot: Opponent, slots: Sequence[int]) -> None:
        """Hand slots to a bot, in every world, at any time. It has to be an instance that has no others."""
        batch, name = self._batch, getattr(bot, "name", "") or type(bot).__name__
        if bot.ticks_per_step % batch.setting.ticks_per_step:
            raise InputError(
                f"{name} decides every {bot.ticks_per_step} ticks. "
                "Give the match a ticks_per_step that divides that."
            )
        if bot.actions not in ("aim", batch.actions):
            raise InputError(f"{name} gives {bot.actions} actions. Give the match actions='body'.")
        if any(
            squad.bot is bot and not set(squad.slots[squad.playing]) <= set(slots) for squad in self._squads
        ):
            raise InputError(f"{name} is playing already. Load it again for these slots.")
        self.unseat(slots)
        bot.reset(len(batch) * len(slots), self.rng)
        self._squads.append(_Squad(bot, np.array(slots, np.intp), np.ones(len(slots), bool)))

    def unseat(self, slots: Sequence[int]) -> None:
        for squad in self._squads:
            squad.playing &= ~np.isin(squad.slots, slots)
        self._squads = [squad for squad in self._squads if squad.playing.any()]

    def restart(self, chosen: np.ndarray) -> None:
        """Call it after a reset. Each world's own generator seeds its bots, whatever else is in the batch."""
        for world in np.flatnonzero(chosen).tolist():
            rng = np.random.default_rng(self._batch.worlds["generator"][world])
            for squad in self._squads:
                squad.bot.restart(world * len(squad.slots) + np.arange(len(squad.slots)), rng)
                if squad.held is not None:
                    squad.held[world] = 0
        if chosen.all():
            self._ticks = 0

    def actions(self) -> np.ndarray:
        """A new array for the batch's next step. The slots without a bot are zero, for the caller to fill."""
        batch = self._batch
        actions = np.zeros((len(batch), batch.slots, ACTION_SIZES[batch.actions]), np.float32)
        for squad in self._squads:
            bot, rows = squad.bot, len(batch) * len(squad.slots)
            if squad.held is None or self._ticks % bot.ticks_per_step == 0:
                given = bot.act(batch.observations[:, squad.slots].reshape(rows, -1), self.rng)
                given = checked_actions(bot.actions, given, (rows, ACTION_SIZES[bot.actions]))
                given = given if bot.actions == batch.actions else as_body(given)
                squad.held = given.reshape(len(batch), len(squad.slots), -1)
            actions[:, squad.slots[squad.playing]] = squad.held[:, squad.playing]
        self._ticks += batch.setting.ticks_per_step
        return actions
