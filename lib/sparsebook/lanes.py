"""A numba number type that holds several numbers, for loops that do not vectorise by themselves.

Each number's place is its *lane*, and one instruction of the processor serves all lanes. Kernels
use ``+ - * /``, `math.sqrt` and comparisons on these values as on floats, and `where` in place of
``if``. A plain number among them counts in every lane.

Lanes hold neighbouring pixels or windows, or one entry of several matrices: a 5×5 matrix is too
small for a processor's vector units, but a few of them side by side fill one.
"""

import operator
from collections.abc import Callable
from itertools import product
from math import sqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_AVX512 = "+avx512f" in _FEATURES
# The lanes of a value of doubles, and of one of 32-bit numbers.
WIDTH = 8 if HAS_AVX512 else 4
WIDTH_32 = 16 if HAS_AVX512 else 8 if "+avx2" in _FEATURES else 4

_SHUFFLES = {16: "llvm.x86.avx512.permvar.sf.512", 8: "llvm.x86.avx2.permps"}
_INDEX = ir.IntType(32)

# For annotations: one value, and an array of values of doubles.
Lanes = Any
LaneArray = Any
_intrinsic: Callable[[Any], Any] = extending.intrinsic(prefer_literal=True)


class _Lanes(types.Type):
    """`width` numbers of one `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        super().__init__(name=f"{width} lanes of {dtype}")
        self.dtype, self.width = dtype, width

    @property
    def layout(self) -> Any:
        """The same type, as LLVM knows it."""
        return ir.VectorType(cpu_target.target_context.get_value_type(self.dtype), self.width)


_DOUBLES = _Lanes(types.float64, WIDTH)


class _LaneArray(types.Type):
    """An address and the strides of all axes but the last. numba's own arrays also check for
    negative indices and count references, which slows these loops and their compilation."""

    def __init__(self, ndim: int) -> None:
        super().__init__(name=f"lanes{ndim}d")
        self.ndim = ndim
        steps = [cgutils.intp_t] * (ndim - 1)
        self.layout = ir.LiteralStructType([_DOUBLES.layout.as_pointer(), *steps])


@register_model(_Lanes)
@register_model(_LaneArray)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.layout)


@register_jitable
def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, where lanes load fastest. Kernels may call it too."""
    size = 1
    for side in shape:
        size *= side
    block = np.zeros(size + 16, dtype)
    skip = -np.int64(block.ctypes.data) % 64 // block.itemsize
    return block[skip : skip + size].reshape(shape)


def allocate(*shape: int) -> np.ndarray:
    """Zeros of shape (*shape, WIDTH), which a kernel can take `as_lanes`."""
    return aligned_zeros((*shape, WIDTH), float)


def splat(number: float) -> Lanes:
    """The same double in each of `WIDTH` lanes."""


