"""Numba has no type for the processor's wide registers, so this adds one. `lanes.py` builds on it."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, lower_cast, models, register_model

WIDTH = 8
Emitter = Callable[..., ir.Value]
"""Takes an LLVM builder and the arguments' values, and gives the result's."""


class Wide(types.Type):
    """`WIDTH` floats or booleans. A single one converts to it."""

    def __init__(self, single: types.Type) -> None:
        self.single = single
        super().__init__(f"wide({single})")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        alike = types.Boolean if self.single == types.boolean else (types.Float, types.Integer)
        return Conversion.safe if isinstance(other, alike) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if self.can_convert_from(context, other) else None


@register_model(Wide)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, wide: Wide) -> None:
        super().__init__(manager, wide, ir.VectorType(manager[wide.single].get_value_type(), WIDTH))


FLOATS, BOOLEANS = Wide(types.float64), Wide(types.boolean)
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def define(function: Any, parameters: tuple[types.Type, ...], result: types.Type, emit: Emitter) -> None:
    """Say how a call is compiled. A wide form applies only to calls with a wide argument."""

    def is_wide(kinds: tuple[types.Type, ...]) -> bool:
        return any(isinstance(kind, Wide) for kind in kinds)

    @infer_global(function)
    class Form(AbstractTemplate):
        def generic(self, given: tuple[types.Type, ...], keywords: dict[str, types.Type]) -> Any:
            if len(given) == len(parameters) and is_wide(given) == is_wide(parameters):
                fits = all(map(self.context.can_convert, given, parameters))
                return signature(result, *parameters) if fits else None

    lower_builtin(function, *parameters)(lambda context, builder, _, values: emit(builder, *values))


def intrinsic(name: str, result: ir.Type = VECTOR, *flags: str) -> Emitter:
    """A call of one of LLVM's own functions."""

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        shape = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
        return builder.call(function, values, fastmath=flags)

    return emit


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, WIDTH)(order))


def broadcast(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, cgutils.int32_t(0))
    return shuffle(builder, one, one, [0] * WIDTH)


@lower_cast(types.Number, Wide)
@lower_cast(types.Boolean, Wide)
def _widen(context: Any, builder: ir.IRBuilder, given: types.Type, wide: Wide, value: ir.Value) -> ir.Value:
    return broadcast(builder, context.cast(builder, value, given, wide.single))


def _comparison(sign: str) -> Emitter:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


_ONE, _TWO = (FLOATS,), (FLOATS, FLOATS)
define(operator.add, _TWO, FLOATS, ir.IRBuilder.fadd)
define(operator.sub, _TWO, FLOATS, ir.IRBuilder.fsub)
define(operator.mul, _TWO, FLOATS, ir.IRBuilder.fmul)
define(operator.truediv, _TWO, FLOATS, ir.IRBuilder.fdiv)
define(operator.neg, _ONE, FLOATS, ir.IRBuilder.fneg)
define(abs, _ONE, FLOATS, intrinsic(f"fabs.v{WIDTH}f64"))
define(math.sqrt, _ONE, FLOATS, intrinsic(f"sqrt.v{WIDTH}f64"))
define(math.copysign, _TWO, FLOATS, intrinsic(f"copysign.v{WIDTH}f64"))
define(np.floor, _ONE, FLOATS, intrinsic(f"floor.v{WIDTH}f64"))
define(operator.lt, _TWO, BOOLEANS, _comparison("<"))
define(operator.le, _TWO, BOOLEANS, _comparison("<="))
define(operator.gt, _TWO, BOOLEANS, _comparison(">"))
define(operator.ge, _TWO, BOOLEANS, _comparison(">="))
define(operator.and_, (BOOLEANS, BOOLEANS), BOOLEANS, ir.IRBuilder.and_)
define(operator.or_, (BOOLEANS, BOOLEANS), BOOLEANS, ir.IRBuilder.or_)
