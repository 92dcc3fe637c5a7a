"""A Numba type for the processor's SIMD registers, which Numba lacks. `lanes.py` builds on it."""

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

Emitter = Callable[..., ir.Value]
"""Takes an LLVM builder and the arguments' values, and gives the result's."""


class Wide(types.Type):
    """Several floats or booleans. A single one converts to it."""

    def __init__(self, single: types.Type, lanes: int) -> None:
        self.single = single
        self.lanes = lanes
        super().__init__(f"{single}x{lanes}")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        alike = types.Boolean if self.single == types.boolean else (types.Float, types.Integer)
        return Conversion.safe if isinstance(other, alike) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if self.can_convert_from(context, other) else None


@register_model(Wide)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, wide: Wide) -> None:
        super().__init__(manager, wide, ir.VectorType(manager[wide.single].get_value_type(), wide.lanes))


def define(function: Any, parameters: tuple[types.Type, ...], result: types.Type, emit: Emitter) -> None:
    """Say how a call of `function` is compiled. A form with wide parameters needs a wide argument."""

    def is_wide(kinds: tuple[types.Type, ...]) -> bool:
        return any(isinstance(kind, Wide) for kind in kinds)

    @infer_global(function)
    class CallTemplate(AbstractTemplate):
        def generic(self, given: tuple[types.Type, ...], keywords: dict[str, types.Type]) -> Any:
            if len(given) == len(parameters) and is_wide(given) == is_wide(parameters):
                fits = all(map(self.context.can_convert, given, parameters))
                return signature(result, *parameters) if fits else None
            return None

    lower_builtin(function, *parameters)(lambda context, builder, _, values: emit(builder, *values))


def intrinsic(name: str, result: ir.Type | None = None, *flags: str) -> Emitter:
    """A call of one of LLVM's own functions. By default it gives the type of its first argument."""

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        shape = ir.FunctionType(result or values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
        return builder.call(function, values, fastmath=flags)

    return emit


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: list[int]) -> ir.Value:
    """Pick lanes by their index in the concatenation of `a` and `b`."""
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(order))(order))


def broadcast(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    """The same value in every lane."""
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0))
    return shuffle(builder, one, one, [0] * lanes)


@lower_cast(types.Number, Wide)
@lower_cast(types.Boolean, Wide)
def _widen(context: Any, builder: ir.IRBuilder, given: types.Type, wide: Wide, value: ir.Value) -> ir.Value:
    return broadcast(builder, context.cast(builder, value, given, wide.single), wide.lanes)


def arithmetic(lanes: int) -> tuple[Wide, Wide]:
    """The types of this many floats and booleans, with their operators defined."""
    floats = Wide(types.float64, lanes)
    booleans = Wide(types.boolean, lanes)
    one = (floats,)
    two = floats, floats
    define(operator.add, two, floats, ir.IRBuilder.fadd)
    define(operator.sub, two, floats, ir.IRBuilder.fsub)
    define(operator.mul, two, floats, ir.IRBuilder.fmul)
    define(operator.truediv, two, floats, ir.IRBuilder.fdiv)
    define(operator.neg, one, floats, ir.IRBuilder.fneg)
    define(abs, one, floats, intrinsic(f"fabs.v{lanes}f64"))
    define(math.sqrt, one, floats, intrinsic(f"sqrt.v{lanes}f64"))
    define(math.copysign, two, floats, intrinsic(f"copysign.v{lanes}f64"))
    define(np.floor, one, floats, intrinsic(f"floor.v{lanes}f64"))
    define(operator.lt, two, booleans, _comparison("<"))
    define(operator.le, two, booleans, _comparison("<="))
    define(operator.gt, two, booleans, _comparison(">"))
    define(operator.ge, two, booleans, _comparison(">="))
    define(operator.and_, (booleans, booleans), booleans, ir.IRBuilder.and_)
    define(operator.or_, (booleans, booleans), booleans, ir.IRBuilder.or_)
    return floats, booleans


def _comparison(sign: str) -> Emitter:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)
