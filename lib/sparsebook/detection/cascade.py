"""Running boosted trees over a pyramid level as a soft cascade. Chapter 17."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsebook.compute import kernel
from sparsebook.detection.features import Pool, integral_planes
from sparsebook.detection.window import Window
from sparsebook.pyramid import Pyramid

REJECT_AT = -1.0
_BAND = 4096  # windows that go through the trees together, so that their cells stay in cache


@dataclass(frozen=True)
class Cascade:
    """Complete binary trees whose outputs add up. A window is dropped once its sum reaches -1.

    Node n has the children 2n + 1 and, for a feature at or above its threshold, 2n + 2.

    Attributes
    ----------
    places, weights, integral
        Each node's feature, as in `Pool`: (trees, nodes, terms, 3) and (trees, nodes, terms).
    thresholds
        Shape (trees, nodes); infinite where a node does not split.
    leaves
        Shape (trees, nodes + 1).
    """

    places: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    integral: bool

    def running_scores(self, windows: np.ndarray) -> np.ndarray:
        """The sum after each tree, shape (n, trees), for windows (n, rows, columns, channels)."""
        n_trees, n_nodes, n_terms = self.weights.shape
        pool = Pool(self.places.reshape(-1, n_terms, 3), self.weights, self.integral)
        values = pool.matrix(windows.shape[1:]) @ pool.table(windows)  # type: ignore[arg-type]
        right = values.reshape(n_trees, n_nodes, -1) >= self.thresholds[..., None]
        nodes = np.zeros((n_trees, 1, len(windows)), int)
        for _ in range(n_nodes.bit_length()):
            nodes = 2 * nodes + 1 + np.take_along_axis(right, nodes, axis=1)
        return np.take_along_axis(self.leaves, nodes[:, 0] - n_nodes, axis=1).cumsum(axis=0).T

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """The windows of a level that survive, as rows of (row, column, score)."""
        planes = pyramid.levels[index].transpose(0, 2, 1)
        rows, columns = len(planes) - window.cells[0] + 1, planes.shape[2] - window.cells[1] + 1
        if self.integral:
            planes = integral_planes(planes)
        return _scan(planes, max(rows, 0), max(columns, 0), *self._packed)

    @cached_property
    def _packed(self) -> tuple:
        """Arguments of the kernels. The lengths of the last two compile into unrolled loops."""
        n_trees, n_nodes, n_terms = self.weights.shape
        places = np.moveaxis(self.places.reshape(n_trees, -1, 3), -1, 1)
        numbers = (self.weights.reshape(n_trees, -1), self.thresholds, self.leaves)
        trees = (
            np.ascontiguousarray(places, np.uint32),
            *(np.ascontiguousarray(array, np.float32) for array in numbers),
        )
        return trees, (0,) * n_nodes.bit_length(), (0,) * n_terms


@kernel
def _scan(
    planes: np.ndarray, rows: int, columns: int, trees: tuple, depth: tuple, terms: tuple
) -> np.ndarray:
    stride = planes.shape[1] * planes.shape[2]
    starts, scores = np.empty(rows * columns, np.uint32), np.empty(rows * columns, np.float32)
    offsets = np.empty(trees[0].shape[2], np.uint32)
    count = done = 0
    for row in range(rows):
        for column in range(columns):
            starts[count + column], scores[count + column] = row * stride + column, 0
        count += columns
        if count - done >= _BAND or row == rows - 1:
            count = done = done + _advance(
                planes, starts[done:count], scores[done:count], trees, offsets, depth, terms
            )
    found = np.empty((count, 3))
    for i in range(count):
        found[i, 0], found[i, 1], found[i, 2] = starts[i] // stride, starts[i] % stride, scores[i]
    return found


@kernel(_nrt=False, no_cpython_wrapper=True)
def _advance(
    planes: np.ndarray,
    starts: np.ndarray,
    scores: np.ndarray,
    trees: tuple,
    offsets: np.ndarray,
    depth: tuple,
    terms: tuple,
) -> int:
    """Add the trees to `scores`, move the survivors to the front and return their number.

    One tree meets all windows before the next, so no branch depends on the image.
    """
    entries, count = planes.flat, len(starts)
    one, n_terms, n_nodes = np.uint64(1), np.uint64(len(terms)), 2 ** len(depth) - 1
    for tree in range(len(trees[0])):
        if count == 0:
            break
        places, weights = trees[0][tree], trees[1][tree]
        thresholds, leaves = trees[2][tree], trees[3][tree]
        for k in range(n_nodes * len(terms)):
            line = places[0, k] * planes.shape[1] + places[2, k]
            offsets[k] = line * planes.shape[2] + places[1, k]
        alive = np.uint64(0)
        for i in range(count):
            start, node = starts[i], np.uint64(0)
            for _ in range(len(depth)):
                value = entries[start + offsets[node * n_terms]]  # the first weight is always 1
                for k in range(1, len(terms)):
                    term = node * n_terms + np.uint64(k)
                    value += weights[term] * entries[start + offsets[term]]
                node += node + one + np.uint64(value >= thresholds[node])
            score = scores[i] + leaves[node - np.uint64(n_nodes)]
            starts[alive], scores[alive] = start, score
            alive += np.uint64(score > np.float32(REJECT_AT))
        count = np.int64(alive)  # type: ignore[assignment]
    return count
