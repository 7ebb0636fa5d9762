"""Ways to compare positive definite matrices: Sivalingam et al. §1.2, chapter 3.

Each function broadcasts over arrays of shape (..., n, n), so ``f(X[:, None], Y)`` gives all
pairs. None depends on the data's unit, and all but the log-Euclidean distance are unchanged by
X, Y → M X Mᵀ, M Y Mᵀ.
"""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map, serial_blas
from sparsebook.spd._machinery.batches import check_pair, over_pairs, parts
from sparsebook.spd._machinery.factor_kernels import eigenpairs, flattened, invariants
from sparsebook.spd._machinery.validation import as_matrices, factorise


@over_pairs
def logdet_divergence(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The LogDet divergence tr(X Y⁻¹) − log det(X Y⁻¹) − n, eq. (1).

    It is twice the Kullback-Leibler divergence of N(0, X) from N(0, Y), and is not
    symmetric. Chapter 3 teaches it.

    Parameters
    ----------
    X, Y : array_like, shape (..., n, n)
        Positive definite matrices, in any one unit. Their leading axes broadcast.

    Returns
    -------
    ndarray, shape (...)
        Non-negative, and zero where X = Y. It has no unit.

    Examples
    --------
    >>> from sparsebook import spd
    >>> print(spd.logdet_divergence([[2.0]], [[1.0]]).round(4))  # 2 − log 2 − 1
    0.3069
    """
    log_det, trace = invariants(X, Y)
    return trace - log_det - X.shape[-1]


def jeffreys_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Jeffreys divergence ½ tr(X Y⁻¹ + Y X⁻¹) − n.

    It is the mean of the LogDet divergences both ways. Chapter 3 teaches it.

    Parameters
    ----------
    X, Y : array_like, shape (..., n, n)
        Positive definite matrices, in any one unit. Their leading axes broadcast.

    Returns
    -------
    ndarray, shape (...)
        Non-negative, and zero where X = Y. It has no unit.

    Examples
    --------
    >>> from sparsebook import spd
    >>> print(spd.jeffreys_divergence([[2.0]], [[1.0]]).round(4))
    0.25
    """
    return (logdet_divergence(X, Y) + logdet_divergence(Y, X)) / 2


@over_pairs
def stein_divergence(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The Stein divergence log det((X + Y) / 2) − ½ log det(X Y).

    It is symmetric, and its square root is a metric. Chapter 3 teaches it.

    Parameters
    ----------
    X, Y : array_like, shape (..., n, n)
        Positive definite matrices, in any one unit. Their leading axes broadcast.

    Returns
    -------
    ndarray, shape (...)
        Non-negative, and zero where X = Y. It has no unit.

    Examples
    --------
    >>> from sparsebook import spd
    >>> print(spd.stein_divergence([[2.0]], [[1.0]]).round(4))
    0.0589
    """
    of_sum, of_X, of_Y = (invariants(S)[0] for S in (np.add(X, Y, dtype=float), X, Y))
    return of_sum - X.shape[-1] * np.log(2) - (of_X + of_Y) / 2


@over_pairs
def geodesic_distance(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """The affine-invariant Riemannian distance ‖log(Y^(−½) X Y^(−½))‖.

    The norm is Frobenius's: the root of Σ log² λᵢ, over the eigenvalues λᵢ of
    X Y⁻¹. Chapter 3 teaches it.

    Parameters
    ----------
    X, Y : array_like, shape (..., n, n)
        Positive definite matrices, in any one unit. Their leading axes broadcast.

    Returns
    -------
    ndarray, shape (...)
        Non-negative, and zero where X = Y. It has no unit.

    Examples
    --------
    >>> from sparsebook import spd
    >>> print(spd.geodesic_distance([[2.0]], [[1.0]]).round(4))
    0.6931
    """
    ratios = np.empty(X.shape)
    if np.isnan(invariants(X, Y, ratios)).any():
        return np.full(len(X), np.nan)
    with serial_blas():
        return _norms(np.log(eigenpairs(ratios.mT, vectors=False)[0]))


def log_euclidean_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Frobenius norm of log X − log Y, with matrix logarithms.

    It never exceeds the geodesic distance. Chapter 3 teaches it.

    Parameters
    ----------
    X, Y : array_like, shape (..., n, n)
        Positive definite matrices, in any one unit. Their leading axes broadcast.

    Returns
    -------
    ndarray, shape (...)
        Non-negative, and zero where X = Y. It has no unit.

    Examples
    --------
    >>> from sparsebook import spd
    >>> print(spd.log_euclidean_distance([[2.0]], [[1.0]]).round(4))
    0.6931
    """
    first, second = check_pair(X, Y)
    return _norms(_log_vectors(factorise("X", first)) - _log_vectors(factorise("Y", second)))


def log_vectors(S: ArrayLike) -> np.ndarray:
    """Matrix logarithms as vectors, which lie at log-Euclidean distances from one another.

    Chapter 3 teaches it.

    Parameters
    ----------
    S : array_like, shape (..., n, n)
        Positive definite matrices.

    Returns
    -------
    ndarray, shape (..., n (n + 1) / 2)
        The upper triangle of log S, row by row, with √2 times the entries off the diagonal.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.log_vectors([[1.0, 0.0], [0.0, 2.0]]).round(2)
    array([0.  , 0.  , 0.69])
    """
    return _log_vectors(factorise("S", as_matrices("S", S)))


def _log_vectors(factors: np.ndarray) -> np.ndarray:
    stack, n = flattened(factors), factors.shape[-1]
    upper = np.flatnonzero(np.tri(n).T)
    weights = np.where(upper % (n + 1), np.sqrt(2), 1)
    vectors = np.empty((len(stack), len(upper)))

    def fill(part: slice) -> None:
        values, rows = eigenpairs(stack[part])
        logarithms = rows.mT @ (rows * (np.log(values) / values)[..., None])
        vectors[part] = logarithms.reshape(-1, n * n).take(upper, axis=1) * weights

    with serial_blas():
        parallel_map(fill, parts(len(stack), n))
    return vectors.reshape(*factors.shape[:-2], len(upper))


def _norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))
