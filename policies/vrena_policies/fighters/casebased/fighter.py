"""The case-based fighter, after Linus Griebsch, "The Concept behind Player Immitation" (2022).

Its cases hold the states that section 9.2 of Sercan Altundaş's thesis leaves to future work.
"""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_env.games.match.atlas import field_of
from vrena_env.games.match.duellist.errands import CARRY, FETCH, RAID, RECOVER
from vrena_env.locomotion.hooks.navigation import read_field
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, is_made_for, new_bot, with_sources
from vrena_policies.fighters.casebased import memory
from vrena_policies.fighters.casebased.cases import MatchCases, fight_key, route_key
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, View
from vrena_policies.fighters.duellist import default_lives
from vrena_policies.fighters.encounters import encounters
from vrena_policies.fighters.sights import Pursuit, frame, in_frame, level_frame, line_of_fire, turned
from vrena_policies.navigators.casebased.cases import CASE_TICKS
from vrena_policies.navigators.casebased.memory import to_arrays

KIND = "casebased-fighter"
_NONE = -1
_AHEAD_TICKS = np.array([150, 100, 60])  # It heads for the furthest of these places that it can see.
_FOOTWORK_TICKS, _STANDING_M = 30, 0.6
_LOST, _LEAST_LEG_M, _LAST_M = 25.0, 5.0, 20.0
_WORTH_OF_A_METRE = 0.25
_SEAM_KEPT = 0.85  # For each tick.


