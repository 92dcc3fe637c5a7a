"""SARSA chooses the mode, FALCON the weapon, and the enemy that was seen first is shot first.

After Makarov et al., "Adapting First-Person Shooter Video Game for Playing with Virtual Reality Headsets".
"""

from collections.abc import Iterable
from contextlib import closing
from typing import Annotated, Unpack

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import FULL_HEALTH, WEAPON_NAMES, WEAPONS
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.duellist.errands import FETCH
from vrena_env.games.match.lineup import Lineup
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot, read_bot_folder
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, View
from vrena_policies.fighters.duellist import Duellist
from vrena_policies.fighters.falcon import tactics
from vrena_policies.fighters.falcon.network import FalconNetwork
from vrena_policies.fighters.falcon.tactics import EXPLORE, FIGHT, MODES, RETREAT, STATES, Sarsa
from vrena_policies.fighters.falcon.targeting import Assist, Targeting
from vrena_policies.fighters.sights import Pursuit, line_of_fire
from vrena_policies.learned import SHIPPED
from vrena_policies.rollout import episode_seeds

_MODE_TICKS, _USE_TICKS, _LEAST_USE_TICKS = 25, 80, 15
_FAR_M, _FAST_MPS = 40.0, 20.0
_DAMAGE = np.array([weapon.damage + weapon.splash_damage / 2 for weapon in WEAPONS]) / FULL_HEALTH
_KILL, _DEATH = 1.0, 1.0
_ARMED_CHANCE = 0.6


class FalconSettings(Schema):
    matches: int = Field(default=64, ge=1, le=4096, description="Duels against a duellist, all at once.")
    time_limit_s: float = Field(default=180.0, ge=1, le=3600, description="The length of each.")
    exploration: float = Field(default=0.25, ge=0, le=1, description="ε, while it learns.")
    discount: float = Field(default=0.9, ge=0, lt=1, description="γ, for each choice of mode.")
    vigilance: float = Field(
        default=0.75, ge=0, le=0.95, description="ρ. Higher makes more and smaller nodes."
    )
    damage_weight: float = Field(
        default=1.0, gt=0, le=100, description="a: a weapon earns (a + b · distance) · damage."
    )
    distance_weight: float = Field(default=1.0, ge=0, le=100, description="b: more of it favours long shots.")


