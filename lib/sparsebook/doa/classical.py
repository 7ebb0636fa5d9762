"""The classical spectra of §I: beamforming, Capon and MUSIC (chapter 10).

In the formulas, R is the sample covariance and a the steering vector of a direction. If the noise
differs between sensors, both are first divided by each sensor's noise amplitude.
"""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa._machinery.fitting import Fit
from sparsebook.doa._machinery.scene import Scene
from sparsebook.doa.arrays import SensorArray
from sparsebook.doa.counting import survey
from sparsebook.doa.covariance import Covariance, source_count
from sparsebook.doa.estimates import Estimate
from sparsebook.options import whole

_LOADING = 0.01  # of the mean power, added to a covariance that has too few snapshots to invert


def beamforming(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """The power aᴴRa of the array steered to each direction.

    Chapter 10 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The spectrum, and its highest peaks as the sources.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [70], random_state=0)
    >>> doa.beamforming(Y, array).angles.tolist()
    [70.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    data, A = scene.data, scene.data.weighted(dictionary.steering)
    return scene.from_spectrum(dictionary, data.eigenvalues @ _overlaps(data.eigenvectors, A))


def capon(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """Capon's minimum-variance (MVDR) spectrum 1 / aᴴR⁻¹a.

    With fewer snapshots than sensors R is singular, and 1% of the mean power joins its diagonal.
    Chapter 10 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The spectrum, and its highest peaks as the sources.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.capon(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    data, A = scene.data, scene.data.weighted(dictionary.steering)
    loading = data.floor + _LOADING * data.power * (data.n_snapshots < data.n_sensors)
    inverse = 1 / (data.eigenvalues + loading) @ _overlaps(data.eigenvectors, A)
    return scene.from_spectrum(dictionary, (data.power > 0) / inverse)


def music(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    subarray: int | None = None,
    grid: ArrayLike | None = None,
    elevation_grid: ArrayLike | None = None,
) -> Estimate:
    """Schmidt's spectrum 1 / ‖Eₙᴴa‖², with Eₙ the eigenvectors of R that hold only noise.

    Chapter 10 teaches it, and chapter 12 spatial smoothing.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    subarray : int, optional
        On a uniform line, average R forwards and backwards over runs of this many sensors. This
        spatial smoothing gives up aperture to separate coherent sources.
    grid : array_like, optional
        Azimuths to search, in degrees. By default, those of `SensorArray.search_grid`.
    elevation_grid : array_like, optional
        Elevations to search, in degrees. By default, all that the array can observe. Pass [0] to
        search the horizon alone, which is far quicker on an array that is not a line.

    Returns
    -------
    Estimate
        The spectrum, and its highest peaks as the sources.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.music(Y, array).angles.tolist()
    [60.0, 100.0]
    """
    scene, dictionary = survey(Y, array, n_sources), array.search_grid(grid, elevation_grid)
    noise = _noise_subspace(scene, subarray)
    distance = _overlaps(noise, dictionary.steering[: len(noise)]).sum(axis=0)
    return scene.from_spectrum(dictionary, (scene.data.power > 0) / np.maximum(distance, 1e-20))


def root_music(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    subarray: int | None = None,
) -> Estimate:
    """Barabell's MUSIC without a grid, for a uniform line.

    There ‖Eₙᴴa‖² is a polynomial in the phase step between sensors. Its roots nearest to the unit
    circle are the sources. Chapter 12 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    subarray : int, optional
        On a uniform line, average R forwards and backwards over runs of this many sensors. This
        spatial smoothing gives up aperture to separate coherent sources.

    Returns
    -------
    Estimate
        The sources, each a line in the spectrum.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60.3, 100.4], snr_db=30, random_state=0)
    >>> doa.root_music(Y, array).angles.round(1).tolist()
    [60.3, 100.4]
    """
    scene, spacing = survey(Y, array, n_sources), _spacing(array, "root_music")
    noise = _noise_subspace(scene, subarray)
    projector, size = noise @ noise.conj().T, len(noise)
    roots = np.roots([projector.trace(lag) for lag in range(size - 1, -size, -1)])
    # Roots pair up as z and 1/z*. Folded inside the circle, the two of a pair coincide.
    folded = [z if abs(z) < 1 else 1 / z.conjugate() for z in roots]
    found: list[complex] = []
    while len(folded) > 1 and len(found) < scene.count * (scene.data.power > 0):
        root = folded.pop(np.argmax(np.abs(folded)))
        found.append((root + folded.pop(np.argmin(np.abs(np.subtract(folded, root))))) / 2)
    cosines = np.clip(np.angle(found) / (2 * np.pi * spacing), -1, 1)
    return scene.from_fit(Fit(Directions(array, horizontal=True), cosines[:, None], 0.0))


def _overlaps(vectors: np.ndarray, steering: np.ndarray) -> np.ndarray:
    return np.abs(vectors.conj().T @ steering) ** 2


def _spacing(array: SensorArray, method: str) -> float:
    if array.spacing is None:
        raise ValueError(f"{method} needs sensors that are evenly spaced along a line, in order.")
    return array.spacing


def _noise_subspace(scene: Scene, subarray: int | None) -> np.ndarray:
    """Columns that are orthogonal to the sources' steering vectors."""
    data, size = scene.data, len(scene.data.measured)
    if subarray is None:
        noise = data.eigenvectors[:, min(scene.count, data.n_snapshots) :]
        return noise if data.weights is None else data.weighted(np.eye(size)).T @ noise
    _spacing(data.array, "Spatial smoothing")
    if whole(subarray, "subarray", 2) > size:
        raise ValueError(f"subarray={subarray} is longer than the {size} sensors.")
    source_count(scene.count if scene.fit is None else None, subarray - 1)
    runs = [slice(first, first + subarray) for first in range(size - subarray + 1)]
    forward = np.mean([data.measured[run, run] for run in runs], axis=0)
    vectors = np.linalg.eigh((forward + forward[::-1, ::-1].conj()) / 2).eigenvectors
    return vectors[:, : max(subarray - scene.count, 1)]
