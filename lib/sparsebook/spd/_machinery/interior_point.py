"""The compiled solver of the sparse coding problem, eq. (2) of Sivalingam et al.

In a frame where the target S is the identity, with the atoms Bᵢ scaled to cost one each, it is

    minimise  Σ xᵢ − log det Z − n    subject to  x ≥ 0,  Z = Σ xᵢ Bᵢ ⪯ I.

Mehrotra's predictor-corrector method follows x, its multiplier s and the multiplier W of
R = I − Z ⪰ 0. Several problems advance together, one in each lane, and none affects another.
Chapter 4 derives the method and its certificate.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from sparsebook import lanes
from sparsebook.compute import kernel
from sparsebook.lanes import WIDTH, LaneArray, Lanes, as_lanes, least, most, splat, where
from sparsebook.spd._machinery import lane_algebra as algebra
from sparsebook.spd._machinery.lane_algebra import BLOCK, cholesky, multiply, padded, step

# x / s tends to zero for an unused atom and to infinity for a used one. Where S is an exact
# mixture both vanish and the ratio stays moderate, so the line is drawn well above one.
_VANISHING = 1e3
# Mehrotra's bold steps can cycle, on a few problems in a million. Timid ones then take over.
_BOLD_ITERATIONS = 40
# Bisections of a step's length, for the predictor and for the corrector.
_ROUGHLY, _FINELY = np.int64(3), np.int64(6)
# With this many atoms to each entry of a packed matrix, the Hessian is never formed.
MANY_ATOMS = 4
# From this side on, the Hessian comes from products of matrices.
_LARGE_SIDE = 24


class Matrices(NamedTuple):
    """The solver's n × n matrices. Targets enter, and gradients leave, in the first."""

    work: LaneArray
    spare: LaneArray
    whitener: LaneArray  # takes S to the identity
    identity: LaneArray
    Z: LaneArray
    Y: LaneArray  # Z⁻¹
    R: LaneArray
    U: LaneArray  # R⁻¹
    W: LaneArray
    dZ: LaneArray  # Newton steps
    dW: LaneArray
    aim: LaneArray  # the value towards which W is steered


class Vectors(NamedTuple):
    """The solver's vectors, of one entry an atom. Codes and statistics leave in the first."""

    best: LaneArray  # the x with the least gap so far
    x: LaneArray
    s: LaneArray
    dx: LaneArray  # Newton steps
    ds: LaneArray
    aim: LaneArray  # the value towards which s is steered
    cost: LaneArray  # what each atom cost before it was scaled
    on_Y: LaneArray  # tr(Bᵢ Y)
    on_W: LaneArray  # tr(Bᵢ W)
    pivots: LaneArray
    packed: LaneArray  # room for one packed matrix


class Workspace(NamedTuple):
    """The solver's memory, reused from one group of problems to the next."""

    atoms: np.ndarray  # B: one packed lower triangle a row, the diagonal halved
    curved: np.ndarray  # G: the atoms after half of the Hessian's operator
    operator: np.ndarray  # a block of that operator's rows
    hessian: np.ndarray  # H, or with many atoms the operator
    matrices: np.ndarray
    vectors: np.ndarray


