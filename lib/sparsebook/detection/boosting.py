"""Boosting small decision trees on quantised features. Chapter 17."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsebook.compute import kernel, parallel_map, slices, thread_count
from sparsebook.detection.cascade import Cascade
from sparsebook.detection.features import Pool, Shape, single_cells
from sparsebook.progress import progress_bar

_N_BINS = 256
_LARGEST_STEP = 0.6
_NEGLIGIBLE = 0.005  # the lightest samples, this share of the weight, do not choose splits


@dataclass(frozen=True)
class Boosting:
    """How to boost. The defaults are those of Dollár's ACF.

    Attributes
    ----------
    n_trees
        Trees in each round of training.
    pool
        Draws the candidate features for a window's shape.
    sampled
        The share of the pool that each level of a tree may choose from.
    rate
        If None, discrete AdaBoost: splits of least weighted error, and leaves of
        ±½ ln((1 - e) / e). Otherwise Gentle AdaBoost: splits of least squared error, and leaves
        of `rate` times the weighted mean label.
    mining_lift, final_lift
        Added to each tree's output, between rounds and at the end, which softens the cascade.
    """

    n_trees: tuple[int, ...] = (32, 128, 512, 2048)
    depth: int = 2
    pool: Callable[[Shape, np.random.Generator], Pool] = single_cells
    sampled: float = 1 / 16
    rate: float | None = None
    mining_lift: float = 0.005
    final_lift: float = 0.015

    def __post_init__(self) -> None:
        if np.ndim(self.n_trees) != 1 or min(self.n_trees, default=0) < 1:
            raise ValueError(
                f"n_trees is {self.n_trees}; expected a count per round, as (32, 128)."
            )
        if not 1 <= self.depth <= 6:
            raise ValueError(f"depth is {self.depth}; expected 1 to 6.")

    @property
    def n_rounds(self) -> int:
        return len(self.n_trees)

    def fit(
        self,
        positives: np.ndarray,
        negatives: np.ndarray,
        *,
        round_index: int = -1,
        previous: object = None,
        rng: np.random.Generator,
        progress: bool = False,
    ) -> Cascade:
        """Boost trees afresh on windows of shape (n, rows, columns, channels)."""
        pool = self.pool(positives.shape[1:], rng)  # type: ignore[arg-type]
        bins, lows, steps = _quantise(pool, [negatives, positives])
        labels = np.repeat([0, 1], [len(negatives), len(positives)])
        signs = 2.0 * labels - 1
        log_weights = -np.log(np.bincount(labels))[labels]
        trees = []
        for _ in progress_bar(range(self.n_trees[round_index]), label="trees", show=progress):
            weights = np.exp(log_weights - log_weights.max())
            weights /= weights.sum()
            features, cuts, leaf_of = self._grow(bins, labels, weights, rng)
            leaves = self._leaves(
                np.bincount(leaf_of, signs * weights, 2**self.depth), leaf_of, weights
            )
            log_weights -= signs * leaves[leaf_of]
            trees.append((features, cuts, leaves))
        features, cuts, leaves = map(np.array, zip(*trees, strict=True))
        is_last = round_index in (-1, self.n_rounds - 1)
        if is_last:  # easy data give large steps, and one bad vote would end a window's run
            leaves /= max(1, abs(leaves[:4]).max(axis=1).mean() / _LARGEST_STEP)
        return Cascade(
            pool.places[features],
            pool.weights[features],
            np.where(cuts < _N_BINS, lows[features] + cuts * steps[features], np.inf),
            leaves,
            pool.integral,
            self.final_lift if is_last else self.mining_lift,
        )

    def _grow(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One tree, level by level: each node's feature and cut, and each sample's leaf."""
        ascending = np.sort(weights)
        heavy = np.flatnonzero(
            weights >= ascending[np.searchsorted(ascending.cumsum(), _NEGLIGIBLE)]
        )
        samples, shares = heavy.astype(np.uint32), weights[heavy].astype(np.float32)
        n_sampled = min(len(bins), max(round(self.sampled * len(bins)), 32))
        node_of, everyone = np.zeros(len(labels), int), np.arange(len(labels))
        features, cuts = [], []
        for level in range(self.depth):
            candidates = rng.choice(len(bins), n_sampled, replace=False)
            groups = (2 * node_of + labels)[heavy]
            totals = np.bincount(groups, shares, 2 ** (level + 1)).reshape(-1, 2)
            slots = (groups * _N_BINS).astype(np.uint32)
            losses, best_cuts = np.concatenate(
                parallel_map(
                    lambda some, slots=slots, totals=totals: _best_cuts(  # type: ignore[misc]
                        bins, some, samples, slots, shares, totals, self.rate is None
                    ),
                    np.array_split(candidates, thread_count()),
                ),
                axis=1,
            )
            best = losses.argmin(axis=0)
            mass = totals.sum(axis=1)
            worth_splitting = (mass >= 0.01) & (totals.min(axis=1) >= 0.001 * mass)
            features.append(candidates[best])
            cuts.append(np.where(worth_splitting, best_cuts[best, range(len(best))], _N_BINS))
            node_of = 2 * node_of + (bins[features[-1][node_of], everyone] >= cuts[-1][node_of])
        return np.concatenate(features), np.concatenate(cuts), node_of

    def _leaves(self, balance: np.ndarray, leaf_of: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Leaf outputs, from each leaf's positive minus negative weight."""
        if self.rate is not None:
            return self.rate * balance / (np.bincount(leaf_of, weights, len(balance)) + 1e-3)
        error = max((1 - abs(balance).sum()) / 2, 1e-10)
        return np.sign(balance) * min(0.5 * np.log((1 - error) / error), 5)


def _quantise(pool: Pool, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature of each window in 256 even bins, with each feature's lowest value and step."""
    matrix = pool.matrix(groups[0].shape[1:])  # type: ignore[arg-type]
    batches = [group[part] for group in groups for part in slices(len(group), 512)]
    # A sample of the windows sets the range, and the few beyond it share the end bins.
    sample = np.concatenate([group[:: len(group) // 512 + 1] for group in groups])
    values = matrix @ pool.table(sample)
    lows = values.min(axis=1)
    steps = (values.max(axis=1) - lows) / (_N_BINS - 1) + np.float32(1e-6)
    bins = np.empty((len(lows), sum(map(len, groups))), np.uint8)
    starts = np.cumsum([0, *map(len, batches)])

    def fill(index: int) -> None:
        values = matrix @ pool.table(batches[index])
        values -= lows[:, None]
        values /= steps[:, None]
        bins[:, starts[index] : starts[index + 1]] = values.clip(0, _N_BINS - 1, out=values)

    parallel_map(fill, range(len(batches)))
    return bins, lows, steps


@kernel(fastmath={"contract", "nsz", "nnan"})
def _best_cuts(
    bins: np.ndarray,
    features: np.ndarray,
    samples: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    discrete: bool,
) -> np.ndarray:
    """The least loss and its cut for each feature and node: shape (2, features, nodes).

    A sample's slot is where the histogram of its node and label starts.
    """
    result = np.empty((2, len(features), len(totals)), np.float32)
    histograms = np.empty(2 * len(totals) * _N_BINS, np.float32)
    losses, tiny = np.empty(_N_BINS, np.float32), np.float32(1e-6)
    for f in range(len(features)):
        histograms[:] = 0
        row = bins[features[f]]
        for i in range(len(samples)):
            histograms[slots[i] + row[samples[i]]] += weights[i]
        for node in range(len(totals)):
            negative = histograms[2 * node * _N_BINS :][:_N_BINS]
            positive = histograms[(2 * node + 1) * _N_BINS :][:_N_BINS]
            n = p = np.float32(0)
            for b in range(_N_BINS):
                n, p = n + negative[b], p + positive[b]
                negative[b], positive[b] = n, p
            for b in range(_N_BINS):
                n_left, p_left = negative[b], positive[b]
                n_right, p_right = n - n_left, p - p_left
                if discrete:
                    losses[b] = min(n_left, p_left) + min(n_right, p_right)
                else:
                    left = n_left * p_left / (n_left + p_left + tiny)
                    losses[b] = left + n_right * p_right / (n_right + p_right + tiny)
            least, first, last = losses[0], 0, 0
            for b in range(1, _N_BINS):
                if losses[b] < least:
                    least, first, last = losses[b], b, b
                elif losses[b] == least and last == b - 1:
                    last = b
            # Where empty bins leave a choice, cut in the middle of the gap.
            result[0, f, node], result[1, f, node] = least, (first + last) // 2 + 1
    return result
