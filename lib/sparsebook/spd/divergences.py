"""Ways to compare positive definite matrices: Sivalingam et al. §1.2, chapter 3.

Each function broadcasts over arrays of shape (..., n, n), so ``f(X[:, None], Y)`` gives all
pairs. None depends on the data's unit, and all but the log-Euclidean distance are unchanged by
X, Y → M X Mᵀ, M Y Mᵀ.
"""

from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrsm

from sparsebook.compute import parallel_map, serial_blas, slices
from sparsebook.spd import factor_kernels as kernels
from sparsebook.spd.validation import as_matrices, check_same_side, factorise, flattened, resolution

_ENTRIES_AT_A_TIME = 2**17
# Above these sides, LAPACK finds eigenvalues, and eigenvectors, faster than the kernels do.
_LARGE_FOR_VALUES, _LARGE_FOR_VECTORS = 34, 56


def logdet_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The LogDet divergence tr(X Y⁻¹) − log det(X Y⁻¹) − n, eq. (1).

    It is twice the Kullback-Leibler divergence of N(0, X) from N(0, Y), and not symmetric.

    Examples
    --------
    >>> print(logdet_divergence([[2.0]], [[1.0]]).round(4))  # 2 − log 2 − 1
    0.3069
    """
    return _measure(kernels.LOGDET, X, Y)


def jeffreys_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The mean of the LogDet divergences both ways: ½ tr(X Y⁻¹ + Y X⁻¹) − n."""
    return _measure(kernels.JEFFREYS, X, Y)


def stein_divergence(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Stein divergence log det((X + Y) / 2) − ½ log det(X Y). Its root is a metric."""
    return _measure(kernels.STEIN, X, Y)


def geodesic_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The affine-invariant Riemannian distance ‖log(Y^(−½) X Y^(−½))‖, in the Frobenius norm."""
    return _measure(kernels.GEODESIC, X, Y)


def log_euclidean_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Frobenius norm of log X − log Y. It never exceeds the geodesic distance."""
    first, second = _check_pair(X, Y)
    return np.linalg.norm(_log_vectors("X", first) - _log_vectors("Y", second), axis=-1)


def log_vectors(S: ArrayLike) -> np.ndarray:
    """Matrix logarithms as vectors of n(n+1)/2 entries, at log-Euclidean distances apart."""
    return _log_vectors("S", as_matrices("S", S))


def measure_pairs(
    measure: int, X: np.ndarray, Y: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """One of the kernels' measures of each X[row] and Y[column], counting through the stacks."""
    if measure == kernels.GEODESIC and X.shape[-1] > _LARGE_FOR_VALUES:
        return _large_geodesics(factorise("X", X), factorise("Y", Y), rows, columns)
    first, second, n = flattened(X), flattened(Y), X.shape[-1]
    values, resolutions = np.empty(rows.size), (resolution(X), resolution(Y))

    def compare(part: slice) -> None:
        pairs = np.array([rows.flat[part], columns.flat[part]])
        memory = kernels.scratch(n)
        kernels.compare_pairs(first, second, pairs, resolutions, measure, memory, values[part])

    parallel_map(compare, _parts(len(values), n))
    if np.isnan(values).any():  # one of these names the faulty matrix
        factorise("X", X)
        factorise("Y", Y)
    return values.reshape(rows.shape)[()]


def _measure(measure: int, X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    pair = _check_pair(X, Y)
    rows, columns = (np.arange(prod(S.shape[:-2])).reshape(S.shape[:-2]) for S in pair)
    if rows.shape != columns.shape:
        rows, columns = np.broadcast_arrays(rows, columns)
    return measure_pairs(measure, *pair, rows, columns)


def _check_pair(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = as_matrices("X", X), as_matrices("Y", Y)
    check_same_side("X", first, "Y", second.shape[-1])
    try:
        if first.shape != second.shape:
            np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"X {first.shape} and Y {second.shape} do not broadcast. "
            "For all pairs, pass X[:, None]."
        ) from None
    return first, second


def _log_vectors(name: str, S: np.ndarray) -> np.ndarray:
    factors, n = flattened(factorise(name, S)), S.shape[-1]
    vectors = np.empty((len(factors), n * (n + 1) // 2))

    def fill(part: slice) -> None:
        if n <= _LARGE_FOR_VECTORS or not _large_logarithms(factors[part], vectors[part]):
            kernels.logarithms(factors[part], kernels.scratch(n), vectors[part])

    parallel_map(fill, _parts(len(factors), n))
    return vectors.reshape(*S.shape[:-2], vectors.shape[1])


def _large_geodesics(
    of_x: np.ndarray, of_y: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Geodesic distances from Cholesky factors, as in `measure_pairs`."""
    of_x, of_y = flattened(of_x), flattened(of_y)

    def distance(pair: tuple[int, int]) -> float:
        ratio = dtrsm(1.0, of_y[pair[1]].T, of_x[pair[0]].T, side=1)
        return 2 * float(np.linalg.norm(np.log(np.linalg.svdvals(ratio))))

    with serial_blas():
        values = parallel_map(distance, zip(rows.flat, columns.flat, strict=True))
    return np.reshape(values, rows.shape)[()]


def _large_logarithms(factors: np.ndarray, out: np.ndarray) -> bool:
    """As `kernels.logarithms`, unless LAPACK would lose the small eigenvalues' digits."""
    with serial_blas():
        values, vectors = np.linalg.eigh(factors @ factors.swapaxes(1, 2))
        if (values[:, 0] < 1e-7 * values[:, -1]).any():
            return False
        logarithms = vectors * np.log(values)[:, None] @ vectors.swapaxes(1, 2)
    a, b = np.triu_indices(factors.shape[-1])
    out[:] = logarithms[:, a, b] * np.where(a == b, 1, np.sqrt(2))
    return True


def _parts(count: int, n: int) -> list[slice]:
    size = kernels.WIDTH * (1 + _ENTRIES_AT_A_TIME // (kernels.WIDTH * n * n))
    return slices(count, size)
