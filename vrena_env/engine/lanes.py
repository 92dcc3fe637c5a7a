"""Eight floats that compiled code treats as one number, so that one instruction serves them all.

Arithmetic, comparisons, `abs`, `math.sqrt`, `math.copysign` and `np.floor` work on lanes as on floats, and
round the same way. A formula with `where` in place of `if` so runs on one float or on eight, with equal
results. Each function here shows its meaning for one lane, which is all that plain Python has.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from vrena_env.engine.wide import BOOLEANS, FLOATS, VECTOR, WIDTH, broadcast, define, intrinsic, shuffle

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


def listed(values: Lanes) -> Sequence[float]:
    """The lanes in memory, for a loop over them, where `lane` would hold up the arithmetic."""
    return [values]


def listed_indices(values: Lanes) -> Sequence[int]:
    return [int(values)]


def with_lane(values: Lanes, slot: int, value: float) -> Lanes:
    return value


def least(values: Lanes) -> float:
    """The smallest lane. None may be NaN."""
    return values


def least_of_each(a: Lanes, b: Lanes) -> tuple[float, float]:
    """`least` twice, in half the instructions."""
    return a, b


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


def looked_up(values: np.ndarray, index: Lanes) -> Lanes:
    """Each lane's item of a contiguous array of int32."""
    return float(values[int(index)])


def columns(table: np.ndarray, row: Lanes) -> tuple[Lanes, ...]:
    """Each lane's row of a contiguous table that is `WIDTH` floats wide."""
    return tuple(table[int(row)])


def aligned(values: np.ndarray) -> np.ndarray:
    """A contiguous copy that starts where a line of the processor's cache does."""
    memory = np.empty(values.size + WIDTH)
    copy = memory[-memory.ctypes.data % 64 // 8 :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


def as_blocks(groups: np.ndarray) -> np.ndarray:
    """Groups of `WIDTH` records, turned so that a record is a lane."""
    return aligned(groups.transpose(0, 2, 1))


_FLOAT, _BOOL, _INT = types.float64, types.boolean, types.int64
_I64, _BITS, _MASK = ir.IntType(64), ir.IntType(WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_DATA = 4  # Where Numba keeps an array's pointer.


def _row(builder: ir.IRBuilder, block: ir.Value, row: ir.Value) -> ir.Value:
    rows = builder.bitcast(builder.extract_value(block, _DATA), VECTOR.as_pointer())
    return builder.load(builder.gep(rows, [row]), align=8)


def _listed(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    memory = cgutils.alloca_once_value(builder, values)
    return builder.bitcast(memory, values.type.element.as_pointer())


def _listed_indices(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    return _listed(builder, builder.fptosi(values, ir.VectorType(_I64, WIDTH)))


def _least_of_each(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    for size in 1, 2, 4:  # The first round leaves `a` in the even lanes and `b` in the odd.
        one, other = _swap_squares(builder, a, b, size)
        a = b = builder.select(builder.fcmp_ordered("<", one, other), one, other)
    return cgutils.pack_array(builder, [builder.extract_element(a, _I64(slot)) for slot in range(2)])


def _swap_squares(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, size: int) -> tuple[ir.Value, ir.Value]:
    """Trade every second run of `size` lanes in `a` for the run before it in `b`."""
    order = [k + WIDTH - size if k & size else k for k in range(WIDTH)]
    return shuffle(builder, a, b, order), shuffle(builder, a, b, [k + size for k in order])


def _indices(builder: ir.IRBuilder, index: ir.Value) -> list[ir.Value]:
    if index.type != VECTOR:
        return [builder.fptosi(index, _I64)]
    whole = builder.fptosi(index, ir.VectorType(_I64, WIDTH))
    return [builder.extract_element(whole, _I64(slot)) for slot in range(WIDTH)]


def _looked_up(builder: ir.IRBuilder, values: ir.Value, index: ir.Value) -> ir.Value:
    start = builder.extract_value(values, _DATA)
    items = [builder.load(builder.gep(start, [at])) for at in _indices(builder, index)]
    found = items[0]
    if index.type == VECTOR:
        found = ir.VectorType(found.type, WIDTH)(None)
        for slot, item in enumerate(items):
            found = builder.insert_element(found, item, _I64(slot))
    return builder.sitofp(found, index.type)


def _columns(builder: ir.IRBuilder, table: ir.Value, row: ir.Value) -> ir.Value:
    rows = [_row(builder, table, at) for at in _indices(builder, row)]
    if row.type != VECTOR:
        return cgutils.pack_array(builder, [builder.extract_element(rows[0], _I64(k)) for k in range(WIDTH)])
    for size in 1, 2, 4:  # To transpose, swap the squares of each size that lie off the diagonal.
        for i in (i for i in range(WIDTH) if not i & size):
            rows[i], rows[i + size] = _swap_squares(builder, rows[i], rows[i + size], size)
    return cgutils.pack_array(builder, rows)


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
define(listed, (FLOATS,), types.CPointer(_FLOAT), _listed)
define(listed_indices, (FLOATS,), types.CPointer(_INT), _listed_indices)
define(least, (FLOATS,), _FLOAT, intrinsic(f"vector.reduce.fmin.v{WIDTH}f64", ir.DoubleType(), "nnan"))
define(least_of_each, (FLOATS, FLOATS), types.UniTuple(_FLOAT, 2), _least_of_each)
define(multiply_add, (FLOATS,) * 3, FLOATS, intrinsic(f"fmuladd.v{WIDTH}f64"))
define(bits, (_BOOL,), _INT, lambda builder, mask: builder.zext(mask, _I64))
define(bits, (BOOLEANS,), _INT, lambda builder, mask: builder.zext(builder.bitcast(mask, _BITS), _I64))
define(mask_of, (_INT,), BOOLEANS, lambda builder, n: builder.bitcast(builder.trunc(n, _BITS), _MASK))
define(lowest_bit, (_INT,), _INT, lambda builder, number: builder.cttz(number, cgutils.true_bit))
define(lanes_at, (types.Array(_FLOAT, 2, "C"), _INT), FLOATS, _row)
for _kind in _FLOAT, FLOATS:
    define(looked_up, (types.Array(types.int32, 1, "C"), _kind), _kind, _looked_up)
    define(columns, (types.Array(_FLOAT, 2, "C"), _kind), types.UniTuple(_kind, WIDTH), _columns)
for _item in types.float32, types.float64, types.uint32:
    define(prefetch, (types.Array(_item, 1, "C"),), types.none, _prefetch)
