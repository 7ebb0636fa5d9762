"""The narrowband model of eq. (1): snapshots drawn from it, and its bound (chapters 10 and 13)."""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa.arrays import SensorArray, unit_vectors
from sparsebook.doa.covariance import source_count
from sparsebook.options import numbers, whole

RandomState = int | np.random.SeedSequence | np.random.Generator | None


def simulate(
    array: SensorArray,
    angles: ArrayLike,
    *,
    snr_db: ArrayLike = 10.0,
    n_snapshots: int = 200,
    correlation: ArrayLike = 0.0,
    elevations: ArrayLike = 0.0,
    random_state: RandomState = None,
) -> np.ndarray:
    """Snapshots Y = A(θ)U + N of eq. (1), with complex Gaussian sources and noise.

    Chapter 10 teaches it.

    Parameters
    ----------
    array : SensorArray
        The sensors.
    angles : array_like, shape (sources,)
        Azimuths in degrees.
    snr_db : float or array_like of shape (sources,)
        Each source's power at one sensor, in decibels above the noise, whose power is 1.
    n_snapshots : int
        The number T of snapshots.
    correlation : complex or array_like of shape (sources, sources)
        One coefficient for every pair of sources, or a matrix. At magnitude 1 they are coherent:
        copies of one signal.
    elevations : float or array_like of shape (sources,)
        Degrees above the horizontal.
    random_state : int, SeedSequence or Generator, optional
        The seed of the draw.

    Returns
    -------
    ndarray, shape (sensors, snapshots)
        Complex.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.simulate(doa.uniform_linear(8), [62, 67], snr_db=0, random_state=0).shape
    (8, 200)
    """
    A = array.steering(angles, elevations=elevations)
    generator = np.random.default_rng(random_state)
    values, vectors = np.linalg.eigh(_source_covariance(A.shape[1], snr_db, correlation))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.conj().T
    shape = (sum(A.shape), whole(n_snapshots, "n_snapshots"), 2)
    white = generator.normal(scale=0.5**0.5, size=shape).view(complex)[..., 0]
    return A @ root @ white[len(A) :] + white[: len(A)]


def cramer_rao_bound(
    array: SensorArray,
    angles: ArrayLike,
    *,
    snr_db: ArrayLike = 10.0,
    n_snapshots: int = 200,
    correlation: ArrayLike = 0.0,
) -> np.ndarray:
    """The least standard deviation of an unbiased estimate of each azimuth.

    This is the stochastic bound for sources on the horizon, with their covariance P and the noise
    unknown (Stoica and Nehorai 1990). It inverts 2T Re[(DᴴΠD) ∘ (PAᴴR⁻¹AP)ᵀ], where D holds the
    derivatives of A and Π projects away from A. Chapter 13 teaches it.

    Parameters
    ----------
    array : SensorArray
        The sensors.
    angles : array_like, shape (sources,)
        Azimuths in degrees.
    snr_db : float or array_like of shape (sources,)
        Each source's power at one sensor, in decibels above the noise, whose power is 1.
    n_snapshots : int
        The number T of snapshots.
    correlation : complex or array_like of shape (sources, sources)
        One coefficient for every pair of sources, or a matrix. At magnitude 1 they are coherent:
        copies of one signal.

    Returns
    -------
    ndarray, shape (sources,)
        Degrees. It is infinite at endfire.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.cramer_rao_bound(doa.uniform_linear(8), [62, 67], snr_db=0).round(1).tolist()
    [0.8, 0.7]
    """
    angles, A = numbers(angles, "angles").ravel(), array.steering(angles)
    source_count(len(angles), array.n_sensors - 1)
    if np.linalg.matrix_rank(A) < len(angles):
        raise ValueError("angles holds two directions that the array cannot tell apart.")
    P = _source_covariance(len(angles), snr_db, correlation)
    rates = (array.positions - array.positions[0]) @ unit_vectors(angles + 90).T
    slopes = 2j * np.pi * rates * A
    slopes -= A @ np.linalg.lstsq(A, slopes)[0]
    signal = P @ A.conj().T @ np.linalg.solve(A @ P @ A.conj().T + np.eye(len(A)), A @ P)
    information = 2 * whole(n_snapshots, "n_snapshots") * (slopes.conj().T @ slopes * signal.T).real
    seen = np.abs(rates).max(axis=0) > 1e-9 * array.aperture
    variances = np.full(len(angles), np.inf)
    variances[seen] = np.linalg.inv(information[np.ix_(seen, seen)]).diagonal()
    return np.degrees(np.sqrt(variances))


def _source_covariance(n_sources: int, snr_db: ArrayLike, correlation: ArrayLike) -> np.ndarray:
    levels, matrix = numbers(snr_db, "snr_db"), numbers(correlation, "correlation", complex)
    if levels.shape not in ((), (n_sources,)) or matrix.shape not in ((), (n_sources, n_sources)):
        raise ValueError(
            f"For {n_sources} sources, snr_db must be one value or {n_sources}, and correlation "
            f"one value or a {n_sources} × {n_sources} matrix."
        )
    if matrix.ndim == 0:  # each source lags the one before by the coefficient's phase
        phases = np.exp(-1j * np.angle(matrix) * np.arange(n_sources))
        matrix = abs(matrix) * np.outer(phases, phases.conj())
        np.fill_diagonal(matrix, 1)
    valid = np.allclose(matrix, matrix.conj().T, atol=1e-6) and np.allclose(matrix.diagonal(), 1)
    if not valid or np.any(np.linalg.eigvalsh(matrix) < -1e-6):
        raise ValueError(
            "correlation must be at most 1 in magnitude or, as a matrix, Hermitian and positive "
            "semidefinite with ones on its diagonal."
        )
    amplitudes = 10 ** (levels / 20) * np.ones(n_sources)
    return matrix * np.outer(amplitudes, amplitudes)
