"""The one world in which matches are played: its simulator, its bots and its tape."""

from collections.abc import Mapping
from itertools import cycle, islice
from typing import Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.games.match.actions import match_action
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.lineup import Lineup
from vrena_env.games.match.recorder import MatchRecorder
from vrena_env.recording.match import MatchRecording
from vrena_play.controls import body_actions
from vrena_play.protocol import Command
from vrena_play.settings import PlaySettings
from vrena_policies.catalogue import load_fighter

_THE_WORLD = np.ones(1, bool)
_WARM_UP_TICKS = 25


class Ring:
    """Every slot has a bot, which thinks even while a person plays there.

    So it can take over within a tick, and the time that a tick takes says nothing about who is playing.
    """

    def __init__(self, arena: Arena, settings: PlaySettings) -> None:
        assert settings.mode
        self.batch = MatchBatch(
            mode=settings.mode,
            players=settings.players,
            arena=arena,
            actions="body",
            ticks_per_step=1,
            time_limit_s=settings.time_limit_s,
            score_limit=settings.score_limit,
        )
        specs = islice(cycle(settings.bots), self.batch.slots)
        self._bots = [load_fighter(spec, arena) for spec in specs]
        self._finished: list[MatchRecording] = []
        self._tape = MatchRecorder(self.batch, lambda world, match: self._finished.append(match))
        # This compiles the kernels now, and not in the middle of a match.
        self.begin(0)
        for _ in range(_WARM_UP_TICKS):
            self.step({})
        self.stop()

    def begin(self, seed: int) -> None:
        """A new match, with the bots in a new order."""
        rng = np.random.default_rng(seed)
        self._bots = [self._bots[place] for place in rng.permutation(len(self._bots))]
        self._lineup = Lineup(self.batch, rng)
        for slot, bot in enumerate(self._bots):
            self._lineup.seat(bot, [slot])
        self.batch.reset(True, [seed])
        self._lineup.restart(_THE_WORLD)

    def bot_name(self, slot: int) -> str:
        return self._bots[slot].player(0)

    def seat_bot(self, slot: int, notes: dict[str, Any]) -> None:
        bot = self._bots[slot]
        origin: dict[str, Any] = {
            "source": bot.source,
            "learned_from": bot.learned_from,
            "trained_on": bot.trained_on,
        }
        self._tape.seat(slot, player=self.bot_name(slot), notes=notes, **origin)

    def seat_person(self, slot: int, pseudonym: str, device: str, notes: dict[str, Any]) -> None:
        self._tape.seat(slot, source="human", player=pseudonym, device=device, notes=notes)

    def renew(self, slot: int) -> None:
        """Give a slot a new life and no score."""
        self.batch.leave(slot)
        self.batch.join(slot)

    def step(self, commands: Mapping[int, Command | None]) -> MatchRecording | None:
        """Play a tick, and give the recording if it was the last. People's slots are the keys."""
        actions = self._lineup.actions()
        for slot, command in commands.items():
            actions[0, slot] = match_action(body_actions([command])[0], command.triggers) if command else 0
        self.batch.step(actions)
        return self._finished.pop() if self._finished else None

    def stop(self) -> MatchRecording | None:
        """The recording so far, unless there has been no tick."""
        self._tape.stop(_THE_WORLD)
        return self._finished.pop() if self._finished else None
