"""Reading text, JSON and TOML as people save them, and checking them against a schema."""

import codecs
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, is_file

MEGABYTE = 1 << 20
Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")
Many = Annotated[list[Item], Field(fail_fast=True)]
"""A list whose check stops at the first fault. A million bad items would otherwise make a million errors."""
ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

_KINDS: dict[type, str] = {list: "a list", dict: "a table", type(None): "null"}
_MOST_KEYS = 1000
_JSON_VALUES_PER_MB = 100_000
# Python's TOML reader takes quadratic memory for a dotted key, and reads numbers that it cannot print.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_ENDLESS_TOML = re.compile(rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{32}}|\b0[xob][\da-fA-F_]{{1000}}")


class Schema(BaseModel):
    """A frozen record of finite numbers, whose keys match in any letter case and with any separators."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return data
        if len(data) > _MOST_KEYS:
            raise ValueError(f"there are over {_MOST_KEYS:,} keys. Remove those that do not belong")
        names = {fold(name): name for name in cls.model_fields}
        matched = {names.get(fold(str(key)), key): value for key, value in data.items()}
        if len(matched) < len(data):
            raise ValueError("a key is given twice, in different spellings")
        return matched


def fold(name: str) -> str:
    """A name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def check_size(path: PathLike, limit_mb: int) -> None:
    """Refuse what is missing, empty or over the limit."""
    path = Path(path)
    if not is_file(path):
        problem = "this is not a file" if os.path.lexists(path) else "no such file"
        raise InputError(f"{path}: {problem}. Check the path.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty. Save or copy it again.")
    if size > limit_mb * MEGABYTE:
        raise InputError(
            f"{path}: {size / MEGABYTE:.0f} MB is over the limit of {limit_mb} MB. Split the file."
        )


def decode(data: bytes, path: PathLike) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, with plain newlines."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf-16"] if utf16 else ["utf-8-sig", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: this is not a text file. Save it as UTF-8 text.")


def lines_of(text: str) -> Iterator[str]:
    """Each line with its newline. A list of them all can take many times the text's memory."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def read_text(path: PathLike, limit_mb: int = 16) -> str:
    check_size(path, limit_mb)
    return decode(Path(path).read_bytes(), path)


def read_json(path: PathLike, limit_mb: int = 16) -> Any:
    return parse_json(read_text(path, limit_mb), path, limit_mb)


def check_json_values(text: str, path: PathLike, limit_mb: int) -> None:
    """Refuse text that is dense with values, each of which takes some fifty bytes once it is read."""
    if sum(map(text.count, ",[{")) > (most := limit_mb * _JSON_VALUES_PER_MB):
        raise InputError(f"{path}: the JSON has over {most:,} values. Split the file.")


def parse_json(text: str, path: PathLike, limit_mb: int = 16) -> Any:
    check_json_values(text, path, limit_mb)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(
            f"{path}, {place}: {error.msg}. Mend the JSON there, or copy the file again."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply, or a number is too long to read.") from None


def read_toml(path: PathLike, limit_mb: int = 4) -> dict[str, Any]:
    text = read_text(path, limit_mb)
    if endless := _ENDLESS_TOML.search(text):
        line = text.count("\n", 0, endless.end()) + 1
        raise InputError(f"{path}, line {line}: a key is nested too deeply, or a number is too long to read.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: the TOML is nested too deeply to read.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}. Mend the TOML there.") from None


def check_version(found: object, newest: int, path: PathLike) -> None:
    """Refuse a file that a later release wrote. Call it before `validate`, since such a file has new keys."""
    if isinstance(found, int | float) and found > newest:
        raise InputError(
            f"{path}: the format version is {found}, and this Vrena reads up to {newest}. Upgrade Vrena."
        )


def validate(model: type[Model], data: object, path: PathLike) -> Model:
    """Check `data` against a schema, and name the place of the first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in fault["loc"])
        mends = {
            "missing": "this is missing. Add it",
            "extra_forbidden": "this key is unknown. Check its spelling, or remove it",
            "value_error": fault["msg"].removeprefix("Value error, ").rstrip("."),
        }
        given = fault["input"]
        shown = _KINDS.get(type(given)) or repr(str(given)[:40])
        problem = mends.get(fault["type"], f"{fault['msg']}, but it is {shown}")
        raise InputError(f"{path}, at {place.lstrip('.') or 'the top level'}: {problem}.") from None
