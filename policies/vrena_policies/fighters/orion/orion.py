"""A behaviour tree over navigation, a neural aim model for each weapon, and an IOHMM for close combat.

After Buche, Even and Soler, "Autonomous virtual player in a video game imitating human players: the ORION
framework".
"""

from collections import deque
from collections.abc import Iterable
from typing import Unpack

import numpy as np
from pydantic import Field

from vrena_env.arena.arena import Arena
from vrena_env.arena.combat import WEAPON_NAMES
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, damaged, new_bot, read_bot_folder
from vrena_policies.fighters.combatant import BodyOptions, LearnedCombatant, View
from vrena_policies.fighters.encounters import encounters
from vrena_policies.fighters.orion import aim, footwork, iohmm
from vrena_policies.fighters.orion.footwork import INPUTS, MOVES, STAND, STEP_TICKS
from vrena_policies.fighters.orion.tree import Node, action, condition, every, selector, sequence
from vrena_policies.learned import SHIPPED

_LEAST_EXAMPLES, _LEAST_STEPS = 300, 10
_TRIGGER_TICKS = 5
_LEARNS_EVERY_TICKS, _ONLINE_ROUNDS, _REMEMBERED_SPELLS = 250, 3, 500
_TRUST_STEPS = 5.0  # What each distribution of the saved model counts for, against what it sees in play.


class OrionSettings(Schema):
    close_m: float = Field(default=15.0, ge=1, le=100, description="Close combat is nearer than this.")
    states: int = Field(default=4, ge=1, le=16, description="Hidden states of close combat.")
    restarts: int = Field(
        default=4, ge=1, le=100, description="Tries at fitting them, of which the best stays."
    )
    width: int = Field(default=16, ge=1, le=256, description="Hidden units of each aim network.")
    rounds: int = Field(default=200, ge=1, le=10_000, description="The most iterations of each fit.")


