"""The LLVM instructions for those functions of `lanes.py` that take more than one.

Each public function here emits the compiled form of the function with the same name there.
"""

from llvmlite import ir
from numba.core import cgutils

from vrena_env.engine.wide import intrinsic, shuffle

I64 = ir.IntType(64)
_DATA = 4  # Where Numba keeps an array's pointer.


def bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(getattr(mask.type, "count", 1))), I64)


def mask_of(builder: ir.IRBuilder, number: ir.Value, lanes: int) -> ir.Value:
    return builder.bitcast(builder.trunc(number, ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes))


def listed(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    return builder.bitcast(cgutils.alloca_once_value(builder, values), values.type.element.as_pointer())


def listed_indices(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
    return listed(builder, builder.fptosi(values, ir.VectorType(I64, values.type.count)))


def least_of_each(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    for size in 1, 2, 4:  # The first round leaves `a` in the even lanes and `b` in the odd.
        one, other = _swap_runs(builder, a, b, size)
        a = b = builder.select(builder.fcmp_ordered("<", one, other), one, other)
    return cgutils.pack_array(builder, _elements(builder, a)[:2])


def row_of(builder: ir.IRBuilder, table: ir.Value, row: ir.Value) -> ir.Value:
    return _load(builder, table, builder.mul(row, I64(8)), 8)


def prefetch(builder: ir.IRBuilder, values: ir.Value, at: ir.Value) -> ir.Value:
    start = builder.bitcast(_address(builder, values, at), cgutils.voidptr_t)
    read, keep, data = map(cgutils.int32_t, (0, 3, 1))
    intrinsic("prefetch", ir.VoidType())(builder, start, read, keep, data)
    return cgutils.voidptr_t(None)


def looked_up(builder: ir.IRBuilder, values: ir.Value, index: ir.Value) -> ir.Value:
    items = [builder.load(_address(builder, values, at)) for at in _indices(builder, index)]
    found = items[0]
    if len(items) > 1:
        found = ir.VectorType(found.type, len(items))(None)
        for slot, item in enumerate(items):
            found = builder.insert_element(found, item, I64(slot))
    return builder.sitofp(found, index.type)


def columns(builder: ir.IRBuilder, table: ir.Value, row: ir.Value) -> ir.Value:
    rows = [row_of(builder, table, at) for at in _indices(builder, row)]
    return cgutils.pack_array(builder, _transposed(builder, rows))


def fours(builder: ir.IRBuilder, values: ir.Value, index: ir.Value, offset: ir.Value) -> ir.Value:
    rows = [_load(builder, values, builder.add(at, offset), 4) for at in _indices(builder, index)]
    as_float64 = [builder.fpext(column, index.type) for column in _transposed(builder, rows)]
    return cgutils.pack_array(builder, as_float64)


def _address(builder: ir.IRBuilder, values: ir.Value, at: ir.Value) -> ir.Value:
    return builder.gep(builder.extract_value(values, _DATA), [at])


def _load(builder: ir.IRBuilder, values: ir.Value, at: ir.Value, count: int) -> ir.Value:
    start = _address(builder, values, at)
    vector = ir.VectorType(start.type.pointee, count)
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=4)


def _elements(builder: ir.IRBuilder, values: ir.Value) -> list[ir.Value]:
    return [builder.extract_element(values, I64(slot)) for slot in range(values.type.count)]


def _indices(builder: ir.IRBuilder, index: ir.Value) -> list[ir.Value]:
    if not isinstance(index.type, ir.VectorType):
        return [builder.fptosi(index, I64)]
    return _elements(builder, builder.fptosi(index, ir.VectorType(I64, index.type.count)))


def _transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Turn rows into columns. They are laid side by side as squares, whose off-diagonal parts then swap."""
    if len(rows) == 1:
        return _elements(builder, rows[0])
    side = rows[0].type.count
    while len(rows) > side:
        order = list(range(2 * rows[0].type.count))
        rows = [shuffle(builder, rows[i], rows[i + side], order) for i in range(len(rows)) if not i & side]
    for size in (size for size in (1, 2, 4) if size < side):
        for i in (i for i in range(side) if not i & size):
            rows[i], rows[i + size] = _swap_runs(builder, rows[i], rows[i + size], size)
    return rows


def _swap_runs(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, size: int) -> tuple[ir.Value, ir.Value]:
    """Trade every second run of `size` lanes in `a` for the run before it in `b`."""
    order = [k + a.type.count - size if k & size else k for k in range(a.type.count)]
    return shuffle(builder, a, b, order), shuffle(builder, a, b, [k + size for k in order])
