"""Kernels that check, factor and compare stacks of matrices, eight at a time (see `lanes`)."""

import numpy as np

from sparsebook.compute import kernel
from sparsebook.spd.lane_algebra import cholesky, combine, invert_factor, log_det, step
from sparsebook.spd.lanes import (
    WIDTH,
    LaneArray,
    Lanes,
    allocate,
    as_lanes,
    log,
    splat,
    sqrt,
    where,
)

# Relative to the diagonal, so that each feature may have a unit of its own.
ASYMMETRY = 1e-5

LOGDET, JEFFREYS, STEIN, GEODESIC = range(4)

# Each of two matrices has three slots: itself, its Cholesky factor and that factor's inverse.
_X, _Y, _FACTOR, _INVERSE, _WORK, _RESULT = 0, 3, 1, 2, 6, 7


def scratch(n: int) -> np.ndarray:
    """The memory that these kernels need for n × n matrices."""
    return allocate(_RESULT + 1, n, n)


@kernel(_nrt=False)
def factorise_stack(S: np.ndarray, resolution: float, memory: np.ndarray, out: np.ndarray) -> int:
    """Write Cholesky factors to the lower triangles of `out`. Return the first fault, or -1."""
    M, n = as_lanes(memory), S.shape[1]
    for first in range(0, len(S), WIDTH):
        for lane in range(WIDTH):
            _load(memory[_X], lane, S[min(first + lane, len(S) - 1)])
        M[_RESULT, 0, 0] = _factorise(M[_X:], resolution, n)
        for lane in range(min(WIDTH, len(S) - first)):
            if memory[_RESULT, 0, 0, lane] == 0:
                return first + lane
            for a in range(n):
                for b in range(a + 1):
                    out[first + lane, a, b] = memory[_X + _FACTOR, a, b, lane]
    return -1


@kernel(_nrt=False)
def compare_pairs(
    X: np.ndarray,
    Y: np.ndarray,
    pairs: np.ndarray,
    resolutions: tuple[float, float],
    measure: int,
    memory: np.ndarray,
    out: np.ndarray,
) -> None:
    """Overwrite `out` with the `measure` of each pair of indices; NaN if a matrix is faulty."""
    M, n = as_lanes(memory), X.shape[1]
    for first in range(0, len(out), WIDTH):
        for lane in range(WIDTH):
            pair = min(first + lane, len(out) - 1)
            _load(memory[_X], lane, X[pairs[0, pair]])
            _load(memory[_Y], lane, Y[pairs[1, pair]])
        sound = _factorise(M[_X:], resolutions[0], n) * _factorise(M[_Y:], resolutions[1], n)
        # An inverse factor has the reciprocal diagonal that log_det expects.
        of_x, of_y = log_det(M[_X + _INVERSE], n), log_det(M[_Y + _INVERSE], n)
        if measure == STEIN:
            combine(M[_WORK], M[_X], splat(1.0), M[_Y], n)
            cholesky(M[_WORK], n)
            value = log_det(M[_WORK], n) - n * np.log(2.0) - 0.5 * (of_x + of_y)
        else:
            value = _ratio(M[_WORK], M[_Y + _INVERSE], M[_X + _FACTOR], n) - n
            if measure == LOGDET:
                value -= of_x - of_y
            elif measure == JEFFREYS:
                value = 0.5 * (value + _ratio(M[_WORK], M[_X + _INVERSE], M[_Y + _FACTOR], n) - n)
            else:
                _orthogonalise(memory, n)
                value = splat(0.0)
                for a in range(n):
                    logarithm = log(_dot(M[_WORK, a], M[_WORK, a]))
                    value += logarithm * logarithm
                value = sqrt(value)
        M[_RESULT, 0, 0] = where(sound, where(value > 0.0, value, 0.0), np.nan)
        for lane in range(min(WIDTH, len(out) - first)):
            out[first + lane] = memory[_RESULT, 0, 0, lane]


