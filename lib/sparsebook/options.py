"""Checks of options and arrays, shared by the four libraries. Each returns the value it accepts."""

from collections.abc import Callable, Collection
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Shape = tuple[int | str, ...]  # a number is a fixed length, and a word names a free one

# Tuples of types: the classes of `numbers` would cost a small solve a tenth of its time.
_WHOLE = (int, np.integer)
_REAL = (*_WHOLE, float, np.floating)


def whole(value: Any, name: str, least: int = 1) -> int:
    """`value` as an integer of at least `least`."""
    if not isinstance(value, _WHOLE) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive(value: Any, name: str) -> float:
    """`value` as a finite float above zero."""
    if not isinstance(value, _REAL) or not 0 < value < inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def non_negative(value: Any, name: str) -> float:
    """`value` as a finite float of at least zero."""
    if not isinstance(value, _REAL) or not 0 <= value < inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return float(value)


def share(value: Any, name: str) -> float:
    """`value` as a float from 0 to 1."""
    if not isinstance(value, _REAL) or not 0 <= value <= 1:
        raise ValueError(f"{name} must be a share from 0 to 1, not {value!r}.")
    return float(value)


def counts(values: Any, name: str) -> list[int]:
    """`values` as a sequence of integers from 1."""
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must be a sequence of whole numbers, not {values!r}.")
    return [whole(value, f"Each of {name}") for value in values]


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_fields(settings: object, **checks: Callable[[Any, str], object]) -> None:
    """Apply to each named field of `settings` a check such as `whole` or `share`."""
    for name, check in checks.items():
        check(getattr(settings, name), name)


def as_array(
    values: ArrayLike, name: str, shape: Shape | None = None, *, real: bool = True
) -> np.ndarray:
    """`values` as an array of numbers, of their own dtype and not yet known to be finite."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has parts of different sizes; all must be of one size.") from None
    if array.dtype.kind not in ("biuf" if real else "biufc"):
        raise ValueError(f"{name} must hold {'real ' * real}numbers, not {array.dtype}.")
    if shape is not None and (
        array.ndim != len(shape)
        or any(n != m for n, m in zip(array.shape, shape, strict=True) if not isinstance(m, str))
    ):
        expected = str(tuple(shape)).replace("'", "")
        raise ValueError(f"{name} has shape {array.shape}; expected {expected}.")
    return array


def finite(values: ArrayLike, name: str, shape: Shape | None = None, offset: int = 0) -> np.ndarray:
    """As `as_array`, without NaN or infinity.

    If the values are a block of a longer array, `offset` is the index of their first row in it.
    """
    array = as_array(values, name, shape)
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        first[0] += offset
        raise ValueError(
            f"{name}{first.tolist()} is NaN or infinite, as from a gap in the data or a "
            "division by zero. Remove or replace it."
        )
    return array


def numbers(
    values: ArrayLike, name: str, dtype: type = float, shape: Shape | None = None, offset: int = 0
) -> np.ndarray:
    """As `finite`, in C order and of `dtype`, and small enough to square. It may share memory."""
    checked = as_array(values, name, shape, real=dtype is not complex)
    array: np.ndarray = checked.astype(dtype, "C", copy=False)
    if not np.isfinite(np.vdot(array, array)):  # several times faster than testing each entry
        finite(abs(array), name, offset=offset)
        raise ValueError(f"{name} is too large to square. Rescale it.")
    return array
