"""Tastan and Sukthankar's foraging test, and the two bots that they measured theirs against."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from vrena_env.arena.arena import Arena, Flag, Pickup, Spawn
from vrena_env.engine.fan import RAYS
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.duellist.objectives import FETCH
from vrena_env.games.match.lineup import Lineup
from vrena_env.games.match.recorder import MatchRecorder
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES
from vrena_env.recording.match import MatchRecording
from vrena_policies.fighters.combatant import Combatant, Perception
from vrena_policies.policy import Fighter

_WOUNDED_HEALTH = 50
_SCAN_TICKS = 10
_GIVE_UP_TICKS = 600
_ARRIVED_M = 1.2
_OBSTACLE_M = 4.0


def forage(
    fighter: Fighter, seeds: Sequence[int], duration_s: float = 300.0, *, recorded: bool = False
) -> tuple[np.ndarray, list[MatchRecording]]:
    """Count the health packs that a lone fighter collects in each run, and return any recordings too.

    The fighter is kept wounded, so that it can always take a pack.
    """
    batch = MatchBatch(
        len(seeds),
        "deathmatch",
        players=2,
        arena=fighter.arena,
        actions=fighter.actions,
        ticks_per_step=1,
        time_limit_s=duration_s,
    )
    lineup = Lineup(batch, np.random.default_rng(list(seeds)))
    recordings: list[MatchRecording] = []
    packs = np.zeros(len(seeds), int)
    with closing(batch.engine):
        lineup.seat(fighter, [0])
        recorder = MatchRecorder(batch, lambda _, match: recordings.append(match)) if recorded else None
        for world in range(len(seeds)):
            batch.leave(1, world)
            if recorder:
                recorder.seat(0, world, source=fighter.source, player=fighter.player(world))
        batch.reset(True, seeds)
        for _ in range(batch.most_ticks):
            alive = batch.status_of(0)["alive"]
            batch.amend_status(0, alive, health=_WOUNDED_HEALTH)
            batch.step(lineup.actions())
            packs += alive & (batch.status_of(0)["health"] > _WOUNDED_HEALTH)
    return packs, recordings


class _Forager(Combatant):
    """Collects what it runs into. With `detours`, it also turns aside for what it sees, as fighters do."""

    def __init__(self, arena: Arena, detours: bool = False) -> None:
        super().__init__(arena)
        self._detours = detours

    def head_for(self, goals: np.ndarray) -> None:
        free = (self.minds["objective"] != FETCH) | (not self._detours)
        self.orders["goal"][free] = goals[free]


class WaypointBot(_Forager):
    """Takes the shortest way to a random spawn, flag or pickup, and then to another."""

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        markers: list[Spawn | Flag | Pickup] = [*self.arena.spawns, *self.arena.flags, *self.arena.pickups]
        self._waypoints = np.array([self.arena.standing_at(marker.position) for marker in markers])
        self._goals = np.zeros((worlds, 3))
        self._give_up_tick = np.zeros(worlds, int)

    def decide(self, view: Perception) -> None:
        arrived = np.linalg.norm(self._goals - view.position, axis=1) < _ARRIVED_M
        done = arrived | (view.tick >= self._give_up_tick)
        if done.any():
            self._goals[done] = view.rng.choice(self._waypoints, done.sum())
            self._give_up_tick[done] = view.tick + _GIVE_UP_TICKS
        self.head_for(self._goals)


class RayScanBot(_Forager):
    """Has no map. It follows one of its rays until that meets a wall, and then takes an open one."""

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self._goals = np.zeros((worlds, 3))
        self._ray = rng.integers(len(RAYS), size=worlds)

    def decide(self, view: Perception) -> None:
        if view.tick % _SCAN_TICKS == 0:
            free_m = view.sensed["run"][:, OBSERVATION_SLICES["rays"]] * self.arena.physics.reach_m
            blocked = (free_m[self.rows, self._ray] < _OBSTACLE_M) | (view.rng.random(len(free_m)) < 0.05)
            self._ray[blocked] = (free_m * view.rng.random(free_m.shape)).argmax(axis=1)[blocked]
            self._goals = self.stride(view.position, RAYS[self._ray])
        self.head_for(self._goals)
