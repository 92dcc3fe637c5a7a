"""The synthetic pilot, which plans a shot, aims, fires, holds, lets go, and plans again."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.locomotion.hooks.observation import Senses
from vrena_policies.navigators.pilot.gestures import Gestures
from vrena_policies.navigators.pilot.personalities import PERSONALITIES, population
from vrena_policies.navigators.pilot.routes import routes
from vrena_policies.navigators.pilot.shots import MOST_EFFORT, choose_hold, choose_shot, look_ahead
from vrena_policies.policy import Policy

_NEVER = np.inf
_RESCUE_GAIN_S = 2.5  # A pilot that meant to land fires in the air all the same, for this much.
_GAZE_EVERY_TICKS = 5


class Pilot(Policy):
    """Each run is played by one of a cohort of synthetic players, on one of the arena's routes.

    Cohorts have the same personalities and share no player.
    """

    actions = "body"
    ticks_per_step = 1
    tasks = ("flag",)
    source = "synthetic"

    def __init__(
        self,
        arena: Arena,
        *,
        personality: Literal["expert", "daring", "careful", "novice"] | None = None,
        cohort: Annotated[int, Field(ge=0)] = 0,
    ) -> None:
        super().__init__(arena)
        personalities: list[str] = [personality] if personality else list(PERSONALITIES)
        self._names, self._population = population(personalities, cohort)
        self._routes = routes(arena)

    def player(self, world: int) -> str:
        return self._names[self._player[world]]

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._player = rng.integers(len(self._names), size=worlds)
        self._traits = self._population[self._player]
        self._route = rng.integers(len(self._routes), size=worlds)
        self._tick = 0
        self._effort = np.ones(worlds, int)
        self._nearest_m = np.full(worlds, np.inf)
        self._ahead = np.zeros((worlds, 3))
        self._targets = np.zeros((worlds, 2, 3))
        self._hands = np.zeros((worlds, 2), bool)
        self._waits_to_land = np.zeros(worlds, bool)
        # When each world's pilot next does each thing, in seconds.
        self._plan_at = self._traits["reaction_s"] * rng.uniform(0.5, 2, worlds)
        self._raise_at, self._press_at, self._check_at, self._release_at = np.full((4, worlds), _NEVER)

    def retire(self, over: np.ndarray) -> None:
        self._plan_at[over] = _NEVER
        self._check_at[over] = _NEVER
        self._waits_to_land[over] = False

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = Senses.read(observations, self.arena)
        now = self._tick * TICK_S
        if self._tick == 0:
            self._gestures = Gestures(self._traits, self.arena.physics.eye_m, senses.way, rng)
        if self._tick % _GAZE_EVERY_TICKS == 0:
            for number, route in enumerate(self._routes):
                self._ahead[self._route == number] = look_ahead(route, senses.position[self._route == number])
        for world in np.flatnonzero(self._check_at <= now):
            self._check_hooks(world, senses, now, rng)
        for world in np.flatnonzero((self._plan_at <= now) | (self._waits_to_land & senses.grounded)):
            self._plan(world, senses, now, rng)
        self._tick += 1

        busy = self._hands & ((self._raise_at <= now) & (now < self._release_at))[:, None]
        button = busy & (self._press_at <= now)[:, None]
        targets = np.where(senses.hooked[..., None], senses.anchor, self._targets) - senses.position[:, None]
        aiming = busy & ~button
        onward = self._ahead - senses.position + (0, self.arena.physics.eye_m, 0)
        interest = np.where(aiming.any(axis=1)[:, None], (targets * aiming[..., None]).sum(axis=1), onward)
        return self._gestures.action(interest, targets, busy, button, rng)

    def _plan(self, world: np.intp, senses: Senses, now: float, rng: np.random.Generator) -> None:
        """Choose a world's next shot and schedule it, or else schedule another try."""
        traits = self._traits[world]
        grounded = senses.grounded[world]
        # A landing is seen coming, so it takes less than a whole reaction.
        delay_s = traits["reaction_s"] * rng.lognormal(-0.9, 0.3)
        if grounded and rng.random() < traits["pausing"]:
            delay_s += rng.lognormal(-0.6, 0.5)
        wait_s = delay_s + traits["aiming_s"] * rng.lognormal(0.05, 0.15)
        hands = np.arange(2) == (rng.random() > traits["left_handed"])
        if not grounded and self._hands[world].sum() == 1:
            hands = ~self._hands[world]
        elif rng.random() < traits["two_handed"]:
            hands = np.ones(2, bool)

        if grounded:  # It tries harder for as long as it gets no nearer than it has been.
            nearer = senses.distance_m[world] < self._nearest_m[world] - 1
            self._effort[world] = 1 if nearer else min(self._effort[world] + 1, MOST_EFFORT)
            self._nearest_m[world] = min(self._nearest_m[world], senses.distance_m[world])

        motion = (senses.position[world], senses.velocity[world])
        route = self._routes[self._route[world]]
        shot = choose_shot(self.arena, route, traits, motion, wait_s, hands, self._effort[world], rng)
        promising = shot is not None and shot.gain_s > 0
        if grounded:
            fires = promising or self._effort[world] == MOST_EFFORT
        else:
            eager = rng.random() < traits["chaining"] and not self._waits_to_land[world]
            fires = shot is not None and shot.gain_s > (0 if eager else _RESCUE_GAIN_S)
        self._waits_to_land[world] = not grounded and not fires
        if shot is None or not fires:
            reactions = 1 if grounded or self._effort[world] > 1 else 4
            self._plan_at[world] = now + traits["reaction_s"] * reactions
            return
        self._targets[world] = shot.targets
        self._hands[world] = shot.hands
        self._raise_at[world] = now + delay_s
        self._press_at[world] = now + wait_s
        self._release_at[world] = self._press_at[world] + shot.hold_s
        self._check_at[world] = self._press_at[world] + 2 * TICK_S
        self._plan_at[world] = _NEVER

    def _check_hooks(self, world: np.intp, senses: Senses, now: float, rng: np.random.Generator) -> None:
        """Decide when to let go, just after firing. A miss is let go after one reaction time."""
        traits = self._traits[world]
        hooked = senses.hooked[world]
        hold_s = traits["reaction_s"]
        if hooked.any() and self._effort[world] == MOST_EFFORT:
            hold_s = self._release_at[world] - now
        elif hooked.any():
            motion = (senses.position[world], senses.velocity[world])
            route = self._routes[self._route[world]]
            planned_s = self._release_at[world] - now
            hold_s = choose_hold(self.arena, route, traits, motion, senses.anchor[world], hooked, planned_s)
        self._release_at[world] = now + max(hold_s + rng.normal(0, traits["timing_error_s"]), 2 * TICK_S)
        self._check_at[world] = _NEVER
        self._plan_at[world] = self._release_at[world]
