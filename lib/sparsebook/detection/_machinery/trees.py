"""The soft cascade's kernels, which take eight neighbouring windows through the trees at once.

Windows that survive long come in clusters, and a vector instruction serves eight for the price of
one. So a *block* of eight goes on until all of it is dropped. A dropped window scores minus
infinity. A level is stored as `planes`, of shape (rows, channels, columns).
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from sparsebook.compute import kernel
from sparsebook.lanes import Lanes, anywhere, least, load, most, store, where

LANES = 8
REJECT_AT = -1.0
_GROUP = 4  # trees between two looks at whether a block is still alive
_EXCITE_AFTER = 32  # trees
_INHIBIT_DOUBT, _INHIBIT_SLACK = 1.3, 0.5


def pack(places: np.ndarray, *numbers: np.ndarray) -> tuple:
    """A cascade's places, weights, thresholds and leaves, as the kernels take them.

    Trees of zeros fill the last group. The lengths of the last two entries tell the compiler the
    trees' depth and the number of terms in a feature.
    """
    n_trees, n_nodes, n_terms, _ = places.shape
    places, *tables = (
        np.pad(array.reshape(n_trees, -1), ((0, -n_trees % _GROUP), (0, 0)))
        for array in (places, *numbers)
    )
    coordinates = np.ascontiguousarray(places.reshape(-1, 3).T, np.uint32)
    sizes = (0,) * n_nodes.bit_length(), (0,) * n_terms
    return coordinates, *(table.astype("f4", order="C") for table in tables), *sizes


@kernel
def integral_planes(planes: np.ndarray) -> np.ndarray:
    """Sums above and to the left of each corner, in float64: a large level would swamp float32."""
    rows, n_channels, columns = planes.shape
    sums = np.zeros((rows + 1, n_channels, columns + 1))
    for y in range(rows):
        for c in range(n_channels):
            along = 0.0
            for x in range(columns):
                along += planes[y, c, x]
                sums[y + 1, c, x + 1] = sums[y, c, x + 1] + along
    return sums


@kernel
def scan(planes: np.ndarray, wanted: np.ndarray, trees: tuple) -> np.ndarray:
    """The `wanted` windows that survive all trees, as rows of (row, column, score)."""
    return _survivors(*_advance((planes, trees), _blocks(wanted, planes.dtype), 0, len(trees[1])))


@kernel
def scan_with_crosstalk(planes: np.ndarray, wanted: np.ndarray, trees: tuple) -> np.ndarray:
    """`scan` for Dollár, Appel and Kienzle's crosstalk cascade. It overwrites `wanted`.

    Excitation: one window in six is tried, and its neighbours only if it starts well.
    Inhibition: each time the count of trees doubles, a window far behind a neighbour is dropped.
    """
    (rows, columns), n_trees, level = wanted.shape, len(trees[1]), (planes, trees)
    done = min(_EXCITE_AFTER, n_trees)
    wanted[:] = False
    wanted[min(1, rows - 1) :: 3, ::2] = True
    excited = _survivors(*_advance(level, _blocks(wanted, planes.dtype), 0, done))
    wanted[:] = False
    for i in range(len(excited)):
        row, column = int(excited[i, 0]), int(excited[i, 1])
        wanted[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = True
    corners, scores = _advance(level, _blocks(wanted, planes.dtype), 0, done)
    while len(corners) and done < n_trees:
        share = 1 - _INHIBIT_DOUBT / np.sqrt(done)  # the ranking firms up with each tree
        _inhibit(corners, scores, share, np.zeros((rows + 2, columns + 2), planes.dtype))
        corners, scores = _advance(level, (corners, scores), done, min(2 * done, n_trees))
        done *= 2
    return _survivors(corners, scores)


@kernel(no_cpython_wrapper=True, _nrt=False)
def _inhibit(corners: np.ndarray, scores: np.ndarray, share: float, best: np.ndarray) -> None:
    """Drop the windows far behind a neighbour. `best` is a map of zeros, with a border."""
    for i in range(len(corners)):
        for k in range(9):
            row, left = best[corners[i, 0] + k // 3], corners[i, 1] + k % 3
            store(row, left, most(load(row, left, LANES), load(scores[i], 0, LANES)), LANES)
    for i in range(len(corners)):
        total, rival = (
            load(scores[i], 0, LANES),
            load(best[corners[i, 0] + 1], corners[i, 1] + 1, LANES),
        )
        store(scores[i], 0, where(total < share * rival - _INHIBIT_SLACK, -np.inf, total), LANES)


@kernel(no_cpython_wrapper=True)
def _blocks(wanted: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first window of each block with a `wanted` one, and the starting scores (n, LANES)."""
    rows, columns = wanted.shape
    corners = np.empty((rows * -(-columns // LANES), 2), np.int64)
    scores, count = np.empty((len(corners), LANES), dtype), np.uint64(0)
    for row in range(rows):
        for first in range(0, columns, LANES):
            left, alive = min(first, columns - LANES), False  # the last block stays in the level
            for lane in range(LANES):
                counts = wanted[row, np.uint64(left + lane)] & (left + lane >= first)
                scores[count, lane] = 0 if counts else -np.inf
                alive |= counts
            corners[count, 0], corners[count, 1] = row, left
            count += np.uint64(alive)
    return corners[:count], scores[:count]


@kernel(no_cpython_wrapper=True)
def _advance(level: tuple, blocks: tuple, first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Add trees first..stop to the blocks' scores, move the survivors to the front, return them."""
    (planes, trees), (corners, scores) = level, blocks
    count, stride = 0, planes.shape[1] * planes.shape[2]
    places, per_tree = trees[0], np.uint64(trees[1].shape[1])
    offsets = np.empty(places.shape[1], np.uint32)  # of each term, from a window's first entry
    for k in range(np.uint64(first) * per_tree, np.uint64(stop) * per_tree):
        offsets[k] = places[0, k] * stride + places[2, k] * planes.shape[2] + places[1, k]
    for i in range(len(corners)):
        block = planes, corners[i, 0] * stride + corners[i, 1], offsets
        total = lowest = load(scores, i * LANES, LANES)
        for group in range(first, stop, _GROUP):
            for k in range(_GROUP):
                total += _output(block, trees, group + k, 0, trees[4])
                lowest = least(total, lowest)
            if not anywhere(lowest > REJECT_AT):
                break
        else:
            corners[count, 0], corners[count, 1] = corners[i, 0], corners[i, 1]
            store(scores, count * LANES, where(lowest > REJECT_AT, total, -np.inf), LANES)
            count += 1
    return corners[:count], scores[:count]


@kernel(no_cpython_wrapper=True)
def _survivors(corners: np.ndarray, scores: np.ndarray) -> np.ndarray:
    found, count = np.empty((scores.size, 3)), 0
    for i in range(len(corners)):
        for lane in range(LANES):
            found[count, 0], found[count, 1] = corners[i, 0], corners[i, 1] + lane
            found[count, 2] = scores[i, lane]
            count += scores[i, lane] > -np.inf
    return found[:count]


@register_jitable(forceinline=True, _nrt=False)
def _output(block: tuple, trees: tuple, tree: int, node: int, depth: tuple) -> Lanes:
    """What a tree gives from `node` down. Both children are worked out, and each lane takes one."""
    (planes, start, offsets), (_, weights, thresholds, leaves, levels, terms) = block, trees
    n_nodes = (1 << len(levels)) - 1
    if len(depth) == 0:
        return leaves.flat[tree * (n_nodes + 1) + node - n_nodes]
    first = (tree * n_nodes + node) * len(terms)
    feature = load(planes, start + offsets.flat[first], LANES)  # the first weight is always 1
    for k in range(1, len(terms)):
        feature += weights.flat[first + k] * load(planes, start + offsets.flat[first + k], LANES)
    left = _output(block, trees, tree, 2 * node + 1, depth[1:])
    right = _output(block, trees, tree, 2 * node + 2, depth[1:])
    return where(feature < thresholds.flat[tree * n_nodes + node], left, right)
