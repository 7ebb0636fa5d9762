"""A sliding-window detector: a pyramid, a scorer of windows and non-maximum suppression."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.boxes import Detections, suppress
from sparsebook.compute import parallel_map
from sparsebook.detection._machinery.validation import check_arrays
from sparsebook.detection.cascade import Cascade
from sparsebook.detection.evaluation import HeldOut
from sparsebook.detection.linear import Template
from sparsebook.detection.parts import PartModel
from sparsebook.detection.refiner import Refiner
from sparsebook.detection.window import Window
from sparsebook.images import as_rgb, full_scale
from sparsebook.pyramid import Pyramid, resize
from sparsebook.storage import PathLike, data_path, load_arrays, save_arrays

Scorer = Cascade | Template | PartModel
_SCORERS = {scorer.__name__: scorer for scorer in get_args(Scorer)}

# A refiner sees the best of each tight cluster of windows, unless it scores far too low.
_CLUSTER_OVERLAP = 0.6
_LARGEST_DOUBT = 7.0

# The pyramid of a model with parts takes 120 bytes for each pixel.
_MOST_PIXELS_AT_ONCE = 20_000_000

SHIPPED = ("refined", "contrast", "acf", "icf", "dpm", "hog", "haar")


@dataclass(frozen=True)
class Detector:
    """Finds one kind of object. Get one from `load` or `train`.

    It builds a pyramid, scores a window at every place of every level, and keeps the best of each
    cluster of boxes. Chapter 17 teaches it.

    Attributes
    ----------
    window : Window
        The window's size and features.
    scorer : Cascade, Template or PartModel
        The classifier of windows.
    overlap : float
        The share of the smaller box beyond which the weaker of two detections is dropped.
    refiner : Refiner or None
        Adds its log odds to the score of each promising window, and moves its box.
    held_out : HeldOut or None
        The threshold that `train` chose, with its precision and recall.

    Examples
    --------
    >>> from sparsebook import detection
    >>> from sparsebook.datasets.photos import street_frames
    >>> acf = detection.load("acf")
    >>> found = acf.detect(street_frames()[600], upsample=1)
    >>> sure = found[found.scores > acf.threshold]
    >>> sure.boxes.shape[1]
    4
    """

    window: Window
    scorer: Scorer
    overlap: float = 0.65
    refiner: Refiner | None = None
    held_out: HeldOut | None = None

    def __post_init__(self) -> None:
        self.scorer.check_fits(self.window.shape)
        if self.refiner:
            self.refiner.check_fits(self.window.shape)
        check_arrays(self, overlap=(), threshold=())

    @property
    def threshold(self) -> float:
        """The least score that counts as a detection.

        It is the one in `held_out`, or else the score at which the classifier is undecided.
        """
        return self.held_out.threshold if self.held_out else self.scorer.threshold

    def with_crosstalk(self) -> "Detector":
        """The same boosted trees as a crosstalk cascade, which skips most windows.

        Chapter 18 teaches it.

        Returns
        -------
        Detector
            A faster copy that misses a few more objects.

        Examples
        --------
        >>> from sparsebook import detection
        >>> detection.load("icf").with_crosstalk().scorer.crosstalk
        True
        """
        if not isinstance(self.scorer, Cascade):
            raise ValueError("Crosstalk needs a cascade of boosted trees, and this is an SVM.")
        return replace(self, scorer=replace(self.scorer, crosstalk=True))

    def detect(self, image: ArrayLike, *, fast: bool = True, upsample: int = 0) -> Detections:
        """Find the objects in a picture.

        Chapter 17 teaches it.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3)
            A grey or RGB picture: integers over their full range, or floats from 0 to 1.
        fast : bool
            Whether to use the fast pyramid or the exact one.
        upsample : int
            Octaves of enlargement. Each halves the size of the smallest object that can be
            found, at four times the cost.

        Returns
        -------
        Detections
            Boxes in pixels, from ``window.size`` up. They include doubtful ones far below
            `threshold`.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> acf = detection.load("acf")
        >>> acf.detect(street_frames()[600])[:2].boxes.shape
        (2, 4)
        """
        rgb, build = as_rgb(image), partial(self.window.pyramid, fast=fast, upsample=upsample)
        if self.window.finer_octaves and not upsample and rgb[..., 0].size > _MOST_PIXELS_AT_ONCE:
            return self.suppress(_in_strips(lambda part: self.scan(build(part)), rgb, self.window))
        return self.suppress(self.scan(build(rgb)))

    def suppress(self, found: Detections) -> Detections:
        """Keep the best of each cluster of detections.

        Chapter 17 teaches it.

        Parameters
        ----------
        found : Detections
            From `scan`.

        Returns
        -------
        Detections
            Those that no better one covers by more than `overlap`, best first.

        Examples
        --------
        >>> from sparsebook import detection
        >>> found = detection.Detections([[0, 0, 4, 9], [1, 0, 5, 9]], [1, 2])
        >>> detection.load("acf").suppress(found).scores
        array([2.])
        """
        return found[suppress(found.boxes, found.scores, overlap=self.overlap)]

    def scan(self, pyramid: Pyramid) -> Detections:
        """Find every window that the classifier accepts, before suppression.

        Chapter 17 teaches it.

        Parameters
        ----------
        pyramid : Pyramid
            From ``window.pyramid(image)``.

        Returns
        -------
        Detections
            Clusters of boxes, in no order of score.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> acf = detection.load("acf")
        >>> levels = acf.window.pyramid(street_frames()[600])
        >>> found = acf.scan(levels)
        >>> len(found) > len(acf.suppress(found))
        True
        """
        if pyramid.levels and pyramid.levels[0].shape[2] != self.window.shape[2]:
            raise ValueError("The pyramid has other channels. Use detector.window.pyramid(image).")
        scan_level = partial(self.scorer.scan, pyramid, window=self.window)
        per_level = parallel_map(scan_level, range(len(pyramid.levels)))
        found = self.locate(per_level, pyramid)
        if self.refiner is None or not len(found):
            return found
        likely = np.flatnonzero(found.scores > self.scorer.threshold - _LARGEST_DOUBT)
        boxes, scores = found.boxes[likely], found.scores[likely]
        chosen = likely[suppress(boxes, scores, overlap=_CLUSTER_OVERLAP, relative_to="union")]
        best, (rows, columns) = found[chosen], self.window.cells
        levels = np.repeat(range(len(per_level)), [len(hits) for hits in per_level])[chosen]
        places = zip(levels, *np.vstack(per_level)[chosen, :2].astype(int).T, strict=True)
        windows = [pyramid.levels[i][y : y + rows, x : x + columns] for i, y, x in places]
        odds, misses = self.refiner.judge(windows)
        return Detections(self.window.moved(best.boxes, misses), best.scores + odds)

    def locate(self, per_level: list[np.ndarray], pyramid: Pyramid) -> Detections:
        """Turn the windows found on each level into boxes in the image.

        Chapter 17 teaches it.

        Parameters
        ----------
        per_level : list of ndarray, shape (n, 3)
            For each level, rows of (row, column, score), as a scorer's `scan` gives them.
        pyramid : Pyramid
            From ``window.pyramid(image)``.

        Returns
        -------
        Detections
            The boxes of all levels, in that order.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> acf = detection.load("acf")
        >>> levels = acf.window.pyramid(street_frames()[600])
        >>> hits = [acf.scorer.scan(levels, i, acf.window) for i in range(len(levels.levels))]
        >>> len(acf.locate(hits, levels)) == len(acf.scan(levels))
        True
        """
        hits = np.concatenate([np.empty((0, 3)), *per_level])
        cell_sizes = pyramid.cell_sizes.repeat([len(level) for level in per_level], axis=0)
        return Detections(self.window.boxes(hits[:, :2], cell_sizes), hits[:, 2])

    def save(self, path: PathLike) -> None:
        """Write the detector to an ``.npz`` file that `load` reads.

        Chapter 17 teaches training one.

        Parameters
        ----------
        path : str or path
            The file. An existing one is replaced.

        Examples
        --------
        >>> import tempfile
        >>> from sparsebook import detection
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     detection.load("hog").save(f"{folder}/copy.npz")
        """
        save_arrays(path, "detector", *self.to_arrays())

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Take the detector apart into what its file holds.

        Chapter 17 teaches its parts.

        Returns
        -------
        arrays : dict
            The scorer's and the refiner's numbers, by name.
        settings : dict
            The rest, in types that JSON can hold.

        Examples
        --------
        >>> from sparsebook import detection
        >>> sorted(detection.load("hog").to_arrays()[0])
        ['bias', 'weights']
        """
        arrays = {field.name: getattr(self.scorer, field.name) for field in fields(self.scorer)}
        if self.refiner:
            arrays |= {f"refiner.{name}": x for name, x in self.refiner.to_arrays().items()}
        return arrays, {
            "window": asdict(self.window),
            "scorer": type(self.scorer).__name__,
            "overlap": self.overlap,
            "held_out": asdict(self.held_out) if self.held_out else None,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> "Detector":
        """The inverse of `to_arrays`.

        Chapter 17 teaches a detector's parts.

        Parameters
        ----------
        arrays, settings : dict
            From `to_arrays`.

        Returns
        -------
        Detector
            The same detector.

        Examples
        --------
        >>> from sparsebook import detection
        >>> detection.Detector.from_arrays(*detection.load("hog").to_arrays()).window.cells
        (16, 8)
        """
        sizes = {name: tuple(settings["window"][name]) for name in ("size", "cells")}
        window = Window(**settings["window"] | sizes)
        values = {name: x if np.ndim(x) else np.asarray(x).item() for name, x in arrays.items()}
        extra = {n.removeprefix("refiner."): values.pop(n) for n in arrays if "." in n}
        refiner = Refiner.from_arrays(extra) if extra else None
        held_out = HeldOut(**settings["held_out"]) if settings.get("held_out") else None
        scorer = _SCORERS[settings["scorer"]](**values)
        return cls(window, scorer, settings["overlap"], refiner, held_out)


def load(name: PathLike = SHIPPED[0]) -> Detector:
    """Load a shipped pedestrian detector, or one that was saved.

    Chapters 17 and 18 teach them.

    Parameters
    ----------
    name : str or path
        A file, or one of `SHIPPED`: "refined" (the most accurate), "contrast", "acf", "icf",
        "dpm", "hog" or "haar".

    Returns
    -------
    Detector
        Ready to `detect`.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.load("acf").window.size
    (100, 41)
    """
    path = data_path("models", f"{name}.npz") if name in SHIPPED else Path(name)
    if not path.is_file():
        raise ValueError(f"{name} is neither a file nor one of {', '.join(SHIPPED)}.")
    contents = load_arrays(path, "detector")
    try:
        return Detector.from_arrays(*contents)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or from a newer sparsebook: {error!r}") from error


def _in_strips(scan: Callable[..., Detections], rgb: np.ndarray, window: Window) -> Detections:
    """`scan` of a quarter-size copy for large objects, and of four overlapping strips for the rest.

    Large means eight windows tall. The seams overlap a little, and suppression closes them.
    """
    axis, tallest = int(rgb.shape[1] > rgb.shape[0]), 8 * window.size[0]
    found = scan(small := resize(rgb, (len(rgb) // 4 + 1, rgb.shape[1] // 4 + 1)) / full_scale(rgb))
    boxes = found.boxes * np.tile(np.divide(rgb.shape[1::-1], small.shape[1::-1]), 2)
    rows = [np.column_stack([boxes, found.scores])[boxes[:, 3] - boxes[:, 1] > 0.95 * tallest]]
    reach = 9 * window.cells[axis] * window.cell // 2
    for start, stop in pairwise(np.linspace(0, rgb.shape[axis], 5).astype(int)):
        low = max(start - reach, 0)
        found = scan(rgb[:, low : stop + reach] if axis else rgb[low : stop + reach])
        boxes = found.boxes + low * np.array([axis, 1 - axis] * 2)
        centres, heights = boxes[:, 1 - axis :: 2].mean(axis=1), boxes[:, 3] - boxes[:, 1]
        own = (centres >= start - 8) & (centres < stop + 8) & (heights < 1.05 * tallest)
        rows.append(np.column_stack([boxes, found.scores])[own])
    return Detections((table := np.vstack(rows))[:, :4], table[:, 4])
