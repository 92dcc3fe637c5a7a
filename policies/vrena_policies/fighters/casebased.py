"""The case-based fighter, after Linus Griebsch, "The Concept behind Player Immitation" (2022).

Its cases hold the states that section 9.2 of Sercan Altundaş's thesis leaves to future work. It stores
recorded lives with a row for each tick, finds routes in them by place, and finds fights by where the enemy
is. Both keys hold health, weapons, flags and the enemies in sight, scaled so that 1 matters like a metre.
"""

from collections.abc import Callable, Iterable
from typing import Unpack

import numpy as np
from scipy.spatial import KDTree

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import HOME, WEAPONS
from vrena_env.engine.queries import can_see
from vrena_env.games.match.atlas import field_of
from vrena_env.games.match.duellist.objectives import CARRY, FETCH, RAID, RECOVER, WORTH
from vrena_env.games.match.senses import OTHERS
from vrena_env.locomotion.hooks.navigation import read_field
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, is_made_for, new_bot, with_sources
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, Perception
from vrena_policies.fighters.duellist import default_lives
from vrena_policies.fighters.encounters import Encounters, encounters
from vrena_policies.fighters.sights import (
    Pursuit,
    degrees_to,
    frame,
    in_frame,
    level_frame,
    line_of_fire,
    turned,
)
from vrena_policies.navigators.casebased.cases import CASE_TICKS
from vrena_policies.navigators.casebased.memory import to_arrays
from vrena_policies.navigators.directions import unit

KIND = "casebased-fighter"
STATE = np.dtype(
    [
        ("position", "f4", 3),
        ("velocity", "f4", 3),
        ("health", "i2"),
        ("weapon", "u1", 2),
        ("side", "u1"),  # 0 in a deathmatch, 1 for blue and 2 for red.
        ("carrying", "u1"),
        ("flag_state", "u1", 2),  # Of its own flag and the enemy's.
        ("enemies", "u1"),  # How many are in sight.
        ("enemy_offset", "f4", 3),  # Of the one that it attends to.
        ("enemy_velocity", "f4", 3),
    ]
)
"""What a player knows, whether it is remembered or playing now."""
ROW = np.dtype(
    [
        *STATE.descr,
        ("aiming", "u1"),  # It has reacted to an enemy, and has a hand on it.
        ("drawn", "u1"),  # The weapon in that hand.
        ("error_deg", "f4", 2),  # Of that hand, to the right of the line of fire and above it.
        ("trigger", "u1"),
        ("rows_left", "i4"),  # In its life.
    ]
)
HIGHEST = {
    "health": np.iinfo(np.int16).max,
    "weapon": len(WEAPONS) - 1,
    "drawn": len(WEAPONS) - 1,
    "side": 2,
    "flag_state": 2,
    "enemies": OTHERS,
}
"""The highest value of each whole-number field that is more than a yes or a no."""
_ELSEWHERE_DEG = 20.0  # A hand that is further off the enemy is not aiming at it.
_RETRIEVED = 12
_STAYING_BONUS = 5.0
_CHOICE_NOISE = 1.0
_NONE = -1
_AHEAD_TICKS = np.array([150, 100, 60])  # It heads for the furthest of these places that it can see.
_FOOTWORK_TICKS = 30
_STANDING_M = 0.6
_WORST_MISFIT = 25.0
_LEAST_LEG_M = 5.0
_LAST_M = 20.0
_WORTH_OF_A_METRE = 0.25
_BLEND_KEPT = 0.85  # For each tick.


