"""What the papers' fighters share: a body with a person's reaction time, which takes orders."""

from abc import abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Annotated, TypedDict, Unpack

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import NOBODY, WEAPONS
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.native import NumbaEngine
from vrena_env.engine.queries import cast_rays
from vrena_env.games.flag_run.observation import scales_of
from vrena_env.games.match.actions import ACTION_SIZES
from vrena_env.games.match.atlas import atlas_of
from vrena_env.games.match.duellist.errands import CARRY, RAID, RECOVER, WORTH
from vrena_env.games.match.duellist.mind import MIND
from vrena_env.games.match.senses import OTHERS, as_records
from vrena_env.locomotion.player import PLAYER
from vrena_env.storage.errors import InputError
from vrena_policies.bot import Bot
from vrena_policies.fighters import reflexes
from vrena_policies.fighters.navigating import Navigating
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import unit
from vrena_policies.policy import Fighter

_QUICKEST_S = 0.15
_SPLASH_M = np.array([weapon.splash_m for weapon in WEAPONS])
_WORTH = np.array(WORTH)
_LOYALTY = 0.7  # The present enemy counts as this much nearer, or two would take turns.
_CLUMSINESS_PER_POINT, _CLUMSINESS = 2.2, (0.25, 10.0)
_STRIDE_M = 8.0


class BodyOptions(TypedDict, total=False):
    """The options that every one of these fighters has."""

    navigator: str | None
    reaction_s: Annotated[float, Field(ge=0.1, le=2)]
    adaptive: bool


@dataclass(frozen=True)
class View:
    """One tick, as each row takes it in. All about the enemy is stale or zero unless it is `fighting`."""

    tick: int
    sensed: np.ndarray
    """`OBSERVATION` records."""
    position: np.ndarray
    velocity: np.ndarray
    fighting: np.ndarray
    """It has had time to react to an enemy, which it sees or has only just lost."""
    seen: np.ndarray
    offset: np.ndarray
    """From the eyes to the enemy, or to where it should be."""
    distance_m: np.ndarray
    enemy_velocity: np.ndarray
    clumsiness: np.ndarray
    """What to multiply errors of aim by. It is 1 unless the difficulty adapts."""
    rng: np.random.Generator


