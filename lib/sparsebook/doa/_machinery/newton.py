"""Compiled Newton solver for min ½‖Y − AS‖² + μ Σ‖Sᵢ‖.

With p ≥ 0 the row norms of S and Q = A diag(p) Aᴴ + μI, which is only sensors × sensors, the
problem is to minimise f(p) = tr(YᴴQ⁻¹Y) + Σpᵢ. Then W = Q⁻¹Y is the residual over μ, V = AᴴW
and S = diag(p) V. The gradient of f is 1 − ‖Vᵢ‖², and its Hessian 2 Re[(AᴴQ⁻¹A) ∘ conj(VVᴴ)].

The atoms of A and the columns of Y and W are stored as rows.
"""

import numpy as np

from sparsebook.compute import inlined, kernel

_step = inlined(fastmath={"reassoc", "contract", "nsz"}, cache=False)

_RIDGE = 1e-12  # keeps the Hessian definite when atoms repeat or outnumber the data


@kernel
def solve(
    A: np.ndarray, Y: np.ndarray, mu: float, p: np.ndarray, tolerance: float, max_iterations: int
) -> tuple[np.ndarray, float, float, float, int]:
    """Improve `p` in place. Returns V, the objective, its gap, ‖Y − AS‖² and the steps taken."""
    L, W = _solve_covariance(A, p, mu, Y)
    for iteration in range(max_iterations + 1):
        V = _inner_products(A, W)
        scores, objective, gap, misfit = _certify(A, p, V, W, Y, mu)
        if not gap > tolerance or iteration == max_iterations:
            break
        members = _working_set(p, scores)
        atoms, weights, rows = A[members], p[members], V[members]
        gradient = 1 - scores[members]
        trial = _nonnegative_minimum(_hessian(atoms, L, rows), gradient, weights)
        for _ in range(40):
            L, W = _solve_covariance(atoms, trial, mu, Y)
            # Armijo's test, on f(p′) − f(p) = Σ (p′ᵢ − pᵢ)(1 − Re VᵢᴴV′ᵢ). Subtracting two values
            # of f would lose the last steps to rounding, before the gap has closed.
            slopes = 1 - _real_products(rows, _inner_products(atoms, W))
            if _dot(trial - weights, slopes) < 1e-4 * _dot(trial - weights, gradient) < 0:
                break
            trial = (trial + weights) / 2
        else:
            break
        for i, member in enumerate(members):
            p[member] = trial[i]
    return V, objective, gap, misfit, iteration


