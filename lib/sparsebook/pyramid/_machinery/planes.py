"""The memory layout of the kernels, (rows, channels, columns), and resizing in it."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.options import as_array, finite
from sparsebook.pyramid._machinery.resampling import resample

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands
# each pyramid's memory back to the system, and the page faults treble an exact pyramid's time.
np.empty(30_000_000, np.uint8)


def to_planes(maps: ArrayLike) -> np.ndarray:
    """Check a map of shape (rows, columns) or (rows, columns, channels); return its planes."""
    array = as_array(maps, "A channel map")
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"A channel map has shape {array.shape}, not (rows, columns[, channels]).")
    planes = np.require(np.atleast_3d(array).transpose(0, 2, 1), np.float32, ("C", "W"))
    return finite(planes.transpose(0, 2, 1), "A channel map").transpose(0, 2, 1)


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
