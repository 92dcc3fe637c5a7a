"""Explore, attack and target modes, each learned from a player's matches.

After Tastan and Sukthankar, "Learning Policies for First Person Shooter Games Using Inverse Reinforcement
Learning".
"""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.duellist.errands import FETCH
from vrena_env.recording.recording import Recording
from vrena_env.storage.progress import Progress, silent
from vrena_policies import stored
from vrena_policies.bot import Bot, amended, new_bot, read_bot_folder, with_sources
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, View
from vrena_policies.fighters.duellist import default_lives
from vrena_policies.fighters.encounters import encounters, spells
from vrena_policies.fighters.irl_fighter import attack, targeting
from vrena_policies.fighters.irl_fighter.attack import ACTIONS, STATES, WINDOW_TICKS
from vrena_policies.fighters.irl_fighter.exploring import Exploring
from vrena_policies.fighters.sights import Pursuit, drifted, frame, line_of_fire, turned
from vrena_policies.learned import SHIPPED, shipped_bot
from vrena_policies.navigators.imitation.irl import InverseRL, IrlSettings, Stretches

_TURNS_BACK_CHANCE = 0.1  # In each window.
_CIRCLE_RAD = 0.5
_LEAST_CALM_TICKS, _LEAST_CALM_S = 50, 30.0  # Of one spell, and of all together.


class IrlFighterSettings(IrlSettings):
    stretches: int = Field(default=60, ge=1, le=5000, description="The most stretches that get a policy.")
    attack_penalty: float = Field(default=0.05, ge=0, le=100, description="λ, for the rewards of attack.")


class IrlFighter(LearnedCombatant):
    plays_anywhere = False  # It explores one arena.
    Settings = IrlFighterSettings

    def __init__(self, arena: Arena, bot: Bot, **body: Unpack[BodyOptions]) -> None:
        super().__init__(arena, bot, **body)
        self._stretches, bands = Stretches.read(bot), len(targeting.BANDS_M) + 1
        self._table = stored.indices(bot, "attack_policy", STATES, below=len(ACTIONS))
        self._mean_deg = stored.numbers(bot, "aim_mean_deg", bands, 2)
        self._spread_deg = stored.numbers(bot, "aim_spread_deg", bands, 2)

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self._exploring = Exploring(self.arena, self._stretches, worlds)
        self._pursuit, self._error = Pursuit(worlds), rng.standard_normal((worlds, 2))
        self._action, self._goal = np.zeros(worlds, int), np.zeros((worlds, 3))
        self._way_round = np.ones(worlds)

    def decide(self, view: View) -> None:
        if view.tick % WINDOW_TICKS == 0:
            self._action = self._table[attack.state_of(np.rint(view.sensed["health"]), view.distance_m)]
            self._exploring.interrupt(view.fighting | ~self.minds["awake"])
            self._goal = self._exploring.goals(view.position, WINDOW_TICKS * TICK_S, view.rng)
            if view.fighting.any():
                self._goal[view.fighting] = self._circle(view)[view.fighting]
        free = self.minds["errand"] != FETCH  # It collects what it sees, and then carries on.
        self.orders["goal"][free] = self._goal[free]
        if view.fighting.any():
            self.orders["still"] = view.fighting & ~attack.MOVES[self._action]
            self._target(view)

    def _circle(self, view: View) -> np.ndarray:
        """Round the enemy at the same distance, and the other way at a wall."""
        right, _, ahead = np.moveaxis(frame(view.offset / np.maximum(view.distance_m, 1e-6)[:, None]), 1, 0)
        chord = right * self._way_round[:, None] * np.cos(_CIRCLE_RAD / 2) + ahead * np.sin(_CIRCLE_RAD / 2)
        goal = self.stride(view.position, chord)
        blocked = np.linalg.norm(goal - view.position, axis=1) < 2
        self._way_round[blocked | (view.rng.random(len(goal)) < _TURNS_BACK_CHANCE)] *= -1
        return goal

    def _target(self, view: View) -> None:
        self.draw_strongest(view)
        line = line_of_fire(view.offset, view.enemy_velocity, self.weapon(view))
        pointing, settled = self._pursuit.follow(line, *self.gun_hand())
        self._error, band = drifted(self._error, view.rng), np.digitize(view.distance_m, targeting.BANDS_M)
        error_deg = self._mean_deg[band] + self._spread_deg[band] * self._error * view.clumsiness[:, None]
        self.orders["aim"] = turned(frame(pointing), error_deg)
        self.orders["fire"] = settled & attack.SHOOTS[self._action]

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: IrlFighterSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        lives = encounters("irl-fighter", arena, recordings)
        mean_deg, spread_deg, shots = targeting.fit(lives)
        choices, outcomes = attack.count(lives)
        shown, chances = attack.commonest(choices), attack.transitions(outcomes)
        rewards, habits = attack.explain(chances, shown, settings.discount, settings.attack_penalty)
        others = np.arange(len(ACTIONS)) != shown[:, None]
        table = attack.best_actions(chances, rewards[:, None] - habits[:, None] * others, settings.discount)
        calm = [
            life.run[rows] for life in lives for rows in spells(~life.sees) if len(rows) >= _LEAST_CALM_TICKS
        ]
        # In a small room the enemy is hardly ever out of sight, and the fights have to show the way about.
        enough = sum(run.duration_s for run in calm) >= _LEAST_CALM_S
        shown_about = calm if enough else [life.run for life in lives]
        explored = _learn_exploring(arena, shown_about, settings, seed, progress)
        arrays = {
            "attack_policy": table,
            "attack_rewards": rewards,
            "attack_habits": habits,
            "attack_counts": choices,
            "aim_mean_deg": mean_deg,
            "aim_spread_deg": spread_deg,
        }
        summary = {
            "attack_policy": [ACTIONS[each] for each in table],
            "states_never_seen": int((choices.sum(axis=1) == 0).sum()),
            "states_that_need_a_habit": int((habits > 1e-6).sum()),
            "shots_by_distance": shots.tolist(),
            "aim_spread_deg_by_distance": np.sqrt((spread_deg**2).mean(axis=1)).round(1).tolist(),
            "stretches": len(explored["starts"]),
        }
        return new_bot("irl-fighter", arena, explored | arrays, settings, summary)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        """In any other arena than Foundry, it learns to explore from a short match of duellists."""
        if bot := shipped_bot("irl-fighter", arena):
            return bot
        lives = default_lives(arena, "deathmatch", players=2, matches=4, time_limit_s=30)
        return retaught(read_bot_folder(SHIPPED / "irl-fighter-foundry"), arena, lives)


def retaught(bot: Bot, arena: Arena, recordings: Iterable[Recording]) -> Bot:
    """A bot that fights like `bot`, and explores like the recordings."""
    settings, before = IrlFighterSettings(), bot.manifest

    def learn(runs: Iterable[Recording]) -> Bot:
        arrays = {**bot.arrays, **_learn_exploring(arena, runs, settings, 0, silent)}
        made = new_bot("irl-fighter", arena, arrays, settings)
        return amended(made, learned_from=before.learned_from, trained_on=before.trained_on)

    return with_sources(learn, recordings)


def _learn_exploring(
    arena: Arena, runs: Iterable[Recording], settings: IrlSettings, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    """The `irl` navigator's grid and policies."""
    learned = InverseRL.train(arena, runs, settings, seed, progress).arrays
    return {name: learned[name] for name in ("places", "moves", "policies", "starts")}
