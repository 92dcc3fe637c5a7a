"""Reads a bot's arrays and settings, and checks their shapes, types and ranges.

Kernels trust these arrays, so every policy takes them out through this module. In a shape, None stands for
any length but zero.
"""

from collections.abc import Mapping

import numpy as np

from vrena_env.storage.documents import Model, validate
from vrena_policies.bot import Bot, damaged

Range = tuple[float, float]
USUAL: Range = -1e6, 1e6
"""Wide enough for metres and weights, and so narrow that their products stay finite in single precision."""
COUNTS: Range = 0, 1e15


def settings(bot: Bot, model: type[Model]) -> Model:
    return validate(model, bot.manifest.settings, f"{bot.label}, in its settings")


def length(bot: Bot, name: str) -> int:
    """Count the rows of an array that may be empty or missing."""
    return (*np.shape(bot.arrays.get(name, ())), 0)[0]


def numbers(bot: Bot, name: str, *shape: int | None, within: Range = USUAL) -> np.ndarray:
    """Read an array of floats, in at least single precision."""
    values = _checked(bot, name, shape, "f", within)
    return values.astype(np.promote_types(values.dtype, np.float32), copy=False)


def whole_numbers(bot: Bot, name: str, *shape: int | None, within: Range) -> np.ndarray:
    return _checked(bot, name, shape, "iu", within).astype(np.int64, copy=False)


def indices(bot: Bot, name: str, *shape: int | None, below: int) -> np.ndarray:
    return whole_numbers(bot, name, *shape, within=(0, below - 1))


def flags(bot: Bot, name: str, *shape: int | None) -> np.ndarray:
    return _checked(bot, name, shape, "biu", (0, 1)).astype(bool, copy=False)


def ticks(bot: Bot, row: np.dtype, highest: Mapping[str, int]) -> np.ndarray:
    """Read recordings that are laid end to end, as records of the type `row`.

    The bot has an array for each field, and `rows_left` counts down to each recording's end. A field of whole
    numbers must be 0 or 1, unless it has a `highest` value.
    """
    left = whole_numbers(bot, "rows_left", None, within=COUNTS)
    counts_down = (left[:-1] == left[1:] + 1) | (left[:-1] == 0)
    if left[-1] != 0 or not counts_down.all():
        raise damaged(bot, "its rows do not add up to recordings")
    highest = {**highest, "rows_left": len(left)}
    columns = {}
    for name in row.names or ():
        allowed = ("f", USUAL) if row[name].base.kind == "f" else ("biu", (0, highest.get(name, 1)))
        columns[name] = _checked(bot, name, (len(left), *row[name].shape), *allowed)
    rows = np.zeros(len(left), row)
    for name, values in columns.items():
        rows[name] = values
    return rows


def _checked(bot: Bot, name: str, shape: tuple[int | None, ...], kinds: str, within: Range) -> np.ndarray:
    values = bot.arrays.get(name)
    if values is None or not _has_shape(values, shape):
        raise damaged(bot, f"the array {name} is missing or has the wrong shape")
    if values.dtype.kind not in kinds:
        raise damaged(bot, f"the array {name} has the wrong type, {values.dtype}")
    if values.size and not within[0] <= float(values.min()) <= float(values.max()) <= within[1]:
        raise damaged(bot, f"the array {name} is out of range")
    return values


def _has_shape(values: np.ndarray, shape: tuple[int | None, ...]) -> bool:
    return values.ndim == len(shape) and all(
        actual > 0 if wanted is None else actual == wanted
        for wanted, actual in zip(shape, values.shape, strict=True)
    )
