"""The solver of the linear and the latent support vector machine."""

import warnings

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sparsebook.compute import kernel

_BIAS_FEATURE = 10.0  # a large constant feature, so that the bias is hardly regularised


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
