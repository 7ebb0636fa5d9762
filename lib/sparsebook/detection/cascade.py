"""Running boosted trees over a pyramid level as a soft cascade. Chapter 17."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsebook.compute import kernel
from sparsebook.detection.features import Pool, integral_planes
from sparsebook.detection.window import Window
from sparsebook.pyramid import Pyramid

REJECT_AT = -1.0
_EXCITE_AFTER = 32  # trees
_INHIBIT_DOUBT, _INHIBIT_SLACK = 1.3, 0.5
_GROUP = 4  # trees that a window meets in one go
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
    lift
        Added to each tree's output, so that doubtful windows survive longer.
    crosstalk
        Whether neighbouring windows excite and inhibit each other, to save time.
    """

    places: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    integral: bool
    lift: float = 0.0
    crosstalk: bool = False

    @property
    def threshold(self) -> float:
        """The score at which the trees' vote is tied."""
        return self.lift * len(self.leaves)

    def check_fits(self, shape: tuple[int, ...]) -> None:
        """Raise unless these are complete trees that read within a window of `shape`."""
        n_trees, n_nodes, n_terms = self.weights.shape
        expected = [(n_trees, n_nodes, n_terms, 3), (n_trees, n_nodes), (n_trees, n_nodes + 1)]
        limits = np.add(shape, (self.integral, self.integral, 0))
        if (
            [array.shape for array in (self.places, self.thresholds, self.leaves)] != expected
            or n_nodes & (n_nodes + 1)
            or not ((self.places >= 0) & (self.places < limits)).all()
        ):
            raise ValueError(f"The trees are incomplete, or read outside a window of {shape}.")

    def running_scores(self, windows: np.ndarray) -> np.ndarray:
        """The sum after each tree, shape (n, trees), for windows (n, rows, columns, channels)."""
        n_trees, n_nodes, n_terms = self.weights.shape
        pool = Pool(self.places.reshape(-1, n_terms, 3), self.weights, self.integral)
        values = pool.matrix(windows.shape[1:]) @ pool.table(windows)  # type: ignore[arg-type]
        right = values.reshape(n_trees, n_nodes, -1) >= self.thresholds[..., None]
        nodes = np.zeros((n_trees, 1, len(windows)), int)
        for _ in range(n_nodes.bit_length()):
            nodes = 2 * nodes + 1 + np.take_along_axis(right, nodes, axis=1)
        outputs = np.take_along_axis(self.leaves, nodes[:, 0] - n_nodes, axis=1) + self.lift
        return outputs.cumsum(axis=0).T

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """The windows of a level that survive, as rows of (row, column, score)."""
        planes = pyramid.levels[index].transpose(0, 2, 1)
        rows, columns = len(planes) - window.cells[0] + 1, planes.shape[2] - window.cells[1] + 1
        if self.integral:
            planes = integral_planes(planes)
        wanted = np.ones((max(rows, 0), max(columns, 0)), bool)
        scan = _scan_with_crosstalk if self.crosstalk else _scan
        return scan(planes, wanted, len(self.leaves), self._packed)

    @cached_property
    def _packed(self) -> tuple:
        """Arguments of the kernels. The lengths of the last two compile into unrolled loops."""
        n_trees, n_nodes, n_terms = self.weights.shape
        n_groups = -(-n_trees // _GROUP)

        def grouped(array: np.ndarray, dtype: type) -> np.ndarray:
            rows = np.pad(array.reshape(n_trees, -1), ((0, -n_trees % _GROUP), (0, 0)))
            return rows.reshape(n_groups, -1).astype(dtype)

        numbers = (self.weights, self.thresholds, self.leaves + self.lift)
        return (
            np.stack([grouped(self.places[..., axis], np.uint32) for axis in range(3)], axis=1),
            *(grouped(array, np.float32) for array in numbers),
            (0,) * n_nodes.bit_length(),
            (0,) * n_terms,
        )


@kernel
def _scan(planes: np.ndarray, wanted: np.ndarray, n_trees: int, trees: tuple) -> np.ndarray:
    return _as_rows(planes, *_survivors(planes, wanted, n_trees, trees))


@kernel(no_cpython_wrapper=True)
def _as_rows(planes: np.ndarray, starts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    found, stride = np.empty((len(starts), 3)), planes.shape[1] * planes.shape[2]
    for i in range(len(starts)):
        found[i, 0], found[i, 1], found[i, 2] = starts[i] // stride, starts[i] % stride, scores[i]
    return found


@kernel(no_cpython_wrapper=True)
def _survivors(
    planes: np.ndarray, wanted: np.ndarray, n_trees: int, trees: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """The `wanted` windows that survive `n_trees`: where they start in `planes`, and scores."""
    rows, columns = wanted.shape
    stride = planes.shape[1] * planes.shape[2]
    starts, scores = np.empty(wanted.size, np.uint32), np.empty(wanted.size, np.float32)
    count = done = 0
    for row in range(rows):
        for column in range(columns):
            starts[np.uint64(count)], scores[np.uint64(count)] = row * stride + column, 0
            count += wanted[row, column]
        if count - done >= _BAND or row == rows - 1:
            band = (starts[done:count], scores[done:count])
            count = done = done + _advance(planes, *band, 0 * n_trees, n_trees, trees)
    return starts[:count], scores[:count]


@kernel
def _scan_with_crosstalk(
    planes: np.ndarray, wanted: np.ndarray, n_trees: int, trees: tuple
) -> np.ndarray:
    """`_scan` for Dollár, Appel and Kienzle's crosstalk cascade. It overwrites `wanted`.

    Excitation: one window in six is tried, and its neighbours only if it starts well.
    Inhibition: each time the count of trees doubles, a window far behind a neighbour is dropped.
    """
    rows, columns = wanted.shape
    stride = planes.shape[1] * planes.shape[2]
    wanted[:] = False
    wanted[min(1, rows - 1) :: 3, ::2] = True
    done = min(_EXCITE_AFTER, n_trees)
    excited, _ = _survivors(planes, wanted, done, trees)
    wanted[:] = False
    for start in excited:
        row, column = divmod(np.int64(start), stride)
        wanted[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = True
    starts, scores = _survivors(planes, wanted, done, trees)
    count, best = len(starts), np.zeros((rows + 2, columns + 2), np.float32)
    while count and done < n_trees:
        for i in range(count):
            row, column = divmod(np.int64(starts[i]), stride)
            for k in range(9):
                place = (row + k // 3, column + k % 3)
                best[place] = max(best[place], scores[i])
        kept, share = 0, 1 - _INHIBIT_DOUBT / np.sqrt(done)  # the ranking firms up with each tree
        for i in range(count):
            row, column = divmod(np.int64(starts[i]), stride)
            starts[kept], scores[kept] = starts[i], scores[i]
            kept += scores[i] >= share * best[row + 1, column + 1] - _INHIBIT_SLACK
            best[row + 1, column + 1] = 0
        stop = min(2 * done, n_trees)
        count, done = _advance(planes, starts[:kept], scores[:kept], done, stop, trees), stop
    return _as_rows(planes, starts[:count], scores[:count])


@kernel(no_cpython_wrapper=True, fastmath={"nnan", "nsz"})
def _advance(
    planes: np.ndarray, starts: np.ndarray, scores: np.ndarray, first: int, stop: int, trees: tuple
) -> int:
    """Add trees first..stop to `scores`, move the survivors to the front and return their number.

    A few trees meet all windows before the next few do, so no branch depends on the image.
    """
    entries, count, (depth, terms) = planes.flat, len(starts), trees[4:]
    one, n_terms, n_nodes = np.uint64(1), np.uint64(len(terms)), 2 ** len(depth) - 1
    offsets = np.empty(_GROUP * n_nodes * len(terms), np.uint32)
    for group in range(max(first // _GROUP, 0), -(-stop // _GROUP)):
        if count == 0:
            break
        for k in range(len(offsets)):
            line = trees[0][group, 0, k] * planes.shape[1] + trees[0][group, 2, k]
            offsets[k] = line * planes.shape[2] + trees[0][group, 1, k]
        weights, thresholds, leaves = trees[1][group], trees[2][group], trees[3][group]
        alive = np.uint64(0)
        for i in range(count):
            start, score, lowest = starts[i], scores[i], np.float32(0)
            for tree in range(_GROUP):
                root, node = np.uint64(tree * n_nodes), np.uint64(0)
                for _ in range(len(depth)):
                    term = (root + node) * n_terms
                    value = entries[start + offsets[term]]  # the first weight is always 1
                    for k in range(1, len(terms)):
                        other = term + np.uint64(k)
                        value += weights[other] * entries[start + offsets[other]]
                    node += node + one + np.uint64(value >= thresholds[root + node])
                score += leaves[np.uint64(tree * (n_nodes + 1) - n_nodes) + node]
                lowest = min(lowest, score)
            starts[alive], scores[alive] = start, score
            alive += np.uint64(lowest > np.float32(REJECT_AT))
        count = np.int64(alive)  # type: ignore[assignment]
    return count
