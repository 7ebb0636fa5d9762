"""Arrays of `Lanes` that hold doubles, one for each of several separate problems.

A 5×5 matrix is too small for a processor's vector units, but a few of them side by side fill one.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sparsebook.lanes import DOUBLES, WIDTH, LanesType, intrinsic

LaneArray = Any  # for annotations

_BYTES = 8 * WIDTH


class _LaneArray(types.Type):
    """An address and the strides of all axes but the last. numba's own arrays also check for
    negative indices and count references, which slows these loops and their compilation."""

    def __init__(self, ndim: int) -> None:
        super().__init__(name=f"lanes{ndim}d")
        self.ndim = ndim


@register_model(_LaneArray)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LaneArray) -> None:
        fields = [DOUBLES.layout.as_pointer(), *[cgutils.intp_t] * (kind.ndim - 1)]
        super().__init__(manager, kind, ir.LiteralStructType(fields))


def allocate(*shape: int) -> np.ndarray:
    """Zeros of shape (*shape, WIDTH), aligned so that a kernel can take them `as_lanes`."""
    memory = np.zeros((prod(shape) + 1) * WIDTH)
    start = -memory.ctypes.data % _BYTES // 8
    return memory[start : start - WIDTH].reshape(*shape, WIDTH)


@intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """View an array from `allocate` as an array of lanes, without its last axis."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        strides = cgutils.unpack_tuple(builder, source.strides)[:-2]
        address = builder.bitcast(source.data, DOUBLES.layout.as_pointer())
        steps = [builder.udiv(stride, cgutils.intp_t(_BYTES)) for stride in strides]
        return cgutils.make_anonymous_struct(builder, [address, *steps])

    return _LaneArray(array.ndim - 1)(array), generate


@intrinsic
def named_rows(_: Any, array: Any, names: Any) -> Any:
    """The rows of an array of lanes, as the fields of the named tuple class `names`."""
    fields = names.instance_class._fields
    result = types.NamedUniTuple(_LaneArray(array.ndim - 1), len(fields), names.instance_class)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        rows = [_part(builder, arguments[0], [cgutils.intp_t(i)]) for i in range(len(fields))]
        return context.make_tuple(builder, result, rows)

    return result(array, names), generate


def _part(builder: Any, array: Any, indices: list[Any]) -> Any:
    """The address of the entry at `indices`, or with too few of them a smaller array."""
    # These loops are unrolled by hand. LLVM's further unrolling only doubles the time to compile.
    builder.function.attributes.add("optsize")
    address, *strides = cgutils.unpack_tuple(builder, array, len(array.type.elements))
    for index, stride in zip(indices, [*strides, cgutils.intp_t(1)], strict=False):
        address = builder.gep(address, [builder.mul(index, stride)], inbounds=True)
    if len(indices) > len(strides):
        return address
    return cgutils.make_anonymous_struct(builder, [address, *strides[len(indices) :]])


@type_callable(operator.getitem)
def _type_of_part(_: Any) -> Callable[..., Any]:
    def typer(array: Any, index: Any) -> Any:
        if isinstance(array, _LaneArray):
            left = array.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
            return _LaneArray(left) if left else DOUBLES

    return typer


@type_callable(operator.setitem)
def _type_of_assignment(_: Any) -> Callable[..., Any]:
    return lambda array, index, value: types.none if isinstance(array, _LaneArray) else None


@lower_builtin(operator.getitem, _LaneArray, types.Any)
@lower_builtin(operator.setitem, _LaneArray, types.Any, LanesType)
def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index, *assigned = values
    several = isinstance(signature.args[1], types.BaseTuple)
    part = _part(builder, array, cgutils.unpack_tuple(builder, index) if several else [index])
    if assigned:
        builder.store(assigned[0], part)
        return context.get_dummy_value()
    return builder.load(part) if signature.return_type == DOUBLES else part
