"""The `falcon` fighter: SARSA chooses its mode, and a FALCON network its weapon.

After Makarov et al., "Adapting First-Person Shooter Video Game for Playing with Virtual Reality Headsets".
The network is in `falcon_network`, and the paper's three kinds of targeting are in `aim_assist`.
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
from vrena_env.games.match.duellist.objectives import FETCH
from vrena_env.games.match.lineup import Lineup
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot, read_bot_folder
from vrena_policies.fighters.aim_assist import AimAssist, Assist
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, Perception
from vrena_policies.fighters.duellist import Duellist
from vrena_policies.fighters.falcon_network import FalconNetwork
from vrena_policies.fighters.sights import Pursuit, line_of_fire
from vrena_policies.learned import SHIPPED
from vrena_policies.rollout import episode_seeds

MODES = "explore", "fight", "retreat"
EXPLORE, FIGHT, RETREAT = range(3)
_STATE_SHAPE = 3, 3, 2
"""The enemy is absent, near or far. Health is low, middling or high. It has only pistols, or better."""
STATES = int(np.prod(_STATE_SHAPE))
_NEAR_M = 15.0
_HEALTHS = (35, 70)
_SLOWEST_RATE = 0.005
_MODE_TICKS = 25
_USE_TICKS = 80
_LEAST_USE_TICKS = 15
_FAR_M = 40.0
_FAST_MPS = 20.0
_DAMAGE = np.array([weapon.damage + weapon.splash_damage / 2 for weapon in WEAPONS]) / FULL_HEALTH
_KILL_REWARD = 1.0
_DEATH_COST = 1.0
_ARMED_CHANCE = 0.6


def state_of(
    fighting: np.ndarray, distance_m: np.ndarray, health: np.ndarray, armed: np.ndarray
) -> np.ndarray:
    """Return the number of each row's state."""
    enemy = fighting * (1 + (distance_m > _NEAR_M))
    return np.ravel_multi_index((enemy, np.digitize(health, _HEALTHS), armed.astype(int)), _STATE_SHAPE)


