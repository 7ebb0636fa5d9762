"""Checks of single options, shared by the four libraries. Each returns the value it accepts."""

from collections.abc import Collection
from math import inf
from typing import Any

import numpy as np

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


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
