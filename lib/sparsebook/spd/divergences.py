"""Ways to compare positive definite matrices: Sivalingam et al. §1.2, chapter 3.

Each function broadcasts over arrays of shape (..., n, n), so ``f(X[:, None], Y)`` gives all
pairs. None depends on the data's unit, and all but the log-Euclidean distance are unchanged by
X, Y → M X Mᵀ, M Y Mᵀ.
"""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.spd.validation import as_matrices, check_same_side, factorise, symmetrised

Factors = tuple[np.ndarray, np.ndarray]


def logdet_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The LogDet divergence tr(X Y⁻¹) − log det(X Y⁻¹) − n, eq. (1).

    It is twice the Kullback-Leibler divergence of N(0, X) from N(0, Y), and not symmetric.

    Examples
    --------
    >>> print(logdet_divergence([[2.0]], [[1.0]]).round(4))  # 2 − log 2 − 1
    0.3069
    """
    return _logdet(*_factor_both(X, Y))


def jeffreys_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The mean of the LogDet divergences both ways: ½ tr(X Y⁻¹ + Y X⁻¹) − n."""
    x, y = _factor_both(X, Y)
    return (_logdet(x, y) + _logdet(y, x)) / 2


def stein_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Stein divergence log det((X + Y) / 2) − ½ log det(X Y). Its root is a metric."""
    x, y = _factor_both(X, Y)
    middle = np.linalg.cholesky(symmetrised(np.add(X, Y, dtype=float)) / 2)
    return np.maximum(_log_det(middle) - (_log_det(x[0]) + _log_det(y[0])) / 2, 0)


def geodesic_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The affine-invariant Riemannian distance ‖log(Y^(−½) X Y^(−½))‖, in the Frobenius norm."""
    (factor, _), (_, inverse) = _factor_both(X, Y)
    roots = np.linalg.svd(inverse @ factor, compute_uv=False)
    return 2 * np.linalg.norm(np.log(roots), axis=-1)


def log_euclidean_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Frobenius norm of log X − log Y. It never exceeds the geodesic distance."""
    x, y = _factor_both(X, Y)
    return np.linalg.norm(_log_vectors(x[0]) - _log_vectors(y[0]), axis=-1)


def log_vectors(S: ArrayLike) -> np.ndarray:
    """Matrix logarithms as vectors of n(n+1)/2 entries, at log-Euclidean distances apart."""
    return _log_vectors(factorise("S", as_matrices("S", S))[0])


def _factor_both(X: ArrayLike, Y: ArrayLike) -> tuple[Factors, Factors]:
    first, second = as_matrices("X", X), as_matrices("Y", Y)
    check_same_side("X", first, "Y", second.shape[-1])
    try:
        np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"X {first.shape} and Y {second.shape} do not broadcast. For all pairs, pass X[:, None]."
        ) from None
    return factorise("X", first), factorise("Y", second)


def _logdet(x: Factors, y: Factors) -> np.ndarray:
    ratio = y[1] @ x[0]  # a triangular factor of X where Y is the identity
    trace = np.einsum("...ij,...ij", ratio, ratio)
    return np.maximum(trace - ratio.shape[-1] - (_log_det(x[0]) - _log_det(y[0])), 0)


def _log_det(factor: np.ndarray) -> np.ndarray:
    return 2 * np.log(np.einsum("...ii->...i", factor)).sum(axis=-1)


def _log_vectors(factor: np.ndarray) -> np.ndarray:
    vectors, roots, _ = np.linalg.svd(factor)
    logarithm = (vectors * (2 * np.log(roots))[..., None, :]) @ vectors.swapaxes(-1, -2)
    rows, columns = np.triu_indices(factor.shape[-1])
    return logarithm[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
