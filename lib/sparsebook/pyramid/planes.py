"""The memory layout of the kernels, (rows, channels, columns), and resizing in it."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.pyramid.resampling import resample


def resize(maps: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """Resize a map of shape (rows, columns) or (rows, columns, channels): R of §III-B.

    Averages areas going down and interpolates bilinearly going up, so the mean is kept. Values
    keep their unit; the result is float32.

    >>> resize([[0, 2], [4, 6]], (1, 1))
    array([[3.]], dtype=float32)
    """
    if len(shape) != 2 or min(shape) < 1:
        raise ValueError(f"shape is {shape}; expected (rows, columns), both at least 1.")
    resized = resize_planes(to_planes(maps), shape).transpose(0, 2, 1)
    return resized[..., 0] if np.ndim(maps) == 2 else resized


def to_planes(maps: ArrayLike) -> np.ndarray:
    """Check a map of shape (rows, columns) or (rows, columns, channels); return its planes."""
    array = np.asarray(maps)
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "biuf":
        raise ValueError(
            "A channel map must be a real array of shape (rows, columns) or (rows, columns, "
            f"channels); got {array.dtype} of shape {array.shape}."
        )
    planes = np.require(np.atleast_3d(array).transpose(0, 2, 1), np.float32, ("C", "W"))
    if not np.isfinite(planes).all():
        raise ValueError("A channel map contains NaN or infinity.")
    return planes


def resize_planes(planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`resize` for planes."""
    n_channels = planes.shape[1]
    target = np.empty((shape[0], n_channels, shape[1]), np.float32)
    resample(planes, target, np.ones(n_channels, np.float32), False, 0, 0, 0)
    return target


def allocate(shapes: Sequence[tuple[int, int, int]]) -> list[np.ndarray]:
    """Uninitialised planes in one block. Separate arrays would cost more than filling them."""
    ends = list(accumulate((prod(shape) for shape in shapes), initial=0))
    block = np.empty(ends[-1], np.float32)
    return [
        np.ndarray(shape, np.float32, block, 4 * start)
        for shape, start in zip(shapes, ends, strict=False)
    ]
