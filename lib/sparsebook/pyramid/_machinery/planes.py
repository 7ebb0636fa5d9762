"""The kernels' form of a map, and how it is resized, blurred and padded at every pyramid level.

Maps are *planes*: C-ordered float32 of shape (rows, channels, columns), so that one row of all
channels is one long vector. Row y is ``planes[y % len(planes)]``, so a ring buffer serves too.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import ndarray as Array
from numpy.typing import ArrayLike

from sparsebook.compute import inlined, kernel
from sparsebook.lanes import WIDTH_32 as LANES
from sparsebook.lanes import aligned_zeros, load, shuffle, store
from sparsebook.options import as_array, finite

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands
# each pyramid's memory back to the system, and the page faults treble an exact pyramid's time.
np.empty(30_000_000, np.uint8)
# A step handles one row. Without reference counting, its views of arrays are free.
step = inlined(_nrt=False, fastmath={"contract", "nsz", "nnan"})

Filters = tuple[Array, Array, Array, Array]
# Rows and columns of padding, and how many channels repeat their edge there. The rest are zero.
Border = tuple[int, int, int]


def to_planes(maps: ArrayLike) -> np.ndarray:
    """Check a map of shape (rows, columns) or (rows, columns, channels); return its planes."""
    array = as_array(maps, "A channel map")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"A channel map has shape {array.shape}, not (rows, columns[, channels]).")
    planes = np.require(np.atleast_3d(array).transpose(0, 2, 1), np.float32, ("C", "W"))
    finite(planes.transpose(0, 2, 1).reshape(array.shape), "A channel map")
    return planes


def resize_planes(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize planes to `shape`, which is (rows, columns)."""
    target = np.empty((shape[0], planes.shape[1], shape[1]), np.float32)
    resample(planes, target, np.ones(planes.shape[1], np.float32))
    return target


