"""Covariances of all the windows of an image, from integral images of its tiles."""

from collections.abc import Callable
from itertools import product

import numpy as np

from sparsebook.compute import kernel, parallel_map
from sparsebook.lanes import WIDTH, load, store
from sparsebook.options import whole

MAX_OUTPUT_BYTES = 2**32
_RUN = 4 * WIDTH  # columns whose sums stay in registers
_TILE_IN_ENTRIES = 1024  # the most entries along one side of a tile's grid of matrices


def filtered_covariances(
    padded: np.ndarray, planes_of: Callable, margin: int, floor: np.ndarray, size: int, step: int
) -> np.ndarray:
    """Covariances of the features that `planes_of` makes from a tile and its `margin`.

    An integral image of a whole photograph would bury a window's sums under its own, so each
    tile gets one, centred on the tile's mean. That also bounds the memory.
    """
    size, step, n = whole(size, "size", least=2), whole(step, "step"), len(floor)
    rows, columns = (max(0, (side - 2 * margin - size) // step + 1) for side in padded.shape[:2])
    if rows * columns * n * n * 8 > MAX_OUTPUT_BYTES:
        raise ValueError(
            f"{rows}×{columns} covariances of size {n}×{n} exceed the limit of "
            f"{MAX_OUTPUT_BYTES >> 30} GB. Use a larger step."
        )
    covariances = np.empty((rows, columns, n, n))
    # Larger tiles overlap less. Beyond seven or eight windows that gains nothing.
    per_tile = max(1, min(max(15 * size // 2, 128) // step, _TILE_IN_ENTRIES // n))

    def fill(corner: tuple[int, ...]) -> None:
        out = covariances[corner[0] : corner[0] + per_tile, corner[1] : corner[1] + per_tile]
        tops, lefts = (step * np.arange(count) for count in out.shape[:2])
        down, across = np.union1d(tops, tops + size), np.union1d(lefts, lefts + size)
        tile = padded[corner[0] * step :, corner[1] * step :]
        planes = planes_of(tile[: down[-1] + 2 * margin, : across[-1] + 2 * margin])
        centre = planes[:, ::7, ::7].mean(axis=(1, 2), dtype=float)
        planes = np.require(planes, "f4" if planes.dtype == "f4" else float, ("C", "W"))
        integrals = _integral_images(planes, centre, down, across)
        edges = down.searchsorted([tops, tops + size]), across.searchsorted([lefts, lefts + size])
        out[:] = _window_covariances(integrals, *edges, size * size, floor)

    parallel_map(fill, product(range(0, rows, per_tile), range(0, columns, per_tile)))
    return covariances


@kernel
def _integral_images(
    planes: np.ndarray, centre: np.ndarray, down: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """For each product of two planes, its sums up to the lines `down` and `across`.

    The planes lose their `centre`, and gain a last plane of ones, which yields the plain sums.
    """
    n, _, width = planes.shape
    integrals = np.empty((n + 1, n, len(down), len(across)))
    integrals[:, :, 0], integrals[:, :, :, 0] = 0.0, 0.0
    block, lines = np.ones((n + 1, np.diff(down).max(), _RUN)), np.empty((n + 1, n, width + _RUN))
    for i in range(len(down) - 1):
        height = down[i + 1] - down[i]
        for left in range(0, width, _RUN):  # a block stays in the cache for all its products
            for a in range(n):
                for y in range(height):
                    source, target = planes[a, down[i] + y, left : left + _RUN], block[a, y]
                    for x in range(len(source)):
                        target[x] = source[x] - centre[a]
            for a in range(n + 1):
                for b in range(min(a + 1, n)):
                    sums = load(block[a], 0, _RUN) * load(block[b], 0, _RUN)
                    for y in range(1, height):
                        sums += load(block[a], y * _RUN, _RUN) * load(block[b], y * _RUN, _RUN)
                    store(lines[a, b], left, sums, _RUN)
        for a in range(n + 1):
            for b in range(min(a + 1, n)):
                line, total = lines[a, b], 0.0
                for j in range(len(across) - 1):
                    cell = 0.0
                    for x in range(np.uint64(across[j]), np.uint64(across[j + 1])):
                        cell += line[x]
                    total += cell
                    integrals[a, b, i + 1, j + 1] = integrals[a, b, i, j + 1] + total
    return integrals


@kernel
def _window_covariances(
    integrals: np.ndarray, rows: np.ndarray, columns: np.ndarray, count: int, floor: np.ndarray
) -> np.ndarray:
    """Covariances of windows of `count` pixels, each from four corners, with the ridge."""
    n = len(floor)
    out = np.empty((rows.shape[1], columns.shape[1], n, n))
    sums = np.empty((n, columns.shape[1]))
    for i in range(len(out)):
        for a in range(n, -1, -1):
            for b in range(min(a + 1, n)):
                top, bottom = integrals[a, b, rows[0, i]], integrals[a, b, rows[1, i]]
                for j in range(out.shape[1]):
                    left, right = columns[0, j], columns[1, j]
                    total = bottom[right] - bottom[left] - (top[right] - top[left])
                    if a == n:
                        sums[b, j] = total
                        continue
                    entry = (total - sums[a, j] * sums[b, j] / count) / (count - 1)
                    if a == b and floor[a] > 0:
                        entry += 1e-6 * entry + floor[a]
                    out[i, j, a, b] = out[i, j, b, a] = entry
    return out
