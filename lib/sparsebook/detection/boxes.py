"""Boxes, as rows of (xmin, ymin, xmax, ymax) in pixels: overlap and non-maximum suppression."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import kernel
from sparsebook.options import one_of

_DENOMINATORS = ("union", "smaller", "first")


@dataclass(frozen=True)
class Detections:
    """What a detector found in one image: `boxes` (n, 4) and `scores` (n,), best first."""

    boxes: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: slice | np.ndarray) -> "Detections":
        """The detections that a slice, a mask or an array of indices picks."""
        return Detections(self.boxes[which], self.scores[which])


def overlaps(first: ArrayLike, second: ArrayLike, *, relative_to: str = "union") -> np.ndarray:
    """Intersection of each box of `first` with each of `second`, shape (len(first), len(second)).

    It is divided by the area of the pair's "union" (IoU), its "smaller" box or its "first".

    >>> overlaps([[0, 0, 2, 2]], [[1, 0, 3, 2], [0, 0, 1, 2]]).round(2)
    array([[0.33, 0.5 ]])
    """
    rows, columns = check_boxes(first, "first"), check_boxes(second, "second")
    table = np.empty((len(rows), len(columns)))
    _overlaps(rows, columns, _mode(relative_to), table)
    return table


def suppress(
    boxes: ArrayLike, scores: ArrayLike, *, overlap: float = 0.65, relative_to: str = "smaller"
) -> np.ndarray:
    """Greedy non-maximum suppression: the indices of the boxes to keep, best first.

    A box goes when it overlaps a better one that stayed by more than `overlap` (see `overlaps`;
    "first" is the weaker box).

    >>> suppress([[0, 0, 4, 4], [1, 0, 5, 4], [9, 9, 12, 12]], [1, 3, 2])
    array([1, 2])
    """
    checked = check_boxes(boxes)
    order = np.argsort(-check_scores(scores, len(checked)), kind="stable")
    if not 0 <= overlap <= 1:
        raise ValueError(f"overlap is {overlap}; expected a fraction from 0 to 1.")
    kept = np.empty_like(order)
    return kept[: _suppress(checked, order, float(overlap), _mode(relative_to), kept)]


def with_aspect(boxes: ArrayLike, aspect: float) -> np.ndarray:
    """Boxes with the same centres and heights, whose widths are `aspect` times their heights."""
    result = check_boxes(boxes).copy()
    centres, halves = (result[:, 0] + result[:, 2]) / 2, aspect * (result[:, 3] - result[:, 1]) / 2
    result[:, 0], result[:, 2] = centres - halves, centres + halves
    return result


def check_boxes(boxes: ArrayLike, name: str = "boxes") -> np.ndarray:
    """`boxes` as a float array of shape (n, 4)."""
    array = np.array(boxes, float, order="C")
    if array.size == 0:
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise ValueError(
            f"{name} has shape {array.shape}; expected (n, 4): xmin, ymin, xmax, ymax."
        )
    if not (np.isfinite(array).all() and (array[:, 2:] >= array[:, :2]).all()):
        bad = np.argmin(np.isfinite(array).all(1) & (array[:, 2:] >= array[:, :2]).all(1))
        raise ValueError(
            f"{name}[{bad}] is {array[bad].tolist()}; expected finite xmin, ymin, xmax, ymax. "
            "If the last two are a width and a height, add the first two to them."
        )
    return array


def check_scores(scores: ArrayLike, n_boxes: int) -> np.ndarray:
    """`scores` as a float array of shape (n_boxes,)."""
    array = np.asarray(scores, float)
    if array.shape != (n_boxes,) or np.isnan(array).any():
        raise ValueError(f"scores must hold one number, not NaN, for each of the {n_boxes} boxes.")
    return array


def _mode(relative_to: str) -> int:
    return _DENOMINATORS.index(one_of(relative_to, "relative_to", _DENOMINATORS))


@kernel(_nrt=False)
def _overlap(a: np.ndarray, b: np.ndarray, mode: int) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    if min(width, height) <= 0:
        return 0.0
    area_a, area_b = (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
    both = width * height
    return both / (area_a + area_b - both, min(area_a, area_b), area_a)[mode]


@kernel(_nrt=False)
def _overlaps(first: np.ndarray, second: np.ndarray, mode: int, table: np.ndarray) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            table[i, j] = _overlap(first[i], second[j], mode)


@kernel(_nrt=False)
def _suppress(
    boxes: np.ndarray, order: np.ndarray, limit: float, mode: int, kept: np.ndarray
) -> int:
    """Write the surviving indices to `kept` and return how many there are."""
    n_kept = 0
    for index in order:
        for k in range(n_kept):
            if _overlap(boxes[index], boxes[kept[k]], mode) > limit:
                break
        else:
            kept[n_kept] = index
            n_kept += 1
    return n_kept
