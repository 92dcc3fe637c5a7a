"""Eight floats that compiled code treats as one number, so that one instruction serves them all.

Arithmetic, comparisons, `abs`, `math.sqrt`, `math.copysign` and `np.floor` work on lanes as on floats, and
round the same way. A formula with `where` in place of `if` so runs on one float or on eight, with equal
results. Each function here shows its meaning for one lane, which is all that plain Python has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from vrena_env.engine.wide import BOOLEANS, FLOATS, VECTOR, WIDTH, broadcast, define, intrinsic

Lanes = Any
"""`WIDTH` floats, or one."""
Mask = Any
"""A boolean for each lane."""


def width() -> int:
    """How many lanes there are: `WIDTH` in compiled code."""
    return 1


def spread(value: float) -> Lanes:
    """The same value in every lane."""
    return value


def where(mask: Mask, chosen: Lanes, otherwise: Lanes) -> Lanes:
    return chosen if mask else otherwise


def lane(values: Lanes, slot: int) -> float:
    return values


def with_lane(values: Lanes, slot: int, value: float) -> Lanes:
    return value


def least(values: Lanes) -> float:
    """The smallest lane. None may be NaN."""
    return values


def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """One instruction where the processor has it. That rounds otherwise, so it is not for the dynamics."""
    return a * b + c


def bits(mask: Mask) -> int:
    """A bit for each lane that is true."""
    return int(mask)


def mask_of(number: int) -> Mask:
    """The reverse of `bits`."""
    return bool(number)


def lowest_bit(number: int) -> int:
    return (number & -number).bit_length() - 1


def lanes_at(block: np.ndarray, row: int) -> Lanes:
    """One row of a block from `as_blocks`."""
    return block[row, 0]


def prefetch(values: np.ndarray) -> None:
    """Start to fetch a contiguous row's first bytes into the processor's cache."""


def as_blocks(groups: np.ndarray) -> np.ndarray:
    """Groups of `WIDTH` records, turned so that a record is a lane, and aligned to the processor's cache."""
    count, _, length = groups.shape
    memory = np.empty(groups.size + WIDTH)
    blocks = memory[-memory.ctypes.data % 64 // 8 :][: groups.size].reshape(count, length, WIDTH)
    blocks[:] = groups.transpose(0, 2, 1)
    return blocks


_FLOAT, _BOOL, _INT = types.float64, types.boolean, types.int64
_I64, _BITS, _MASK = ir.IntType(64), ir.IntType(WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_DATA = 4  # Where Numba keeps an array's pointer.


def _row(builder: ir.IRBuilder, block: ir.Value, row: ir.Value) -> ir.Value:
    rows = builder.bitcast(builder.extract_value(block, _DATA), VECTOR.as_pointer())
    return builder.load(builder.gep(rows, [row]), align=8)


def _prefetch(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    start = builder.bitcast(builder.extract_value(values, _DATA), cgutils.voidptr_t)
    read, keep, data = map(cgutils.int32_t, (0, 3, 1))
    intrinsic("prefetch", ir.VoidType())(builder, start, read, keep, data)
    return cgutils.voidptr_t(None)


define(width, (), _INT, lambda builder: _I64(WIDTH))
define(spread, (_FLOAT,), FLOATS, broadcast)
define(where, (_BOOL, _FLOAT, _FLOAT), _FLOAT, ir.IRBuilder.select)
define(where, (BOOLEANS, FLOATS, FLOATS), FLOATS, ir.IRBuilder.select)
define(lane, (_FLOAT, _INT), _FLOAT, lambda builder, value, slot: value)
define(lane, (FLOATS, _INT), _FLOAT, ir.IRBuilder.extract_element)
define(with_lane, (_FLOAT, _INT, _FLOAT), _FLOAT, lambda builder, old, slot, new: new)
define(with_lane, (FLOATS, _INT, _FLOAT), FLOATS, lambda b, old, slot, new: b.insert_element(old, new, slot))
define(least, (FLOATS,), _FLOAT, intrinsic(f"vector.reduce.fmin.v{WIDTH}f64", ir.DoubleType(), "nnan"))
define(multiply_add, (FLOATS,) * 3, FLOATS, intrinsic(f"fmuladd.v{WIDTH}f64"))
define(bits, (_BOOL,), _INT, lambda builder, mask: builder.zext(mask, _I64))
define(bits, (BOOLEANS,), _INT, lambda builder, mask: builder.zext(builder.bitcast(mask, _BITS), _I64))
define(mask_of, (_INT,), BOOLEANS, lambda builder, n: builder.bitcast(builder.trunc(n, _BITS), _MASK))
define(lowest_bit, (_INT,), _INT, lambda builder, number: builder.cttz(number, cgutils.true_bit))
define(lanes_at, (types.Array(_FLOAT, 2, "C"), _INT), FLOATS, _row)
for _item in types.float32, types.float64, types.uint32:
    define(prefetch, (types.Array(_item, 1, "C"),), types.none, _prefetch)