class ModeLearner:
    """SARSA over the three modes. All rows share one table, and each is in the middle of its own step."""

    def __init__(self, values: np.ndarray, visits: np.ndarray, rows: int, discount: float) -> None:
        self.values = values.astype(float)
        self.visits = visits.astype(float)
        self._discount = discount
        self.state = np.full(rows, -1)
        self.mode = np.zeros(rows, int)
        self.reward = np.zeros(rows)

    def choose(
        self,
        rows: np.ndarray,
        states: np.ndarray,
        exploration: float,
        learning: bool,
        rng: np.random.Generator,
    ) -> None:
        """End these rows' steps and begin the next. A state of −1 is death, which ends an episode."""
        modes = self.values[states].argmax(axis=1)
        modes = np.where(rng.random(len(rows)) < exploration, rng.integers(len(MODES), size=len(rows)), modes)
        for row, state, mode in zip(rows, states, modes, strict=True):
            if learning and self.state[row] >= 0:
                taken = self.state[row], self.mode[row]
                target = self.reward[row] + self._discount * self.values[state, mode] * (state >= 0)
                self.visits[taken] += 1
                rate = max(self.visits[taken] ** -0.8, _SLOWEST_RATE)
                self.values[taken] += (target - self.values[taken]) * rate
        self.state[rows] = states
        self.mode[rows] = modes
        self.reward[rows] = 0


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
    """Explores, fights or retreats. With `learning`, it goes on learning in the matches that it plays."""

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
        self._learning = learning
        self._assist = targeting
        self._aim_error_deg = aim_error_deg
        self._exploration = self._settings.exploration * learning
        self.prepare(0, np.random.default_rng(0))  # This refuses a damaged bot.

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self.weapons = _read_network(self.bot)
        values = stored.numbers(self.bot, "mode_values", STATES, len(MODES))
        visits = stored.numbers(self.bot, "mode_visits", STATES, len(MODES), within=stored.COUNTS)
        self.tactics = ModeLearner(values, visits, worlds, self._settings.discount)
        self._pursuit = Pursuit(worlds)
        self._targeting = AimAssist(worlds, self._assist, rng)
        self._goal, self._last_contact = np.zeros((2, worlds, 3))
        self._health, self._score, self._since_hit_s, self._dealt = np.zeros((4, worlds))
        self._used_ticks, self._used_weapon = np.zeros((2, worlds), int)
        self._use_situation = np.zeros((worlds, 2))
        self._was_fighting = np.zeros(worlds, bool)

    def restart(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        super().restart(rows, rng)
        self.tactics.state[rows] = -1
        self._used_ticks[rows] = 0
        self._score[rows] = 0

    def choose_enemy(self, visible: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Attend to the enemy that has been in sight for longest."""
        return self.in_sight_s.argmax(axis=1)

    def decide(self, view: Perception) -> None:
        self._add_rewards(view)
        self._choose_mode(view)
        mode = self.tactics.mode
        fighting = view.fighting
        # Exploring is following objectives. In any mode, something worth having is picked up on the way.
        pursuing = (mode != EXPLORE) & (self.minds["objective"] != FETCH) & self._last_contact.any(axis=1)
        self.orders["goal"][pursuing] = self._goal[pursuing]
        shooting = fighting & (mode != EXPLORE)
        self._choose_weapon(view, shooting)
        if fighting.any():
            self._aim_and_shoot(view, shooting)

    def learned(self) -> Bot:
        """Return the bot with what it has learned in play, ready to save."""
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
        situation = np.array([distance_m / _FAR_M, 0.4])
        return WEAPON_NAMES[self.weapons.predict(situation, np.arange(len(WEAPONS))).argmax()]

    def _add_rewards(self, view: Perception) -> None:
        """Add this tick's damage, kills and deaths to the reward.

        A player is told that it hit, and not how hard, so a hit counts as the weapon's usual damage.
        """
        sensed = view.sensed
        since_s = sensed["since_hit_s"]  # A ray is felt a tick later than a projectile.
        just_hit = (since_s < 1.5 * TICK_S) & (since_s < self._since_hit_s)
        dealt = just_hit * _DAMAGE[self._used_weapon]
        lost = np.maximum(self._health - sensed["health"], 0) / FULL_HEALTH
        died = (self._health > 0) & (sensed["alive"] == 0)
        killed = sensed["score"] > self._score + 0.5
        self.tactics.reward += dealt - lost + _KILL_REWARD * killed - _DEATH_COST * died
        self._dealt += dealt
        self._health = sensed["health"]
        self._score = sensed["score"].copy()
        self._since_hit_s = since_s

    def _choose_mode(self, view: Perception) -> None:
        """Take a step of SARSA where one is due, and set the goal that the new mode calls for."""
        awake = self.minds["awake"]
        fighting = view.fighting
        self._last_contact[fighting] = (view.position + view.offset)[fighting]
        self._last_contact[~awake] = 0
        fight_begins = fighting & ~self._was_fighting
        spawned_or_died = awake != (self.tactics.state >= 0)
        due = fight_begins | spawned_or_died | (view.tick % _MODE_TICKS == 0)
        self._was_fighting = fighting
        if not due.any():
            return
        armed = view.sensed["weapon"].max(axis=1) > 0
        states = state_of(fighting, view.distance_m, view.sensed["health"], armed)
        states = np.where(awake, states, -1)
        self.tactics.choose(self.rows[due], states[due], self._exploration, self._learning, view.rng)
        toward = self._last_contact - view.position
        self._last_contact[~fighting & (np.linalg.norm(toward, axis=1) < 4)] = 0  # It has gone from there.
        retreats, fights = (due & (self.tactics.mode == mode) for mode in (RETREAT, FIGHT))
        self._goal[fights] = self._last_contact[fights]
        self._goal[retreats] = self._refuge(view.position[retreats], self._last_contact[retreats])

    def _refuge(self, position: np.ndarray, enemy: np.ndarray) -> np.ndarray:
        """Return the landmark that the player is furthest ahead of the enemy in reaching."""
        own_m, enemy_m = (
            np.linalg.norm(self.atlas.landmarks - each[:, None], axis=-1) for each in (position, enemy)
        )
        return self.atlas.landmarks[(enemy_m - own_m + 0.1 * enemy_m).argmax(axis=1)]

    def _choose_weapon(self, view: Perception, shooting: np.ndarray) -> None:
        """Learn from each use of a weapon that has ended, and choose the hand for each that begins.

        A use lasts as long as the slowest weapon takes to reload, or until the shooting stops.
        """
        settings = self._settings
        using = self._used_ticks > 0
        swapped = self.weapon(view) != self._used_weapon
        ended = using & (~shooting | swapped | (self._used_ticks >= _USE_TICKS))
        for row in np.flatnonzero(ended & (self._used_ticks >= _LEAST_USE_TICKS) & self._learning):
            weights = settings.damage_weight, settings.distance_weight
            reward = weapon_reward(self._use_situation[row, 0], min(self._dealt[row], 1), *weights)
            self.weapons.learn(self._use_situation[row], self._used_weapon[row], reward, settings.vigilance)
        self._used_ticks = np.where(ended, 0, self._used_ticks)
        if (begins := shooting & (self._used_ticks == 0)).any():
            speed_mps = np.linalg.norm(view.enemy_velocity, axis=1)
            situations = np.column_stack([view.distance_m / _FAR_M, speed_mps / _FAST_MPS])
            self._use_situation[begins] = situations[begins].clip(0, 1)
            held = np.rint(view.sensed["weapon"][begins]).astype(int)
            expected_reward = self.weapons.predict(self._use_situation[begins, None], held)
            explores = view.rng.random(len(held)) < self._exploration
            self.orders["gun"][begins] = np.where(
                explores, view.rng.integers(2, size=len(held)), expected_reward[:, 1] >= expected_reward[:, 0]
            )
            self._used_weapon[begins] = self.weapon(view)[begins]
            self._dealt[begins] = 0
        self._used_ticks += shooting

    def _aim_and_shoot(self, view: Perception, shooting: np.ndarray) -> None:
        """Point the hand where the enemy was last noticed, which lags. The assists use its true place."""
        weapon = self.weapon(view)
        sensed = view.sensed
        eyes = np.array([0, self.arena.physics.eye_m, 0])
        believed = line_of_fire(
            self.minds["enemy_at"] - view.position - eyes, self.minds["enemy_velocity"], weapon
        )
        pointing, settled = self._pursuit.follow(believed, *self.gun_hand())
        line = line_of_fire(view.offset, view.enemy_velocity, weapon)
        lines = line_of_fire(sensed["other_offset"] - eyes, sensed["other_velocity"], weapon[:, None])
        lines *= (self.in_sight_s > 0)[..., None]
        error_deg = self._aim_error_deg * view.error_scale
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
        """Duel a skilled duellist. Many lives begin with random weapons, so that it tries them all."""
        no_values = np.zeros((STATES, len(MODES)))
        blank = _arrays(no_values, no_values, FalconNetwork.empty(2))
        learner = cls(arena, new_bot("falcon", arena, blank, settings), learning=True)
        batch = MatchBatch(
            settings.matches,
            "deathmatch",
            players=2,
            arena=arena,
            ticks_per_step=1,
            time_limit_s=settings.time_limit_s,
            score_limit=200,
        )
        rng = np.random.default_rng(seed)
        lineup = Lineup(batch, rng)
        with closing(batch.engine):
            lineup.seat(learner, [0])
            lineup.seat(Duellist(arena), [1])
            batch.reset(True, episode_seeds(seed, settings.matches, "falcon"))
            for tick in range(batch.most_ticks):
                spawned = np.flatnonzero(batch.status_of(0)["spawn_tick"] == tick)
                spawned = spawned[rng.random(len(spawned)) < _ARMED_CHANCE]
                batch.amend_status(0, spawned, weapon=rng.integers(len(WEAPONS), size=(len(spawned), 2)))
                batch.step(lineup.actions())
                if (tick + 1) % 50 == 0:
                    progress(tick + 1, batch.most_ticks)
        return learner.learned()

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        return read_bot_folder(SHIPPED / "falcon-foundry")


def weapon_reward(distance: float, damage: float, a: float, b: float) -> float:
    """Return the paper's reward for a distance and a damage from 0 to 1, scaled to that range too."""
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
    """Read a copy of the bot's network, since learning changes it."""
    nodes = stored.length(bot, "node_weapons")
    return FalconNetwork(
        stored.numbers(bot, "node_boxes", nodes, 4, within=(0, 1)).astype(float),
        stored.indices(bot, "node_weapons", nodes, below=len(WEAPONS)),
        stored.numbers(bot, "node_rewards", nodes).astype(float),
        stored.numbers(bot, "node_uses", nodes, within=stored.COUNTS).astype(float),
    )
