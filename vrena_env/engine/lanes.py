"""SIMD lanes: several floats that compiled code treats as one number, so that one instruction serves all.

Arithmetic, comparisons, `abs`, `math.sqrt`, `math.copysign` and `np.floor` work on lanes as on floats, and
round the same way. So a formula with `where` in place of `if` gives equal results on one float and on many.

Plain Python has only one lane, and each function's body shows its meaning for that. The calls of `define` at
the end say how it is compiled for many.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from vrena_env.engine import instructions
from vrena_env.engine.wide import arithmetic, broadcast, define, intrinsic

WIDTH = 8
"""The lanes of a block of boxes or faces: one of the widest registers."""
LANE_COUNT = 16
"""The lanes of players. Two registers' worth, so that one half works while the other waits for a result."""
Lanes = Any
"""`WIDTH` or `LANE_COUNT` floats, or one."""
Mask = Any
"""A boolean for each lane."""


def lane_count() -> int:
    """`LANE_COUNT` in compiled code."""
    return 1


def spread(value: float) -> Lanes:
    """The same value in each of `WIDTH` lanes."""
    return value


def where(mask: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """`chosen` in the lanes where the mask is true, and `otherwise` in the rest."""
    return chosen if mask else otherwise


def lane(values: Lanes, slot: int) -> float:
    """The value in one lane."""
    return values


def listed(values: Lanes) -> Sequence[float]:
    """The lanes copied to memory. A loop over them is faster this way than with `lane`."""
    return [values]


def listed_indices(values: Lanes) -> Sequence[int]:
    """`listed`, as whole numbers."""
    return [int(values)]


def with_lane(values: Lanes, slot: int, value: float) -> Lanes:
    """The same lanes, with one replaced."""
    return value


def least(values: Lanes) -> float:
    """The smallest lane. None may be NaN."""
    return values


def least_of_each(a: Lanes, b: Lanes) -> tuple[float, float]:
    """`least` twice, in half the instructions."""
    return a, b


def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a·b + c, fused where the processor can. That rounds differently, so the dynamics must not use it."""
    return a * b + c


def bits(mask: Mask) -> int:
    """A bit for each lane that is true."""
    return int(mask)


def mask_of(number: int) -> Mask:
    """The reverse of `bits`, with `LANE_COUNT` lanes."""
    return bool(number)


def lowest_bit(number: int) -> int:
    """The position of the lowest bit that is set."""
    return (number & -number).bit_length() - 1


def lanes_at(block: np.ndarray, row: int) -> Lanes:
    """One row of a block from `as_blocks`."""
    return block[row, 0]


def prefetch(values: np.ndarray, at: int) -> None:
    """Start to fetch an item into the processor's cache. `at` indexes the flattened array."""


def looked_up(values: np.ndarray, index: Lanes) -> Lanes:
    """Each lane's item of a contiguous array of int32."""
    return float(values[int(index)])


def columns(table: np.ndarray, row: Lanes) -> tuple[Lanes, ...]:
    """Each lane's row of a contiguous table that is `WIDTH` floats wide."""
    return tuple(table[int(row)])


def fours(values: np.ndarray, index: Lanes, offset: int) -> tuple[Lanes, ...]:
    """Four consecutive items for each lane, from `index + offset` in the flattened array of float32."""
    return tuple(values.ravel()[int(index) + offset :][:4].tolist())


def aligned(values: np.ndarray) -> np.ndarray:
    """A contiguous copy that starts where a line of the processor's cache does."""
    memory = np.empty(values.size + WIDTH)
    start = -memory.ctypes.data % 64 // 8
    copy = memory[start : start + values.size].reshape(values.shape)
    copy[:] = values
    return copy


def as_blocks(groups: np.ndarray) -> np.ndarray:
    """Groups of `WIDTH` records, turned so that a record is a lane."""
    return aligned(groups.transpose(0, 2, 1))


def _array(item: types.Type, axes: int) -> types.Array:
    return types.Array(item, axes, "C")


_FLOAT = types.float64
_BOOL = types.boolean
_INT = types.int64
_BLOCK, _BLOCK_MASK = arithmetic(WIDTH)
_PLAYERS, _PLAYERS_MASK = arithmetic(LANE_COUNT)
define(lane_count, (), _INT, lambda builder: instructions.I64(LANE_COUNT))
define(spread, (_FLOAT,), _BLOCK, lambda builder, value: broadcast(builder, value, WIDTH))
define(mask_of, (_INT,), _PLAYERS_MASK, partial(instructions.mask_of, lanes=LANE_COUNT))
define(lowest_bit, (_INT,), _INT, lambda builder, number: builder.cttz(number, cgutils.true_bit))
define(lane, (_FLOAT, _INT), _FLOAT, lambda builder, value, slot: value)
define(with_lane, (_FLOAT, _INT, _FLOAT), _FLOAT, lambda builder, old, slot, new: new)
define(listed, (_PLAYERS,), types.CPointer(_FLOAT), instructions.listed)
define(listed_indices, (_PLAYERS,), types.CPointer(_INT), instructions.listed_indices)
define(least, (_BLOCK,), _FLOAT, intrinsic(f"vector.reduce.fmin.v{WIDTH}f64", ir.DoubleType(), "nnan"))
define(least_of_each, (_BLOCK, _BLOCK), types.UniTuple(_FLOAT, 2), instructions.least_of_each)
define(multiply_add, (_BLOCK,) * 3, _BLOCK, intrinsic(f"fmuladd.v{WIDTH}f64"))
define(lanes_at, (_array(_FLOAT, 2), _INT), _BLOCK, instructions.row_of)
for _kind, _mask in (_FLOAT, _BOOL), (_BLOCK, _BLOCK_MASK), (_PLAYERS, _PLAYERS_MASK):
    define(where, (_mask, _kind, _kind), _kind, ir.IRBuilder.select)
    define(bits, (_mask,), _INT, instructions.bits)
for _kind in _BLOCK, _PLAYERS:
    define(lane, (_kind, _INT), _FLOAT, ir.IRBuilder.extract_element)
    define(
        with_lane, (_kind, _INT, _FLOAT), _kind, lambda b, old, slot, new: b.insert_element(old, new, slot)
    )
for _kind in _FLOAT, _PLAYERS:
    define(looked_up, (_array(types.int32, 1), _kind), _kind, instructions.looked_up)
    define(columns, (_array(_FLOAT, 2), _kind), types.UniTuple(_kind, WIDTH), instructions.columns)
    define(fours, (_array(types.float32, 4), _kind, _INT), types.UniTuple(_kind, 4), instructions.fours)
for _values in _array(types.float32, 4), _array(_FLOAT, 1), _array(types.uint32, 1):
    define(prefetch, (_values, _INT), types.none, instructions.prefetch)
