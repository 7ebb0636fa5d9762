"""Finding a tree's best splits from histograms of quantised features."""

import numpy as np

from sparsebook.compute import kernel, parallel_map, slices, thread_count
from sparsebook.detection.features import Pool

N_BINS = 256


def quantise(pool: Pool, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature of each window in 256 even bins, with each feature's lowest value and step."""
    batches = [group[part] for group in groups for part in slices(len(group), 512)]
    # A sample of the windows sets the range, and the few beyond it share the end bins.
    sample = np.concatenate([group[:: len(group) // 512 + 1] for group in groups])
    values = pool.values(sample)
    lows = values.min(axis=1)
    steps = (values.max(axis=1) - lows) / (N_BINS - 1) + np.float32(1e-6)
    bins = np.empty((len(lows), sum(map(len, groups))), np.uint8)
    starts = np.cumsum([0, *map(len, batches)])

    def fill(index: int) -> None:
        values = pool.values(batches[index])
        values -= lows[:, None]
        values /= steps[:, None]
        bins[:, starts[index] : starts[index + 1]] = values.clip(0, N_BINS - 1, out=values)

    parallel_map(fill, range(len(batches)))
    return bins, lows, steps


def best_splits(
    bins: np.ndarray, candidates: np.ndarray, sample: tuple, n_nodes: int, discrete: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's best feature among `candidates`, and its cut: `N_BINS` if it should not split.

    `sample` holds the examples' indices, their groups (twice the node plus the label) and weights.
    """
    indices, groups, weights = sample[0].astype("u4"), sample[1], sample[2].astype("f4")
    packed = (indices, (groups * N_BINS).astype("u4"), weights, n_nodes)
    shares = np.array_split(candidates, thread_count())
    per_thread = parallel_map(lambda some: _best_cuts(bins, some, packed, discrete), shares)
    losses, cuts = np.concatenate(per_thread, axis=1)
    totals = np.bincount(groups, weights, 2 * n_nodes).reshape(-1, 2)
    best, mass = losses.argmin(axis=0), totals.sum(axis=1)
    worth_splitting = (mass >= 0.01) & (totals.min(axis=1) >= 0.001 * mass)
    return candidates[best], np.where(worth_splitting, cuts[best, range(n_nodes)], N_BINS)


@kernel(fastmath={"contract", "nsz", "nnan"})
def _best_cuts(bins: np.ndarray, features: np.ndarray, sample: tuple, discrete: bool) -> np.ndarray:
    """The least loss and its cut for each feature and node: shape (2, features, nodes).

    A sample's slot is where the histogram of its node and label starts.
    """
    samples, slots, weights, n_nodes = sample
    result = np.empty((2, len(features), n_nodes), np.float32)
    histograms = np.empty(2 * n_nodes * N_BINS, np.float32)
    losses, tiny = np.empty(N_BINS, np.float32), np.float32(1e-6)
    for f in range(len(features)):
        histograms[:] = 0
        row = bins[features[f]]
        for i in range(len(samples)):
            histograms[slots[i] + row[samples[i]]] += weights[i]
        for node in range(n_nodes):
            negative = histograms[2 * node * N_BINS :][:N_BINS]
            positive = histograms[(2 * node + 1) * N_BINS :][:N_BINS]
            n = p = np.float32(0)
            for b in range(N_BINS):
                n, p = n + negative[b], p + positive[b]
                negative[b], positive[b] = n, p
            for b in range(N_BINS):
                n_left, p_left = negative[b], positive[b]
                n_right, p_right = n - n_left, p - p_left
                if discrete:
                    losses[b] = min(n_left, p_left) + min(n_right, p_right)
                else:
                    left = n_left * p_left / (n_left + p_left + tiny)
                    losses[b] = left + n_right * p_right / (n_right + p_right + tiny)
            least, first, last = losses[0], 0, 0
            for b in range(1, N_BINS):
                if losses[b] < least:
                    least, first, last = losses[b], b, b
                elif losses[b] == least and last == b - 1:
                    last = b
            # Where empty bins leave a choice, cut in the middle of the gap.
            result[0, f, node], result[1, f, node] = least, (first + last) // 2 + 1
    return result
