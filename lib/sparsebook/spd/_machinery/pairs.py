"""The linear algebra behind the divergences, and their evaluation over broadcast stacks."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map, serial_blas, slices
from sparsebook.lanes import WIDTH
from sparsebook.spd._machinery.factor_kernels import divide_stacks, orthogonalise_rows, scratch
from sparsebook.spd._machinery.validation import (
    NO_MATRICES,
    as_matrices,
    check_same_side,
    factorise,
    flattened,
    log_dets,
    resolution,
)

_ENTRIES_AT_A_TIME = 2**16
# Above this side LAPACK finds eigenvalues sooner than Jacobi's rotations do. It blurs those below
# this share of the largest, as features in different units give, so those matrices are redone.
_LARGE_SIDE, _BLURRED = 32, 1e-9


def check_pair(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """X and Y as arrays of matrices that broadcast."""
    first, second = as_matrices("X", X), as_matrices("Y", Y)
    check_same_side("X", first, "Y", second.shape[-1])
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


def log_det(S: np.ndarray) -> np.ndarray:
    """log det S for a stack; NaN for a faulty matrix."""
    return log_dets(flattened(S), resolution(S))


def ratio_invariants(X: np.ndarray, Y: np.ndarray, ratios: np.ndarray = NO_MATRICES) -> np.ndarray:
    """tr(X Y⁻¹) and log det(X Y⁻¹) for two stacks, as two rows."""
    invariants, limits = np.empty((2, len(X))), (resolution(X), resolution(Y))
    divide_stacks(flattened(X), flattened(Y), limits, scratch(X.shape[-1]), invariants, ratios)
    return invariants


def ratio_eigenvalues(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The eigenvalues of X Y⁻¹ for two stacks, a row to a pair; all NaN if a matrix is faulty."""
    ratios = np.empty(X.shape)
    if np.isnan(ratio_invariants(X, Y, ratios)).any():
        return np.full(X.shape[:2], np.nan)
    if X.shape[-1] <= _LARGE_SIDE:
        return _rotate(ratios)[0]
    with serial_blas():
        values = np.linalg.eigvalsh(ratios @ ratios.mT)
    if (blurred := values[:, 0] < _BLURRED * values[:, -1]).any():
        values[blurred] = _rotate(ratios[blurred])[0]
    return values


def eigenpairs(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each F Fᵀ its eigenvalues, and as rows its eigenvectors times their roots."""
    if factors.shape[-1] <= _LARGE_SIDE:
        return _rotate(factors.mT.copy())
    values, vectors = np.linalg.eigh(factors @ factors.mT)
    rows = vectors.mT * np.sqrt(abs(values))[..., None]
    if (blurred := values[:, 0] < _BLURRED * values[:, -1]).any():
        values[blurred], rows[blurred] = _rotate(factors[blurred].mT.copy())
    return values, rows


def _rotate(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    orthogonalise_rows(rows, scratch(rows.shape[-1]))
    return np.einsum("...k,...k", rows, rows), rows
