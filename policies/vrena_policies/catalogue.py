"""From what a user calls a policy to the policy itself."""

import importlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import create_model

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, arena_of, load_arena
from vrena_env.documents import Schema, fold, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike
from vrena_env.match.recording import MatchRun
from vrena_env.progress import Progress, silent
from vrena_env.recording.loading import RecordingsLike, load_recordings
from vrena_policies.bot import Bot, load_bot
from vrena_policies.fighting.fighter import Fighter
from vrena_policies.learned import LearnedPolicy
from vrena_policies.policy import Policy

PolicyLike = Policy | Bot | str | os.PathLike[str]

SCRIPTED = {"random": "random_policy:RandomPolicy", "pilot": "pilot.pilot:Pilot"}
KINDS = {
    "lookup": "lookup.navigator:Lookup",
    "casebased": "casebased.navigator:CaseBased",
    "bc": "imitation.bc:BehaviourCloning",
    "neuralgas": "imitation.neuralgas:NeuralGas",
    "irl": "imitation.irl:InverseRL",
    "planner": "planner:Planner",
    "ppo": "reinforcement.ppo:PPO",
    "qlearning": "reinforcement.tabular:QLearning",
    "sarsa": "reinforcement.tabular:Sarsa",
}
FIGHTERS = {"random": "fighting.random_fighter:RandomFighter", "duellist": "fighting.duellist:Duellist"}
"""What stands in a match for `SCRIPTED`."""
FIGHTER_KINDS = {
    "orion": "fighting.orion.orion:Orion",
    "irl-fighter": "fighting.irl_fighter.irl_fighter:IrlFighter",
    "falcon": "fighting.falcon.falcon:Falcon",
}
"""Kinds that play matches alone."""
MATCH_FORMS = {"casebased": "casebased-fighter"}
"""What a navigator's name stands for in a match, and when it is trained on matches."""
ALL_KINDS = KINDS | FIGHTER_KINDS | {"casebased-fighter": "fighting.casebased.fighter:CaseBasedFighter"}


def builtin_policies() -> list[str]:
    return [*SCRIPTED, *KINDS]


def load_policy(policy: PolicyLike, arena: ArenaLike = "contrast") -> Policy:
    """A built-in name, a saved bot, or a user's `module:factory`, which is called with the arena.

    Options follow an `@`, as in `lookup@difficulty=7..10`.
    """
    if isinstance(policy, str) and split_options(policy)[0].lower() in ALL_KINDS.keys() - KINDS:
        raise InputError(f"{policy} is a fighter, and does not run to the flag. Use `vrena match`.")
    return _load(policy, arena, SCRIPTED)


def load_fighter(fighter: PolicyLike, arena: ArenaLike = "contrast") -> Fighter:
    """Like `load_policy`, for a bot that plays matches."""
    named = split_options(fighter)[0].lower() if isinstance(fighter, str) else ""
    runs_only = named in SCRIPTED.keys() - FIGHTERS or (
        named in KINDS.keys() - MATCH_FORMS and not issubclass(kind_of(named), Fighter)
    )
    made = None if runs_only else _load(fighter, arena, FIGHTERS)  # A default bot can take long to make.
    if not isinstance(made, Fighter):
        raise InputError(
            f"{getattr(made, 'name', '') or fighter} runs to the flag, and cannot fight. "
            f"Give a vrena_policies.Fighter, such as: {', '.join(FIGHTERS | FIGHTER_KINDS | MATCH_FORMS)}."
        )
    return made


def _load(policy: PolicyLike, arena: ArenaLike, scripted: Mapping[str, str]) -> Policy:
    if isinstance(policy, Policy):
        return policy
    arena = load_arena(arena)
    if isinstance(policy, Bot):
        return _named(kind_of(policy.manifest.kind, policy.label)(arena, policy), policy.manifest.kind)
    spec = os.fspath(policy)
    target, options = split_options(spec)
    if isinstance(policy, str) and target.lower() in scripted:
        made = call_with_options(_own(scripted[target.lower()]), [arena], options, spec)
    elif isinstance(policy, str) and target.lower() in ALL_KINDS:
        kind = MATCH_FORMS.get(target.lower(), target.lower()) if scripted is FIGHTERS else target.lower()
        made = call_with_options(kind_of(kind), [arena, _default_bot(kind, arena)], options, spec)
    elif Path(target).exists():
        bot = load_bot(target)
        made = call_with_options(kind_of(bot.manifest.kind, bot.label), [arena, bot], options, spec)
        spec = Path(target).resolve().name + spec.removeprefix(target)
    else:
        made = call_with_options(_users_factory(target, scripted), [arena], options, spec)
    if not isinstance(made, Policy):
        raise InputError(
            f"{spec} gave a {type(made).__name__}. It must give an instance of vrena_policies.Policy."
        )
    return _named(made, spec)


