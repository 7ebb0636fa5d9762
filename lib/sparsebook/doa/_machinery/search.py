"""The search for the likeliest directions, and for their number.

Each size of model starts from the peaks of l1-SVD, from the model below it with a source added
or split, and from the model above it with one dropped. A source is kept if it raises the
likelihood by more than chance would.
"""

import numpy as np
from scipy.special import chdtri

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa._machinery.fitting import Fit, Likelihood
from sparsebook.doa._machinery.problem import Problem
from sparsebook.doa.covariance import Snapshots, source_count
from sparsebook.doa.estimates import distinct

_FALSE_ALARM_RATE = 0.005
_ELEVATION_PRICE = 3.0  # nats a source: about the 99% point of one idle parameter
_START_PENALTY = 0.1  # of the largest. A start needs only to be near, so this needs no tuning.
_MAX_PATIENCE = 12  # sizes of model to try beyond the last that was worth its price
_FAINTEST_ECHO = 0.003  # of the total power. Smooth errors of the array look like fainter ones.
_PROMINENCE = 6.0  # standard deviations of the map by which a source stands out of a background


def search(
    likelihood: Likelihood, rank: int, n_sources: int | None, start: Fit | None = None
) -> Fit:
    """The best fit with `n_sources`, or with as many as the data support, and at least `start`'s.

    `rank` is that of the signal, or 0 if it is unknown. Sources are put on the horizon unless the
    data show that they are not.
    """
    data = likelihood.data
    horizon = Directions(data.array, horizontal=True)
    space = Directions(data.array, horizontal=False) if start is None else start.space
    too_many = (n_sources or max(rank, 1)) > likelihood.most_sources(space.freedom)
    if space.horizontal or space.dimensions == 1 or too_many:
        space = horizon
    if source_count(n_sources, likelihood.most_sources(space.freedom)) == 0 or data.power == 0:
        return Fit(horizon, np.empty((0, horizon.dimensions)), 0.0)
    rivals = _finalists(likelihood, space, rank, n_sources, start)
    if space is not horizon:
        level = [likelihood.moved(fit, horizon) for fit in rivals]
        if not rank or likelihood.spare(len(rivals[0].points) + 1, 2) < 4:  # few data: look afresh
            level += _finalists(likelihood, horizon, rank, n_sources, start)
        front = data.array.front * (data.array.facing is not None)
        rivals += [fit for fit in level if np.all(horizon.vectors(fit.points) @ front > -0.02)]
    rivals.sort(key=lambda fit: (len(fit.points), not fit.space.horizontal, fit.cost))
    return likelihood.polished(_choose(likelihood, rivals, rank))


