"""Checking, factoring and diagonalising stacks of matrices, one matrix to a lane."""

from math import sqrt
from typing import Any

import numpy as np

from sparsebook import lanes
from sparsebook.compute import kernel
from sparsebook.lanes import WIDTH, LaneArray, Lanes, as_lanes, splat, store, where
from sparsebook.spd._machinery import lane_algebra as algebra
from sparsebook.spd._machinery.lane_algebra import gather, padded, scatter, step

# Relative to the diagonal, so that each feature may have a unit of its own.
ASYMMETRY = 1e-5
_NO_MATRICES = np.empty((0, 0, 0))
# Above this side LAPACK finds eigenvalues sooner than Jacobi's rotations do. It blurs those below
# this share of the largest, as features in different units give, so those matrices are redone.
_LARGE_SIDE, _BLURRED = 32, 1e-9


def invariants(
    X: np.ndarray, Y: np.ndarray = _NO_MATRICES, factors: np.ndarray = _NO_MATRICES
) -> np.ndarray:
    """log det and the trace of each X Y⁻¹, as two rows. Without Y, only log det X.

    log det is NaN for a faulty matrix. `factors` receives the Cholesky factor F of X, or with a Y
    of factor G, the ratio G⁻¹ F.
    """
    pair, side = (flattened(X), flattened(Y)), padded(X.shape[-1])
    values, memory = np.empty((1 + bool(len(Y)), len(pair[0]))), lanes.allocate(3, side, side + 1)
    _divide_stacks(*pair, (resolution(X), resolution(Y)), memory, values, factors)
    return values


def eigenpairs(factors: np.ndarray, *, vectors: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Each F Fᵀ's eigenvalues and, as rows, its eigenvectors times their roots.

    Without `vectors` it may be quicker, and the second result means nothing.
    """
    if factors.shape[-1] <= _LARGE_SIDE:
        return _rotate(factors)
    S = factors @ factors.mT
    values, columns = np.linalg.eigh(S) if vectors else (np.linalg.eigvalsh(S), S)
    rows = columns.mT * np.sqrt(abs(values))[..., None]
    if (blurred := values[:, 0] < _BLURRED * values[:, -1]).any():
        values[blurred], rows[blurred] = _rotate(factors[blurred])
    return values, rows


def _rotate(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, side = factors.mT.copy(), padded(factors.shape[-1])
    _orthogonalise_rows(rows, lanes.allocate(2, side, side + 1))
    return np.einsum("...k,...k", rows, rows), rows


def flattened(matrices: np.ndarray) -> np.ndarray:
    """The matrices as the kernels take them: one contiguous float64 stack."""
    copy = None if matrices.flags.writeable else True  # numba would compile again for read-only
    array = np.array(matrices, float, order="C", copy=copy)
    return array if array.ndim == 3 else array.reshape(-1, *matrices.shape[-2:])


def resolution(array: np.ndarray) -> float:
    """The smallest eigenvalue of a correlation matrix that this dtype can tell from zero."""
    coarse = array.dtype.kind == "f" and array.itemsize < 8
    return float(np.finfo(array.dtype).eps) if coarse else 1e-14


@kernel(_nrt=False)
def _divide_stacks(
    X: np.ndarray, Y: np.ndarray, limits: tuple, memory: np.ndarray, out: np.ndarray, ratios: Any
) -> None:
    """The work of `invariants`, which overwrites `out` and `ratios`. `limits` are resolutions."""
    M, n = as_lanes(memory), X.shape[1]
    F, G, work = M[0], M[1], M[2]
    for first in range(0, len(X), WIDTH):
        gather(memory[0], X, first)
        volume = _factorise(F, work, limits[0], n)
        for a in range(n):
            F[a, a] = 1.0 / F[a, a]
        if len(Y):
            gather(memory[1], Y, first)
            volume -= _factorise(G, work, limits[1], n)
            store(out[1], first, algebra.divide(G, F, n), len(X) - first)
        store(out[0], first, volume, len(X) - first)
        scatter(memory[0], ratios, first)


@kernel(_nrt=False)
def _orthogonalise_rows(stack: np.ndarray, memory: np.ndarray) -> None:
    """Rotate pairs of each matrix's rows until all are orthogonal (one-sided Jacobi).

    Their lengths are then the singular values, the small ones as accurate as the large.
    """
    M, n = as_lanes(memory), stack.shape[1]
    for first in range(0, len(stack), WIDTH):
        gather(memory[0], stack, first)
        for _ in range(30):
            if not lanes.anywhere(_sweep(M[0], M[1], n)):
                break
        scatter(memory[0], stack, first)


@step
def _factorise(S: LaneArray, work: LaneArray, resolution: float, n: int) -> Lanes:
    """Overwrite S with its symmetric part's factor by `cholesky`, and zeros above the diagonal.

    Returns log det S, or NaN where S is not symmetric or not safely definite.
    """
    faults = splat(0.0)
    algebra.fill_diagonal(work, splat(0.0), n)
    for a in range(n):
        work[a, a], allowed = sqrt(S[a, a]), ASYMMETRY**2 * S[a, a]
        for b in range(a):
            skew = S[b, a] - S[a, b]
            faults += skew * skew > allowed * S[b, b]
            S[a, b], S[b, a] = S[a, b] + 0.5 * skew, splat(0.0)
    definite = algebra.cholesky(S, n)
    # The trace of the inverse correlation matrix reveals a singularity that pivots can hide.
    safe = algebra.divide(S, work, n) * resolution < 1.0
    return where(definite * safe * (faults < 1.0), algebra.log_det(S, n), np.nan)


@step
def _dot(u: LaneArray, v: LaneArray, n: int) -> Lanes:
    half = n >> 1
    first, second = splat(0.0), u[n - 1] * v[n - 1] * (n & 1)
    for k in range(half):  # two sums, so that neither waits for the other
        first += u[k] * v[k]
        second += u[half + k] * v[half + k]
    return first + second


@step
def _sweep(A: LaneArray, work: LaneArray, n: int) -> Lanes:
    """Rotate each pair of rows once. True where that took more than tiny turns."""
    squares, cosines, sines = work[0], work[1], work[2]
    for a in range(n):
        squares[a] = _dot(A[a], A[a], n)
    turned = splat(0.0)  # convergence is quadratic, so a sweep of tiny turns is the last
    # Pairs with one total share no row, so their slow roots and divisions overlap in time.
    for total in range(1, 2 * n - 2):
        firsts = range(max(0, total - n + 1), (total + 1) >> 1)
        for a in firsts:
            sines[a] = _dot(A[a], A[total - a], n)
        for a in firsts:
            b = total - a
            product, half = sines[a], 0.5 * (squares[b] - squares[a])
            needed = product * product > 1e-26 * squares[a] * squares[b]
            root = sqrt(half * half + product * product)
            tangent = where(needed, product / where(half < 0.0, half - root, half + root), 0.0)
            cosines[a] = 1.0 / sqrt(1.0 + tangent * tangent)
            sines[a] = cosines[a] * tangent
            squares[a] -= tangent * product
            squares[b] += tangent * product
            turned += product * product > 1e-15 * squares[a] * squares[b]
        for a in firsts:
            u, v, cosine, sine = A[a], A[total - a], cosines[a], sines[a]
            for k in range(n):
                u[k], v[k] = cosine * u[k] - sine * v[k], sine * u[k] + cosine * v[k]
    return turned
