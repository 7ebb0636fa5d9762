"""Checks of labels, settings and models. The kernels trust what passes them."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.boxes import check_boxes
from sparsebook.options import finite


def check_labels(
    images: Sequence[Any], boxes: Sequence[ArrayLike], ignore: Sequence[ArrayLike] | None
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each image's objects, less slips of the mouse, and its regions to ignore."""
    regions = [()] * len(images) if ignore is None else ignore
    if not len(images) == len(boxes) == len(regions):
        raise ValueError("images, boxes and ignore must each have one entry per image.")
    given = [check_boxes(group, f"boxes[{i}]") for i, group in enumerate(boxes)]
    if not any(map(len, given)):
        raise ValueError("boxes holds no box, so there is nothing to learn.")
    objects = [group[(group[:, 2:] - group[:, :2] > 1).all(axis=1)] for group in given]
    if not any(map(len, objects)):
        raise ValueError("No box is over a pixel across. Give pixels, not shares of the image.")
    slips = [name_of(images, i) for i in range(len(given)) for _ in given[i][len(objects[i]) :]]
    if slips:
        message = f"Left out {len(slips)} of the boxes, a pixel or less across: in "
        warnings.warn(message + ", ".join(dict.fromkeys(slips)), stacklevel=3)
    return objects, [check_boxes(group, f"ignore[{i}]") for i, group in enumerate(regions)]


def name_of(images: Sequence[Any], index: int) -> str:
    """How a message refers to an image."""
    return str(images[index]) if isinstance(images[index], str | PathLike) else f"images[{index}]"


def check_arrays(model: object, **shapes: tuple[int, ...]) -> None:
    """Raise unless each named array of `model` is finite and has that shape."""
    for name, shape in shapes.items():
        if not finite(getattr(model, name), f"The model's {name}", shape).size:
            raise ValueError(f"The model has no {name}.")


def check_indices(indices: np.ndarray, limits: ArrayLike, name: str) -> None:
    """Raise unless `indices` are whole numbers from 0 to below `limits`."""
    if indices.dtype.kind not in "iu" or not ((indices >= 0) & (indices < limits)).all():
        raise ValueError(f"The model's {name} lie outside its window.")
