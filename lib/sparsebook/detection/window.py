"""The sliding window: where it stands in an image, and the features that it sees there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt

import numpy as np

from sparsebook.images import full_scale
from sparsebook.options import as_array, counts, finite, one_of, positive, whole
from sparsebook.pyramid import CHANNEL_TYPES, Pyramid, feature_pyramid, resize

_FILTER_REACH = 16  # pixels around a crop, so that its border does not show in the window


@dataclass(frozen=True)
class Window:
    """The sliding window: an object's box, centred in a grid of cells.

    Chapter 17 teaches it.

    Attributes
    ----------
    size : tuple of float
        The height and width of the object at scale 1, in pixels. Smaller objects are not found.
    cells : tuple of int
        The rows and columns of cells that the classifier reads, with a margin around the
        object.
    features : str
        A name in `pyramid.CHANNEL_TYPES`.
    finer_octaves : int
        1 for a model with parts, which also reads the level of twice the resolution, and else
        0.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.Window(size=(100, 41), cells=(32, 16)).shape
    (32, 16, 10)
    """

    size: tuple[float, float]
    cells: tuple[int, int]
    features: str = "acf"
    finer_octaves: int = 0

    def __post_init__(self) -> None:
        positive(finite(self.size, "size", (2,)).min().item(), "Each of size")
        counts(as_array(self.cells, "cells", (2,)), "cells")
        one_of(self.features, "features", CHANNEL_TYPES)

    @classmethod
    def around(cls, boxes: np.ndarray, features: str = "acf", finer_octaves: int = 0) -> "Window":
        """A window of the boxes' median shape, small enough to fit nearly all of them.

        The square root of its object's area is from 4 cells to 64 pixels. Chapter 17 teaches it.

        Parameters
        ----------
        boxes : ndarray, shape (n, 4)
            The objects, as xmin, ymin, xmax, ymax in pixels.
        features : str
            A name in `pyramid.CHANNEL_TYPES`.
        finer_octaves : int
            1 for a model with parts, and else 0.

        Returns
        -------
        Window
            The window that `train` uses by default.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> detection.Window.around(np.array([[0, 0, 20, 80]])).size
        (80.0, 20.0)
        """
        cell = CHANNEL_TYPES[one_of(features, "features", CHANNEL_TYPES)].cell
        widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
        aspect = float(np.median(widths / heights))
        side = float(np.clip(np.quantile(heights, 0.05) * sqrt(aspect), 4 * cell, 64))
        size = (side / sqrt(aspect), side * sqrt(aspect))
        rows, columns = (ceil((length + side / 3) / cell) for length in size)
        return cls(size, (rows, columns), features, finer_octaves)

    @property
    def cell(self) -> int:
        """Pixels per side of a cell."""
        return CHANNEL_TYPES[self.features].cell

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Rows, columns and channels."""
        blank = np.zeros((self.cell, self.cell, 3), np.uint8)
        level = feature_pyramid(blank, features=self.features, min_size=(self.cell,) * 2).levels[0]
        return (*self.cells, level.shape[2])

    @property
    def aspect(self) -> float:
        """The object's width over its height."""
        return self.size[1] / self.size[0]

    @property
    def padding(self) -> tuple[int, int]:
        """Cells around each level, enough for an object to touch the image's border."""
        rows, columns = (ceil((self.cells[i] - self.size[i] / self.cell) / 2) for i in (0, 1))
        return max(rows, 0), max(columns, 0)

    def pyramid(self, image: np.ndarray, *, fast: bool = True, upsample: int = 0) -> Pyramid:
        """The padded pyramid over which this window slides.

        Chapter 16 teaches it.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3)
            A grey or RGB picture.
        fast : bool
            Whether to use the fast pyramid or the exact one.
        upsample : int
            Octaves of enlargement. Each halves the size of the smallest object that can be
            found, at four times the cost.

        Returns
        -------
        Pyramid
            Its levels, down to the smallest that holds the object.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window(size=(24, 16), cells=(8, 6))
        >>> window.pyramid(np.zeros((48, 64))).levels[0].shape
        (14, 18, 10)
        """
        return feature_pyramid(
            image,
            fast=fast,
            features=self.features,
            upsample=whole(upsample, "upsample", 0) + self.finer_octaves,
            min_size=self.size,
            padding=self.padding,
        )

    def boxes(self, corners: np.ndarray, cell_sizes: np.ndarray) -> np.ndarray:
        """Turn windows on a pyramid's levels into boxes in the image.

        Chapter 17 teaches it.

        Parameters
        ----------
        corners : ndarray, shape (n, 2)
            Each window's top row and left column, in cells of its padded level.
        cell_sizes : ndarray, shape (2,) or (n, 2)
            The height and width of that level's cells, in pixels of the image.

        Returns
        -------
        ndarray, shape (n, 4)
            The objects' xmin, ymin, xmax, ymax, in pixels.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window(size=(24, 16), cells=(8, 6))
        >>> window.boxes(np.array([[0, 5]]), np.array([4, 4]))
        array([[20.,  0., 36., 24.]])
        """
        size = np.divide(self.size, self.cell)
        start = corners + ((self.cells - size) / 2 - self.padding)
        return np.hstack([(start * cell_sizes)[:, ::-1], ((start + size) * cell_sizes)[:, ::-1]])

    def moved(self, boxes: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Shift and resize boxes, in units that do not depend on their size.

        Chapter 18 teaches it.

        Parameters
        ----------
        boxes : ndarray, shape (n, 4)
            Rows of xmin, ymin, xmax, ymax, in pixels.
        moves : ndarray, shape (n, 3) or (n, 4)
            The shift across and down, in cells of the box's own window. Then the natural
            logarithm of its growth: one for both sides, or one for the width and one for the
            height.

        Returns
        -------
        ndarray, shape (n, 4)
            The new boxes.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window(size=(24, 16), cells=(8, 6))
        >>> window.moved(np.array([[0, 0, 16, 24]]), np.array([[1, 0, 0]]))
        array([[ 4.,  0., 20., 24.]])
        """
        centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        centres += moves[:, :2] * sizes * self.cell / self.size[::-1]
        halves = sizes * np.exp(moves[:, 2:]) / 2
        return np.hstack([centres - halves, centres + halves])

    def crop(
        self, image: np.ndarray, box: Sequence[float] | np.ndarray, zoom: float = 1
    ) -> np.ndarray:
        """Cut out the window around a box, resized so that the box gets the size `size`.

        A margin of about 16 pixels keeps the crop's border out of the features.
        Chapter 17 teaches it.

        Parameters
        ----------
        image : ndarray, shape (height, width, 3)
            An RGB picture. Its border is repeated where the window crosses it.
        box : array_like, shape (4,)
            The object's xmin, ymin, xmax, ymax, in pixels.
        zoom : float
            A further enlargement. `describe` undoes it on the channels, as the fast pyramid
            would.

        Returns
        -------
        ndarray, shape (rows, columns, 3)
            Pixels from 0 to 1.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window(size=(24, 16), cells=(8, 6))
        >>> window.crop(np.zeros((99, 99, 3)), (10, 10, 42, 58)).shape
        (64, 56, 3)
        """
        xmin, ymin, xmax, ymax = box
        shape = [(n + 2 * ceil(_FILTER_REACH / self.cell)) * self.cell for n in self.cells]
        spans, missing = [], []
        for low, high, size, side, limit in zip(
            (ymin, xmin), (ymax, xmax), self.size, shape, image.shape, strict=False
        ):
            length = max(1, round(side * (high - low) / size))
            start = min(max(round((low + high - length) / 2), 1 - length), limit - 1)
            spans.append(slice(max(start, 0), start + length))
            missing.append((max(-start, 0), max(start + length - limit, 0)))
        pixels = image[spans[0], spans[1]]
        if any(map(any, missing)):
            pixels = np.pad(pixels, [*missing, (0, 0)], mode="edge")
        unit = self.cell * 2**self.finer_octaves
        height, width = (unit * round(zoom * side / self.cell) for side in shape)
        return resize(pixels, (height, width)) / np.float32(full_scale(image))

    def describe(self, crop: np.ndarray) -> np.ndarray:
        """The features that a classifier sees in a crop.

        A zoomed crop's channels are resized and scaled by the power law, with λ = 0 if the channel
        type states none. Chapter 17 teaches it.

        Parameters
        ----------
        crop : ndarray, shape (height, width, 3)
            From `crop`.

        Returns
        -------
        ndarray, shape (rows, columns, channels)
            With a finer octave it is a record instead. Its field "root" has that shape, and
            "fine" has twice the resolution and a margin for the parts to move in.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window(size=(24, 16), cells=(8, 6))
        >>> crop = window.crop(np.zeros((99, 99, 3)), (10, 10, 42, 58))
        >>> window.describe(crop).shape
        (8, 6, 10)
        """
        smallest = np.divide(crop.shape[:2], 2**self.finer_octaves)
        levels = feature_pyramid(
            crop, features=self.features, per_octave=1, min_size=tuple(smallest)
        ).levels
        margin, known = ceil(_FILTER_REACH / self.cell), CHANNEL_TYPES[self.features].exponents
        exponents = np.asarray(0 if known is None else known, np.float32)
        for i, level in enumerate(levels):
            rows, columns = (2 ** (len(levels) - 1 - i) * (n + 2 * margin) for n in self.cells)
            if level.shape[:2] != (rows, columns):
                levels[i] = resize(level, (rows, columns)) * (len(level) / rows) ** exponents
        root = levels[-1][margin:-margin, margin:-margin]
        if not self.finer_octaves:
            return root
        fields = [("root", "f4", root.shape), ("fine", "f4", levels[0].shape)]
        return np.array((root, levels[0]), fields)
