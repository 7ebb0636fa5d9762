"""Boosting small decision trees on quantised features. Chapter 17."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sparsebook.detection._machinery.splits import N_BINS, best_splits, quantise
from sparsebook.detection.cascade import Cascade
from sparsebook.detection.features import Pool, Shape, single_cells
from sparsebook.options import check_fields, counts, positive, share, whole
from sparsebook.progress import progress_bar

_LARGEST_STEP = 0.6


@dataclass(frozen=True)
class Boosting:
    """How to boost trees. The defaults train ACF.

    Each tree hₜ is fitted to weighted examples (xᵢ, yᵢ), with yᵢ = ±1. Then each weight is
    multiplied by exp(-yᵢ hₜ(xᵢ)), so that the next tree attends to the mistakes. Chapter 17
    teaches it.

    Attributes
    ----------
    n_trees : tuple of int
        The number of trees in each round of training.
    depth : int
        Levels of splits in each tree, from 1 to 6.
    pool : callable
        Draws the candidate features from a window's shape and a random generator. See
        `sparsebook.detection.features`.
    sampled : float
        The share of the pool that a split may choose from.
    rate : float or None
        None gives discrete AdaBoost: splits of least weighted error e, and leaves of ±½ ln((1 -
        e) / e). A number gives Gentle AdaBoost: splits of least squared error, and leaves of
        `rate` times the weighted mean label.
    mining_lift, final_lift : float
        The `Cascade.lift` between rounds, and after the last.
    draw_per_node : bool
        Whether each node draws its own candidates, as in Dollár's ACF, or each level of a tree.
    trimmed : float
        The lightest examples, which hold this share of the weight, do not choose splits.
        Dollár's ACF has 0.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.Boosting(n_trees=(32, 128), depth=3).n_rounds
    2
    """

    n_trees: tuple[int, ...] = (32, 128, 512, 2048)
    depth: int = 2
    pool: Callable[[Shape, np.random.Generator], Pool] = field(default_factory=lambda: single_cells)
    sampled: float = 1 / 16
    rate: float | None = None
    mining_lift: float = 0.005
    final_lift: float = 0.015
    draw_per_node: bool = False
    trimmed: float = 0.005

    def __post_init__(self) -> None:
        check_fields(self, n_trees=counts, depth=whole, sampled=share, trimmed=share)
        if not self.n_rounds or self.depth > 6 or self.trimmed == 1:
            raise ValueError("Give n_trees for each round, a depth up to 6, and trimmed below 1.")
        if self.rate is not None:
            positive(self.rate, "rate")

    @property
    def n_rounds(self) -> int:
        """The number of rounds of training."""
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
        """Boost the trees of one round, afresh.

        Chapter 17 teaches it.

        Parameters
        ----------
        positives : ndarray, shape (n, rows, columns, channels)
            Windows on objects, from `Window.describe`.
        negatives : ndarray, shape (m, rows, columns, channels)
            Windows on background.
        round_index : int
            The round, which picks the count from `n_trees`; by default the last.
        previous : object
            The last round's model. It is not used.
        rng : numpy.random.Generator
            The source of all random choices.
        progress : bool
            Whether a long run shows its progress.

        Returns
        -------
        Cascade
            The trees.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> rng = np.random.default_rng(0)
        >>> dark = rng.random((40, 4, 4, 1), np.float32)
        >>> trees = detection.Boosting(n_trees=(8,)).fit(dark + 1, dark, rng=rng)
        >>> bool((trees.running_scores(dark + 1)[:, -1] > trees.threshold).all())
        True
        """
        pool = self.pool(positives.shape[1:], rng)  # type: ignore[arg-type]
        bins, lows, steps = quantise(pool, [negatives, positives])
        labels = np.repeat([0, 1], [len(negatives), len(positives)])
        signs = 2.0 * labels - 1
        log_weights = -np.log(np.bincount(labels))[labels]
        trees = []
        for _ in progress_bar(range(self.n_trees[round_index]), label="trees", show=progress):
            weights = np.exp(log_weights - log_weights.max())
            weights /= weights.sum()
            features, cuts, leaf_of = self._grow(bins, labels, weights, rng)
            leaves = self._leaves(leaf_of, signs, weights)
            log_weights -= signs * leaves[leaf_of]
            trees.append((features, cuts, leaves))
        features, cuts, leaves = map(np.array, zip(*trees, strict=True))
        is_last = round_index in (-1, self.n_rounds - 1)
        if is_last:  # easy data give large steps, and one bad vote would end a window's run
            leaves /= max(1, abs(leaves[:4]).max(axis=1).mean() / _LARGEST_STEP)
        return Cascade(
            pool.places[features],
            pool.weights[features],
            np.where(cuts < N_BINS, lows[features] + cuts.astype("f4") * steps[features], np.inf),
            leaves,
            pool.integral,
            self.final_lift if is_last else self.mining_lift,
        )

    def _grow(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One tree, level by level: each node's feature and cut, and each sample's leaf."""
        ascending = np.sort(weights)
        heavy = weights >= ascending[np.searchsorted(ascending.cumsum(), self.trimmed)]
        n_sampled = min(len(bins), max(round(self.sampled * len(bins)), 32))
        node_of, everyone, levels = np.zeros(len(labels), int), np.arange(len(labels)), []
        for level in range(self.depth):
            n_sharing, splits = 1 if self.draw_per_node else 2**level, []
            for first in range(0, 2**level, n_sharing):
                candidates = rng.choice(len(bins), n_sampled, replace=False)
                samples = np.flatnonzero(heavy & (node_of >= first) & (node_of < first + n_sharing))
                sample = (samples, (2 * (node_of - first) + labels)[samples], weights[samples])
                splits.append(best_splits(bins, candidates, sample, n_sharing, self.rate is None))
            features, cuts = np.hstack(splits).astype(int)
            node_of = 2 * node_of + (bins[features[node_of], everyone] >= cuts[node_of])
            levels.append((features, cuts))
        features, cuts = np.hstack(levels)
        return features, cuts, node_of

    def _leaves(self, leaf_of: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Leaf outputs, from each leaf's positive minus negative weight."""
        balance = np.bincount(leaf_of, signs * weights, 2**self.depth)
        if self.rate is not None:
            return self.rate * balance / (np.bincount(leaf_of, weights, len(balance)) + 1e-3)
        error = max((1 - abs(balance).sum()) / 2, 1e-10)
        return np.sign(balance) * min(0.5 * np.log((1 - error) / error), 5)
