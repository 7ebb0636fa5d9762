"""Evaluating a divergence over broadcast stacks."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map, slices
from sparsebook.lanes import WIDTH
from sparsebook.spd._machinery.validation import as_matrices, factorise

_ENTRIES_AT_A_TIME = 2**16


def check_pair(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """X and Y as arrays of matrices that broadcast."""
    second = as_matrices("Y", Y)
    first = as_matrices("X", X, like=("Y", second))
    try:
        np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"X {first.shape} and Y {second.shape} do not broadcast. "
            "For all pairs, pass `X[:, None]`."
        ) from None
    return first, second


def over_pairs(
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray], X: ArrayLike, Y: ArrayLike
) -> np.ndarray:
    """Broadcast a `formula` for two stacks of equal length, which gives NaN for a faulty pair."""
    pair = check_pair(X, Y)
    *shape, n, _ = np.broadcast_shapes(pair[0].shape, pair[1].shape)
    values = np.empty(prod(shape))

    def chooser(S: np.ndarray) -> Callable[[slice], np.ndarray]:
        stack = S.reshape(-1, n, n)
        if len(stack) == len(values):
            return lambda part: stack[part]
        indices = np.broadcast_to(np.arange(len(stack)).reshape(S.shape[:-2]), shape)
        return lambda part: stack[indices.flat[part]]

    def evaluate(part: slice) -> None:
        values[part] = formula(first(part), second(part))

    first, second = map(chooser, pair)
    parallel_map(evaluate, parts(len(values), n))
    if np.isnan(values).any():  # one of these names the faulty matrix
        factorise("X", pair[0])
        factorise("Y", pair[1])
    return np.maximum(values, 0).reshape(shape)[()]


def parts(count: int, n: int) -> list[slice]:
    """Slices of a stack that fill the lanes and fit in the cache."""
    return slices(count, WIDTH * (1 + _ENTRIES_AT_A_TIME // (WIDTH * n * n)))