def train(
    kind: str,
    recordings: RecordingsLike | None = None,
    *,
    arena: ArenaLike | None = None,
    player: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    resume: Bot | PathLike | None = None,
    checkpoint: Callable[[Bot], None] | None = None,
    progress: Progress = silent,
) -> Bot:
    """Make a bot of a kind. With `player`, it learns from that player's recordings alone.

    A kind that trains for long calls `checkpoint` with the bot so far. It can `resume` from such a bot or
    from a finished one, whose arena and settings are then the defaults.
    """
    learner, kind = kind_of(kind), kind.lower()
    earlier = None if resume is None else _resumed(kind, resume)
    if earlier:
        arena = load_arena(arena or earlier.manifest.arena_file or earlier.manifest.arena)
        learner(arena, earlier)  # This refuses a bot of another arena, or a damaged one.
    chosen = _settings(kind, settings or {}, earlier.manifest.settings if earlier else {})
    if not learner.needs_recordings:
        if recordings or player:
            raise InputError(f"{kind} does not learn from recordings. Leave them out, and --player too.")
        more = {"earlier": earlier, "checkpoint": checkpoint} if learner.resumable else {}
        home = "foundry" if kind in FIGHTER_KINDS else "contrast"
        return learner.train(load_arena(arena or home), (), chosen, seed, progress, **more)
    if not recordings:
        maker = "record pilot" if kind in KINDS else "match duellist --mode deathmatch --out duels"
        raise InputError(f"{kind} learns from recordings. Name some, or make some with `vrena {maker}`.")
    runs = load_recordings(recordings)
    players = sorted({run.info.player for run in runs})
    if player is not None and player not in players:
        raise InputError(f"No recording is by {player!r}. The players are: {', '.join(players[:20])}.")
    runs = [run for run in runs if player in (None, run.info.player)]
    if kind in MATCH_FORMS and any(isinstance(run, MatchRun) for run in runs):
        learner = kind_of(MATCH_FORMS[kind])
    return learner.train(arena_of(runs, arena), runs, chosen, seed, progress)


def kind_of(kind: str, where: str = "vrena train") -> type[LearnedPolicy]:
    if kind.lower() not in ALL_KINDS:
        raise InputError(
            f"{where}: there is no kind of bot called {kind!r}. The kinds are: {', '.join(ALL_KINDS)}."
        )
    return _own(ALL_KINDS[kind.lower()])


def _resumed(kind: str, resume: Bot | PathLike) -> Bot:
    if not kind_of(kind).resumable:
        raise InputError(f"{kind} cannot resume: it trains in one go. Leave out --resume.")
    earlier = resume if isinstance(resume, Bot) else load_bot(resume)
    if earlier.manifest.kind != kind:
        raise InputError(f"{earlier.label} is a {earlier.manifest.kind} bot. Resume from a {kind} bot.")
    return earlier


def _settings(kind: str, given: Mapping[str, Any], earlier: Mapping[str, Any]) -> Schema:
    model = kind_of(kind).Settings
    names = {fold(name): name for name in model.model_fields}
    for name in given:
        if fold(name) not in names:
            raise InputError(
                f"{kind} has no setting {name!r}. Its settings are: {', '.join(model.model_fields)}."
            )
    chosen = {names[fold(name)]: value for name, value in given.items()}
    return validate(model, {**earlier, **chosen}, f"The settings of {kind}")


def _own(place: str) -> Any:
    return pkgutil.resolve_name(f"vrena_policies.{place}")


@lru_cache(maxsize=16)
def _default_bot(kind: str, arena: Arena) -> Bot:
    return kind_of(kind).default_bot(arena)


def _named(policy: Policy, name: str) -> Policy:
    policy.name = name
    return policy


def split_options(spec: str) -> tuple[str, dict[str, str]]:
    match = re.fullmatch(r"(.+)@(\w[\w-]*=[^@]*)", spec)
    if not match or Path(spec).exists():
        return spec, {}
    return match[1], {
        key.strip(): value for key, _, value in (each.partition("=") for each in match[2].split(","))
    }


def call_with_options(
    factory: Callable[..., Any], arguments: list[Any], options: dict[str, str], spec: str
) -> Any:
    """Call a factory with options, each converted to the type of its parameter."""
    if not options:
        return factory(*arguments)
    parameters = list(inspect.signature(factory, eval_str=True).parameters.values())[len(arguments) :]
    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for each in parameters
    }
    return factory(
        *arguments, **dict(validate(create_model("Options", __base__=Schema, **fields), options, spec))
    )


def _users_factory(target: str, scripted: Mapping[str, str]) -> Callable[..., Any]:
    module, _, name = target.rpartition(":")
    if not module or not name.isidentifier():
        builtin = builtin_policies() if scripted is SCRIPTED else [*scripted, *FIGHTER_KINDS, *MATCH_FORMS]
        raise InputError(
            f"There is no policy {target!r}. Give a bot's folder, your own module:factory, "
            f"or one of: {', '.join(builtin)}."
        )
    folder, module = (Path(module).parent, Path(module).stem) if module.endswith(".py") else (Path(), module)
    if str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))
    try:
        factory = getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        raise InputError(f"{target}: {error}. Install it, or run from the folder that holds it.") from None
    if not callable(factory):
        raise InputError(f"{target}: {module} has no class or function {name}. Check the name.")
    return factory
