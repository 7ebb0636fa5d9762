"""A sliding-window detector: a pyramid, a scorer of windows and non-maximum suppression."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map
from sparsebook.detection.boxes import Detections, suppress
from sparsebook.detection.cascade import Cascade
from sparsebook.detection.window import Window
from sparsebook.images import as_rgb
from sparsebook.pyramid import Pyramid
from sparsebook.storage import PathLike, data_path, load_arrays, save_arrays

Scorer = Cascade
_SCORERS = {"Cascade": Cascade}

SHIPPED = ("acf",)


@dataclass(frozen=True)
class Detector:
    """Finds one kind of object. Get one from `load` or `train`.

    `overlap` is the share of the smaller box beyond which the weaker of two detections goes.
    """

    window: Window
    scorer: Scorer
    overlap: float = 0.65

    def detect(self, image: ArrayLike, *, fast: bool = True, upsample: int = 0) -> Detections:
        """Boxes and scores, best first, down to doubtful ones: keep those above a score.

        Parameters
        ----------
        fast
            Whether to use the fast pyramid or the exact one.
        upsample
            Octaves of enlargement. Objects are found from ``window.size`` up; each octave halves
            that size, at four times the cost.
        """
        pyramid = self.window.pyramid(as_rgb(image), fast=fast, upsample=upsample)
        return self.suppress(self.scan(pyramid))

    def suppress(self, found: Detections) -> Detections:
        """The best of each cluster of detections."""
        return found[suppress(found.boxes, found.scores, overlap=self.overlap)]

    def scan(self, pyramid: Pyramid) -> Detections:
        """Every window of ``window.pyramid(image)`` that the scorer accepts, unsuppressed."""
        per_level = parallel_map(
            lambda index: self.scorer.scan(pyramid, index, self.window), range(len(pyramid.levels))
        )
        hits = np.concatenate([np.empty((0, 3)), *per_level])
        cell_sizes = pyramid.cell_sizes.repeat([len(level) for level in per_level], axis=0)
        return Detections(self.window.boxes(hits[:, :2], cell_sizes), hits[:, 2])

    def save(self, path: PathLike) -> None:
        """Write the detector to an ``.npz`` file that `load` reads."""
        save_arrays(path, "detector", *self.to_arrays())

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arrays and the settings that make up the detector."""
        arrays = {field.name: getattr(self.scorer, field.name) for field in fields(self.scorer)}
        scorer = type(self.scorer).__name__
        return arrays, {"window": asdict(self.window), "scorer": scorer, "overlap": self.overlap}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> "Detector":
        """The inverse of `to_arrays`."""
        sizes = {name: tuple(settings["window"][name]) for name in ("size", "cells")}
        window = Window(**settings["window"] | sizes)
        values = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        return cls(window, _SCORERS[settings["scorer"]](**values), settings["overlap"])


def load(name: PathLike = SHIPPED[0]) -> Detector:
    """A shipped pedestrian detector by name, or a file that `Detector.save` wrote."""
    path = data_path("models", f"{name}.npz") if name in SHIPPED else name
    return Detector.from_arrays(*load_arrays(path, "detector"))
