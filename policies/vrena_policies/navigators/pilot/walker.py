"""The synthetic pilot on foot, which plays as if with a mouse and four keys."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.walking.actions import walk_action
from vrena_env.locomotion.walking.graph import walk_graph
from vrena_env.locomotion.walking.observation import WalkerSenses, to_own_frame
from vrena_policies.navigators.directions import to_angles, unit, wrap
from vrena_policies.navigators.pilot.personalities import WALKER_PERSONALITIES, population
from vrena_policies.navigators.route_follower import MEAN_TURN, STEP_S, STEP_TICKS, RouteFollower
from vrena_policies.policy import Policy

_ROUTE_HABITS = 3
_HABIT_SIZE_M = 8.0  # About how wide the regions are that a habit likes or dislikes.
_HABIT_COST = 1.5
_EDGE_COST = 1.5
_GAZE_LEGS = 3
_LONGEST_DELAY_STEPS = 16
_TREMOR_MEMORY_S = 0.3
_KEYS = unit(np.array([(right, ahead) for right in (-1.0, 0.0, 1.0) for ahead in (-1.0, 0.0, 1.0)]))
"""The move that each combination of the four keys gives, standing still included."""
_DRIFT_KEPT = 0.85


class WalkingPilot(Policy):
    """Each run is played by one of a cohort of synthetic players, who heads for the goals that it observes.

    Cohorts have the same personalities and share no player.
    """

    ticks_per_step = STEP_TICKS
    follows_goals = True
    source = "synthetic"

    def __init__(
        self,
        arena: Arena,
        *,
        personality: Literal["expert", "daring", "careful", "novice"] | None = None,
        cohort: Annotated[int, Field(ge=0)] = 0,
    ) -> None:
        super().__init__(arena)
        personalities: list[str] = [personality] if personality else list(WALKER_PERSONALITIES)
        self._names, self._population = population(personalities, cohort, WALKER_PERSONALITIES)
        self._graph = walk_graph(arena)

    def player(self, world: int) -> str:
        return self._names[self._player[world]]

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._player = rng.integers(len(self._names), size=worlds)
        self._traits = self._population[self._player]
        self._followers = [RouteFollower(self.arena, costs, worlds) for costs in _route_habits(self.arena)]
        self._habit = rng.integers(_ROUTE_HABITS, size=worlds)
        self._mouse = _Mouse(self._traits)
        self._keyboard = _Keyboard(self._traits)
        self._playing = np.ones(worlds, bool)
        self._goal = np.full((worlds, 3), np.inf)
        self._pause_s = np.zeros(worlds)

    def retire(self, over: np.ndarray) -> None:
        self._playing[over] = False

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = WalkerSenses.read(observations, self.arena)
        wish, must_jump, onward = self._follow_routes(senses, rng)
        at_ease = self._is_at_ease(senses, wish) & ~must_jump
        pausing = self._pauses(senses, at_ease, rng)
        chance_of_hop = self._traits["hops_per_s"] * STEP_S
        hops = at_ease & self._has_room_to_hop(senses, onward) & (rng.random(len(wish)) < chance_of_hop)

        turn, pitch = self._mouse.move(senses, onward, may_glance=at_ease, rng=rng)
        wanted = to_own_frame(wish, senses.yaw + turn * MEAN_TURN) * ~pausing[:, None]
        move = self._keyboard.press(wanted, with_care=~at_ease, rng=rng)
        return walk_action(move, (must_jump | hops) & ~pausing, turn, pitch)

    def _follow_routes(
        self, senses: WalkerSenses, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each world's wished direction, whether its route needs a jump, and the way on from here."""
        wish = np.zeros_like(senses.position)
        onward = np.zeros_like(senses.position)
        jump = np.zeros(len(wish), bool)
        for habit, follower in enumerate(self._followers):
            if len(worlds := np.flatnonzero(self._playing & (self._habit == habit))):
                wish[worlds], jump[worlds] = follower.steer(senses, worlds, rng)
                onward[worlds] = follower.ahead(senses.position, worlds, _GAZE_LEGS) - senses.position[worlds]
        return wish, jump, onward

    def _is_at_ease(self, senses: WalkerSenses, wish: np.ndarray) -> np.ndarray:
        """Whether each pilot stands on open ground, and has more of it in the next few metres."""
        points = senses.position + np.arange(4)[:, None, None] * wish
        return senses.grounded & self._is_open_ground(points).all(axis=0)

    def _has_room_to_hop(self, senses: WalkerSenses, onward: np.ndarray) -> np.ndarray:
        """Whether each pilot is running along its route, and would pass only open ground in a jump."""
        physics = self.arena.physics
        flight_s = 2 * physics.jump_speed_mps / physics.gravity_mps2
        points = senses.position + np.linspace(0.2, 1.2, 6)[:, None, None] * flight_s * senses.velocity
        speed_onward_mps = (senses.velocity * unit(onward)).sum(axis=1)
        return self._is_open_ground(points).all(axis=0) & (speed_onward_mps > 0.85 * physics.run_speed_mps)

    def _is_open_ground(self, points: np.ndarray) -> np.ndarray:
        nodes = self._graph.nearest(points)
        is_near = np.linalg.norm(self._graph.nodes[nodes] - points, axis=-1) < 2 * self._graph.grid.cell_m
        return is_near & self._graph.is_open[nodes]

    def _pauses(self, senses: WalkerSenses, at_ease: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return which pilots stand still: now and then, and for a reaction time after each new goal."""
        worlds = len(at_ease)
        self._pause_s -= STEP_S
        begins = at_ease & (self._pause_s <= 0) & (rng.random(worlds) < self._traits["pauses_per_s"] * STEP_S)
        self._pause_s[begins] = rng.lognormal(-0.6, 0.5, begins.sum()).clip(max=1.5)
        is_new = np.linalg.norm(senses.goal - self._goal, axis=1) > 0.1
        self._pause_s[is_new] = self._traits["reaction_s"][is_new] * rng.lognormal(0.2, 0.3, is_new.sum())
        self._goal = senses.goal
        return senses.grounded & (self._pause_s > 0)


class _Mouse:
    """Turns the view toward the route ahead, after a delay, with inertia, tremor and glances aside."""

    def __init__(self, traits: np.ndarray) -> None:
        worlds = len(traits)
        self._traits = traits
        self._delay_steps = np.rint(traits["reaction_s"] / STEP_S).astype(int).clip(0, _LONGEST_DELAY_STEPS)
        self._targets: list[np.ndarray] = []
        """The yaw and pitch of the route ahead on the last steps, the newest first."""
        self._speed = np.zeros((worlds, 2))
        self._tremor = np.zeros((worlds, 2))
        self._glance = np.zeros((worlds, 2))
        self._glance_s = np.zeros(worlds)

    def move(
        self, senses: WalkerSenses, onward: np.ndarray, may_glance: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return this step's turn to the left, and the pitch at its end."""
        view = np.column_stack([senses.yaw, senses.pitch])
        earlier = self._targets or [view] * _LONGEST_DELAY_STEPS
        self._targets = [to_angles(onward) * (1, 0.6), *earlier[:_LONGEST_DELAY_STEPS]]
        target = np.array(self._targets)[self._delay_steps, np.arange(len(view))]
        gap = wrap(target + self._glances(may_glance, rng) + self._trembling(rng) - view)

        # Two lags in a row, so that a turn speeds up and slows down as a hand's movement does.
        share = 1 - np.exp(-2 * STEP_S / self._traits["turning_s"][:, None])
        self._speed += (gap * share - self._speed) * (2 * share).clip(max=1)
        return self._speed[:, 0], senses.pitch + self._speed[:, 1]

    def _glances(self, may_glance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        self._glance_s -= STEP_S
        chance = self._traits["glances_per_s"] * STEP_S
        begins = may_glance & (self._glance_s <= 0) & (rng.random(len(chance)) < chance)
        self._glance[begins] = rng.normal(0, (0.9, 0.15), (begins.sum(), 2))
        self._glance_s[begins] = rng.uniform(0.3, 0.9, begins.sum())
        return self._glance * (self._glance_s > 0)[:, None]

    def _trembling(self, rng: np.random.Generator) -> np.ndarray:
        correlation = np.exp(-STEP_S / _TREMOR_MEMORY_S)
        draws = rng.standard_normal(self._tremor.shape)
        self._tremor = correlation * self._tremor + np.sqrt(1 - correlation**2) * draws
        return self._tremor * np.radians(self._traits["tremor_deg"])[:, None]


class _Keyboard:
    """Approximates any wished move with keys, by tapping the strafe keys to make up for drift."""

    def __init__(self, traits: np.ndarray) -> None:
        self._key_s = traits["key_s"]
        self._held = np.zeros((len(traits), 2))
        self._held_s = np.zeros(len(traits))
        """How much longer the keys stay as they are."""
        self._drift = np.zeros((len(traits), 2))

    def press(self, wanted: np.ndarray, with_care: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the move of the keys that are down. Near a wall or an edge, they change twice as often."""
        self._held_s -= STEP_S * (1 + with_care)
        due = self._held_s <= 0
        corrected = wanted + 0.3 * self._drift * wanted.any(axis=1, keepdims=True)
        nearest = np.linalg.norm(corrected[:, None] - _KEYS, axis=-1).argmin(axis=1)
        self._held[due] = _KEYS[nearest[due]]
        self._held_s[due] = self._key_s[due] * rng.lognormal(0, 0.3, due.sum())
        self._drift = _DRIFT_KEPT * self._drift + wanted - self._held
        return self._held


@lru_cache(maxsize=2)
def _route_habits(arena: Arena) -> list[np.ndarray]:
    """Return some costs for each node of the graph, each of which dislikes other regions of the arena."""
    graph = walk_graph(arena)
    rng = np.random.default_rng(0)
    habits = []
    for _ in range(_ROUTE_HABITS):
        waves = np.sin(
            graph.nodes @ rng.normal(0, 1.5 / _HABIT_SIZE_M, (3, 6)) + rng.uniform(0, 2 * np.pi, 6)
        )
        dislike = waves.sum(axis=1).clip(0, 2) / 2
        habits.append(1 + _HABIT_COST * dislike + _EDGE_COST * ~graph.is_open)
    return habits