def workspace(n_atoms: int, n: int) -> Workspace:
    """Memory for problems with `n_atoms` atoms of size n × n."""
    K, side, m = padded(n_atoms), padded(n), padded(n * (n + 1) // 2)
    order = min(K, MANY_ATOMS * m + 1)
    m += 1  # rows of a power-of-two length would compete for the same cache lines
    rest = (len(Matrices._fields), side, side + 1), (len(Vectors._fields), max(K + 3, m))
    shapes = (K, m), (K, m), (BLOCK, m + n), (order, order + 1), *rest
    return Workspace(*(lanes.allocate(*shape) for shape in shapes))


@kernel(_nrt=False)
def solve_batch(inputs: tuple, memory: Workspace, codes: np.ndarray, gradients: np.ndarray) -> None:
    """Code each target ``factors[j] @ factors[j].T``, overwriting `codes` and `gradients`.

    The first line names the `inputs`. Another thread may lower ``max_iterations[0]`` to end the
    work early. Each of `codes` is a matrix of one row: the coefficients, the divergence, the
    relative gap and the iteration count. Unless it is empty, `gradients` receives S⁻¹ − Ŝ⁻¹ + W.
    """
    factors, atoms, penalties, tolerance, max_iterations = inputs
    n, K = factors.shape[1], len(atoms)
    B, G, H = as_lanes(memory.atoms), as_lanes(memory.curved), as_lanes(memory.hessian)
    M = lanes.named_rows(as_lanes(memory.matrices), Matrices)
    V = lanes.named_rows(as_lanes(memory.vectors), Vectors)
    for first in range(0, len(factors), WIDTH):
        algebra.gather(memory.matrices[0], factors, first)
        _whiten(atoms, penalties, B, M, V, K, n)
        _start(B, M, V, K, n)

        running, iterations, best_gap, bound = splat(1.0), splat(0.0), splat(np.inf), splat(0.0)
        for iteration in range(max_iterations[0] + 1):
            objective, gap = _certify(B, M, V, K, n)
            allowance = 0.5 * tolerance * most(objective, 1.0)
            improved = running * (gap < best_gap)
            settled = _drop_unused(V, K, allowance, improved)
            bound = where(improved, objective - gap, bound)
            best_gap = where(improved, gap, best_gap)
            # Once within tolerance, go on only to settle the zeros, and while that gains.
            running *= 1.0 - (best_gap < allowance) * most(settled, 1.0 - improved)
            running *= gap < np.inf
            if not lanes.anywhere(running) or iteration >= max_iterations[0]:
                break
            iterations += running
            if n < _LARGE_SIDE or _has_many_atoms(K, n):
                _curve_by_operator(B, G, as_lanes(memory.operator), H, M, K, n)
            else:
                _curve_by_products(B, G, M, K, n)
            _factor_hessian(B, G, H, V, K, n)
            timid = iteration >= _BOLD_ITERATIONS
            algebra.fill_diagonal(M.aim, splat(0.0), n)  # the predictor aims at complementarity 0
            for i in range(K):
                V.aim[i], V.dx[i] = splat(0.0), V.on_Y[i] - 1.0
            _solve_for_steps(B, G, H, M, V, K, n)
            _aim_at_centre(B, M, V, K, n, gap, _feasible_length(M, V, K, n, _ROUGHLY), timid)
            _solve_for_steps(B, G, H, M, V, K, n)
            _advance(M, V, K, n, _feasible_length(M, V, K, n, _FINELY), running, timid)

        divergence, objective = _finish(B, M, V, penalties, K, n)
        if len(gradients):
            _gradient(M, n)
        gap = most(objective - bound, 0.0) / most(objective, 1.0)
        V.best[K], V.best[K + 1], V.best[K + 2] = divergence, gap, iterations
        algebra.scatter(memory.vectors, codes, first)
        algebra.scatter(memory.matrices[0], gradients, first)


@step
def _has_many_atoms(K: int, n: int) -> bool:
    return MANY_ATOMS * (n * (n + 1) >> 1) < K


@step
def _whiten(
    atoms: np.ndarray, penalties: np.ndarray, B: LaneArray, M: Matrices, V: Vectors, K: int, n: int
) -> None:
    """From a factor of S in `work`, fill the whitener, the atoms B and their costs."""
    F, L = M.work, M.spare
    # Gram-Schmidt gives the Cholesky factor of F Fᵀ without squaring the condition number.
    for a in range(n):
        for b in range(a, n):
            entry = splat(0.0)
            for k in range(n):
                entry += F[a, k] * F[b, k]
            if a == b:
                L[a, a] = 1.0 / sqrt(entry)
            else:
                L[b, a], share = entry * L[a, a], entry * L[a, a] * L[a, a]
                for k in range(n):
                    F[b, k] -= share * F[a, k]
    algebra.fill_diagonal(M.whitener, splat(1.0), n)
    algebra.divide(L, M.whitener, n)
    for i in range(K):
        for a in range(n):
            for b in range(n):
                M.Z[a, b] = splat(atoms[i, a, b])
        algebra.sandwich(M.Z, M.whitener, M.Z, M.whitener, M.work, n)
        cost = splat(penalties[i])
        for a in range(n):
            cost += M.Z[a, a]
            M.Z[a, a] *= 0.5
        V.cost[i] = cost
        algebra.pack(B[i], M.Z, 1.0 / cost, n)


@step
def _start(B: LaneArray, M: Matrices, V: Vectors, K: int, n: int) -> None:
    """Equal coefficients, well inside the constraint, with multipliers centred on them."""
    for i in range(K):
        V.x[i] = splat(1.0)
    algebra.mix(M.Z, B, V.x, V.packed, K, n)
    multiply(M.work, M.Z, M.Z, n, n, n, 0)
    largest_eigenvalue = sqrt(sqrt(algebra.inner(M.work, M.work, n)))  # an upper bound
    x = least(0.75 / largest_eigenvalue, n / K)
    mu = 2 * n / (K + n)
    for i in range(K):
        V.x[i], V.s[i], V.best[i] = x, mu / x, x
    algebra.fill_diagonal(M.identity, splat(1.0), n)
    algebra.fill_diagonal(M.W, splat(mu), n)


@step
def _certify(B: LaneArray, M: Matrices, V: Vectors, K: int, n: int) -> tuple[Lanes, Lanes]:
    """Set Z, Y, R and U from x. Return the objective and its distance from a lower bound."""
    algebra.mix(M.Z, B, V.x, V.packed, K, n)
    for a in range(n):
        for b in range(n):
            M.Y[a, b] = M.Z[a, b]
            M.R[a, b] = M.U[a, b] = M.identity[a, b] - M.Z[a, b]
    cholesky(M.Y, n)
    volume = algebra.log_det(M.Y, n)
    algebra.invert(M.Y, M.work, n)
    feasible = cholesky(M.U, n)
    algebra.invert(M.U, M.work, n)
    algebra.project(V.on_Y, B, M.Y, V.packed, K, n)
    algebra.project(V.on_W, B, M.W, V.packed, K, n)
    # Y / excess and W are feasible for the dual problem; log(excess) ≤ excess − 1.
    total, excess = splat(0.0), splat(0.0)
    for i in range(K):
        total += V.x[i]
        excess = most(V.on_Y[i] / (1.0 + V.on_W[i]), excess)
    gap = total - n + algebra.inner(M.W, M.identity, n) + n * (excess - 1.0)
    return total - volume - n, where(feasible, gap, np.inf)


@step
def _drop_unused(V: Vectors, K: int, allowance: Lanes, keep: Lanes) -> Lanes:
    """Where `keep`, store x as the best so far, with zeros for the atoms that are vanishing.

    Returns whether all of those could go without raising the objective by over `allowance`.
    Where they could not, only the harmless ones go.
    """
    slope, share = splat(0.0), splat(0.0)
    for i in range(K):
        vanishing = V.x[i] < _VANISHING * V.s[i]
        slope += vanishing * V.x[i] * most(V.on_Y[i] - 1.0, 0.0)
        share += vanishing * V.x[i] * V.on_Y[i]
    settled = slope + share * share < allowance
    for i in range(K):
        harmless = most(settled, V.x[i] * V.on_Y[i] * K < allowance)
        x = where(harmless * (V.x[i] < _VANISHING * V.s[i]), 0.0, V.x[i])
        V.best[i] = where(keep, x, V.best[i])
    return settled


@step
def _factor_hessian(B: LaneArray, G: LaneArray, H: LaneArray, V: Vectors, K: int, n: int) -> None:
    """Overwrite H with the factor of tr(Bᵢ Y Bⱼ Y) + tr(Bᵢ W Bⱼ U) + diag(s / x).

    On packed matrices the traces are B O Bᵀ for a symmetric operator O, and G is half of B O.
    With many atoms, the factor is that of `factor_low_rank`, in G and the pivots.
    """
    m = n * (n + 1) >> 1
    for i in range(K):
        V.pivots[i] = V.s[i] / V.x[i]
    if _has_many_atoms(K, n):
        algebra.factor_low_rank(G, V.pivots, B, H, K, m)
        return
    multiply(H, B, G, K, K, m, 0)
    for i in range(K):
        for j in range(i + 1):
            H[i, j] += H[j, i]
        H[i, i] += V.pivots[i]
    cholesky(H, K)


@step
def _curve_by_operator(
    B: LaneArray, G: LaneArray, rows: LaneArray, H: LaneArray, M: Matrices, K: int, n: int
) -> None:
    """Fill G from O's lower triangle, a block of rows at a time; or with many atoms, H with O."""
    Y, W, U, many = M.Y, M.W, M.U, _has_many_atoms(K, n)
    p = 0
    for a in range(n):
        for b in range(a + 1):
            row, q = rows[p & (BLOCK - 1)], 0
            for c in range(a + 1):
                y_a, y_b = 2.0 * Y[a, c], 2.0 * Y[b, c]
                w_a, w_b, u_a, u_b = W[a, c], W[b, c], U[a, c], U[b, c]
                for d in range(c + 1):
                    by_a = y_b * Y[a, d] + w_b * U[a, d] + u_b * W[a, d]
                    row[q + d] = by_a + (y_a * Y[b, d] + w_a * U[b, d] + u_a * W[b, d])
                q += c + 1
            for q in range(p + 1 if many else 0):
                H[p, q] = H[q, p] = row[q]
            row[p] *= 0.5
            row[p + 1] = row[p + 2] = row[p + 3] = splat(0.0)
            if not many and (p & (BLOCK - 1) == BLOCK - 1 or b == n - 1):
                multiply(G, B, rows, K, BLOCK, p + 1, p & -BLOCK)
            p += 1


@step
def _curve_by_products(B: LaneArray, G: LaneArray, M: Matrices, K: int, n: int) -> None:
    """Fill G with the symmetric part of Y Bᵢ Y + W Bᵢ U, at 4n³ an atom where O takes n⁴/8."""
    for i in range(K):
        algebra.unpack(M.dZ, B[i], n)
        algebra.sandwich(M.dW, M.W, M.dZ, M.U, M.work, n)
        algebra.sandwich(M.dZ, M.Y, M.dZ, M.Y, M.work, n)
        algebra.combine(M.dZ, M.dZ, splat(1.0), M.dW, n)
        algebra.pack(G[i], M.dZ, splat(1.0), n)


@step
def _aim_at_centre(
    B: LaneArray, M: Matrices, V: Vectors, K: int, n: int, gap: Lanes, length: Lanes, timid: bool
) -> None:
    """Set up the corrector step. The further the predictor's `length` gets, the lower it aims."""
    now = predicted = splat(0.0)  # the complementarity x·s + tr(R W)
    for a in range(n):
        for b in range(n):
            now += M.R[a, b] * M.W[a, b]
            predicted += (M.R[a, b] - length * M.dZ[a, b]) * (M.W[a, b] + length * M.dW[a, b])
    for i in range(K):
        now += V.x[i] * V.s[i]
        predicted += (V.x[i] + length * V.dx[i]) * (V.s[i] + length * V.ds[i])
    ratio = most(predicted / now, 0.6 * timid)
    # log det makes stationarity nonlinear: complementarity must not run far ahead of the gap.
    aim = most(now * ratio * ratio * ratio, least(0.002 * gap, 0.5 * now)) / (K + n)
    algebra.sandwich(M.aim, M.dW, M.dZ, M.U, M.work, n)
    algebra.combine(M.aim, M.aim, aim, M.U, n)
    algebra.combine(M.work, M.Y, splat(-1.0), M.aim, n)
    algebra.project(V.on_W, B, M.work, V.packed, K, n)
    for i in range(K):
        V.aim[i] = (aim - V.dx[i] * V.ds[i]) / V.x[i]
        V.dx[i] = V.on_W[i] - 1.0 + V.aim[i]


@step
def _solve_for_steps(
    B: LaneArray, G: LaneArray, H: LaneArray, M: Matrices, V: Vectors, K: int, n: int
) -> None:
    """Turn the right-hand side in dx into the Newton steps dx, ds, dZ and dW."""
    if _has_many_atoms(K, n):
        algebra.solve_low_rank(G, V.pivots, B, V.dx, V.packed, K, n * (n + 1) >> 1)
    else:
        algebra.solve(H, V.dx, K)
    algebra.mix(M.dZ, B, V.dx, V.packed, K, n)
    algebra.sandwich(M.dW, M.W, M.dZ, M.U, M.work, n)
    for a in range(n):
        for b in range(n):
            M.dW[a, b] += M.aim[a, b] - M.W[a, b]
    for i in range(K):
        V.ds[i] = V.aim[i] - V.s[i] - V.s[i] * V.dx[i] / V.x[i]


@step
def _feasible_length(M: Matrices, V: Vectors, K: int, n: int, n_bisections: int) -> Lanes:
    """How much of the Newton steps keeps x and s positive, and R and W positive definite."""
    shrink = splat(-1.0)
    for i in range(K):
        shrink = least(shrink, least(V.dx[i] / V.x[i], V.ds[i] / V.s[i]))
    # Bisect on the odds of length / limit, which resolves both short and nearly full steps.
    limit, length, odds, factor = -1.0 / shrink, splat(0.0), splat(2.0), splat(32.0)
    for _ in range(n_bisections):
        trial = limit * odds / (1.0 + odds)
        for a in range(n):
            for b in range(a + 1):
                M.work[a, b] = M.R[a, b] - trial * M.dZ[a, b]
                M.spare[a, b] = M.W[a, b] + trial * M.dW[a, b]
        feasible = cholesky(M.work, n) * cholesky(M.spare, n)
        length = where(feasible, trial, length)
        odds *= where(feasible, factor, 1.0 / factor)
        factor = sqrt(factor)
    return length


@step
def _advance(M: Matrices, V: Vectors, K: int, n: int, limit: Lanes, go: Lanes, timid: bool) -> None:
    """Where `go`, move x, s and W. Stay off the boundary, the more so after a short step."""
    length = limit * (0.9 + 0.09 * limit - 0.3 * timid)
    for i in range(K):
        V.x[i] = where(go, V.x[i] + length * V.dx[i], V.x[i])
        V.s[i] = where(go, V.s[i] + length * V.ds[i], V.s[i])
    for a in range(n):
        for b in range(n):
            M.W[a, b] = where(go, M.W[a, b] + length * M.dW[a, b], M.W[a, b])


@step
def _gradient(M: Matrices, n: int) -> None:
    """Overwrite `work` with I − Y + W, taken back out of the whitened frame."""
    for a in range(n):
        for b in range(n):
            M.work[a, b] = M.identity[a, b] - M.Y[a, b] + M.W[a, b]
            M.dZ[a, b] = M.whitener[b, a]
    algebra.sandwich(M.work, M.dZ, M.work, M.dZ, M.spare, n)


@step
def _finish(
    B: LaneArray, M: Matrices, V: Vectors, penalties: np.ndarray, K: int, n: int
) -> tuple[Lanes, Lanes]:
    """Return the best x's divergence and objective, and undo the atoms' scaling on it."""
    algebra.mix(M.Z, B, V.best, V.packed, K, n)
    divergence = algebra.inner(M.Z, M.identity, n) - n
    cholesky(M.Z, n)
    objective = divergence = most(divergence - algebra.log_det(M.Z, n), 0.0)
    for i in range(K):
        V.best[i] /= V.cost[i]
        objective += penalties[i] * V.best[i]
    return divergence, objective
