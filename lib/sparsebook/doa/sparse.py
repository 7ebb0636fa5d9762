"""Directions as the support of a sparse spectrum: l1-SVD and its relatives (chapters 11 to 13).

A is the dictionary of steering vectors, and row i of S holds the signal from direction i. If the
noise differs between sensors, A and Y are first divided by each sensor's noise amplitude.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from sparsebook.doa._machinery.problem import Problem
from sparsebook.doa._machinery.scene import Scene
from sparsebook.doa.arrays import Dictionary, SensorArray
from sparsebook.doa.counting import detect, survey
from sparsebook.doa.covariance import Covariance
from sparsebook.doa.estimates import Estimate, relative
from sparsebook.options import positive, whole

_CONFIDENCE = 0.99
_EDGE_MARGIN = 1.1  # over the largest eigenvalue that noise is expected to give
_LEAST_NOISE = 1e-6  # of the mean power. No grid fits a source between its points any closer.
_MAX_REWEIGHTINGS = 500


def l1_svd(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    penalty: float | None = None,
    relative_penalty: float | None = None,
    noise_power: float | None = None,
    refinements: int = 0,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """Malioutov, Çetin and Willsky's l1-SVD: min ‖Y_SV − AS‖² + λ Σ‖Sᵢ‖, eq. (9).

    Y_SV holds the leading singular vectors of `Y`, eq. (8). We depart from the paper in keeping
    fewer than `n_sources` of them if the others hold only noise. Chapter 11 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    penalty : float, optional
        The weight λ, in the unit of `Y`. By default it follows the discrepancy principle: the
        residual is the 99% quantile of the noise.
    relative_penalty : float, optional
        Gives λ as a share of the smallest λ that gives S = 0, in place of `penalty`.
    noise_power : float, optional
        Of one sensor, in the unit of `Y` squared. By default it is estimated.
    refinements : int
        How often to solve again, each time with a grid three times finer around the peaks.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The squared row norms of S as the spectrum, its highest peaks, λ and the duality gap.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.l1_svd(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    noise = _noise(scene, noise_power)
    Y_sv = signal_part(scene, noise)
    residual = discrepancy(scene, noise, Y_sv.shape[1])
    found = _group_lasso(scene, dictionary, Y_sv, residual, penalty, relative_penalty)
    for _ in range(whole(refinements, "refinements", 0)):
        dictionary = _refined(array, found)
        found = _group_lasso(scene, dictionary, Y_sv, residual, penalty, relative_penalty)
    return found


def l1_joint(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    penalty: float | None = None,
    relative_penalty: float | None = None,
    noise_power: float | None = None,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """The joint-time problem on all the snapshots: min ‖Y − AS‖² + λ Σ‖Sᵢ‖, eq. (4).

    With one snapshot it is the plain lasso. Chapter 11 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    penalty : float, optional
        The weight λ, in the unit of `Y`. By default it follows the discrepancy principle: the
        residual is the 99% quantile of the noise.
    relative_penalty : float, optional
        Gives λ as a share of the smallest λ that gives S = 0, in place of `penalty`.
    noise_power : float, optional
        Of one sensor, in the unit of `Y` squared. By default it is estimated.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The squared row norms of S as the spectrum, its highest peaks, λ and the duality gap.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.l1_joint(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    residual = discrepancy(scene, _noise(scene, noise_power), scene.data.n_snapshots)
    Y = scene.data.reduced(array.n_sensors)  # the same YYᴴ, which is all that eq. (4) depends on
    return _group_lasso(scene, dictionary, Y, residual, penalty, relative_penalty)


def weighted_l1(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    noise_power: float | None = None,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """Weighted l1-SVD, with MUSIC's weights: min Σ wᵢ‖Sᵢ‖ subject to ‖Y_SV − AS‖ ≤ β.

    The weight wᵢ = ‖Eₙᴴaᵢ‖ is small where MUSIC sees a source, and β is the 99% quantile of the
    noise. Chapter 13 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    noise_power : float, optional
        Of one sensor, in the unit of `Y` squared. By default it is estimated.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The squared row norms of S as the spectrum, its highest peaks, λ and the duality gap.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.weighted_l1(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    noise, A = _noise(scene, noise_power), scene.data.weighted(dictionary.steering)
    Y_sv = signal_part(scene, noise)
    distances = np.linalg.norm(scene.data.eigenvectors[:, Y_sv.shape[1] :].conj().T @ A, axis=0)
    residual = discrepancy(scene, noise, Y_sv.shape[1])
    weights = np.maximum(relative(distances), 1e-3)
    return _group_lasso(scene, dictionary, Y_sv, residual, weights=weights)


def sparse_bayesian(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    noise_power: float | None = None,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """Sparse Bayesian learning: the likeliest powers p on the grid, with the noise held fixed.

    It minimises log det Q + tr(Q⁻¹R) for Q = A diag(p) Aᴴ + σ²I. Replacing log det Q by its tangent
    leaves a group lasso with weights √(aᴴQ⁻¹a), so the method is a sequence of those (Wipf and
    Nagarajan 2010). Chapter 13 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    noise_power : float, optional
        Of one sensor, in the unit of `Y` squared. By default it is estimated.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The powers p as the spectrum, and its highest peaks as the sources.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.sparse_bayesian(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    data, A = scene.data, scene.data.weighted(dictionary.steering)
    noise = _noise(scene, noise_power) + scene.fault * data.power
    factor = data.reduced(data.n_sensors) / np.sqrt(data.n_snapshots * noise)
    power = np.sum(np.abs(factor.conj().T @ A) ** 2, axis=0) / A.size  # in units of the noise
    cost, change = np.inf, np.inf
    for step in range(_MAX_REWEIGHTINGS):
        active = A[:, power > 0]
        covariance = (active * power[power > 0]) @ active.conj().T + np.eye(len(A))
        inverse = np.linalg.inv(covariance)
        last, cost = cost, np.linalg.slogdet(covariance)[1] + np.vdot(factor, inverse @ factor).real
        change = data.n_snapshots * (last - cost)
        if change < 1e-3:
            break
        weights = np.sum(A.conj() * (inverse @ A), axis=0).real
        problem = Problem(A / np.sqrt(weights), factor)
        problem.row_norms = power * weights * (step > 0)
        problem.penalised(2.0)
        power = problem.row_norms / weights
    else:
        message = f"Sparse Bayesian learning stopped short, still gaining {change:.2g} nats a step."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return scene.from_spectrum(dictionary, power, converged=bool(change < 1e-3))


def signal_part(scene: Scene, noise: float) -> np.ndarray:
    """Y_SV of eq. (8): a singular vector for each source, less any that hold only noise.

    Coherent sources leave such vectors, and their noise is far stronger than β allows for.
    """
    data = scene.data
    edge = noise * (1 + (data.n_sensors / data.n_snapshots) ** 0.5) ** 2
    rank = int(np.count_nonzero(data.eigenvalues > _EDGE_MARGIN * edge))
    few = data.n_snapshots < data.n_sensors  # then a weak source is no stronger than that noise
    return data.reduced(max(scene.count if few else min(scene.count, rank), 1))


def discrepancy(scene: Scene, noise: float, n_columns: int) -> float:
    """The residual β that noise stays within 99% of the time, plus the array's own misfit."""
    data = scene.data
    quantile = chdtri(2 * data.n_sensors * n_columns, 1 - _CONFIDENCE) / 2
    misfit = scene.fault * data.power * data.n_sensors * data.n_snapshots
    return float(noise * quantile + misfit) ** 0.5


def _noise(scene: Scene, given: float | None) -> float:
    """The noise power: as given, or from the eigenvalues if any are left, or else from a fit."""
    data = scene.data
    if given is not None:
        noise = positive(given, "noise_power")
    elif scene.count < data.n_snapshots:
        noise = data.noise_power(scene.count)
    else:
        fit = scene.fit or detect(data, scene.count).fit
        noise = data.unmix(fit.steering)[1] if fit else 0
    return max(noise, _LEAST_NOISE * data.power, data.floor)


def _group_lasso(
    scene: Scene,
    dictionary: Dictionary,
    Y: np.ndarray,
    residual: float,
    penalty: float | None = None,
    relative_penalty: float | None = None,
    weights: np.ndarray | None = None,
) -> Estimate:
    """The spectrum ‖Sᵢ‖² of eq. (9), at the λ given or else at the λ that leaves `residual`."""
    if penalty is not None and relative_penalty is not None:
        raise ValueError("Give penalty or relative_penalty, not both.")
    A = scene.data.weighted(dictionary.steering)
    problem = Problem(A if weights is None else A / weights, Y)
    if relative_penalty is not None:
        penalty = positive(relative_penalty, "relative_penalty") * (problem.max_penalty() or 1)
    solved = problem.solve(penalty, residual)
    norms = problem.row_norms if weights is None else problem.row_norms / weights
    return scene.from_spectrum(
        dictionary, norms**2, penalty=solved.penalty, gap=solved.gap, converged=solved.converged
    )


def _refined(array: SensorArray, found: Estimate) -> Dictionary:
    """The grid of `found`, with each interval within two steps of an active row cut in three."""

    def finer(angles: np.ndarray, power: np.ndarray) -> np.ndarray:
        near = np.convolve(power > 0, np.ones(4))[2 : len(angles) + 1] > 0
        added = angles[:-1][near, None] + np.diff(angles)[near, None] * [1 / 3, 2 / 3]
        return np.concatenate([angles, added.ravel()])

    rows, power = found.elevation_grid, found.spectrum_2d
    rows = None if rows is None or power is None else finer(rows, power.max(axis=1))
    return array.dictionary(finer(found.grid, found.spectrum), rows)