def allocate(shapes: Sequence[tuple[int, int, int]]) -> list[np.ndarray]:
    """Uninitialised planes that start on cache lines, in one block, which is faster than many."""
    ends = list(accumulate((-(-prod(shape) // 16) * 64 for shape in shapes), initial=0))
    block = np.empty(ends[-1] + 64, np.uint8)
    skip = -block.__array_interface__["data"][0] % 64
    return [np.ndarray(shape, np.float32, block, skip + ends[i]) for i, shape in enumerate(shapes)]


def resample(
    source: Array, target: Array, gains: Array, blur: bool = False, border: Border = (0, 0, 0)
) -> None:
    """Overwrite `target` with `source`, resized, times `gains` per channel, blurred and padded.

    Resizing averages areas going down and is bilinear going up. The blur is [1 2 1]/4.
    """
    top, left, _ = border
    sizes = len(source), len(target) - 2 * top, source.shape[2], target.shape[2] - 2 * left
    _resample(source, target, gains, filters(*sizes, blur), border)


@lru_cache(maxsize=512)
def filters(rows: int, new_rows: int, columns: int, new_columns: int, blur: bool) -> Filters:
    """The weights that resize the rows and the columns. A video needs the same again and again."""
    across = _in_blocks(*_taps_between(columns, new_columns, blur))
    return *_taps_between(rows, new_rows, blur), *across


@kernel
def _resample(source: Array, target: Array, gains: Array, taps: Filters, border: Border) -> None:
    line = aligned_zeros((source[0].size + 2 * LANES,), f32)
    for y in range(len(taps[0])):
        mix_rows(source, taps[:2], y, line)
        mix_columns(line, source.shape[2], taps[2:], gains, target[border[0] + y], border[1])
    _pad(target, *border)


@kernel
def _taps_between(n_source: int, n_target: int, blur: bool) -> tuple[Array, Array]:
    """Target sample j is the sum over k of ``weights[j, k] * source[first[j] + k]``.

    Area averaging and bilinear interpolation are the same thing: the mean of the source over a
    box, which is never narrower than one source sample.
    """
    ratio, reach = n_source / n_target, int(blur)
    box = max(ratio, 1.0)
    edges, first = np.empty(n_target, np.float64), np.empty(n_target, np.int64)
    for j in range(n_target):
        edges[j] = min(max((j + 0.5) * ratio - box / 2, 0.0), n_source - box)
    n_taps = 1
    for j in range(n_target):
        first[j] = int(edges[max(j - reach, 0)])
        n_taps = max(n_taps, int(edges[min(j + reach, n_target - 1)] + box - 1e-9) + 1 - first[j])
    weights = np.zeros((n_target, n_taps), f32)
    for j in range(n_target):
        first[j] = min(first[j], n_source - n_taps)
        for i in range(j - reach, j + reach + 1):
            low = edges[min(max(i, 0), n_target - 1)] - first[j]
            share = ((0.5 if i == j else 0.25) if blur else 1.0) / box
            for k in range(int(low), min(int(low + box) + 1, n_taps)):
                weights[j, k] += share * (min(low + box, k + 1.0) - max(low, 1.0 * k))
    return first, weights


@kernel
def _in_blocks(first: Array, weights: Array) -> tuple[Array, Array]:
    """Group target samples whose first taps lie within one vector of the source.

    Each block has a plan (source start, target start, count, then each lane's offset) and one
    vector of weights per tap.
    """
    n_blocks = (len(first) + first[-1]) // LANES + 1
    plans = np.zeros((n_blocks, 3 + LANES), np.int32)
    vectors = np.zeros((n_blocks, weights.shape[1] * LANES), f32)
    block = 0
    for j in range(len(first)):
        if plans[block, 2] == LANES or first[j] - plans[block, 0] >= LANES:
            block += 1
            plans[block, 0], plans[block, 1] = first[j], j
        lane = plans[block, 2]
        plans[block, 2], plans[block, 3 + lane] = lane + 1, first[j] - plans[block, 0]
        for k in range(weights.shape[1]):
            vectors[block, k * LANES + lane] = weights[j, k]
    return plans[: block + 1], vectors


@step
def mix_rows(source: Array, taps: tuple[Array, Array], y: int, line: Array) -> None:
    """Overwrite `line` with the weighted source rows of target row y, a few at a time."""
    first, weights, size = taps[0][y], taps[1][y], source.shape[1] * source.shape[2]
    for k in range(0, len(weights), 5):
        (a, p), (b, q) = _tap(source, first, weights, k), _tap(source, first, weights, k + 1)
        (c, r), (d, s) = _tap(source, first, weights, k + 2), _tap(source, first, weights, k + 3)
        e, t = _tap(source, first, weights, k + 4)
        if len(weights) <= 3:
            for x in range(size):
                line[x] = p * a.flat[x] + q * b.flat[x] + r * c.flat[x]
        else:
            for x in range(size):
                total = p * a.flat[x] + q * b.flat[x] + r * c.flat[x]
                total += s * d.flat[x] + t * e.flat[x]
                line[x] = total + line[x] if k else total


@step
def _tap(source: Array, first: int, weights: Array, k: int) -> tuple[Array, Any]:
    """A source row and its weight. Beyond the last tap, a row at hand and zero."""
    last = len(weights) - 1
    return source[(first + min(k, last)) % len(source)], weights[k] if k <= last else f32(0)


@step
def mix_columns(line: Array, width: int, taps: tuple, gains: Array, row: Array, left: int) -> None:
    """Resample each channel of `line` into a `row` of planes, from column `left` on."""
    plans, vectors = taps
    for block in range(len(plans)):
        plan, weights = plans[block], vectors[block]
        start, at, offsets = np.int64(plan[0]), left + plan[1], load(plan, 3, LANES)
        # Storing all lanes is faster, and the next block overwrites the spare ones.
        count = plan[2] if at + LANES > row.shape[1] else LANES
        for c in range(len(gains)):
            # Starting from zeros leaves each compiler only one way to round the sum.
            first, total = c * width + start, 0 * load(weights, 0, LANES)
            for k in range(len(weights) // LANES):
                samples = shuffle(load(line, first + k, LANES), offsets)
                total += samples * load(weights, k * LANES, LANES)
            store(row[c], at, total * gains[c], count)


@step
def _pad(level: Array, top: int, left: int, n_colours: int) -> None:
    height, n_channels, width = level.shape
    first, last = max(left, 0), max(width - left - 1, 0)
    for y in range(max(top, 0), height - top):
        for x in range(left):
            for c in range(n_channels):
                level[y, c, x] = level[y, c, first] if c < n_colours else 0
                level[y, c, last + 1 + x] = level[y, c, last] if c < n_colours else 0
    for y in range(top):
        for outer, inner in ((y, top), (height - 1 - y, height - 1 - top)):
            row, source = level[outer].flat, level[inner].flat
            for i in range(n_channels * width):
                row[i] = source[i] if i < n_colours * width else f32(0)