def _finalists(
    likelihood: Likelihood, space: Directions, rank: int, n_sources: int | None, start: Fit | None
) -> list[Fit]:
    """The fit chosen within `space` and, if the count is open, the next larger."""
    data, most = likelihood.data, likelihood.most_sources(space.freedom)
    fits = [likelihood.moved(start or Fit(space, np.empty((0, space.dimensions)), 0.0), space)]
    peaks = _sparse_peaks(data, space, rank) if start is None else fits[0].points
    # In a few snapshots, sources hide one another until nearly all of them are in the model.
    patience = 2 if rank else min(1 + 3 * data.n_sensors // data.n_snapshots, _MAX_PATIENCE)
    while True:
        size = len(fits[-1].points)
        chosen = n_sources or len(_choose(likelihood, fits, rank).points)
        hidden = 0 if n_sources else max(rank, min(len(peaks), chosen + patience))
        if size >= min(most, max(chosen + 1, hidden)) or (
            size >= max(chosen, rank) and likelihood.exhausted(fits[-1])
        ):
            return fits[chosen - len(fits[0].points) :][: 1 if n_sources else 2]
        _grow(likelihood, fits, peaks)


def prominent(data: Snapshots, n_sources: int | None) -> Fit:
    """The peaks that stand out of a smooth background, by Högbom's CLEAN on the long baselines.

    A broad background correlates only sensors that are close together, so their pairs are left
    out. We use log R, which is R − I for faint sources and tames strong ones.
    """
    space = Directions(data.array, horizontal=len(data.array.axes(horizontal=False)) == 1)
    positions = data.array.positions[data.live]
    long = np.linalg.norm(positions[:, None] - positions, axis=2) > data.array.aperture / 6
    logs = data.logarithms
    left = (data.eigenvectors * (logs - logs.mean())) @ data.eigenvectors.conj().T
    # What leaks from the short baselines, and later from a source, is below these shares of it.
    least, left = 0.01 * long.sum() * left[~long].std(), long * left
    offsets = np.indices([5] * space.dimensions).reshape(space.dimensions, -1).T - 2

    def heights(steering: np.ndarray) -> np.ndarray:
        return np.sum(steering[data.live].conj() * (left @ steering[data.live]), axis=0).real

    points = np.empty((0, space.dimensions))
    while len(points) < (data.n_sensors // 2 if n_sources is None else n_sources):
        image = heights(space.grid_steering)
        point = space.grid[image.argmax()]
        for step in space.beamwidth / 8 ** np.arange(1, 3):
            near = space.project(point + step * offsets)
            point = near[heights(space.steering(near)).argmax()]
        a = space.steering(point[None])
        if n_sources is None and heights(a)[0] <= max(least, _PROMINENCE * image.std()):
            break
        least = max(least, 0.15 * heights(a)[0])
        points = np.vstack([points, point])
        left = left - heights(a) / long.sum() * long * (a @ a.conj().T)[data.live][:, data.live]
    return Fit(space, points, 0.0)


def _choose(likelihood: Likelihood, fits: list[Fit], rank: int) -> Fit:
    """The last of `fits` that is worth its price. Beyond a known `rank`, sources are echoes."""
    data, chosen = likelihood.data, fits[0]
    for fit in fits[1:]:
        price = _price(likelihood, fit) - _price(likelihood, chosen)
        echo = 0 < rank < len(fit.points) > len(chosen.points)
        if likelihood.beats(chosen, fit, price) and not (
            echo and data.unmix(fit.steering)[0].min() < _FAINTEST_ECHO * data.power
        ):
            chosen = fit
    return chosen


def _price(likelihood: Likelihood, fit: Fit) -> float:
    """Nats that the sources of `fit` could gain by chance, searching every direction."""
    earlier, T = np.arange(len(fit.points)), likelihood.n_columns
    parameters = 2 * np.minimum(earlier, T) + (earlier < T) + 1  # correlations, power, azimuth
    price = chdtri(parameters, _FALSE_ALARM_RATE / likelihood.data.n_sensors).sum() / 2
    return float(price) + (not fit.space.horizontal) * _ELEVATION_PRICE * len(earlier)


def _sparse_peaks(data: Snapshots, space: Directions, rank: int) -> np.ndarray:
    """The peaks of l1-SVD as points, the highest first."""
    columns = rank or (1 if data.n_snapshots >= 2 * data.n_sensors else data.n_sensors)
    problem = Problem(data.weighted(space.grid_steering), data.reduced(columns), tolerance=1e-3)
    problem.penalised(_START_PENALTY * problem.max_penalty())
    norms = problem.row_norms
    active = np.argsort(-norms)[: np.count_nonzero(norms > (0.05 * norms.max() if rank else 0))]
    return space.grid[distinct(active, space.grid_steering, 0.04 * space.freedom)]


def _grow(likelihood: Likelihood, fits: list[Fit], peaks: np.ndarray) -> None:
    """Append a fit with one more source, and improve the smaller ones with what it found."""
    space, points = fits[-1].space, fits[-1].points
    starts = [np.vstack([points, likelihood.strongest_remaining(fits[-1])])]
    if len(peaks) > len(points):
        starts.append(peaks[: len(points) + 1])
    for offset in np.eye(space.dimensions) * space.beamwidth / 6:
        for index, point in enumerate(points):
            starts.append(np.vstack([np.delete(points, index, 0), point - offset, point + offset]))
    fits.append(likelihood.best(space, np.array(starts)))
    for index in range(len(fits) - 2, -1, -1):
        larger, smaller = fits[index + 1].points, fits[index]
        if len(smaller.points) == 0 or not likelihood.beats(smaller, fits[index + 1], 4.0):
            break
        starts = [np.delete(larger, dropped, axis=0) for dropped in range(len(larger))]
        fits[index] = likelihood.best(space, np.array([*starts, smaller.points]))
        if fits[index].cost > smaller.cost - 1:
            break
