"""Dense linear algebra on several small matrices at once, one to a lane (see `sparsebook.lanes`).

Nothing here allocates. Sizes are arguments because arrays are padded to whole blocks.
"""

from math import sqrt

import numpy as np

from sparsebook.compute import kernel
from sparsebook.lanes import HAS_AVX512, WIDTH, LaneArray, Lanes, log, most, splat

BLOCK = 4
# Rows of a product that are summed at once: as many as the registers hold.
_ROWS = 4 if HAS_AVX512 else 2

# Private steps need no Python entry point and no reference counts, and compile faster without.
step = kernel(cache=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)

Four = tuple[Lanes, Lanes, Lanes, Lanes]


def padded(size: int) -> int:
    """`size` rounded up to whole blocks."""
    return -(-size // BLOCK) * BLOCK


@step
def gather(slot: np.ndarray, stack: np.ndarray, first: int) -> None:
    """Overwrite the lanes of `slot` with the matrices from `first` on. The last one repeats."""
    last = len(stack) - 1
    for a in range(stack.shape[1]):
        for b in range(stack.shape[2]):
            for lane in range(WIDTH):
                slot[a, b, lane] = stack[np.uint64(min(first + lane, last)), a, b]


@step
def scatter(slot: np.ndarray, stack: np.ndarray, first: int) -> None:
    """The inverse of `gather`. An empty `stack` receives nothing."""
    for lane in range(min(WIDTH, len(stack) - first)):
        matrix = stack[first + lane]
        for a in range(stack.shape[1]):
            for b in range(stack.shape[2]):
                matrix[a, b] = slot[a, b, lane]


@step
def _accumulate(total: Four, a: Lanes, b: Four) -> Four:
    """`total` plus `a` times `b`."""
    return total[0] + a * b[0], total[1] + a * b[1], total[2] + a * b[2], total[3] + a * b[3]


@step
def multiply(
    out: LaneArray, A: LaneArray, B: LaneArray, rows: int, columns: int, depth: int, offset: int
) -> None:
    """Overwrite ``out[:rows, offset:offset + columns]`` with A Bᵀ, sizes rounded up to blocks."""
    zero = splat(0.0)
    for j in range(0, columns, BLOCK):
        for i in range(0, rows, _ROWS):
            # The sums stay in registers, so each load feeds several multiplications.
            first = second = third = fourth = (zero, zero, zero, zero)
            for k in range(depth):
                b = (B[j, k], B[j + 1, k], B[j + 2, k], B[j + 3, k])
                first = _accumulate(first, A[i, k], b)
                second = _accumulate(second, A[i + 1, k], b)
                if _ROWS == 4:
                    third = _accumulate(third, A[i + 2, k], b)
                    fourth = _accumulate(fourth, A[i + 3, k], b)
            _store(out[i], offset + j, first)
            _store(out[i + 1], offset + j, second)
            if _ROWS == 4:
                _store(out[i + 2], offset + j, third)
                _store(out[i + 3], offset + j, fourth)


@step
def sandwich(
    out: LaneArray, left: LaneArray, X: LaneArray, right: LaneArray, work: LaneArray, n: int
) -> None:
    """Overwrite `out` with the symmetric part of left X rightᵀ, for a symmetric X."""
    multiply(work, left, X, n, n, n, 0)
    multiply(out, work, right, n, n, n, 0)
    for a in range(n):
        for b in range(a):
            out[a, b] = out[b, a] = 0.5 * (out[a, b] + out[b, a])


@step
def _store(out: LaneArray, start: int, values: Four) -> None:
    out[start], out[start + 1], out[start + 2], out[start + 3] = values


@step
def cholesky(A: LaneArray, n: int) -> Lanes:
    """Overwrite A's lower triangle with its Cholesky factor, the diagonal as reciprocals.

    Returns true where A is positive definite. A pivot lost to rounding is raised, so that the
    factor can still be used.
    """
    definite = splat(1.0)
    for j in range(n):
        reciprocal = splat(0.0)
        for i in range(j, n, BLOCK):  # separate sums do not wait for one another
            a, b, c = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
            sums = (A[i, j], A[a, j], A[b, j], A[c, j])
            for k in range(j):
                sums = _accumulate(sums, -A[j, k], (A[i, k], A[a, k], A[b, k], A[c, k]))
            if i == j:
                definite *= sums[0] > 0.0
                pivot = most(sums[0], 1e-15 * A[j, j])
                reciprocal = sqrt(pivot) * (1.0 / pivot)  # neither waits for the other
            A[i, j], A[a, j] = sums[0] * reciprocal, sums[1] * reciprocal
            A[b, j], A[c, j] = sums[2] * reciprocal, sums[3] * reciprocal
        A[j, j] = reciprocal
    return definite


@step
def log_det(X: LaneArray, n: int) -> Lanes:
    """log det X, from its factor by `cholesky`."""
    total, product = splat(0.0), splat(1.0)
    for a in range(n):
        product *= X[a, a]
        if a & 7 == 7 or a == n - 1:  # logarithms are slow, and longer products could overflow
            total, product = total - 2.0 * log(product), splat(1.0)
    return total


@step
def solve(L: LaneArray, b: LaneArray, n: int) -> None:
    """Overwrite b with (L Lᵀ)⁻¹ b, for L from `cholesky`."""
    for i in range(n):
        b[i] = entry = b[i] * L[i, i]
        for k in range(i + 1, n):
            b[k] -= L[k, i] * entry
    for i in range(n - 1, -1, -1):
        b[i] = entry = b[i] * L[i, i]
        for k in range(i):
            b[k] -= L[i, k] * entry


@step
def factor_low_rank(
    G: LaneArray, pivots: LaneArray, B: LaneArray, C: LaneArray, n: int, rank: int
) -> None:
    """Factor diag(pivots) + B C Bᵀ as L D Lᵀ in time linear in n, destroying C.

    Eliminating a row leaves a matrix of the same form, with a smaller C. Below its unit diagonal,
    L is B Gᵀ. `pivots` receives the reciprocals of D.
    """
    for i in range(n):
        curvature, size = splat(0.0), splat(0.0)
        for p in range(rank):
            entry = splat(0.0)
            for q in range(rank):
                entry += C[p, q] * B[i, q]
            G[i, p] = entry
            curvature += entry * B[i, p]
            size += C[p, p] * B[i, p] * B[i, p]
        reciprocal = 1.0 / (pivots[i] + most(curvature, 1e-15 * size))
        pivots[i] = reciprocal
        for p in range(rank - 1, -1, -1):
            entry = G[i, p] * reciprocal
            for q in range(p + 1):
                C[p, q] = C[q, p] = C[p, q] - entry * G[i, q]
            G[i, p] = entry


@step
def solve_low_rank(
    G: LaneArray, pivots: LaneArray, B: LaneArray, b: LaneArray, sums: LaneArray, n: int, rank: int
) -> None:
    """Overwrite b with (L D Lᵀ)⁻¹ b, for a factor from `factor_low_rank`."""
    for backwards in range(2):
        left, right = (G, B) if backwards else (B, G)
        for p in range(rank):
            sums[p] = splat(0.0)
        for k in range(n):
            i = n - 1 - k if backwards else k
            entry = b[i] * pivots[i] if backwards else b[i]
            for p in range(rank):
                entry -= left[i, p] * sums[p]
            b[i] = entry
            for p in range(rank):
                sums[p] += right[i, p] * entry


@step
def divide(L: LaneArray, R: LaneArray, n: int) -> Lanes:
    """Overwrite R, which is zero above its diagonal, with L⁻¹ R. Return its sum of squares."""
    squares = splat(0.0)
    for j in range(0, n, BLOCK):
        for i in range(j, n):
            sums = (R[i, j], R[i, j + 1], R[i, j + 2], R[i, j + 3])
            for k in range(j, i):
                row = (R[k, j], R[k, j + 1], R[k, j + 2], R[k, j + 3])
                sums = _accumulate(sums, -L[i, k], row)
            a, b, c, d = sums[0] * L[i, i], sums[1] * L[i, i], sums[2] * L[i, i], sums[3] * L[i, i]
            _store(R[i], j, (a, b, c, d))
            squares += (a * a + b * b) + (c * c + d * d)
    return squares


@step
def fill_diagonal(out: LaneArray, value: Lanes, n: int) -> None:
    """Overwrite `out`, its padding included, with `value` times the identity."""
    for i in range(n):
        for j in range(0, n, BLOCK):
            _store(out[i], j, (splat(0.0), splat(0.0), splat(0.0), splat(0.0)))
        out[i, i] = value


@step
def invert(A: LaneArray, work: LaneArray, n: int) -> None:
    """Overwrite a factor from `cholesky` with the inverse of the whole matrix."""
    fill_diagonal(work, splat(1.0), n)
    divide(A, work, n)
    for i in range(n):
        for j in range(i + 1):
            entry = splat(0.0)
            for k in range(i, n):
                entry += work[k, i] * work[k, j]
            A[i, j] = A[j, i] = entry


@step
def pack(packed: LaneArray, X: LaneArray, factor: Lanes, n: int) -> None:
    """Overwrite `packed` with the lower triangle of `factor` X, row by row."""
    p = 0
    for a in range(n):
        for b in range(a + 1):
            packed[p] = factor * X[a, b]
            p += 1


@step
def unpack(out: LaneArray, packed: LaneArray, n: int) -> None:
    """Overwrite `out` with the symmetric matrix that is `packed` with its diagonal halved."""
    p = 0
    for a in range(n):
        for b in range(a + 1):
            out[a, b] = out[b, a] = packed[p]
            p += 1
        out[a, a] *= 2.0


@step
def mix(out: LaneArray, B: LaneArray, x: LaneArray, packed: LaneArray, K: int, n: int) -> None:
    """Overwrite `out` with Σ xᵢ Bᵢ, for K matrices as `unpack` takes them. `packed` is scratch."""
    for j in range(0, n * (n + 1) >> 1, BLOCK):
        sums = (splat(0.0), splat(0.0), splat(0.0), splat(0.0))
        for i in range(K):
            sums = _accumulate(sums, x[i], (B[i, j], B[i, j + 1], B[i, j + 2], B[i, j + 3]))
        _store(packed, j, sums)
    unpack(out, packed, n)


@step
def project(out: LaneArray, B: LaneArray, X: LaneArray, packed: LaneArray, K: int, n: int) -> None:
    """Overwrite `out` with each tr(Bᵢ X): the transpose of `mix`."""
    pack(packed, X, splat(2.0), n)
    for i in range(0, K, BLOCK):
        sums = (splat(0.0), splat(0.0), splat(0.0), splat(0.0))
        for j in range(n * (n + 1) >> 1):
            sums = _accumulate(sums, packed[j], (B[i, j], B[i + 1, j], B[i + 2, j], B[i + 3, j]))
        _store(out, i, sums)


@step
def combine(out: LaneArray, A: LaneArray, factor: Lanes, B: LaneArray, n: int) -> None:
    """Overwrite `out` with A + factor B."""
    for i in range(n):
        for j in range(n):
            out[i, j] = A[i, j] + factor * B[i, j]


@step
def inner(A: LaneArray, B: LaneArray, n: int) -> Lanes:
    """The sum of the entries of A times those of B, which is tr(A B) for symmetric ones."""
    total = splat(0.0)
    for i in range(n):
        row = splat(0.0)
        for j in range(n):
            row += A[i, j] * B[i, j]
        total += row
    return total
