"""Kernels that check, factor and compare stacks of matrices, one matrix to a lane."""

from math import sqrt

import numpy as np

from sparsebook.compute import kernel
from sparsebook.lanes import WIDTH, Lanes, anywhere, splat, where
from sparsebook.spd._machinery.lane_algebra import (
    cholesky,
    divide,
    fill_diagonal,
    log_det,
    padded,
    step,
)
from sparsebook.spd._machinery.lane_arrays import LaneArray, allocate, as_lanes

# Relative to the diagonal, so that each feature may have a unit of its own.
ASYMMETRY = 1e-5


def scratch(n: int) -> np.ndarray:
    """The memory that these kernels need for n × n matrices."""
    return allocate(3, padded(n), padded(n) + 1)


@kernel(_nrt=False)
def factorise_stack(
    S: np.ndarray, resolution: float, memory: np.ndarray, log_dets: np.ndarray, factors: np.ndarray
) -> None:
    """Write each log det S, or NaN if S is faulty, and unless `factors` is empty its factor."""
    M, n = as_lanes(memory), S.shape[1]
    for first in range(0, len(S), WIDTH):
        _load(memory[0], S, first)
        M[1, 0, 0] = _factorise(M[0], M[1], resolution, n)
        for a in range(n):
            M[0, a, a] = 1.0 / M[0, a, a]
        _unload(memory[0], factors, first)
        for lane in range(min(WIDTH, len(S) - first)):
            log_dets[first + lane] = memory[1, 0, 0, lane]


@kernel(_nrt=False)
def divide_stacks(
    X: np.ndarray,
    Y: np.ndarray,
    resolutions: tuple[float, float],
    memory: np.ndarray,
    invariants: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Write the trace and the log det of each X Y⁻¹, the latter NaN if a matrix is faulty.

    Unless it is empty, `ratios` receives G⁻¹ F, for the factors X = F Fᵀ and Y = G Gᵀ.
    """
    M, n = as_lanes(memory), X.shape[1]
    F, G, work = M[0], M[1], M[2]
    for first in range(0, len(X), WIDTH):
        _load(memory[0], X, first)
        _load(memory[1], Y, first)
        volume = _factorise(F, work, resolutions[0], n) - _factorise(G, work, resolutions[1], n)
        for a in range(n):
            F[a, a] = 1.0 / F[a, a]
        work[0, 0], work[0, 1] = divide(G, F, n), volume
        _unload(memory[0], ratios, first)
        for lane in range(min(WIDTH, len(X) - first)):
            invariants[0, first + lane] = memory[2, 0, 0, lane]
            invariants[1, first + lane] = memory[2, 0, 1, lane]


@kernel(_nrt=False)
def orthogonalise_rows(stack: np.ndarray, memory: np.ndarray) -> None:
    """Rotate pairs of each matrix's rows until all are orthogonal (one-sided Jacobi).

    Their lengths are then the singular values, the small ones as accurate as the large.
    """
    M, n = as_lanes(memory), stack.shape[1]
    for first in range(0, len(stack), WIDTH):
        _load(memory[0], stack, first)
        for _ in range(30):
            if not anywhere(_sweep(M[0], M[1], n)):
                break
        _unload(memory[0], stack, first)


@step
def _load(slot: np.ndarray, stack: np.ndarray, first: int) -> None:
    last = len(stack) - 1
    for a in range(stack.shape[1]):
        for b in range(stack.shape[2]):
            for lane in range(WIDTH):
                slot[a, b, lane] = stack[np.uint64(min(first + lane, last)), a, b]


@step
def _unload(slot: np.ndarray, stack: np.ndarray, first: int) -> None:
    for lane in range(min(WIDTH, len(stack) - first)):
        matrix = stack[first + lane]
        for a in range(stack.shape[1]):
            for b in range(stack.shape[2]):
                matrix[a, b] = slot[a, b, lane]


@step
def _factorise(S: LaneArray, work: LaneArray, resolution: float, n: int) -> Lanes:
    """Overwrite S with its symmetric part's factor by `cholesky`, and zeros above the diagonal.

    Returns log det S, or NaN where S is not symmetric or not safely definite.
    """
    faults = splat(0.0)
    fill_diagonal(work, splat(0.0), n)
    for a in range(n):
        work[a, a], allowed = sqrt(S[a, a]), ASYMMETRY**2 * S[a, a]
        for b in range(a):
            skew = S[b, a] - S[a, b]
            faults += skew * skew > allowed * S[b, b]
            S[a, b], S[b, a] = S[a, b] + 0.5 * skew, splat(0.0)
    definite = cholesky(S, n)
    # The trace of the inverse correlation matrix reveals a singularity that pivots can hide.
    safe = divide(S, work, n) * resolution < 1.0
    return where(definite * safe * (faults < 1.0), log_det(S, n), np.nan)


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
