"""Maximum likelihood off the grid, and `locate`, which needs no tuning (chapter 13)."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa._machinery.fitting import Fit, Likelihood
from sparsebook.doa._machinery.search import search
from sparsebook.doa.arrays import SensorArray, unit_vectors
from sparsebook.doa.counting import detect, survey
from sparsebook.doa.covariance import Covariance, checked
from sparsebook.doa.estimates import Estimate
from sparsebook.doa.noise import signal_rank
from sparsebook.options import numbers, one_of


def locate(Y: ArrayLike | Covariance, array: SensorArray, n_sources: int | None = None) -> Estimate:
    """The most accurate directions that we know how to get, with nothing to tune.

    l1-SVD supplies a start. On a calibrated array, stochastic maximum likelihood takes it off the
    grid. On one with errors of gain, phase or position, subspace fitting does. Sources may be
    coherent, the noise may differ between sensors, and dead sensors are left out. If the noise is
    correlated, it warns and reports only the sources that stand well above it. An echo 25 dB
    below the total power is not counted. Chapter 13 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.

    Returns
    -------
    Estimate
        The sources and their powers. It has `elevations` if the data show that any is raised.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [63.3, 72.8], snr_db=40, correlation=1, random_state=0)
    >>> doa.locate(Y, array).angles.round(1).tolist()
    [63.3, 72.8]
    """
    scene = detect(checked(Y, array), n_sources)
    return scene.from_fit(cast(Fit, scene.fit))


def maximum_likelihood(
    Y: ArrayLike | Covariance,
    array: SensorArray,
    n_sources: int | None = None,
    *,
    model: str = "stochastic",
    start: ArrayLike | None = None,
) -> Estimate:
    """The SML and DML estimators of §I, which take the steering vectors to be exact.

    With B an orthonormal basis of K steering vectors and σ² the mean power outside their span, SML
    minimises log det(BᴴRB) + (M − K) log σ², and DML minimises σ². Chapter 13 teaches it.

    Parameters
    ----------
    Y : array_like of shape (sensors, snapshots), or Covariance
        The measurements, in any unit. One snapshot may be (sensors,).
    array : SensorArray
        The sensors, in the order of the rows of `Y`.
    n_sources : int, optional
        How many sources to report. By default, the count of `count_sources`.
    model : {"stochastic", "deterministic"}
        SML, for Gaussian sources of unknown covariance, or DML, for unknown waveforms.
    start : array_like of shape (sources,), optional
        Azimuths in degrees from which to climb, along the horizon, to the nearest maximum. By
        default the search is that of `locate`.

    Returns
    -------
    Estimate
        The sources and their powers. It has `elevations` if the data show that any is raised.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], snr_db=30, random_state=0)
    >>> doa.maximum_likelihood(Y, array, start=[55, 105]).angles.round(1).tolist()
    [60.0, 100.0]
    """
    stochastic = one_of(model, "model", ("stochastic", "deterministic")) == "stochastic"
    if start is not None:
        angles, horizon = numbers(start, "start").ravel(), Directions(array, horizontal=True)
        if len(np.unique(angles)) < len(angles) or n_sources not in (None, len(angles)):
            raise ValueError("start must hold one different angle for each source.")
        n_sources, fit = len(angles), Fit(horizon, unit_vectors(angles) @ horizon.axes.T, np.inf)
    scene = survey(Y, array, n_sources)
    likelihood = Likelihood(scene.data, stochastic=stochastic)
    if start is None:
        fit = scene.fit or search(likelihood, signal_rank(scene.data), scene.count)
    return scene.from_fit(likelihood.polished(fit))