class CaseBasedFighter(LearnedCombatant):
    """Plays on a remembered route and a remembered fight, and changes either when another fits better."""

    def __init__(self, arena: Arena, bot: Bot, **body: Unpack[BodyOptions]) -> None:
        super().__init__(arena, bot, **body)
        self.memory = rows = stored.ticks(bot, memory.ROW, memory.HIGHEST)
        self.fights = _fights(rows, bot.label)
        self.routes = MatchCases(rows, np.full(len(rows), is_made_for(bot, arena)), route_key)

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self.route, self.fight = np.full((2, worlds), _NONE)
        """The remembered row that each player is playing, or −1."""
        self._waypoint, self._step = np.zeros((2, worlds, 3))
        self._pursuit, self._standing = Pursuit(worlds), np.zeros(worlds, bool)
        self._error_deg, self._seam_deg = np.zeros((2, worlds, 2))

    def on_duty(self) -> np.ndarray:
        """No case knows where a dropped flag lies, or which pickups are there now."""
        return np.isin(self.minds["errand"], (FETCH, RECOVER))

    def decide(self, view: View) -> None:
        due = view.tick % CASE_TICKS == 0
        self.route[~self.minds["awake"]], self.fight[~view.fighting] = _NONE, _NONE
        if due and len(self.routes) and (rows := np.flatnonzero(self.minds["awake"])).size:
            self._choose_routes(rows, self._state(view)[rows], view.rng)
        if (rows := np.flatnonzero(view.fighting & (due | (self.fight == _NONE)))).size:
            self._choose_fights(rows, self._state(view)[rows], view.rng)

        routed, duelling = self.route != _NONE, view.fighting & (self.minds["errand"] < RAID)
        self.orders["goal"][routed] = self._waypoint[routed]
        self.orders["goal"][duelling], self.orders["still"] = self._step[duelling], duelling & self._standing
        if view.fighting.any():
            self._shoot(view)
        for playing in self.route, self.fight:
            playing += (playing != _NONE) & (self.memory["rows_left"][playing] > 0)

    def _state(self, view: View) -> np.ndarray:
        sensed, state = view.sensed, np.zeros(len(self.rows), memory.STATE)
        for name in "health", "weapon", "carrying":
            state[name] = np.rint(sensed[name])
        state["side"] = np.rint(sensed["ctf"] * (1 + sensed["team"]))
        state["flag_state"] = np.rint(sensed["flag_state"] * sensed["ctf"][:, None])
        state["enemies"] = np.maximum((self.in_sight_s > 0).sum(axis=1), 1) * view.fighting
        state["position"], state["velocity"] = view.position, view.velocity
        state["enemy_offset"], state["enemy_velocity"] = view.offset, view.enemy_velocity
        return state

    def _choose_routes(self, rows: np.ndarray, state: np.ndarray, rng: np.random.Generator) -> None:
        found, cost = self.routes.retrieve(state, self.route[rows], rng)
        ahead = found[..., None] + np.minimum(_AHEAD_TICKS, self.memory["rows_left"][found, None])
        places, here = self.memory["position"][ahead].astype(float), state["position"].astype(float)
        usable = can_see(self.arena, here[:, None, None], places)
        usable &= np.linalg.norm(places - here[:, None, None], axis=-1) > _LEAST_LEG_M
        waypoints = np.take_along_axis(places, usable.argmax(axis=-1)[..., None, None], axis=2)[:, :, 0]
        cost[~usable.any(axis=-1) | (cost > _LOST)] = np.inf
        cost -= self._success(rows, here, waypoints)
        best = np.arange(len(rows)), cost.argmin(axis=1)
        self.route[rows] = np.where(np.isfinite(cost[best]), found[best], _NONE)
        self._waypoint[rows] = waypoints[best]

    def _success(self, rows: np.ndarray, here: np.ndarray, waypoints: np.ndarray) -> np.ndarray:
        """What each waypoint is worth now. On the way to a base, only one that gains ground will do."""
        worth, minds = np.zeros(waypoints.shape[:2]), self.minds[rows]
        bound = np.isin(minds["errand"], (RAID, CARRY))
        for landmark in np.unique(minds["landmark"][bound]):
            these, field = bound & (minds["landmark"] == landmark), field_of(self.atlas, landmark)
            to_go_m = np.minimum(read_field(field, here[these])[0], 1e6)[:, None]
            gain_m = to_go_m - read_field(field, waypoints[these])[0]
            helps = (gain_m > _LEAST_LEG_M) & (to_go_m > _LAST_M)
            worth[these] = np.where(helps, _WORTH_OF_A_METRE * gain_m.clip(max=50), -np.inf)
        return worth

    def _choose_fights(self, rows: np.ndarray, state: np.ndarray, rng: np.random.Generator) -> None:
        found, cost = self.fights.retrieve(state, self.fight[rows], rng)
        chosen = found[np.arange(len(rows)), cost.argmin(axis=1)]
        case = self.memory[chosen]
        # The hand must not jump, so what the two cases differ by fades away.
        changed = (chosen != self.fight[rows]) & (self.fight[rows] != _NONE)
        self._seam_deg[rows[changed]] = (self._error_deg[rows] - case["error_deg"])[changed]
        self.fight[rows] = chosen

        later = self.memory["position"][chosen + np.minimum(_FOOTWORK_TICKS, case["rows_left"])]
        move = in_frame(level_frame(case["enemy_offset"]), later - case["position"])
        self._standing[rows] = np.linalg.norm(move, axis=1) < _STANDING_M
        direction = (move[:, None] @ level_frame(state["enemy_offset"]))[:, 0] + (0, 1e-6, 0)
        self._step[rows] = self.stride(state["position"].astype(float), direction)

    def _shoot(self, view: View) -> None:
        """The case's weapon, trigger and error of aim, about the line to the enemy that is there now."""
        case = self.memory[self.fight]
        self.draw_strongest(view)
        holds = np.rint(view.sensed["weapon"]) == case["drawn"][:, None]
        one = view.fighting & (holds.sum(axis=1) == 1)
        self.orders["gun"][one] = holds[one, 1]
        line = line_of_fire(view.offset, view.enemy_velocity, self.weapon(view))
        pointing, settled = self._pursuit.follow(line, *self.gun_hand())
        self._error_deg, self._seam_deg = case["error_deg"] + self._seam_deg, _SEAM_KEPT * self._seam_deg
        self.orders["aim"] = turned(frame(pointing), self._error_deg * view.clumsiness[:, None])
        self.orders["fire"] = view.fighting & settled & (case["trigger"] > 0)

    @classmethod
    def train(
        cls, arena: Arena, recordings: Iterable[Recording], settings: Schema, seed: int, progress: Progress
    ) -> Bot:
        rows = np.concatenate([memory.remember(life) for life in encounters("casebased", arena, recordings)])
        summary = {
            "route_cases": len(MatchCases(rows, np.ones(len(rows), bool), route_key)),
            "fight_cases": len(_fights(rows, "The recordings")),
        }
        return new_bot(KIND, arena, to_arrays(rows), summary=summary)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        """From a few short matches of four duellists, in each mode that the arena allows."""
        teams = {flag.team for flag in arena.flags} & {spawn.team for spawn in arena.spawns}
        modes = ["deathmatch", "ctf"] if {"blue", "red"} <= teams else ["deathmatch"]
        lives = [
            life
            for mode in modes
            for life in default_lives(arena, mode, players=4, matches=6, time_limit_s=45)
        ]
        return with_sources(lambda runs: cls.train(arena, runs, Schema(), 0, silent), lives)


def _fights(rows: np.ndarray, origin: str) -> MatchCases:
    fights = MatchCases(rows, rows["aiming"] > 0, fight_key)
    if not rows["trigger"][fights.row].any():
        raise InputError(f"{origin}: no one aims at an enemy and fires. Record matches with fights in them.")
    return fights