class Orion(LearnedCombatant):
    """With `learning`, it watches how its enemies move at close range, and refits its own model to that."""

    Settings = OrionSettings

    def __init__(
        self, arena: Arena, bot: Bot, *, learning: bool = False, **body: Unpack[BodyOptions]
    ) -> None:
        super().__init__(arena, bot, **body)
        settings = stored.settings(bot, OrionSettings)
        self._close_m, lead = settings.close_m, (len(INPUTS), settings.states)
        self._aim_models = [aim.AimModel.read(bot, name) for name in WEAPON_NAMES]
        self.close_combat = self._saved = iohmm.IOHMM(
            _chances(bot, "start", *lead),
            _chances(bot, "transitions", *lead, settings.states),
            _chances(bot, "emissions", *lead, len(MOVES)),
        )
        self._learning = learning

    def _grow_tree(self) -> Node:
        fighting = condition(lambda view: view.fighting)
        close = condition(lambda view: view.distance_m < self._close_m)
        online = every(STEP_TICKS, action(self._store)), every(_LEARNS_EVERY_TICKS, action(self._learn))
        return sequence(
            *(online if self._learning else ()),
            selector(
                sequence(fighting, close, action(self._dodge), action(self._aim_and_shoot)),
                sequence(fighting, action(self._break_off), action(self._aim_and_shoot)),
                action(self._break_off),  # Navigation is what the body does when it has no other order.
            ),
        )

    def prepare(self, worlds: int, rng: np.random.Generator) -> None:
        self._tree = self._grow_tree()  # Here, so that a copy's nodes act on the copy.
        self.close_combat = self._saved
        self._state, self._move = np.full((2, worlds), -1)
        self._goal, self._nerve = np.zeros((worlds, 3)), np.ones(worlds)
        self._watched: deque[list[np.ndarray]] = deque(maxlen=_REMEMBERED_SPELLS)
        self._watching: dict[tuple[int, int], list[np.ndarray]] = {}

    def decide(self, view: View) -> None:
        self._tree(view, np.ones(len(self.rows), bool))

    def learned(self) -> Bot:
        """The bot with what it has learned in play, ready to save."""
        summary = self.bot.manifest.summary | {"steps_watched_in_play": sum(map(len, self._watched))}
        manifest = self.bot.manifest.model_copy(update={"summary": summary})
        return Bot(manifest, {**self.bot.arrays, **self.close_combat._asdict()})

    def _aim_and_shoot(self, view: View, rows: np.ndarray) -> None:
        self.draw_strongest(view)
        hand, weapon = self.gun_hand()[0], self.weapon(view)
        if view.tick % _TRIGGER_TICKS == 0:  # A draw on each tick would make the trigger flutter.
            self._nerve[rows] = view.rng.random(rows.sum())
        for kind in np.unique(weapon[rows]):
            own = rows & (weapon == kind)
            inputs = aim.features(hand[own], view.offset[own], view.velocity[own], view.enemy_velocity[own])
            noise = view.rng.standard_normal((len(inputs), 2)) * view.clumsiness[own, None]
            self.orders["aim"][own], chance = self._aim_models[kind].respond(hand[own], inputs, noise)
            self.orders["fire"][own] = chance > self._nerve[own]

    def _dodge(self, view: View, rows: np.ndarray) -> None:
        due = rows & ((self._state < 0) | (view.tick % STEP_TICKS == 0))
        if due.any():
            inputs = footwork.situation(view.distance_m[due], view.sensed["since_hurt_s"][due], self._close_m)
            self._state[due], self._move[due] = self.close_combat.step(self._state[due], inputs, view.rng)
            self._goal[due] = self.stride(
                view.position[due], footwork.direction_of(self._move[due], view.offset[due])
            )
        self.orders["goal"][rows], self.orders["still"][rows] = self._goal[rows], self._move[rows] == STAND

    def _break_off(self, view: View, rows: np.ndarray) -> None:
        self._state[rows] = -1

    def _store(self, view: View, rows: np.ndarray) -> None:
        """Note a step of each enemy's close combat. The enemy is hurt when this fighter has hit."""
        inputs = footwork.situation(view.distance_m, view.sensed["since_hit_s"], self._close_m)
        steps = np.column_stack([inputs, footwork.move_of(view.enemy_velocity, -view.offset)])
        before, self._watching = self._watching, {}
        for row in np.flatnonzero(view.fighting & view.seen & (view.distance_m < self._close_m)).tolist():
            pair = row, int(self.minds["enemy"][row])
            spell = self._watching[pair] = before.get(pair, [])
            if not spell:
                self._watched.append(spell)
            spell.append(steps[row])

    def _learn(self, view: View, rows: np.ndarray) -> None:
        if self._watched:
            spells = [np.array(spell) for spell in self._watched]
            self.close_combat = iohmm.fit(
                self.close_combat, spells, _ONLINE_ROUNDS, self._saved, _TRUST_STEPS
            )[0]

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: OrionSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        rng, lives = np.random.default_rng(seed), encounters("orion", arena, recordings)
        weapons, inputs, outputs = aim.examples(lives)
        spells = [spell for life in lives for spell in footwork.sequences(life, settings.close_m)]
        if len(weapons) < _LEAST_EXAMPLES:
            raise InputError(
                "Too little shooting: orion needs 6 s of aiming at an enemy. Record more matches."
            )
        if (steps := sum(map(len, spells))) < _LEAST_STEPS:
            raise InputError(
                f"Too little close combat: there are {steps} steps within {settings.close_m:g} m of an "
                f"enemy, and orion needs {_LEAST_STEPS}. Record more matches, or set a larger close_m."
            )
        arrays: dict[str, np.ndarray] = {}
        fits, total = [], len(WEAPON_NAMES) + settings.restarts
        rare = np.bincount(weapons, minlength=len(WEAPON_NAMES)) < _LEAST_EXAMPLES
        for kind, name in enumerate(WEAPON_NAMES):
            own = (weapons == kind) | rare[kind]
            aim_model = aim.AimModel.fit(inputs[own], outputs[own], settings.width, settings.rounds, rng)
            arrays |= aim_model.arrays(name)
            progress(kind + 1, total)
        for _ in range(settings.restarts):
            guess = iohmm.IOHMM.random(len(INPUTS), settings.states, len(MOVES), rng)
            fits.append(iohmm.fit(guess, spells, settings.rounds))
            progress(len(WEAPON_NAMES) + len(fits), total)
        model, likelihood = max(fits, key=lambda each: each[1])
        summary = {
            "aiming_ticks": {name: int((weapons == kind).sum()) for kind, name in enumerate(WEAPON_NAMES)},
            "taught_by_all_weapons": [name for kind, name in enumerate(WEAPON_NAMES) if rare[kind]],
            "close_combat_steps": steps,
            "log_likelihood_per_step": round(likelihood, 3),
        }
        return new_bot("orion", arena, arrays | model._asdict(), settings, summary)

    @classmethod
    def default_bot(cls, arena: Arena) -> Bot:
        return read_bot_folder(SHIPPED / "orion-foundry")


def _chances(bot: Bot, name: str, *shape: int) -> np.ndarray:
    table = stored.numbers(bot, name, *shape, within=(1e-30, 1)).astype(float)
    if not np.allclose(table.sum(axis=-1), 1, atol=1e-3):
        raise damaged(bot, f"the array {name} does not hold chances")
    return table
