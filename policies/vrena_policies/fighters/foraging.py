"""Tastan and Sukthankar's foraging test, and the two bots that they measured theirs against."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from vrena_env.arena.arena import Arena, Flag, Pickup, Spawn
from vrena_env.engine.fan import RAYS
from vrena_env.games.flag_run.observation import OBSERVATION_SLICES
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.duellist.errands import FETCH
from vrena_env.games.match.lineup import Lineup
from vrena_env.games.match.recorder import MatchRecorder
from vrena_env.recording.match import MatchRecording
from vrena_policies.fighters.combatant import Combatant, View
from vrena_policies.policy import Fighter

_HUNGRY_HEALTH = 50
_THINKS_TICKS, _PATIENCE_TICKS = 10, 600
_ARRIVED_M, _OBSTACLE_M = 1.2, 4.0


def forage(
    fighter: Fighter, seeds: Sequence[int], duration_s: float = 300.0, *, recorded: bool = False
) -> tuple[np.ndarray, list[MatchRecording]]:
    """How many health packs a fighter collects in each run. It is alone, and always wounded enough."""
    rules = fighter.arena, "numba", fighter.actions, 1, duration_s
    batch, recordings = MatchBatch(len(seeds), "deathmatch", 2, *rules), list[MatchRecording]()
    lineup, packs = Lineup(batch, np.random.default_rng(list(seeds))), np.zeros(len(seeds), int)
    with closing(batch.engine):
        lineup.seat(fighter, [0])
        tape = MatchRecorder(batch, lambda _, match: recordings.append(match)) if recorded else None
        for world in range(len(seeds)):
            batch.leave(1, world)
            if tape:
                tape.seat(0, world, source=fighter.source, player=fighter.player(world))
        batch.reset(True, seeds)
        for _ in range(batch.setting.most_ticks):
            alive = batch.status["alive"][:, 0].copy()
            batch.status["health"][alive, 0] = _HUNGRY_HEALTH
            batch.step(lineup.actions())
            packs += alive & (batch.status["health"][:, 0] > _HUNGRY_HEALTH)
    return packs, recordings


class _Forager(Combatant):
    """It takes what it runs into. With `detours`, it also turns aside for what it sees, as fighters do."""

    def __init__(self, arena: Arena, detours: bool = False) -> None:
        super().__init__(arena)
        self._detours = detours

    def head_for(self, goals: np.ndarray) -> None:
        free = (self.minds["errand"] != FETCH) | (not self._detours)
        self.orders["goal"][free] = goals[free]


class WaypointBot(_Forager):
    """Takes the shortest way to a random spawn, flag or pickup, and then to another."""

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        markers: list[Spawn | Flag | Pickup] = [*self.arena.spawns, *self.arena.flags, *self.arena.pickups]
        self._waypoints = np.array([self.arena.standing_at(marker.position) for marker in markers])
        self._goals, self._until = np.zeros((worlds, 3)), np.zeros(worlds, int)

    def decide(self, view: View) -> None:
        done = (view.tick >= self._until) | (np.linalg.norm(self._goals - view.position, axis=1) < _ARRIVED_M)
        if done.any():
            self._goals[done] = view.rng.choice(self._waypoints, done.sum())
            self._until[done] = view.tick + _PATIENCE_TICKS
        self.head_for(self._goals)


class RayScanBot(_Forager):
    """Has no map. It keeps on along one of its rays until that meets a wall, and then takes an open one."""

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self._goals, self._ray = np.zeros((worlds, 3)), rng.integers(len(RAYS), size=worlds)

    def decide(self, view: View) -> None:
        if view.tick % _THINKS_TICKS == 0:
            free_m = view.sensed["run"][:, OBSERVATION_SLICES["rays"]] * self.arena.physics.reach_m
            blocked = (free_m[self.rows, self._ray] < _OBSTACLE_M) | (view.rng.random(len(free_m)) < 0.05)
            self._ray[blocked] = (free_m * view.rng.random(free_m.shape)).argmax(axis=1)[blocked]
            self._goals = self.stride(view.position, RAYS[self._ray])
        self.head_for(self._goals)
