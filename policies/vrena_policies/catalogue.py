"""From what a user calls a policy to the policy itself."""

import os
import pkgutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, load_arena
from vrena_env.storage.errors import InputError
from vrena_policies.bot import Bot, home_arena, load_bot
from vrena_policies.fighters.fighter import Fighter
from vrena_policies.learned import LearnedPolicy
from vrena_policies.policy import Policy
from vrena_policies.specs import call_with_options, exists, split_options, users_factory

PolicyLike = Policy | Bot | str | os.PathLike[str]

SCRIPTED = {"random": "navigators.random_policy:RandomPolicy", "pilot": "navigators.pilot.pilot:Pilot"}
KINDS = {
    "lookup": "navigators.lookup.navigator:Lookup",
    "casebased": "navigators.casebased.navigator:CaseBased",
    "bc": "navigators.imitation.bc:BehaviourCloning",
    "neuralgas": "navigators.imitation.neuralgas:NeuralGas",
    "irl": "navigators.imitation.irl:InverseRL",
    "planner": "navigators.planner:Planner",
    "ppo": "navigators.ppo:PPO",
    "qlearning": "navigators.tabular:QLearning",
    "sarsa": "navigators.tabular:Sarsa",
}
"""The navigators that are trained and saved."""
FIGHTER_KINDS = {
    "orion": "fighters.orion.orion:Orion",
    "irl-fighter": "fighters.irl_fighter.irl_fighter:IrlFighter",
    "falcon": "fighters.falcon.falcon:Falcon",
}
"""The kinds that only play matches."""
ALL_KINDS = KINDS | FIGHTER_KINDS | {"casebased-fighter": "fighters.casebased.fighter:CaseBasedFighter"}
MATCH_FORMS = {"casebased": "casebased-fighter"}
"""What a navigator's name stands for in a match, and when it is trained on matches."""

_NAVIGATORS = SCRIPTED | KINDS
_FIGHTERS = (
    {"random": "fighters.random_fighter:RandomFighter", "duellist": "fighters.duellist:Duellist"}
    | {kind: place for kind, place in ALL_KINDS.items() if kind not in KINDS}
    | {name: ALL_KINDS[kind] for name, kind in MATCH_FORMS.items()}
)


def builtin_policies() -> list[str]:
    return list(_NAVIGATORS)


def load_policy(policy: PolicyLike, arena: ArenaLike | None = None) -> Policy:
    """A built-in name, a saved bot, or a user's `module:factory`, which is called with the arena.

    Options follow an `@`, as in `lookup@difficulty=7..10`. The arena is by default a saved bot's own,
    and otherwise Contrast.
    """
    made = _load(policy, arena, _NAVIGATORS)
    if made is None or isinstance(made, Fighter):
        name = getattr(made, "name", "") or policy
        raise InputError(f"{name} is a fighter, and does not run to the flag. Use `vrena match`.")
    return made


def load_fighter(fighter: PolicyLike, arena: ArenaLike | None = None) -> Fighter:
    """Like `load_policy`, for a bot that plays matches."""
    made = _load(fighter, arena, _FIGHTERS)
    if not isinstance(made, Fighter):
        raise InputError(
            f"{getattr(made, 'name', '') or fighter} runs to the flag, and cannot fight. "
            f"Give a vrena_policies.Fighter, such as: {', '.join(_FIGHTERS)}."
        )
    return made


def kind_of(kind: str, where: str = "vrena train") -> type[LearnedPolicy]:
    if kind.lower() not in ALL_KINDS:
        raise InputError(
            f"{where}: there is no kind of bot called {kind!r}. The kinds are: {', '.join(ALL_KINDS)}."
        )
    return _own(ALL_KINDS[kind.lower()])


def _load(policy: PolicyLike, arena: ArenaLike | None, builtin: Mapping[str, str]) -> Policy | None:
    """None for a name that is built in for the other game, since its default bot can take long to make."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Bot):
        return _from_bot(policy, arena, {}, policy.manifest.kind)
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"{policy!r} is no policy. Give a name, a bot, or an instance of Policy.")
    spec = os.fspath(policy)
    target, options = split_options(spec)
    name = target.lower() if isinstance(policy, str) else ""
    if name in builtin:
        factory = _own(builtin[name])
    elif name in _NAVIGATORS | _FIGHTERS:
        return None
    elif exists(target):
        return _from_bot(load_bot(target), arena, options, Path(target).resolve().name + spec[len(target) :])
    elif not (factory := users_factory(target)):
        raise InputError(
            f"There is no policy {target[:200]!r}. Give a bot's folder, your own module:factory, "
            f"or one of: {', '.join(builtin)}."
        )
    arena = load_arena(arena or "contrast")
    arguments = [arena, _default_bot(factory, arena)] if name in ALL_KINDS else [arena]
    return _named(call_with_options(factory, arguments, options, spec), spec)


def _from_bot(bot: Bot, arena: ArenaLike | None, options: dict[str, str], name: str) -> Policy:
    kind = kind_of(bot.manifest.kind, bot.label)
    arguments = [load_arena(arena) if arena else home_arena(bot), bot]
    return _named(call_with_options(kind, arguments, options, name), name)


def _own(place: str) -> Any:
    return pkgutil.resolve_name(f"vrena_policies.{place}")


@lru_cache(maxsize=16)
def _default_bot(kind: type[LearnedPolicy], arena: Arena) -> Bot:
    return kind.default_bot(arena)


def _named(made: object, name: str) -> Policy:
    if not isinstance(made, Policy):
        raise InputError(
            f"{name} gave a {type(made).__name__}. It must give an instance of vrena_policies.Policy."
        )
    if not hasattr(made, "arena"):
        raise InputError(f"{name} has no arena. Call super().__init__(arena) in its constructor.")
    made.name = name
    return made