def remember(life: Encounters) -> np.ndarray:
    """Convert a life to `ROW` records, one for each tick."""
    run = life.run
    match = life.run.match
    number = np.arange(len(life.run))
    rows = np.zeros(len(run), ROW)
    ctf = match.info.mode == "ctf"
    team = run.slot % 2
    for name in "position", "velocity", "health", "weapon", "carrying":
        rows[name] = life[name]
    if ctf:
        rows["side"] = 1 + team
        rows["flag_state"] = life["flag_state"][:, [team, 1 - team]]
    is_enemy = match.sides != match.sides[run.slot]
    rows["enemies"] = (life["sees"][:, : match.info.slots] & is_enemy).sum(axis=1)
    rows["enemy_offset"] = life.offset * life.sees[:, None]
    rows["enemy_velocity"] = life.enemy_velocity * life.sees[:, None]

    lines = line_of_fire(life.muzzle_offset, life.enemy_velocity[:, None], life["weapon"])
    errors_deg = degrees_to(frame(lines), life["aim"])
    off_deg = np.linalg.norm(errors_deg, axis=-1)
    # A hand that fires is the gun, and one that holds a hook is not.
    gun_hand = (off_deg + 360.0 * life["button"] - 720.0 * life["trigger"]).argmin(axis=1)
    gun = number, gun_hand
    rows["aiming"] = life.fighting & (off_deg[gun] < _ELSEWHERE_DEG)
    rows["error_deg"] = errors_deg[gun] * rows["aiming"][:, None]
    rows["drawn"] = life["weapon"][gun]
    rows["trigger"] = life["trigger"][gun]
    rows["rows_left"] = number[::-1]
    return rows


def route_key(state: np.ndarray) -> np.ndarray:
    """Build the key that routes are retrieved by."""
    # Another side's routes, or a raider's for a carrier, lead the wrong way however near they are.
    purpose = 200.0 * state["side"], 200.0 * state["carrying"]
    return np.column_stack([state["position"], 0.45 * state["velocity"], *purpose, 0.4 * _condition(state)])


def fight_key(state: np.ndarray) -> np.ndarray:
    """Build the key that fights are retrieved by. It holds no place, so a fight fits anywhere."""
    offset = state["enemy_offset"]
    axes = level_frame(state["enemy_offset"])
    place = 8 * np.log1p(np.linalg.norm(offset, axis=1)), 8 * unit(offset)[:, 1]
    motion = (0.25 * in_frame(axes, state[name]) for name in ("velocity", "enemy_velocity"))
    return np.column_stack([*place, *motion, _condition(state)])


def _condition(state: np.ndarray) -> np.ndarray:
    """Build the part that both keys share: health, the best weapon, the flags and the enemies in sight."""
    best = np.array(WORTH)[state["weapon"]].max(axis=1)
    return np.column_stack(
        [
            0.15 * state["health"],
            12.0 * np.eye(len(WEAPONS))[best],
            10.0 * state["carrying"],
            4.0 * (state["flag_state"] != HOME),
            5.0 * np.minimum(state["enemies"], 3),
        ]
    )


