"""Linear filters: sliding one over a level, moving a part over its responses, and learning one."""

import warnings

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sparsebook.compute import kernel
from sparsebook.lanes import WIDTH_32, load, store

_RUN = 4 * WIDTH_32  # sums of a filter that are made at once, in registers
_BIAS_FEATURE = 10.0  # a large constant feature, so that the bias is hardly regularised


def correlate(
    maps: np.ndarray, filters: np.ndarray, padding: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """Dot product of each filter (n, h, w, channels) with `maps` (rows, columns, channels).

    Returns shape (n, rows - h + 1, columns - w + 1): the places where a filter fits wholly, after
    `padding` rows and columns of zeros are added at each side.
    """
    (top, left), (_, height, width, n_channels) = padding, filters.shape
    rows, columns = len(maps) + 2 * top, maps.shape[1] + 2 * left
    if height > rows or width > columns:
        return np.empty((len(filters), 0, 0), np.float32)
    spare = 1 + (2 * _RUN + width) // (rows * columns)  # channels, for the last run to read into
    planes = np.zeros((n_channels + spare, rows, columns), np.float32)
    planes[:n_channels, top : rows - top, left : columns - left] = np.moveaxis(maps, 2, 0)
    sums = np.empty((len(filters), rows - height + 1, columns), np.float32)
    _correlate(planes, np.ascontiguousarray(np.moveaxis(filters, 3, 1), np.float32), sums)
    return sums[..., : columns - width + 1]  # the others wrapped around a row's end


@kernel(_nrt=False)
def _correlate(planes: np.ndarray, taps: np.ndarray, sums: np.ndarray) -> None:
    """Overwrite `sums`, taking each plane as one long row."""
    # Two sums are made at once: of two filters, which share each load, or of a lone one's two runs.
    other, ahead = (1, 0) if len(taps) % 2 == 0 else (0, _RUN)
    for x in range(0, sums[0].size, _RUN + ahead):
        for f in range(0, len(taps), 1 + other):
            first, second = 0 * load(planes, x, _RUN), 0 * load(planes, x, _RUN)  # zeros
            for c, y in np.ndindex(taps.shape[1:3]):
                for k in range(taps.shape[3]):
                    samples = load(planes[c, y], x + k, _RUN)
                    first += taps[f, c, y, k] * samples
                    if ahead:
                        samples = load(planes[c, y], x + _RUN + k, _RUN)
                    second += taps[f + other, c, y, k] * samples
            store(sums[f], x, first, sums[0].size - x)
            store(sums[f + other], x + ahead, second, sums[0].size - x - ahead)


@kernel(fastmath={"nnan", "nsz"})
def best_offers(
    values: np.ndarray, places: np.ndarray, a: float, b: float, reach: int
) -> np.ndarray:
    """`parts.distance_transform` down each column, over moves within `reach` of the cheapest."""
    best = np.full((len(places), values.shape[1]), np.finfo(np.float32).min, np.float32)
    for i, p in enumerate(places):
        cheapest = round(min(max(p - b / (2 * a), 0), len(values) - 1))
        for q in range(max(cheapest - reach, 0), min(cheapest + reach + 1, len(values))):
            cost = (a * (q - p) + b) * (q - p)
            for x in range(values.shape[1]):
                best[i, x] = max(best[i, x], np.float32(values[q, x] - cost))
    return best


def solve_svm(
    samples: np.ndarray, n_positives: int, cost: float, rng: Generator, lower: ArrayLike = -1e30
) -> tuple[np.ndarray, float, np.ndarray]:
    """Minimise ½‖w‖² + cost · Σ hinge over w ≥ `lower`, by coordinate descent on the dual.

    The positives come first in `samples`. Returns w, the bias and the dual variables, at a
    duality gap below 1% of the objective. scikit-learn's solver takes no bounds, and would copy
    the samples at four times their size.
    """
    n, size = samples.shape
    floor = np.full(size, lower, np.float32)
    signs = np.where(np.arange(n) < n_positives, 1.0, -1.0)
    norms = np.einsum("ij,ij->i", samples, samples) + _BIAS_FEATURE**2
    dual, free, margins = np.zeros(n), np.zeros(size + 1, np.float32), np.empty(n)
    state = (samples, signs, norms, floor, dual, free, margins)
    for _ in range(200):
        _descend(state, rng.permutation(n), cost, True)
        for _ in range(10):  # most of the work is on the support vectors
            _descend(state, rng.permutation(np.flatnonzero(dual)), cost, True)
        _descend(state, np.arange(n), cost, False)
        weights = np.maximum(free[:-1], floor)
        loss = cost * (1 - margins).clip(0).sum()
        objective = (weights @ weights + free[-1] ** 2) / 2 + loss
        gap = (loss - dual @ (1 - margins)) / objective
        if gap < 0.01:
            break
    else:
        warnings.warn(f"The SVM stopped at a gap of {gap:.1%}. Lower its cost.", stacklevel=2)
    return weights, float(free[-1] * _BIAS_FEATURE), dual


@kernel(_nrt=False, fastmath=True)
def _descend(state: tuple, order: np.ndarray, cost: float, update: bool) -> None:
    """Record `margins`, and if `update` improve `dual` and `free`: w before its bounds."""
    samples, signs, norms, floor, dual, free, margins = state
    for i in order:
        sample, score = samples[i], np.float32(0)
        for j in range(len(sample)):
            score += max(free[j], floor[j]) * sample[j]
        margins[i] = signs[i] * (score + free[-1] * _BIAS_FEATURE)
        best = min(max(dual[i] + (1 - margins[i]) / norms[i], 0.0), cost)
        if update and best != dual[i]:
            step, dual[i] = np.float32((best - dual[i]) * signs[i]), best
            for j in range(len(sample)):
                free[j] += step * sample[j]
            free[-1] += step * _BIAS_FEATURE
