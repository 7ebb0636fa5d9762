"""Sliding a linear filter over a level, and moving a part over its responses."""

import numpy as np

from sparsebook.compute import kernel
from sparsebook.lanes import WIDTH_32, load, store

_RUN = 4 * WIDTH_32  # sums of a filter that are made at once, in registers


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
    spare = 1 + (_RUN + width) // (rows * columns)  # channels, for the last run to read into
    planes = np.zeros((n_channels + spare, rows, columns), np.float32)
    planes[:n_channels, top : rows - top, left : columns - left] = np.moveaxis(maps, 2, 0)
    sums = np.empty((len(filters), rows - height + 1, columns), np.float32)
    _correlate(planes, np.ascontiguousarray(np.moveaxis(filters, 3, 1), np.float32), sums)
    return sums[..., : columns - width + 1]  # the others wrapped around a row's end


@kernel(_nrt=False)
def _correlate(planes: np.ndarray, taps: np.ndarray, sums: np.ndarray) -> None:
    """Overwrite `sums`, taking each plane as one long row."""
    for x in range(0, sums[0].size, _RUN):
        for f in range(0, len(taps), 2):  # loads are the slow part, so two filters share each
            first, second = 0 * load(planes, x, _RUN), 0 * load(planes, x, _RUN)
            for c, y in np.ndindex(taps.shape[1:3]):
                for k in range(taps.shape[3]):
                    samples = load(planes[c, y], x + k, _RUN)
                    first += taps[f, c, y, k] * samples
                    if f + 1 < len(taps):
                        second += taps[f + 1, c, y, k] * samples
            store(sums[f], x, first, sums[0].size - x)
            if f + 1 < len(taps):
                store(sums[f + 1], x, second, sums[0].size - x)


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