class MatchCases:
    """An index of cases. One begins every 0.2 s in the `usable` rows, if they go on for that long."""

    def __init__(self, rows: np.ndarray, usable: np.ndarray, key: Callable[[np.ndarray], np.ndarray]) -> None:
        self._rows = rows
        self._key = key
        number = np.arange(len(rows))
        ends = np.where(usable & (rows["rows_left"] > 0), len(rows), number)
        next_end = np.minimum.accumulate(ends[::-1])[::-1]
        self._goes_on = next_end - number >= CASE_TICKS
        self.row = np.flatnonzero(self._goes_on)[::CASE_TICKS]
        self._index = KDTree(key(rows[self.row])) if len(self.row) else None

    def __len__(self) -> int:
        return len(self.row)

    def retrieve(
        self, state: np.ndarray, playing: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return some rows to play from for each state, and the cost of each.

        The last is the row that is `playing` now. It is favoured, so that sequences stay whole.
        """
        assert self._index is not None
        keys = self._key(state)
        misfit, found = self._index.query(keys, np.arange(_RETRIEVED) % len(self) + 1, eps=0.3)
        staying = np.linalg.norm(self._key(self._rows[playing]) - keys, axis=1) - _STAYING_BONUS
        staying[(playing < 0) | ~self._goes_on[playing]] = np.inf
        cost = np.column_stack([misfit - _CHOICE_NOISE * rng.gumbel(size=misfit.shape), staying])
        return np.column_stack([self.row[found], playing]), cost


class CaseBasedFighter(LearnedCombatant):
    """Follows a recorded route and a recorded fight, and changes either when another fits better."""

    def __init__(self, arena: Arena, bot: Bot, **body: Unpack[BodyOptions]) -> None:
        super().__init__(arena, bot, **body)
        self.memory = rows = stored.ticks(bot, ROW, HIGHEST)
        self.fights = _fight_cases(rows, bot.label)
        self.routes = MatchCases(rows, np.full(len(rows), is_made_for(bot, arena)), route_key)

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self.route, self.fight = np.full((2, worlds), _NONE)
        """The remembered row that each player is playing, or −1."""
        self._waypoint, self._step = np.zeros((2, worlds, 3))
        self._pursuit = Pursuit(worlds)
        self._standing = np.zeros(worlds, bool)
        self._error_deg, self._blend_deg = np.zeros((2, worlds, 2))

    def on_duty(self) -> np.ndarray:
        """Leave pickups and dropped flags to the objectives, since no case knows where those are now."""
        return np.isin(self.minds["objective"], (FETCH, RECOVER))

    def decide(self, view: Perception) -> None:
        due = view.tick % CASE_TICKS == 0
        self.route[~self.minds["awake"]] = _NONE
        self.fight[~view.fighting] = _NONE
        if due and len(self.routes) and (rows := np.flatnonzero(self.minds["awake"])).size:
            self._choose_routes(rows, self._state(view)[rows], view.rng)
        if (rows := np.flatnonzero(view.fighting & (due | (self.fight == _NONE)))).size:
            self._choose_fights(rows, self._state(view)[rows], view.rng)

        routed = self.route != _NONE
        duelling = view.fighting & (self.minds["objective"] < RAID)
        self.orders["goal"][routed] = self._waypoint[routed]
        self.orders["goal"][duelling] = self._step[duelling]
        self.orders["still"] = duelling & self._standing
        if view.fighting.any():
            self._shoot(view)
        for playing in self.route, self.fight:
            playing += (playing != _NONE) & (self.memory["rows_left"][playing] > 0)

    def _state(self, view: Perception) -> np.ndarray:
        """Describe the present as a `STATE` record for each row."""
        sensed = view.sensed
        state = np.zeros(len(self.rows), STATE)
        for name in "health", "weapon", "carrying":
            state[name] = np.rint(sensed[name])
        state["side"] = np.rint(sensed["ctf"] * (1 + sensed["team"]))
        state["flag_state"] = np.rint(sensed["flag_state"] * sensed["ctf"][:, None])
        state["enemies"] = np.maximum((self.in_sight_s > 0).sum(axis=1), 1) * view.fighting
        state["position"] = view.position
        state["velocity"] = view.velocity
        state["enemy_offset"] = view.offset
        state["enemy_velocity"] = view.enemy_velocity
        return state

    def _choose_routes(self, rows: np.ndarray, state: np.ndarray, rng: np.random.Generator) -> None:
        """Pick the best route for these rows, and its furthest place in sight as the waypoint."""
        found, cost = self.routes.retrieve(state, self.route[rows], rng)
        ahead = found[..., None] + np.minimum(_AHEAD_TICKS, self.memory["rows_left"][found, None])
        places = self.memory["position"][ahead].astype(float)
        here = state["position"].astype(float)
        usable = can_see(self.arena, here[:, None, None], places)
        usable &= np.linalg.norm(places - here[:, None, None], axis=-1) > _LEAST_LEG_M
        waypoints = np.take_along_axis(places, usable.argmax(axis=-1)[..., None, None], axis=2)[:, :, 0]
        cost[~usable.any(axis=-1) | (cost > _WORST_MISFIT)] = np.inf
        cost -= self._ground_gained(rows, here, waypoints)
        best = np.arange(len(rows)), cost.argmin(axis=1)
        self.route[rows] = np.where(np.isfinite(cost[best]), found[best], _NONE)
        self._waypoint[rows] = waypoints[best]

    def _ground_gained(self, rows: np.ndarray, here: np.ndarray, waypoints: np.ndarray) -> np.ndarray:
        """Return each waypoint's worth. On the way to a base, only one that gains ground will do."""
        worth = np.zeros(waypoints.shape[:2])
        minds = self.minds[rows]
        bound_for_base = np.isin(minds["objective"], (RAID, CARRY))
        for landmark in np.unique(minds["landmark"][bound_for_base]):
            these = bound_for_base & (minds["landmark"] == landmark)
            field = field_of(self.atlas, landmark)
            to_go_m = np.minimum(read_field(field, here[these])[0], 1e6)[:, None]
            gain_m = to_go_m - read_field(field, waypoints[these])[0]
            helps = (gain_m > _LEAST_LEG_M) & (to_go_m > _LAST_M)
            worth[these] = np.where(helps, _WORTH_OF_A_METRE * gain_m.clip(max=50), -np.inf)
        return worth

    def _choose_fights(self, rows: np.ndarray, state: np.ndarray, rng: np.random.Generator) -> None:
        """Pick the best fight for these rows, and turn its footwork toward the present enemy."""
        found, cost = self.fights.retrieve(state, self.fight[rows], rng)
        chosen = found[np.arange(len(rows)), cost.argmin(axis=1)]
        case = self.memory[chosen]
        # The hand must not jump, so the difference between the two cases fades out.
        changed = (chosen != self.fight[rows]) & (self.fight[rows] != _NONE)
        self._blend_deg[rows[changed]] = (self._error_deg[rows] - case["error_deg"])[changed]
        self.fight[rows] = chosen

        later = self.memory["position"][chosen + np.minimum(_FOOTWORK_TICKS, case["rows_left"])]
        move = in_frame(level_frame(case["enemy_offset"]), later - case["position"])
        self._standing[rows] = np.linalg.norm(move, axis=1) < _STANDING_M
        direction = (move[:, None] @ level_frame(state["enemy_offset"]))[:, 0] + (0, 1e-6, 0)
        self._step[rows] = self.stride(state["position"].astype(float), direction)

    def _shoot(self, view: Perception) -> None:
        """Use the case's weapon, trigger and error of aim, against the enemy that is there now."""
        case = self.memory[self.fight]
        self.draw_strongest(view)
        holds = np.rint(view.sensed["weapon"]) == case["drawn"][:, None]
        in_one_hand = view.fighting & (holds.sum(axis=1) == 1)
        self.orders["gun"][in_one_hand] = holds[in_one_hand, 1]
        line = line_of_fire(view.offset, view.enemy_velocity, self.weapon(view))
        pointing, settled = self._pursuit.follow(line, *self.gun_hand())
        self._error_deg = case["error_deg"] + self._blend_deg
        self._blend_deg = _BLEND_KEPT * self._blend_deg
        self.orders["aim"] = turned(frame(pointing), self._error_deg * view.error_scale[:, None])
        self.orders["fire"] = view.fighting & settled & (case["trigger"] > 0)

    @classmethod
    def train(
        cls, arena: Arena, recordings: Iterable[Recording], settings: Schema, seed: int, progress: Progress
    ) -> Bot:
        rows = np.concatenate([remember(life) for life in encounters("casebased", arena, recordings)])
        summary = {
            "route_cases": len(MatchCases(rows, np.ones(len(rows), bool), route_key)),
            "fight_cases": len(_fight_cases(rows, "The recordings")),
        }
        return new_bot(KIND, arena, to_arrays(rows), summary=summary)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        """Learn from a few short matches of four duellists, in each mode that the arena allows."""
        teams = {flag.team for flag in arena.flags} & {spawn.team for spawn in arena.spawns}
        modes = ["deathmatch", "ctf"] if {"blue", "red"} <= teams else ["deathmatch"]
        lives = [
            life
            for mode in modes
            for life in default_lives(arena, mode, players=4, matches=6, time_limit_s=45)
        ]
        return with_sources(lambda runs: cls.train(arena, runs, Schema(), 0, silent), lives)


def _fight_cases(rows: np.ndarray, origin: str) -> MatchCases:
    """Index the fights, and refuse rows in which no one fires."""
    fights = MatchCases(rows, rows["aiming"] > 0, fight_key)
    if not rows["trigger"][fights.row].any():
        raise InputError(f"{origin}: no one aims at an enemy and fires. Record matches with fights in them.")
    return fights