def where(condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """`a` in the lanes where `condition` is true and `b` in the others."""


def log(a: Lanes) -> Lanes:
    """The natural logarithm in each lane."""


def least(a: Lanes, b: Lanes) -> Lanes:
    """The smaller value in each lane; `a` where either is NaN."""


def most(a: Lanes, b: Lanes) -> Lanes:
    """The larger value in each lane; `a` where either is NaN."""


@_intrinsic
def anywhere(_: Any, condition: Any) -> Any:
    """Whether `condition` is true in any lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        flags = builder.bitcast(_truth(builder, values[0]), ir.IntType(condition.width))
        return cgutils.is_not_null(builder, flags)

    return types.boolean(condition), generate


@_intrinsic
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """``array.flat[start : start + width]`` as lanes. `width` must be a constant.

    Nothing is checked. A load may run past the end of a view, but not of the array behind it.
    """
    kind = _Lanes(array.dtype, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, kind), align=4)

    return kind(array, types.intp, width), generate


@_intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any, count: Any) -> Any:
    """Overwrite `array` from its flat index `start` with at most `count` lanes, unchecked."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values, lanes)
        fewer = builder.icmp_signed("<", values[3], _INDEX(lanes.width))
        with builder.if_else(fewer, likely=False) as (some, every):
            with some:  # slow on AVX2
                numbering = _Lanes(types.int32, lanes.width)
                limit = _broadcast(context, builder, types.int32, values[3], numbering)
                mask = builder.icmp_signed("<", numbering.layout(list(range(lanes.width))), limit)
                name = f"llvm.masked.store.{_suffix(values[2])}.p0"
                _call(builder, name, ir.VoidType(), values[2], address, _INDEX(4), mask)
            with every:
                builder.store(values[2], address, align=4)

    return types.void(array, types.intp, lanes, types.int32), generate


@_intrinsic
def shuffle(_: Any, lanes: Any, indices: Any) -> Any:
    """``lanes[indices]``, for `WIDTH_32` lanes of float32 and of int32."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if WIDTH_32 in _SHUFFLES:
            return _call(builder, _SHUFFLES[WIDTH_32], lanes.layout, *values)
        result = lanes.layout(None)
        for lane in map(_INDEX, range(WIDTH_32)):
            picked = builder.extract_element(values[0], builder.extract_element(values[1], lane))
            result = builder.insert_element(result, picked, lane)
        return result

    return lanes(lanes, indices), generate


@_intrinsic
def as_lanes(_: Any, array: Any) -> Any:
    """View an array from `allocate` as an array of lanes, without its last axis."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        strides = cgutils.unpack_tuple(builder, source.strides)[:-2]
        address = builder.bitcast(source.data, _DOUBLES.layout.as_pointer())
        steps = [builder.udiv(stride, cgutils.intp_t(8 * WIDTH)) for stride in strides]
        return cgutils.make_anonymous_struct(builder, [address, *steps])

    return _LaneArray(array.ndim - 1)(array), generate


@_intrinsic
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
            return _LaneArray(left) if left else _DOUBLES

    return typer


@type_callable(operator.setitem)
def _type_of_assignment(_: Any) -> Callable[..., Any]:
    return lambda array, index, value: types.none if isinstance(array, _LaneArray) else None


@lower_builtin(operator.getitem, _LaneArray, types.Any)
@lower_builtin(operator.setitem, _LaneArray, types.Any, _Lanes)
def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, index, *assigned = values
    several = isinstance(signature.args[1], types.BaseTuple)
    part = _part(builder, array, cgutils.unpack_tuple(builder, index) if several else [index])
    if assigned:
        builder.store(assigned[0], part)
        return context.get_dummy_value()
    return builder.load(part) if signature.return_type == _DOUBLES else part


def _address(context: Any, builder: Any, array: Any, values: Any, kind: _Lanes) -> Any:
    assert array.layout == "C" and array.dtype == kind.dtype
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.layout.as_pointer())


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _suffix(value: Any) -> str:
    """How the names of LLVM's functions spell the type of `value`."""
    return f"v{value.type.count}{value.type.element.intrinsic_name}"


def _truth(builder: Any, condition: Any) -> Any:
    return builder.fcmp_ordered("!=", condition, condition.type(None))


def _broadcast(context: Any, builder: Any, kind: Any, value: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.layout(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes.width)(None))


def _define(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Make `function` work on lanes of one type, and on plain numbers mixed with them."""
    is_operator = function.__module__ != __name__

    def result_type(*operands: Any) -> Any:
        kinds = (kind for kind in operands if isinstance(kind, _Lanes))
        return next(kinds, None if is_operator else _DOUBLES)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, kind = zip(signature.args, values, strict=True), signature.return_type
        return emit(builder, *(_broadcast(context, builder, *pair, kind) for pair in pairs))

    typers: list[Any] = [
        lambda a: result_type(a),
        lambda a, b: result_type(a, b),
        lambda a, b, c: result_type(a, b, c),
    ]
    type_callable(function)(lambda _: typers[arity - 1])
    mixtures = [mix for mix in product((_Lanes, types.Number), repeat=arity) if _Lanes in mix]
    for kinds in mixtures if is_operator else [(types.Any,) * arity]:
        lower_builtin(function, *kinds)(lower)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, a: _call(builder, f"llvm.{name}.{_suffix(a)}", a.type, a)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(sign: str) -> Callable[..., Any]:
    """True is 1.0 and false 0.0, so ``*`` is "and". NaN compares false."""
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), a.type)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


_define(splat, 1, lambda _, value: value)
_define(where, 3, lambda builder, condition, a, b: builder.select(_truth(builder, condition), a, b))
_define(operator.neg, 1, lambda builder, value: builder.fneg(value))
_define(sqrt, 1, _llvm("sqrt"))
_define(log, 1, _llvm("log"))
_define(operator.lt, 2, _comparison("<"))
_define(operator.gt, 2, _comparison(">"))
_define(operator.ge, 2, _comparison(">="))
_define(least, 2, _extreme("<"))
_define(most, 2, _extreme(">"))
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), 2, _arithmetic(_instruction))
