"""Parses the text that names a policy: `target@option=value,...`, where a target may be `module:factory`."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack, get_args, get_origin, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from vrena_env.storage.documents import fold
from vrena_env.storage.errors import InputError


def exists(name: str) -> bool:
    """Whether the text is the path of a file or a folder."""
    return os.path.exists(name)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def split_options(spec: str) -> tuple[str, dict[str, str]]:
    """Split a policy's text into its target and its options. A path that contains an `@` stays whole."""
    target, _, listed = spec.rpartition("@")
    if not target or not re.match(r"\s*\w[\w-]*\s*=", listed) or exists(spec):
        return spec, {}
    options: dict[str, str] = {}
    for name, equals, value in (option.partition("=") for option in listed.split(",")):
        if not equals or fold(name) in map(fold, options):
            raise InputError(f"{spec}: give each option once, as in {target}@name=value,other=value.")
        options[name.strip()] = value.strip()
    return target, options


def options_of(factory: Callable[..., Any], arguments: int) -> dict[str, Any]:
    """Return the type of each option that a factory takes after its first `arguments` parameters."""
    types: dict[str, Any] = {}
    for parameter in list(inspect.signature(factory).parameters.values())[arguments:]:
        if get_origin(parameter.annotation) is Unpack:
            types |= get_type_hints(get_args(parameter.annotation)[0], include_extras=True)
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            types[parameter.name] = _type_of(parameter, factory)
    return types


def call_with_options(
    factory: Callable[..., Any], arguments: list[Any], options: dict[str, str], spec: str
) -> Any:
    """Call a factory with options, each converted to the type of its parameter."""
    try:
        signature = inspect.signature(factory)
    except ValueError:
        raise InputError(f"{spec} is built into Python. Name a class or a function of your own.") from None
    types = options_of(factory, len(arguments))
    keywords = {}
    names = {fold(name): name for name in types}
    takes_any = any(
        each.kind is each.VAR_KEYWORD and get_origin(each.annotation) is not Unpack
        for each in signature.parameters.values()
    )
    for given, text in options.items():
        if fold(given) not in names and not takes_any:
            raise InputError(
                f"{spec} has no option {given!r}. Its options are: {', '.join(types) or 'none'}."
            )
        name = names.get(fold(given), given)
        keywords[name] = _converted(text, types.get(name, str), f"{spec}, at {name}")
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{spec}: {error}. It is called with the arena, and the options after @.") from None
    return factory(*arguments, **keywords)


def users_factory(target: str) -> Callable[..., Any] | None:
    """Import what `module:name` or `folder/file.py:name` stands for. Return None for any other text."""
    place, _, name = target.rpartition(":")
    file = Path(place) if place.endswith(".py") else None
    module = file.stem if file else place
    if not name.isidentifier() or not all(module.split(".")):
        return None
    if file and not exists(place):
        raise InputError(f"{target}: there is no file {place}. Check the path.")
    folder = str((file.parent if file else Path()).resolve())
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        loaded = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{target}: {error}. Install it, or run from the folder that holds it.") from None
    if file and Path(getattr(loaded, "__file__", None) or "").resolve() != file.resolve():
        raise InputError(f"{target}: another module is called {module} too. Rename your file.")
    factory = getattr(loaded, name, None)
    if not callable(factory):
        raise InputError(f"{target}: {module} has no class or function {name}. Check the name.")
    if inspect.isabstract(factory):
        missing = " and ".join(sorted(factory.__abstractmethods__))
        raise InputError(f"{target} lacks the method {missing}. Add it.")
    return factory


def _type_of(parameter: inspect.Parameter, factory: Callable[..., Any]) -> Any:
    """Return a parameter's annotation, or else the type of its default."""
    annotation = parameter.annotation
    if isinstance(annotation, str):
        # Not `get_type_hints`, since the other annotations may name what only type checkers import.
        try:
            annotation = eval(annotation, vars(inspect.getmodule(factory)))
        except (NameError, AttributeError, TypeError, SyntaxError):
            annotation = parameter.empty
    if annotation is not parameter.empty:
        return annotation
    return {bool: bool, int: int | float, float: float}.get(type(parameter.default), str)


def _converted(text: str, wanted: Any, place: str) -> Any:
    """Convert an option's text to its type. `place` begins the error message."""
    try:
        return TypeAdapter(wanted, config={"allow_inf_nan": False}).validate_python(text)
    except ValidationError as error:
        raise InputError(f"{place}: {error.errors()[0]['msg']}, but it is {text[:40]!r}.") from None
    except PydanticUserError:
        raise InputError(f"{place}: text cannot become its type. Take a str there, and convert it.") from None
