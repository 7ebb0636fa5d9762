"""What a tree may look at: pools of features, each a weighted sum of a few entries of a window.

ACF reads single cells. ICF and Haar features read corners of the integral image, four to a
rectangle. Chapters 17 and 18.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sparsebook.compute import slices

Shape = tuple[int, int, int]  # a window's rows, columns and channels


@dataclass(frozen=True)
class Pool:
    """Feature f is the sum over k of ``weights[f, k]`` times the entry at ``places[f, k]``.

    A place is (row, column, channel), in the window or, if `integral`, in its integral image.
    The index f may have several axes.
    """

    places: np.ndarray
    weights: np.ndarray
    integral: bool

    def values(self, windows: np.ndarray) -> np.ndarray:
        """The features (features, n) of windows (n, rows, columns, channels)."""
        (n, rows, columns, n_channels), edge = windows.shape, int(self.integral)
        table = np.zeros((rows + edge, columns + edge, n_channels, n), np.float32)
        for part in slices(n, 64):  # a transposition in cache-sized pieces
            table[edge:, edge:, :, part] = np.moveaxis(windows[part], 0, -1)
        for lines in (table, table.swapaxes(0, 1)) if self.integral else ():
            for i in range(1, len(lines)):  # several times faster than cumsum
                lines[i] += lines[i - 1]
        entries = np.ravel_multi_index(tuple(self.places.reshape(-1, 3).T), table.shape[:3])
        starts, table = np.arange(0, entries.size + 1, self.places.shape[-2]), table.reshape(-1, n)
        shape = (len(starts) - 1, len(table))
        return sparse.csr_array((self.weights.ravel(), entries, starts), shape) @ table


def single_cells(shape: Shape, rng: np.random.Generator) -> Pool:
    """ACF: every cell of every channel."""
    places = np.indices(shape).reshape(3, -1).T[:, None]
    return Pool(places, np.ones((len(places), 1), np.float32), integral=False)


def rectangles(shape: Shape, rng: np.random.Generator) -> Pool:
    """ICF: sums of one channel over random rectangles, from two cells (32 pixels) to 6×6.

    With larger ones among the candidates, the miss rate on held-out images was 4 points higher.
    """
    count = 6 * int(np.prod(shape))
    sizes = _random_sizes(np.minimum(shape[:2], 6), 2 * count, rng)
    sizes = sizes[sizes.prod(axis=1) >= 2][:count]
    corners = rng.integers(shape[:2] - sizes + 1)
    return _rectangle_pool([(corners, sizes, 1.0)], rng.integers(shape[2], size=len(sizes)))


def haar_features(shape: Shape, rng: np.random.Generator) -> Pool:
    """Viola and Jones: contrasts of two or three adjoining rectangles, across or down.

    Each is the whole, minus two or three times its second stripe.
    """
    count = 20 * int(np.prod(shape))
    stripes = np.array([(1, 2), (2, 1), (1, 3), (3, 1)])[rng.integers(4, size=count)]
    sizes = _random_sizes(shape[:2] // stripes, count, rng)
    corners = rng.integers(shape[:2] - sizes * stripes + 1)
    second = (corners + sizes * (stripes > 1), sizes, -stripes.max(axis=1))
    whole = (corners, sizes * stripes, 1.0)
    return _rectangle_pool([whole, second], rng.integers(shape[2], size=count))


def cell_contrasts(shape: Shape, rng: np.random.Generator) -> Pool:
    """Every cell, and differences of two cells of a channel: near, mirrored or in one row.

    Neighbouring cells are strongly correlated, so their difference is a direction that a tree,
    which splits along one feature at a time, could otherwise only approach in many steps.
    """
    cells = single_cells(shape, rng).places[:, 0]
    mirrored = cells * (1, -1, 1) + (0, shape[1] - 1, 0)
    in_row = cells * (1, 0, 1) + np.outer(rng.integers(shape[1], size=len(cells)), (0, 1, 0))
    near = cells + rng.integers(-4, 5, cells.shape) * (1, 1, 0)
    partners = [cells + (0, 1, 0), cells + (1, 0, 0), mirrored, in_row, near]  # noqa: RUF005
    pairs = np.concatenate([np.stack([cells, other], axis=1) for other in [cells, *partners]])
    pairs = pairs[((pairs[:, 1] >= 0) & (pairs[:, 1] < shape)).all(axis=1)]
    pairs = np.unique(np.sort(np.ravel_multi_index(tuple(pairs.T), shape).T, axis=1), axis=0)
    weights = np.stack([np.ones(len(pairs)), -1.0 * (pairs[:, 0] != pairs[:, 1])], axis=1)
    places = np.stack(np.unravel_index(pairs, shape), axis=-1)
    return Pool(places, weights.astype(np.float32), integral=False)


def _random_sizes(largest: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Whole heights and widths, log-uniform so that small ones are not drowned out."""
    return ((largest + 1) ** rng.random((count, 2))).astype(int)


def _rectangle_pool(
    parts: list[tuple[np.ndarray, np.ndarray, float | np.ndarray]], channels: np.ndarray
) -> Pool:
    """Features that add up rectangles, each given as (corners, sizes, weight)."""
    places, weights = [], []
    for corners, sizes, weight in parts:
        for side, sign in (((0, 0), 1), ((0, 1), -1), ((1, 0), -1), ((1, 1), 1)):
            places.append(np.column_stack([corners + sizes * side, channels]))
            weights.append(np.broadcast_to(sign * weight, len(channels)))
    return Pool(np.stack(places, axis=1), np.stack(weights, axis=1).astype("f4"), integral=True)