@_step
def _working_set(p: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The support, and then the highest local maxima of ‖Vᵢ‖² above 1."""
    members = [i for i in range(len(p)) if p[i] > 0]
    n_support, last = len(members), len(p) - 1
    for i, score in enumerate(scores):
        if score > 1 and p[i] == 0 and scores[max(i - 1, 0)] <= score >= scores[min(i + 1, last)]:
            place = len(members)
            while place > n_support and scores[members[place - 1]] < score:
                place -= 1
            members.insert(place, i)
            del members[2 * n_support + 8 :]
    return np.array(members)


@_step
def _solve_covariance(A: np.ndarray, p: np.ndarray, mu: float, Y: np.ndarray) -> tuple:
    """The Cholesky factor L of Q, and W = Q⁻¹Y."""
    size = A.shape[1]
    L, W = np.zeros((size, size), np.complex128), Y.copy()
    for i in range(len(A)):
        for m in range(size if p[i] > 0 else 0):
            scaled = p[i] * A[i, m]
            for j in range(m + 1):
                L[m, j] += scaled * A[i, j].conjugate()
    for m in range(size):
        _factor_row(L, m, mu)
    for k in range(len(W)):
        _forward_substitute(L, W[k])
        _back_substitute(L, W[k])
    return L, W


@_step
def _certify(
    A: np.ndarray, p: np.ndarray, V: np.ndarray, W: np.ndarray, Y: np.ndarray, mu: float
) -> tuple[np.ndarray, float, float, float]:
    """Each ‖Vᵢ‖², the objective, its relative gap and ‖Y − AS‖².

    The dual point is μW, shrunk until it is feasible.
    """
    scores, residual, norms, highest = _real_products(V, V), Y.copy(), 0.0, 1.0
    for i in range(len(A)):
        highest = max(highest, scores[i])
        if p[i] > 0:
            norms += p[i] * scores[i] ** 0.5
            for k in range(len(Y)):
                for m in range(A.shape[1]):
                    residual[k, m] -= A[i, m] * (p[i] * V[i, k])
    misfit, shrunk = _real_products(residual, residual).sum(), mu / highest**0.5
    dual = shrunk * (_real_products(Y, W).sum() - shrunk / 2 * _real_products(W, W).sum())
    objective = misfit / 2 + mu * norms
    return scores, objective, abs(objective - dual) / objective, misfit


@_step
def _hessian(A: np.ndarray, L: np.ndarray, V: np.ndarray) -> np.ndarray:
    """The Hessian of f for the atoms `A`.

    f behaves like 1/p, on which Newton's method creeps. Scaling the Hessian by (v + 1) / 2v²,
    with v = ‖Vᵢ‖, makes the step exact for a lone atom and changes nothing at the solution.
    """
    whitened, H, scale = A.copy(), np.empty((len(A), len(A))), np.empty(len(A))
    for i in range(len(A)):
        _forward_substitute(L, whitened[i])
        square = _dot(V[i], V[i]).real + 1e-100
        scale[i] = ((square**0.5 + 1) / square) ** 0.5
        for j in range(i + 1):
            product = _dot(whitened[i], whitened[j]) * (square if i == j else _dot(V[i], V[j]))
            H[i, j] = H[j, i] = product.real * scale[i] * scale[j]
    return H


@_step
def _nonnegative_minimum(H: np.ndarray, gradient: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Minimise the quadratic model about `start` over x ≥ 0, by an active-set method."""
    x, slope, room, L = start.copy(), gradient.copy(), start.copy(), np.empty(H.shape)
    free, n_factored = [i for i in range(len(x)) if x[i] > 0], 0
    for _ in range(10 * len(x)):
        step = room[: len(free)]
        for i, index in enumerate(free):
            step[i] = -slope[index]
            if i >= n_factored:  # this row of the Cholesky factor is new or out of date
                for j in range(i + 1):
                    L[i, j] = H[index, free[j]]
                _factor_row(L, i, _RIDGE * H[index, index])
        _forward_substitute(L, step)
        _back_substitute(L, step)
        length, n_factored = 1.0, len(free)
        for i, index in enumerate(free):
            if x[index] + length * step[i] < 0:
                length, n_factored = -x[index] / step[i], i
        for i, index in enumerate(free):
            x[index] = max(x[index] + length * step[i], 0.0)
            for j in range(len(x)):
                slope[j] += length * step[i] * H[index, j]
        if n_factored < len(free):  # that variable has reached zero
            x[free.pop(n_factored)] = 0.0
            continue
        entering, best = -1, 0.0
        for i in range(len(x)):
            if x[i] == 0 and slope[i] < -1e-13 and slope[i] ** 2 > best * H[i, i]:
                entering, best = i, slope[i] ** 2 / H[i, i]
        if entering < 0 or len(free) == len(x):
            break
        free.append(entering)
    return x


@_step
def _factor_row(L: np.ndarray, i: int, ridge: float) -> None:
    """Turn row `i` of a matrix, plus `ridge` I, into that of its Cholesky factor.

    The rows above it must be done. The factor's diagonal is stored as reciprocals.
    """
    for j in range(i):
        L[i, j] = (L[i, j] - _dot(L[j, :j], L[i])) * L[j, j].real
    L[i, i] = (max((L[i, i] - _dot(L[i, :i], L[i])).real, 0.0) + ridge) ** -0.5


@_step
def _forward_substitute(L: np.ndarray, x: np.ndarray) -> None:
    """Overwrite `x` with L⁻¹x."""
    for i in range(len(x)):
        entry = x[i]
        for j in range(i):
            entry -= L[i, j] * x[j]
        x[i] = entry * L[i, i].real


@_step
def _back_substitute(L: np.ndarray, x: np.ndarray) -> None:
    """Overwrite `x` with L⁻ᴴx."""
    for i in range(len(x) - 1, -1, -1):
        entry = x[i] = x[i] * L[i, i].real
        for j in range(i):
            x[j] -= entry * L[i, j].conjugate()


@_step
def _inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix of leftᵢᴴ rightⱼ."""
    products = np.empty((len(left), len(right)), np.complex128)
    for i in range(len(left)):
        for j in range(len(right)):
            products[i, j] = _dot(left[i], right[j])
    return products


@_step
def _real_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Re(leftᵢᴴ rightᵢ) for each row."""
    return np.array([_dot(left[i], right[i]).real for i in range(len(left))])


@_step
def _dot(left: np.ndarray, right: np.ndarray) -> complex:
    """leftᴴ right, over the length of `left`."""
    total = left.dtype.type(0)
    for i in range(len(left)):
        total += left[i].conjugate() * right[i]
    return total
