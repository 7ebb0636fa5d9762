"""Channels of an image and their resizing: Ω and R in Yang's §III-B. Chapters 15 and 16."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.images import as_grey, as_rgb, full_scale, pixel_rows
from sparsebook.options import one_of
from sparsebook.pyramid._machinery import acf
from sparsebook.pyramid._machinery.planes import resize_planes, to_planes
from sparsebook.pyramid.hog import fhog, normalise, votes

CHANNEL_NAMES = ("L", "U", "V", "magnitude", "0°", "30°", "60°", "90°", "120°", "150°")

Shape = tuple[int, int]

_NO_PLANES = np.empty((0, 3, 0), np.float32)
_NO_PIXELS = np.empty((0, 0), np.uint8)
_NO_PIXELS.flags.writeable = False


def channels(image: ArrayLike) -> np.ndarray:
    """The ten ACF channels of an image: Ω(I) for the aggregated channel features detector.

    They are the colours L, U and V, the gradient magnitude divided by its local mean, and that
    magnitude split among six orientations, each averaged over 4×4 pixels (`CHANNEL_NAMES`).
    Chapter 15 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1].

    Returns
    -------
    ndarray of float32, shape (height // 4, width // 4, 10)
        The channels, unpadded and before a pyramid's last blur.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import pyramid
    >>> pyramid.channels(np.zeros((48, 64, 3))).shape
    (12, 16, 10)
    """
    rgb = as_rgb(image)
    shape = (rgb.shape[0] // acf.CELL, rgb.shape[1] // acf.CELL)
    if min(shape) == 0:
        return np.empty((*shape, len(CHANNEL_NAMES)), np.float32)
    return ACF.compute(rgb, shape)[0].transpose(0, 2, 1)


def gradient_magnitude(image: ArrayLike) -> np.ndarray:
    """The length √(Iₓ² + Iᵧ²) of the luminance's gradient at each pixel, not normalised.

    Differences are central, and one-sided at the border. Chapter 15 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1].

    Returns
    -------
    ndarray of float32, shape (height, width)
        The change of luminance, from 0 to 1, per pixel.

    Examples
    --------
    >>> from sparsebook import pyramid
    >>> pyramid.gradient_magnitude([[0.0, 0.5, 0.5]]).tolist()
    [[0.5, 0.25, 0.0]]
    """
    grey = as_grey(image).astype(np.float32)
    squares = np.zeros_like(grey)
    for axis in np.flatnonzero(np.array(grey.shape) > 1):
        squares += np.gradient(grey, axis=axis) ** 2
    return np.sqrt(squares, out=squares)


def resize(maps: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    """Resize a map, keeping its mean: the R of §III-B.

    It averages areas going down, and interpolates bilinearly going up. Chapter 16 teaches it.

    Parameters
    ----------
    maps : array_like, shape (rows, columns) or (rows, columns, channels)
        Real values, in any unit.
    shape : tuple of int
        The new rows and columns.

    Returns
    -------
    ndarray of float32, shape (new rows, new columns) or with channels
        The map, in the same unit.

    Examples
    --------
    >>> from sparsebook import pyramid
    >>> pyramid.resize([[0, 2], [4, 6]], (1, 1))
    array([[3.]], dtype=float32)
    """
    if len(shape) != 2 or min(shape) < 1:
        raise ValueError(f"shape is {shape}; expected (rows, columns), both at least 1.")
    resized = resize_planes(to_planes(maps), shape).transpose(0, 2, 1)
    return resized[..., 0] if np.ndim(maps) == 2 else resized


def _intensity(image: np.ndarray) -> np.ndarray:
    """The luminance, averaged over 4×4 pixels."""
    return as_grey(resize(image, (image.shape[0] // 4, image.shape[1] // 4)))


@dataclass(frozen=True)
class ChannelType:
    """A channel function, with what a pyramid must know about it.

    A pyramid calls the methods below. They work on *planes*, which are float32 arrays of shape
    (rows, channels, columns). Chapter 16 teaches it.

    Attributes
    ----------
    function : callable
        Maps a float RGB image whose sides are multiples of `cell` to an array of shape
        (height / cell, width / cell) or (height / cell, width / cell, channels).
    cell : int
        Pixels per side of one output sample.
    exponents : float, sequence of float or None
        λ of eq. (7), one for all channels or one each. If None, a pyramid estimates them from
        the levels that it computes exactly.
    blur : bool
        Whether each level is blurred with [1 2 1]/4 at the end.
    n_colours : int
        How many leading channels repeat their border into the padding. The rest get zeros.
    samples_per_cell : int
        If above 1, `function` returns a map that much finer along each side, and a pyramid
        averages it into cells. Approximated levels then come out as sharp as exact ones.
    finish : callable or None
        Applied to every level last of all, for a step that does not survive resizing.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import pyramid
    >>> darkest = pyramid.ChannelType(lambda rgb: rgb.min(axis=2), exponents=0.0)
    >>> pyramid.feature_pyramid(np.ones((32, 32)), features=darkest).levels[0].shape
    (32, 32, 1)
    """

    function: Callable[[np.ndarray], np.ndarray]
    cell: int = 1
    exponents: float | Sequence[float] | None = None
    blur: bool = False
    n_colours: int = 0
    samples_per_cell: int = 1
    finish: Callable[[np.ndarray], np.ndarray] | None = None

    def prepare(self, rgb: np.ndarray, shape: Shape) -> np.ndarray:
        """The planes that a pyramid resizes: the image, cut or extended to whole cells.

        Parameters
        ----------
        rgb : ndarray, shape (height, width, 3)
            The image.
        shape : tuple of int
            The rows and columns wanted, in cells.

        Returns
        -------
        ndarray, shape (rows, 3, columns)
            The planes, in pixels.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook.pyramid import CHANNEL_TYPES
        >>> CHANNEL_TYPES["fhog"].prepare(np.ones((17, 23, 3)), (2, 3)).shape
        (16, 3, 24)
        """
        rows, columns = self.cell * shape[0], self.cell * shape[1]
        planes = to_planes(rgb[:rows, :columns]) / np.float32(full_scale(rgb))
        missing = ((0, rows - len(planes)), (0, 0), (0, columns - planes.shape[2]))
        return np.pad(planes, missing, mode="edge")

    def compute(
        self, rgb: np.ndarray, shape: Shape, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The channels of an image at scale 1.

        Parameters
        ----------
        rgb : ndarray, shape (height, width, 3)
            The image.
        shape : tuple of int
            The rows and columns wanted, in cells.
        smaller : tuple of int, optional
            The size in cells of the next octave's image, if that is wanted too.

        Returns
        -------
        channels : ndarray, shape (rows, channels, columns)
            The channels, one sample to a cell unless `samples_per_cell` says otherwise.
        image : ndarray, shape (rows, 3, columns)
            The next octave's image, or an empty array.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook.pyramid import CHANNEL_TYPES
        >>> CHANNEL_TYPES["fhog"].compute(np.ones((17, 23, 3)), (2, 3))[0].shape
        (2, 31, 3)
        """
        return self.compute_prepared(self.prepare(rgb, shape), smaller)

    def compute_prepared(
        self, planes: np.ndarray, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The channels of a prepared image, at whatever scale it has.

        Parameters
        ----------
        planes : ndarray, shape (rows, 3, columns)
            An image from `prepare` or `resized`.
        smaller : tuple of int, optional
            The size in cells of the next octave's image, if that is wanted too.

        Returns
        -------
        channels : ndarray, shape (rows, channels, columns)
            The channels, one sample to a cell unless `samples_per_cell` says otherwise.
        image : ndarray, shape (rows, 3, columns)
            The next octave's image, or an empty array.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook.pyramid import CHANNEL_TYPES
        >>> CHANNEL_TYPES["fhog"].compute_prepared(np.ones((16, 3, 24)))[0].shape
        (2, 31, 3)
        """
        cells = to_planes(self.function(planes.transpose(0, 2, 1)))
        expected = tuple(side // self.cell * self.samples_per_cell for side in planes.shape[::2])
        if cells.shape[::2] != expected:
            raise ValueError(
                f"The channel function turned {planes.shape[::2]} pixels into {cells.shape[::2]} "
                f"samples, not {expected}. If it shrinks, wrap it in ChannelType(function, cell=…)."
            )
        return cells, self.resized(planes, smaller) if smaller else _NO_PLANES

    def resized(self, planes: np.ndarray, shape: Shape) -> np.ndarray:
        """A prepared image at another scale.

        Parameters
        ----------
        planes : ndarray, shape (rows, 3, columns)
            An image from `prepare` or `resized`.
        shape : tuple of int
            The rows and columns wanted, in cells.

        Returns
        -------
        ndarray, shape (rows, 3, columns)
            The planes, in pixels.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook.pyramid import CHANNEL_TYPES
        >>> CHANNEL_TYPES["fhog"].resized(np.ones((16, 3, 24), "f"), (1, 2)).shape
        (8, 3, 16)
        """
        return resize_planes(planes, (self.cell * shape[0], self.cell * shape[1]))


class _StreamedChannels(ChannelType):
    """The ACF channels. They resize LUV, not RGB, and 8-bit images pass through in one sweep."""

    def prepare(self, rgb: np.ndarray, shape: Shape) -> np.ndarray:
        planes = np.empty((self.cell * shape[0], 3, self.cell * shape[1]), np.float32)
        acf.luv(pixel_rows(rgb), full_scale(rgb), planes)
        return planes

    def compute(
        self, rgb: np.ndarray, shape: Shape, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if rgb.dtype != np.uint8:
            return super().compute(rgb, shape, smaller)
        return acf.sweep(pixel_rows(rgb), _NO_PLANES, shape, smaller)

    def compute_prepared(
        self, planes: np.ndarray, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(planes) // self.cell, planes.shape[2] // self.cell)
        return acf.sweep(_NO_PIXELS, planes, shape, smaller)


ACF = _StreamedChannels(
    channels, cell=acf.CELL, exponents=(0.0,) * 3 + (0.116,) * 7, blur=True, n_colours=3
)
CHANNEL_TYPES: dict[str, ChannelType] = {
    "acf": ACF,
    "intensity": ChannelType(_intensity, cell=4, exponents=0.0, n_colours=1),
    "gradient": ChannelType(gradient_magnitude, exponents=0.406),
    "fhog": ChannelType(fhog, cell=8, exponents=0.078),
    # HOG that is normalised after the approximation, not before it. Chapter 19 says why.
    "fhog_late": ChannelType(
        partial(votes, cell=4), cell=8, exponents=0.0, samples_per_cell=2, finish=normalise
    ),
}

Features = str | ChannelType | Callable[[np.ndarray], np.ndarray]


def channel_type(features: Features) -> ChannelType:
    """The `ChannelType` for a name in `CHANNEL_TYPES`, or for a per-pixel function."""
    if isinstance(features, ChannelType):
        return features
    if callable(features):
        known = (kind for kind in CHANNEL_TYPES.values() if kind.function is features)
        return next(known, ChannelType(features))
    return CHANNEL_TYPES[one_of(features, "features, unless a function,", CHANNEL_TYPES)]
