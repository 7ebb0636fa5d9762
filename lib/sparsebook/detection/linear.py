"""A rigid template on HOG features, learned by a linear SVM (Dalal and Triggs). Chapter 18."""

import warnings
from dataclasses import dataclass

import numpy as np

from sparsebook.compute import kernel
from sparsebook.detection.window import Window
from sparsebook.pyramid import Pyramid

MARGIN = -1.0  # an SVM's negatives should score below this, so windows above it are reported
_BIAS_FEATURE = 10.0  # a large constant feature, so that the bias is hardly regularised
_CHUNK = 2048


@dataclass(frozen=True)
class Template:
    """A window scores `bias` plus its dot product with `weights` (rows, columns, channels)."""

    weights: np.ndarray
    bias: float

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """The windows of a level that reach the margin, as rows of (row, column, score)."""
        return above_margin(correlate(pyramid.levels[index], self.weights[None])[0] + self.bias)


@dataclass(frozen=True)
class LinearSVM:
    """Learns a `Template`. `cost` is C, the weight of the hinge loss against ½‖w‖²."""

    cost: float = 0.01
    n_rounds: int = 4

    def fit(
        self, positives: np.ndarray, negatives: np.ndarray, *, rng: np.random.Generator, **_: object
    ) -> Template:
        """Fit to windows of shape (n, rows, columns, channels)."""
        groups = [group.reshape(len(group), -1) for group in (positives, negatives)]
        weights, bias, _dual = solve_svm(np.concatenate(groups), len(positives), self.cost, rng)
        return Template(weights.reshape(positives.shape[1:]), bias)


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
    planes = np.zeros((n_channels, rows, columns), np.float32)
    planes[:, top : rows - top, left : columns - left] = np.moveaxis(maps, 2, 0)
    # Each channel as one long vector. Sums that wrap around a row's end are cut off afterwards.
    vectors = planes.reshape(n_channels, -1)
    sums = np.zeros((len(filters), rows - height + 1, columns), np.float32)
    taps = np.ascontiguousarray(np.moveaxis(filters, 3, 1), np.float32)
    _correlate(vectors, columns, taps, (0,) * width, sums.reshape(len(filters), -1))
    return sums[..., : columns - width + 1]


def above_margin(scores: np.ndarray) -> np.ndarray:
    """Rows of (row, column, score) for the entries of a score map that reach the margin."""
    return np.column_stack([*np.nonzero(scores > MARGIN), scores[scores > MARGIN]])


def solve_svm(
    samples: np.ndarray,
    n_positives: int,
    cost: float,
    rng: np.random.Generator,
    lower: np.ndarray | None = None,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Minimise ½‖w‖² + cost · Σ hinge over w ≥ `lower`, by coordinate descent on the dual.

    The positives come first in `samples`. Returns w, the bias and the dual variables, at a
    duality gap below 1% of the objective. scikit-learn's solver takes no bounds, and would copy
    the samples at four times their size.
    """
    n, size = samples.shape
    floor = np.full(size, -1e30, np.float32) if lower is None else lower.astype(np.float32)
    signs = np.where(np.arange(n) < n_positives, 1.0, -1.0)
    norms = np.einsum("ij,ij->i", samples, samples) + _BIAS_FEATURE**2
    dual, free, margins = np.zeros(n), np.zeros(size + 1, np.float32), np.empty(n)
    state = (samples, signs, norms, floor, dual, free, margins)
    for _ in range(200):
        _descend(*state, rng.permutation(n), cost, True)
        for _ in range(10):  # most of the work is on the support vectors
            _descend(*state, rng.permutation(np.flatnonzero(dual)), cost, True)
        _descend(*state, np.arange(n), cost, False)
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
def _descend(
    samples: np.ndarray,
    signs: np.ndarray,
    norms: np.ndarray,
    floor: np.ndarray,
    dual: np.ndarray,
    free: np.ndarray,
    margins: np.ndarray,
    order: np.ndarray,
    cost: float,
    update: bool,
) -> None:
    """Record `margins`, and if `update` improve `dual` and `free`: w before its bounds."""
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


@kernel(_nrt=False, fastmath={"contract"})
def _correlate(
    vectors: np.ndarray, stride: int, taps: np.ndarray, width: tuple, sums: np.ndarray
) -> None:
    """Add to `sums`. The length of `width` compiles into an unrolled loop."""
    size = sums.shape[1] - len(width) + 1
    for start in range(0, size, _CHUNK):
        for c in range(len(vectors)):
            for f in range(len(taps)):
                out = sums[f, start : min(start + _CHUNK, size)]
                for y in range(taps.shape[2]):
                    source, weights = vectors[c, start + y * stride :], taps[f, c, y]
                    for x in range(len(out)):
                        total = out[x]
                        for k in range(len(width)):
                            total += weights[k] * source[x + k]
                        out[x] = total