class Falcon(LearnedCombatant):
    """With `learning`, both its tables go on learning from the match that it plays."""

    needs_recordings = False
    Settings = FalconSettings

    def __init__(
        self,
        arena: Arena,
        bot: Bot,
        *,
        learning: bool = False,
        targeting: Assist = "all",
        aim_error_deg: Annotated[float, Field(ge=0, le=45)] = 3.5,
        **body: Unpack[BodyOptions],
    ) -> None:
        super().__init__(arena, bot, **body)
        self._settings = stored.settings(bot, FalconSettings)
        self._learning, self._assist, self._aim_error_deg = learning, targeting, aim_error_deg
        self._exploration = self._settings.exploration * learning
        self.prepare(0, np.random.default_rng(0))  # This refuses a damaged bot.

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self.weapons = _read_network(self.bot)
        values = stored.numbers(self.bot, "mode_values", STATES, len(MODES))
        visits = stored.numbers(self.bot, "mode_visits", STATES, len(MODES), within=stored.COUNTS)
        self.tactics = Sarsa(values, visits, worlds, self._settings.discount)
        self._pursuit, self._targeting = Pursuit(worlds), Targeting(worlds, self._assist, rng)
        self._goal, self._last_contact = np.zeros((2, worlds, 3))
        self._health, self._score, self._since_hit_s, self._dealt = np.zeros((4, worlds))
        self._used_ticks, self._used_weapon = np.zeros((2, worlds), int)
        self._used_in, self._was_fighting = np.zeros((worlds, 2)), np.zeros(worlds, bool)

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        super().restart(rows, rng)
        self.tactics.state[rows], self._used_ticks[rows], self._score[rows] = -1, 0, 0

    def choose_enemy(self, visible: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """First seen, first shot."""
        return self.in_sight_s.argmax(axis=1)

    def decide(self, view: View) -> None:
        self._reckon(view)
        self._choose_mode(view)
        mode, fighting = self.tactics.mode, view.fighting
        # Exploring is running errands. Whatever the mode, something worth having is picked up on the way.
        led = (mode != EXPLORE) & (self.minds["errand"] != FETCH) & self._last_contact.any(axis=1)
        self.orders["goal"][led] = self._goal[led]
        shooting = fighting & (mode != EXPLORE)
        self._choose_weapon(view, shooting)
        if fighting.any():
            self._target(view, shooting)

    def learned(self) -> Bot:
        """The bot with what it has learned in play, ready to save."""
        modes = self.tactics.values.argmax(axis=1)
        summary = {
            "nodes": len(self.weapons.actions),
            "weapon_uses": int(self.weapons.uses.sum()),
            "states_by_mode": {name: int((modes == mode).sum()) for mode, name in enumerate(MODES)},
            "best_weapon": {f"{distance_m} m": self._best_weapon(distance_m) for distance_m in (5, 15, 30)},
        }
        manifest = self.bot.manifest.model_copy(update={"summary": summary})
        return Bot(manifest, _arrays(self.tactics.values, self.tactics.visits, self.weapons))

    def _best_weapon(self, distance_m: float) -> str:
        return WEAPON_NAMES[
            self.weapons.predict(np.array([distance_m / _FAR_M, 0.4]), np.arange(len(WEAPONS))).argmax()
        ]

    def _reckon(self, view: View) -> None:
        """A player is told that it hit, and not how hard, so a hit counts as the weapon's usual damage."""
        sensed = view.sensed
        since_s = sensed["since_hit_s"]  # A ray is felt a tick later than a projectile.
        dealt = ((since_s < 1.5 * TICK_S) & (since_s < self._since_hit_s)) * _DAMAGE[self._used_weapon]
        lost = np.maximum(self._health - sensed["health"], 0) / FULL_HEALTH
        died = (self._health > 0) & (sensed["alive"] == 0)
        self.tactics.reward += dealt - lost + _KILL * (sensed["score"] > self._score + 0.5) - _DEATH * died
        self._dealt += dealt
        self._health, self._score, self._since_hit_s = sensed["health"], sensed["score"].copy(), since_s

    def _choose_mode(self, view: View) -> None:
        awake, fighting = self.minds["awake"], view.fighting
        self._last_contact[fighting] = (view.position + view.offset)[fighting]
        self._last_contact[~awake] = 0
        due = (
            (fighting & ~self._was_fighting)
            | (awake != (self.tactics.state >= 0))
            | (view.tick % _MODE_TICKS == 0)
        )
        self._was_fighting = fighting
        if not due.any():
            return
        armed = view.sensed["weapon"].max(axis=1) > 0
        states = np.where(
            awake, tactics.state_of(fighting, view.distance_m, view.sensed["health"], armed), -1
        )
        self.tactics.choose(self.rows[due], states[due], self._exploration, self._learning, view.rng)
        toward = self._last_contact - view.position
        self._last_contact[~fighting & (np.linalg.norm(toward, axis=1) < 4)] = 0  # It has gone from there.
        retreats, fights = (due & (self.tactics.mode == mode) for mode in (RETREAT, FIGHT))
        self._goal[fights] = self._last_contact[fights]
        self._goal[retreats] = self._refuge(view.position[retreats], self._last_contact[retreats])

    def _refuge(self, position: np.ndarray, enemy: np.ndarray) -> np.ndarray:
        """The landmark that it is furthest ahead of the enemy in reaching."""
        own_m, enemy_m = (
            np.linalg.norm(self.atlas.landmarks - each[:, None], axis=-1) for each in (position, enemy)
        )
        return self.atlas.landmarks[(enemy_m - own_m + 0.1 * enemy_m).argmax(axis=1)]

    def _choose_weapon(self, view: View, shooting: np.ndarray) -> None:
        """A use of a weapon lasts as long as the slowest takes to reload, or until the shooting stops."""
        settings, using = self._settings, self._used_ticks > 0
        ended = using & (
            ~shooting | (self._used_ticks >= _USE_TICKS) | (self.weapon(view) != self._used_weapon)
        )
        for row in np.flatnonzero(ended & (self._used_ticks >= _LEAST_USE_TICKS) & self._learning):
            weights = settings.damage_weight, settings.distance_weight
            reward = weapon_reward(self._used_in[row, 0], min(self._dealt[row], 1), *weights)
            self.weapons.learn(self._used_in[row], self._used_weapon[row], reward, settings.vigilance)
        self._used_ticks = np.where(ended, 0, self._used_ticks)
        if (begins := shooting & (self._used_ticks == 0)).any():
            speed_mps = np.linalg.norm(view.enemy_velocity, axis=1)
            situations = np.column_stack([view.distance_m / _FAR_M, speed_mps / _FAST_MPS])
            self._used_in[begins] = situations[begins].clip(0, 1)
            held = np.rint(view.sensed["weapon"][begins]).astype(int)
            promise = self.weapons.predict(self._used_in[begins, None], held)
            tries = view.rng.random(len(held)) < self._exploration
            self.orders["gun"][begins] = np.where(
                tries, view.rng.integers(2, size=len(held)), promise[:, 1] >= promise[:, 0]
            )
            self._used_weapon[begins], self._dealt[begins] = self.weapon(view)[begins], 0
        self._used_ticks += shooting

    def _target(self, view: View, shooting: np.ndarray) -> None:
        """The hand follows a belief about the enemy, which lags. The assists go by where it is."""
        weapon, sensed, eyes = self.weapon(view), view.sensed, np.array([0, self.arena.physics.eye_m, 0])
        believed = line_of_fire(
            self.minds["enemy_at"] - view.position - eyes, self.minds["enemy_velocity"], weapon
        )
        pointing, settled = self._pursuit.follow(believed, *self.gun_hand())
        line = line_of_fire(view.offset, view.enemy_velocity, weapon)
        lines = line_of_fire(sensed["other_offset"] - eyes, sensed["other_velocity"], weapon[:, None])
        lines *= (self.in_sight_s > 0)[..., None]
        error_deg = self._aim_error_deg * view.clumsiness
        self.orders["aim"] = self._targeting.aim(pointing, error_deg, line, view.distance_m, lines, view.rng)
        self.orders["fire"] = shooting & settled

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: FalconSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        """It duels a skilled duellist. Lives often begin with random weapons, so that it tries them all."""
        blank = _arrays(
            np.zeros((STATES, len(MODES))), np.zeros((STATES, len(MODES))), FalconNetwork.empty(2)
        )
        learner = cls(arena, new_bot("falcon", arena, blank, settings), learning=True)
        batch = MatchBatch(
            settings.matches, "deathmatch", 2, arena, "numba", "aim", 1, settings.time_limit_s, 200
        )
        lineup, ticks = Lineup(batch, rng := np.random.default_rng(seed)), batch.setting.most_ticks
        with closing(batch.engine):
            lineup.seat(learner, [0])
            lineup.seat(Duellist(arena), [1])
            batch.reset(True, episode_seeds(seed, settings.matches, "falcon"))
            for tick in range(ticks):
                born = np.flatnonzero(batch.status["spawn_tick"][:, 0] == tick)
                born = born[rng.random(len(born)) < _ARMED_CHANCE]
                batch.status["weapon"][born, 0] = rng.integers(len(WEAPONS), size=(len(born), 2))
                batch.step(lineup.actions())
                if (tick + 1) % 50 == 0:
                    progress(tick + 1, ticks)
        return learner.learned()

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        return read_bot_folder(SHIPPED / "falcon-foundry")


def weapon_reward(distance: float, damage: float, a: float, b: float) -> float:
    """The paper's reward, from a distance and a damage within 0 and 1, and scaled to lie there too."""
    return (a + b * distance) * damage / (a + b)


def _arrays(values: np.ndarray, visits: np.ndarray, network: FalconNetwork) -> dict[str, np.ndarray]:
    arrays = {
        "mode_values": values,
        "mode_visits": visits,
        "node_boxes": network.boxes,
        "node_weapons": network.actions,
        "node_rewards": network.rewards,
        "node_uses": network.uses,
    }
    return {name: each.copy() for name, each in arrays.items()}


def _read_network(bot: Bot) -> FalconNetwork:
    """A copy, since learning changes it."""
    nodes = stored.length(bot, "node_weapons")
    return FalconNetwork(
        stored.numbers(bot, "node_boxes", nodes, 4, within=(0, 1)).astype(float),
        stored.indices(bot, "node_weapons", nodes, below=len(WEAPONS)),
        stored.numbers(bot, "node_rewards", nodes).astype(float),
        stored.numbers(bot, "node_uses", nodes, within=stored.COUNTS).astype(float),
    )