@kernel(_nrt=False)
def logarithms(factors: np.ndarray, memory: np.ndarray, out: np.ndarray) -> None:
    """Overwrite `out` with the upper triangle of each log(F Fᵀ), √2 times off the diagonal."""
    M, n = as_lanes(memory), factors.shape[1]
    rows, weights, result = M[_WORK], M[_X, 0], M[_Y, 0]
    for first in range(0, len(out), WIDTH):
        for lane in range(WIDTH):
            _load(memory[_WORK], lane, factors[min(first + lane, len(out) - 1)].T)
        _orthogonalise(memory, n)  # the rows are now eigenvectors times roots of eigenvalues
        for k in range(n):
            value = _dot(rows[k], rows[k])
            weights[k] = log(value) / value
        start = 0
        for a in range(n):
            for b in range(a, n):
                entry = splat(0.0)
                for k in range(n):
                    entry += weights[k] * rows[k, a] * rows[k, b]
                result[b] = entry * (1.0 if a == b else np.sqrt(2.0))
            for lane in range(min(WIDTH, len(out) - first)):
                for b in range(a, n):
                    out[first + lane, start + b - a] = memory[_Y, 0, b, lane]
            start += n - a


@step
def _load(slot: np.ndarray, lane: int, matrix: np.ndarray) -> None:
    for a in range(len(matrix)):
        for b in range(len(matrix)):
            slot[a, b, lane] = matrix[a, b]


@step
def _factorise(slots: LaneArray, resolution: float, n: int) -> Lanes:
    """Symmetrise the first slot and fill the next two. True where the matrix is sound."""
    S, L, inverse = slots[0], slots[_FACTOR], slots[_INVERSE]
    sound = splat(1.0)
    for a in range(n):
        allowed = ASYMMETRY**2 * S[a, a]
        for b in range(a + 1):
            skew = S[a, b] - S[b, a]
            sound *= 1.0 - (skew * skew > allowed * S[b, b])
            S[a, b] = inverse[a, b] = 0.5 * (S[a, b] + S[b, a])
    sound *= cholesky(inverse, n)
    for a in range(n):
        for b in range(a):
            L[a, b] = inverse[a, b]
        L[a, a] = 1.0 / inverse[a, a]
    invert_factor(inverse, n)
    # The trace of the inverse correlation matrix reveals a singularity that pivots can hide.
    inverse_trace = splat(0.0)
    for a in range(n):
        for b in range(a + 1):
            inverse_trace += inverse[a, b] * inverse[a, b] * S[b, b]
    return sound * (inverse_trace * resolution < 1.0)


@step
def _ratio(out: LaneArray, inverse: LaneArray, factor: LaneArray, n: int) -> Lanes:
    """Overwrite `out` with the product of two lower triangles. Return its sum of squares."""
    total = splat(0.0)
    for a in range(n):
        for b in range(n):
            entry = splat(0.0)
            for k in range(b, a + 1):
                entry += inverse[a, k] * factor[k, b]
            out[a, b] = entry
            total += entry * entry
    return total


@step
def _dot(u: LaneArray, v: LaneArray) -> Lanes:
    half = len(u) >> 1
    first, second = splat(0.0), u[len(u) - 1] * v[len(u) - 1] * (len(u) & 1)
    for k in range(half):  # two sums, so that neither waits for the other
        first += u[k] * v[k]
        second += u[half + k] * v[half + k]
    return first + second


@step
def _orthogonalise(memory: np.ndarray, n: int) -> None:
    """Rotate pairs of the work matrix's rows until all are orthogonal (one-sided Jacobi).

    Their lengths are then the singular values, the small ones as accurate as the large.
    """
    M = as_lanes(memory)
    A, squares = M[_WORK], M[_RESULT, 0]
    for _ in range(30):
        for a in range(n):
            squares[a] = _dot(A[a], A[a])
        turned = splat(0.0)  # convergence is quadratic, so a sweep of tiny turns is the last
        # In this order successive rotations touch different rows, so they overlap in time.
        for total in range(1, 2 * n - 2):
            for a in range(max(0, total - n + 1), (total + 1) >> 1):
                b = total - a
                product, half = _dot(A[a], A[b]), 0.5 * (squares[b] - squares[a])
                needed = product * product > 1e-26 * squares[a] * squares[b]
                root = sqrt(half * half + product * product)
                tangent = where(needed, product / where(half < 0.0, half - root, half + root), 0.0)
                cosine = 1.0 / sqrt(1.0 + tangent * tangent)
                sine = cosine * tangent
                for k in range(n):
                    u, v = A[a, k], A[b, k]
                    A[a, k], A[b, k] = cosine * u - sine * v, sine * u + cosine * v
                squares[a] -= tangent * product
                squares[b] += tangent * product
                turned += product * product > 1e-18 * squares[a] * squares[b]
        squares[0] = turned
        remaining = 0.0
        for lane in range(WIDTH):
            remaining += memory[_RESULT, 0, 0, lane]
        if remaining == 0.0:
            return