class Combatant(Fighter):
    """A subclass fills in `orders`. Without any, it runs a duellist's errands and never fires.

    A flag comes before any order to move, since none of the papers plays capture the flag.
    """

    ticks_per_step = 1

    def __init__(
        self, arena: Arena, navigator: str | None = None, reaction_s: float = 0.25, adaptive: bool = False
    ) -> None:
        self.arena, self.reaction_s, self.adaptive = arena, reaction_s, adaptive
        self._engine, self._physics = NumbaEngine(arena), arena.physics.constants()
        self._scales, self.atlas = scales_of(arena), atlas_of(arena)
        self.navigating = Navigating(arena, navigator) if navigator else None
        if self.navigating and self.navigating.policy.actions == "body":
            self.actions = "body"

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self.minds, self.orders = np.zeros(worlds, MIND), np.zeros(worlds, reflexes.ORDERS)
        self.rows, self._tick = np.arange(worlds), 0
        self._bodies, self.in_sight_s = np.zeros((worlds, 2), PLAYER), np.zeros((worlds, OTHERS))
        self._aiming = np.full(worlds, NOBODY)
        if self.navigating:
            self.navigating = copy(self.navigating)  # A tournament's copies of a fighter share no state.
            self.navigating.reset(worlds, rng)
        self.prepare(worlds, rng)
        self.restart(self.rows, rng)

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.minds[rows] = self.orders[rows] = self.in_sight_s[rows] = 0
        self.minds["generator"][rows] = rng.integers(1, 2**30, (len(rows), 2))

    def retire(self, over: np.ndarray) -> None:
        self.minds["retired"] = over

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        """Make room for what a subclass keeps for each row."""

    @abstractmethod
    def decide(self, view: View) -> None:
        """Change `orders`. On each tick its goal starts as the errand's, and it neither stands nor fires."""

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sensed, minds, orders = np.ascontiguousarray(as_records(observations)), self.minds, self.orders
        if sensed.shape != minds.shape:
            raise InputError(f"The fighter was reset for {len(minds)} rows, and is given {sensed.shape}.")
        view = self._take_in(sensed, rng)
        orders["goal"], orders["still"], orders["fire"] = minds["goal"], False, False
        self.decide(view)
        on_duty = self.on_duty()
        orders["goal"][on_duty], orders["still"][on_duty] = minds["goal"][on_duty], False
        orders["fire"] &= (minds["unseen_s"] < orders["reaction_s"]) & (
            view.distance_m > _SPLASH_M[self.weapon(view)]
        )
        self._aiming = np.where(view.fighting, 2 * minds["enemy"] + orders["gun"], NOBODY)

        actions = np.zeros((len(minds), ACTION_SIZES["aim"]), np.float32)
        own = minds, self._bodies, sensed, orders
        self._engine.run(reflexes.obey, len(minds), self._physics, self.atlas, *own, actions)
        self._tick += 1
        if self.navigating is None:
            return actions
        calm = minds["awake"] & (minds["enemy"] == NOBODY) & (minds["alarm_age_s"] > 1) & ~orders["still"]
        return self.navigating.merged(actions, observations, orders["goal"], calm, rng)

    def on_duty(self) -> np.ndarray:
        """The rows whose errand comes before any order to move."""
        errand = self.minds["errand"]
        return (errand == RAID) | (errand == RECOVER) | (errand == CARRY)

    def choose_enemy(self, visible: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """For each row, which of the others to attend to: the nearest."""
        present = np.arange(OTHERS) == self.minds["enemy"][:, None]
        distances_m = np.linalg.norm(offsets, axis=-1) * np.where(present, _LOYALTY, 1)
        return np.where(visible, distances_m, np.inf).argmin(axis=1)

    def weapon(self, view: View) -> np.ndarray:
        return np.rint(view.sensed["weapon"][self.rows, self.orders["gun"]]).astype(np.intp)

    def draw_strongest(self, view: View) -> None:
        worth = _WORTH[np.rint(view.sensed["weapon"]).astype(np.intp)]
        self.orders["gun"] = worth[:, 1] >= worth[:, 0]

    def gun_hand(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the hand that fights points, and whether it has only now turned to this enemy."""
        gun = self.orders["gun"]
        return self.minds["hand"][self.rows, gun], self._aiming != 2 * self.minds["enemy"] + gun

    def stride(self, position: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """A goal some way along a direction, short of any wall, and never over a void."""
        direction = unit(direction)
        free_m = cast_rays(self.arena, position, direction, _STRIDE_M + 1)[0].clip(1, _STRIDE_M + 1) - 1
        goal = position + direction * free_m[:, None]
        return np.where(np.isinf(cast_rays(self.arena, goal, (0, -1, 0))[0])[:, None], position, goal)

    def _take_in(self, sensed: np.ndarray, rng: np.random.Generator) -> View:
        minds, rows = self.minds, self.rows
        clumsiness = np.ones(len(rows))
        if self.adaptive:
            lead = (sensed["side_scores"][:, 0] - sensed["side_scores"][:, 1]).clip(-10, 10)
            clumsiness = np.clip(_CLUMSINESS_PER_POINT**lead, *_CLUMSINESS)
        quickest_s = min(_QUICKEST_S, self.reaction_s)
        self.orders["reaction_s"] = np.maximum(self.reaction_s * np.sqrt(clumsiness), quickest_s)

        visible = sensed["other_seen"] * sensed["other_enemy"] > 0
        self.in_sight_s = (self.in_sight_s + TICK_S) * visible
        chosen = self.choose_enemy(visible, sensed["other_offset"])
        attended, seen = sensed.copy(), visible[rows, chosen]
        attended["other_seen"] = 0
        attended["other_seen"][rows, chosen] = seen
        own = minds, self._bodies, attended, self.orders
        self._engine.run(reflexes.notice, len(rows), self._physics, self._scales, self.atlas, *own)

        position, sees = self._bodies["position"][:, 0], seen[:, None]
        offset = np.where(sees, sensed["other_offset"][rows, chosen], minds["enemy_at"] - position)
        offset[:, 1] -= self._physics.eye_m
        return View(
            tick=self._tick,
            sensed=sensed,
            position=position,
            velocity=self._bodies["velocity"][:, 0],
            fighting=(minds["enemy"] != NOBODY) & (minds["reacts_in_s"] <= 0),
            seen=seen,
            offset=offset,
            distance_m=np.linalg.norm(offset, axis=1),
            enemy_velocity=np.where(sees, sensed["other_velocity"][rows, chosen], minds["enemy_velocity"]),
            clumsiness=clumsiness,
            rng=rng,
        )


class LearnedCombatant(Combatant, LearnedPolicy):
    """One that `vrena train` makes."""

    plays_anywhere = True

    def __init__(self, arena: Arena, bot: Bot, **body: Unpack[BodyOptions]) -> None:
        LearnedPolicy.__init__(self, arena, bot)
        Combatant.__init__(self, arena, **body)
        if self.navigating:
            self.learned_from = tuple(sorted({*self.learned_from, *self.navigating.policy.learned_from}))
            self.trained_on += self.navigating.policy.trained_on
