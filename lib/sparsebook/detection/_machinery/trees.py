"""The soft cascade's kernels, which take eight neighbouring windows through the trees at once.

Windows that survive long come in clusters, and a vector instruction serves eight for the price of
one. So a *block* of eight goes on until all of it is dropped. A dropped window scores minus
infinity. A level is stored as `planes`, of shape (rows, channels, columns).
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from sparsebook.compute import kernel
from sparsebook.lanes import Lanes, anywhere, least, load, most, store, where

LANES = 8
REJECT_AT = -1.0
_GROUP = 4  # trees between two looks at whether a block is still alive
_EXCITE_AFTER = 32  # trees
_INHIBIT_DOUBT, _INHIBIT_SLACK = 1.3, 0.5


class Trees(NamedTuple):
    """A cascade as the kernels take it. Trees of zeros fill the last group."""

    places: np.ndarray  # the rows, the columns and the channels of all terms
    weights: np.ndarray  # a row for each tree, as in the next two
    thresholds: np.ndarray
    leaves: np.ndarray
    levels: tuple  # the lengths of these two tell the compiler the trees' depth,
    terms: tuple  # and the number of terms in a feature


def pack(places: np.ndarray, *numbers: np.ndarray) -> Trees:
    """`Trees` from a cascade's places, weights, thresholds and leaves."""
    n_trees, n_nodes, n_terms, _ = places.shape
    filler = (0, -n_trees % _GROUP), (0, 0)
    places, *tables = (np.pad(array.reshape(n_trees, -1), filler) for array in (places, *numbers))
    coordinates = np.ascontiguousarray(places.reshape(-1, 3).T, np.uint32)
    sizes = (0,) * n_nodes.bit_length(), (0,) * n_terms
    return Trees._make([coordinates, *(table.astype("f4", order="C") for table in tables), *sizes])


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
def scan(planes: np.ndarray, rows: int, columns: int, trees: Trees, crosstalk: bool) -> np.ndarray:
    """Of `rows` × `columns` windows, those that survive all trees, as rows of (row, column, score).

    There must be at least `LANES` columns.

    Dollár, Appel and Kienzle's `crosstalk` saves time in two ways. Excitation: one window in six is
    tried, and its neighbours only if it starts well. Inhibition: each time the count of trees
    doubles, a window far behind a neighbour is dropped.
    """
    n_trees = len(trees.leaves)
    done = min(_EXCITE_AFTER, n_trees) if crosstalk else n_trees
    scores = np.full((rows + 2, columns + 2), -np.inf if crosstalk else 0, planes.dtype)
    if crosstalk:
        tried = scores.copy()
        tried[1:, 1:][min(1, rows - 1) :: 3, ::2] = 0
        for row, column, _ in _advance(planes, trees, tried, 0, done)[1]:
            scores[int(row) : int(row) + 3, int(column) : int(column) + 3] = 0
    scores, found = _advance(planes, trees, scores, 0, done)
    while len(found) and done < n_trees:
        scores, found = _advance(planes, trees, scores, done, min(2 * done, n_trees))
        done *= 2
    return found


@kernel(no_cpython_wrapper=True)
def _advance(planes: np.ndarray, trees: Trees, before: np.ndarray, first: int, stop: int) -> tuple:
    """The map of scores after trees first..stop, and the survivors.

    A map has a border of one entry all round. A run that does not start at tree 0 begins with
    inhibition, against a share of the best neighbour's score that grows as the ranking firms up.
    """
    after, found, stride = np.full_like(before, -np.inf), [(0.0, 0.0, 0.0)], planes[0].size
    columns, share = before.shape[1] - 2, 1 - _INHIBIT_DOUBT / np.sqrt(first)
    places, per_tree = trees.places, np.uint64(trees.weights.shape[1])
    offsets = np.empty(places.shape[1], np.uint32)  # of each term, from a window's first entry
    for k in range(np.uint64(first) * per_tree, np.uint64(stop) * per_tree):
        offsets[k] = places[0, k] * stride + places[2, k] * planes.shape[2] + places[1, k]
    for row in range(len(before) - 2):
        for start in range(0, columns, LANES):
            left = min(start, columns - LANES)  # the last block stays in the level
            total = lowest = load(before[row + 1], left + 1, LANES)  # the sum, and its least so far
            if first and anywhere(lowest > REJECT_AT):
                best = most(total, 0)
                for k in range(9):
                    best = most(best, load(before[row + k // 3], left + k % 3, LANES))
                lowest = where(total < share * best - _INHIBIT_SLACK, -np.inf, total)
            tree, block = first, (planes, row * stride + left, offsets)
            while tree < stop and anywhere(lowest > REJECT_AT):
                for k in range(_GROUP):
                    total += _output(block, trees, tree + k, 0, trees.levels)
                    lowest = least(total, lowest)
                tree += _GROUP
            if anywhere(lowest > REJECT_AT):
                store(after[row + 1], left + 1, where(lowest > REJECT_AT, total, -np.inf), LANES)
                for column in range(start, left + LANES):
                    if after[row + 1, column + 1] > -np.inf:
                        found.append((float(row), float(column), after[row + 1, column + 1]))
    return after, np.array(found)[1:]  # the first row only told numba the list's type


@register_jitable(forceinline=True, _nrt=False)
def _output(block: tuple, trees: Trees, tree: int, node: int, below: tuple) -> Lanes:
    """What a tree gives from `node` down. Both children are worked out, and each lane takes one.

    `below` has an entry for each level left. Its length is part of its type, so the recursion
    unrolls as it compiles.
    """
    (planes, start, offsets), n_nodes = block, (1 << len(trees.levels)) - 1
    if len(below) == 0:
        return trees.leaves.flat[tree * (n_nodes + 1) + node - n_nodes]
    first, weights = (tree * n_nodes + node) * len(trees.terms), trees.weights.flat
    feature = load(planes, start + offsets.flat[first], LANES)  # the first weight is always 1
    for k in range(1, len(trees.terms)):
        feature += weights[first + k] * load(planes, start + offsets.flat[first + k], LANES)
    left = _output(block, trees, tree, 2 * node + 1, below[1:])
    right = _output(block, trees, tree, 2 * node + 2, below[1:])
    return where(feature >= trees.thresholds.flat[tree * n_nodes + node], right, left)
