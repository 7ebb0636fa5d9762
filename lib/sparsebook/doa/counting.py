"""How many sources there are, on an array that need not be perfect (chapter 13).

The count takes three steps. The eigenvalues give the noise at each sensor and the rank of the
signal. Steering vectors are then fitted to the signal eigenvectors, and each is judged against the
array's own misfit. If that misfit is no more than noise, the array is calibrated, and the exact
likelihood finishes the work.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa import noise
from sparsebook.doa._machinery.fitting import FAULTS, Likelihood, SubspaceLikelihood
from sparsebook.doa._machinery.scene import Scene
from sparsebook.doa._machinery.search import prominent, search
from sparsebook.doa.arrays import SensorArray
from sparsebook.doa.covariance import Covariance, Snapshots, checked, source_count
from sparsebook.options import one_of

_CORRELATED = (
    "The noise is correlated between sensors, or comes from a broad background. Only sources that "
    "stand well above it are reported, and fainter ones may be missing."
)
_MISFIT = (
    "The signal does not fit the steering vectors, so the directions may be wrong. Check the "
    "positions, the wavelength, the order of the channels and the calibration."
)
_SILENT = 1e-14  # of the loudest sensor's power
# Mean squared relative errors: one that calls for a closer look, and one beyond ordinary faults.
_LARGE_FAULT, _WORST_MISFIT = 0.06, 0.4


def count_sources(
    Y: ArrayLike | Covariance, array: SensorArray, *, rule: str = "likelihood"
) -> int:
    """The number of sources.

    Chapter 13 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit.
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    rule : {"likelihood", "mdl", "aic"}
        "likelihood" is the count of `locate`, which allows for coherent sources and for an
        array's ordinary faults. The others are Wax and Kailath's rules for the eigenvalues. They
        are far quicker, but need white noise and take a coherent group for one source.

    Returns
    -------
    int
        Less than the number of sensors.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [63, 73], correlation=1, random_state=0)
    >>> doa.count_sources(Y, array), doa.count_sources(Y, array, rule="mdl")
    (2, 1)
    """
    data = checked(Y, array)
    if one_of(rule, "rule", ("likelihood", "mdl", "aic")) == "likelihood":
        return detect(data, None).count
    if data.n_snapshots < data.n_sensors:
        raise ValueError(f"'{rule}' needs as many snapshots as sensors. Use rule='likelihood'.")
    price = np.log(data.n_snapshots) / 2 if rule == "mdl" else 1.0
    return int(noise.description_length(data, price).argmin())


def survey(Y: ArrayLike | Covariance, array: SensorArray, n_sources: int | None) -> Scene:
    """What a spectrum needs. Told the count, it looks for faults only if the sensors differ."""
    data = checked(Y, array)
    if n_sources is None:
        return detect(data, None)
    powers = data.measured.diagonal().real
    if powers.max() > 2 * powers.min():
        equal, clear = _equalised(data)
        if clear is not None:
            return detect(data, n_sources)
        data = data if equal is data else equal.without(noise.deaf_sensors(equal))
    return Scene(data, source_count(n_sources, data.n_sensors - 1) or 0)


def detect(data: Snapshots, n_sources: int | None) -> Scene:
    """Fit `n_sources`, or as many as there are, leaving out dead sensors. Warn of any doubts."""
    data, clear = _equalised(data)
    n_sources = source_count(n_sources, data.n_sensors - 1)
    if clear is None:
        scene = _fit_without_dead_sensors(data, n_sources)
        if n_sources is None and _fits_noise(scene):  # then it is correlated, so undo the weights
            data = data if data.weights is None else data.with_weights(np.sign(data.weights))
            clear = noise.clear_rank(data, data.n_sensors // 2)
    if clear is not None:
        scene = _fit_in_correlated_noise(data, clear, n_sources)
    for doubt in scene.doubts:
        warnings.warn(doubt, RuntimeWarning, stacklevel=3)
    return scene


def _equalised(data: Snapshots) -> tuple[Snapshots, int | None]:
    """`data` with equal noise. If the noise is correlated, also the rank that stands above it."""
    powers = data.measured.diagonal().real
    heard = powers >= _SILENT * powers.max()
    raw = data.without(~heard)
    clear = noise.rank_above_correlated_noise(raw, equal := noise.whitened(raw))
    if clear == 0:  # with no strong source, a sensor's power is its noise
        return raw.with_weights(np.where(heard, powers, np.inf) ** -0.5), clear
    return (equal if clear is None else raw), clear


def _fit_without_dead_sensors(data: Snapshots, n_sources: int | None) -> Scene:
    """Coherent waves can cancel at a sensor that works. So a silent one stays if it fits well."""
    deaf = noise.deaf_sensors(data)
    if not deaf.any() or noise.signal_rank(data) > 1:
        return _fit_in_white_noise(data.without(deaf), n_sources)
    whole = _fit_in_white_noise(data, n_sources)
    if whole.fault == 0:
        return whole
    rest = _fit_in_white_noise(data.without(deaf), n_sources)
    tolerated = rest.fault * (1.5 if whole.count == rest.count else 0.5)
    return whole if whole.fault < min(tolerated, FAULTS[-1]) else rest


def _fit_in_white_noise(data: Snapshots, n_sources: int | None) -> Scene:
    """Fit the signal eigenvectors. If that shows no fault in the array, fit the likelihood."""
    most = data.n_sensors if n_sources is None else n_sources
    rank, start = min(noise.signal_rank(data), most), None
    if rank and (subspace := SubspaceLikelihood(data, rank)).most_sources() >= (n_sources or rank):
        fit = search(subspace, rank, n_sources)
        fault, count = subspace.fault(fit), len(fit.points)
        # Enough coherent waves can imitate any eigenvector.
        imitated = count > rank + 2 or subspace.misfit(fit) > _WORST_MISFIT
        if n_sources is None and fault > _LARGE_FAULT and imitated:
            fit = search(subspace, rank, min(count, rank))
            return Scene(data, len(fit.points), fit, fault, (_MISFIT,))
        if fault:
            return Scene(data, count, fit, fault)
        start = fit if count else None
    fit = search(Likelihood(data), rank, n_sources, start)
    return Scene(data, len(fit.points), fit)


def _fits_noise(scene: Scene) -> bool:
    """Whether sources were fitted to eigenvectors that no plane waves would give."""
    data, rank = scene.data, noise.signal_rank(scene.data)
    if rank < 3 or scene.fit is None or scene.count == 0:
        return False
    powers = data.unmix(scene.fit.steering)[0]
    cancelling = powers.max() > 100 * data.power
    # Each independent source brings the array at least the last eigenvalue's excess over noise.
    idle = data.n_sensors * powers.min() < (data.eigenvalues[rank - 1] - data.noise_power(rank)) / 3
    stairs = rank > 3 and noise.faint_eigenvalues(data, 2.5) > 1
    crowded = rank > max(data.n_sensors / 2, 3) and powers.min() < 0.03 * powers.max()
    return cancelling or (scene.fault > _LARGE_FAULT and (idle or stairs or crowded))


def _fit_in_correlated_noise(data: Snapshots, rank: int, n_sources: int | None) -> Scene:
    """Fit the `rank` eigenvectors that stand clear of the noise, or else the peaks of a map."""
    fit = prominent(data, n_sources)
    rank = rank if n_sources is None else min(rank, n_sources)
    if rank and (n_sources or rank + 1 >= len(fit.points)):
        subspace = SubspaceLikelihood(data, rank, white=False)
        if subspace.most_sources() >= (n_sources or rank):
            fit = search(subspace, rank, n_sources)
    signal, A = data.reduced(len(fit.points)), data.weighted(fit.steering)
    unexplained = np.linalg.norm(signal - A @ np.linalg.lstsq(A, signal)[0]) ** 2
    fault = unexplained / (data.n_snapshots * data.n_sensors * data.power)
    return Scene(data, len(fit.points), fit, fault, (_CORRELATED,))
