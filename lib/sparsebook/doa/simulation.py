"""The narrowband model of eq. (1): snapshots drawn from it, and its bound (chapters 10 and 13).

A Monte Carlo `sweep` repeats such draws, to see how well each method does (chapter 12).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import slices
from sparsebook.doa.arrays import SensorArray, angle_between, unit_vectors
from sparsebook.doa.covariance import source_count
from sparsebook.doa.estimates import Estimate
from sparsebook.options import numbers, whole
from sparsebook.progress import progress_bar

RandomState = int | np.random.SeedSequence | np.random.Generator | None
Method = Callable[[np.ndarray, SensorArray, int | None], Estimate]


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


@dataclass(frozen=True, eq=False)
class Scenario:
    """The arguments of `simulate`, kept together.

    Chapter 12 teaches it.

    Attributes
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

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.Scenario(doa.uniform_linear(8), [62, 67], snr_db=0).n_snapshots
    200
    """

    array: SensorArray
    angles: ArrayLike
    snr_db: ArrayLike = 10.0
    n_snapshots: int = 200
    correlation: ArrayLike = 0.0

    def simulate(self, random_state: RandomState = None) -> np.ndarray:
        """One draw of the snapshots.

        Parameters
        ----------
        random_state : int, SeedSequence or Generator, optional
            The seed of the draw.

        Returns
        -------
        ndarray, shape (sensors, snapshots)
            Complex.

        Examples
        --------
        >>> from sparsebook import doa
        >>> doa.Scenario(doa.uniform_linear(8), [62, 67]).simulate(0).shape
        (8, 200)
        """
        return simulate(**vars(self), random_state=random_state)

    def bound(self) -> float:
        """The Cramér-Rao bound on the root-mean-square error over the sources.

        Returns
        -------
        float
            Degrees.

        Examples
        --------
        >>> from sparsebook import doa
        >>> round(doa.Scenario(doa.uniform_linear(8), [62, 67], snr_db=0).bound(), 1)
        0.7
        """
        return float(np.sqrt(np.mean(cramer_rao_bound(**vars(self)) ** 2)))


@dataclass(frozen=True, eq=False)
class Trials:
    """What one method found in one scenario.

    Chapter 12 teaches it.

    Attributes
    ----------
    angles : ndarray, shape (sources,)
        The true azimuths in degrees, sorted.
    counts : ndarray, shape (trials,)
        The number of sources that each trial gave.
    errors : ndarray, shape (trials, sources)
        The estimate less the truth in degrees, and NaN where the count is wrong.

    Examples
    --------
    >>> from sparsebook import doa
    >>> scenario = doa.Scenario(doa.uniform_linear(8), [60, 90])
    >>> doa.sweep({"MUSIC": doa.music}, [scenario], n_trials=5)["MUSIC"][0].counts.tolist()
    [2, 2, 2, 2, 2]
    """

    angles: np.ndarray
    counts: np.ndarray
    errors: np.ndarray

    @property
    def counted(self) -> float:
        """Share of the trials with the right number of sources."""
        return float(np.mean(self.counts == len(self.angles)))

    @property
    def resolved(self) -> float:
        """Share of the trials with every source found within half the least separation."""
        separation = np.diff(self.angles, append=self.angles[:1] + 360).min(initial=360)
        within = np.all(np.abs(self.errors) < separation / 2, axis=1)
        return float(np.mean(within & (self.counts == len(self.angles))))

    @property
    def rmse(self) -> float:
        """Root-mean-square error in degrees, over the trials with the right count."""
        errors = self.errors[self.counts == len(self.angles)]
        return float(np.sqrt(np.mean(errors**2))) if errors.size else np.nan


def sweep(
    methods: Mapping[str, Method],
    scenarios: Sequence[Scenario],
    *,
    n_trials: int = 100,
    known_count: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> dict[str, list[Trials]]:
    """Run each method on the same random draws of each scenario.

    Each draw has its own seed, so results do not depend on `n_jobs` or on joblib's backend. Inside
    ``joblib.parallel_config(backend="dask")`` the same call runs on a Dask cluster.
    Chapter 12 teaches it.

    Parameters
    ----------
    methods : dict of str to callable
        Each is called as ``method(Y, array, n_sources)`` and returns an `Estimate`.
    scenarios : sequence of Scenario
        What to simulate.
    n_trials : int
        Draws of each scenario.
    known_count : bool
        Whether the methods are told the number of sources, or given None.
    seed : int
        The seed of all the draws.
    n_jobs : int, optional
        Worker processes, as in joblib.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    dict of str to list of Trials
        For each method's name, the outcome in each scenario.

    Examples
    --------
    >>> from sparsebook import doa
    >>> scenario = doa.Scenario(doa.uniform_linear(8), [60, 90])
    >>> doa.sweep({"MUSIC": doa.music}, [scenario], n_trials=10)["MUSIC"][0].resolved
    1.0
    """
    from joblib import Parallel, delayed

    n_trials, seed = whole(n_trials, "n_trials"), whole(seed, "seed", 0)
    draws = list(np.ndindex(len(scenarios), n_trials))
    tasks = (delayed(_run)(methods, scenarios[i], [seed, i, k], known_count) for i, k in draws)
    running = Parallel(n_jobs=n_jobs, batch_size=20, return_as="generator")(tasks)
    found = list(progress_bar(running, label="Trials", total=len(draws), show=progress))
    parts = list(zip(scenarios, slices(len(found), n_trials), strict=True))
    return {
        name: [_score(scenario, [draw[name] for draw in found[part]]) for scenario, part in parts]
        for name in methods
    }


def _run(methods: Mapping[str, Method], scenario: Scenario, seed: list[int], told: bool) -> dict:
    Y = scenario.simulate(np.random.SeedSequence(seed))
    count = np.size(scenario.angles) if told else None
    return {name: method(Y, scenario.array, count).angles for name, method in methods.items()}


def _score(scenario: Scenario, found: list[np.ndarray]) -> Trials:
    truth = np.sort(np.ravel(scenario.angles) % 360.0)
    errors = np.full((len(found), len(truth)), np.nan)
    for row, angles in zip(errors, found, strict=True):
        if len(angles) == len(truth) > 0:  # on a circle, sorted lists match up to a rotation
            rotations = [angle_between(np.roll(angles, turn), truth) for turn in range(len(truth))]
            row[:] = min(rotations, key=lambda error: error @ error)
    return Trials(truth, np.array([len(angles) for angles in found]), errors)
