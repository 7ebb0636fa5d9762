"""Channels: shift-invariant maps of an image, Ω in eq. (5) of Yang's survey. Chapter 15."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import kernel, parallel_map, thread_count
from sparsebook.images import as_grey, as_rgb, full_scale, pixel_rows
from sparsebook.pyramid import acf
from sparsebook.pyramid.hog import fhog, normalise, votes
from sparsebook.pyramid.planes import resize, resize_planes, to_planes

CHANNEL_NAMES = ("L", "U", "V", "magnitude", "0°", "30°", "60°", "90°", "120°", "150°")

Shape = tuple[int, int]

_NO_PLANES = np.empty((0, 3, 0), np.float32)
_NO_PIXELS = np.empty((0, 0), np.uint8)
_NO_PIXELS.flags.writeable = False
_CELLS_PER_THREAD = 2000  # less work than this is done before another thread has woken


def channels(image: ArrayLike) -> np.ndarray:
    """The ten ACF channels of an image, shape (height // 4, width // 4, 10).

    They are the colours L, U and V, the gradient magnitude divided by its local mean, and that
    magnitude split among six orientations, each averaged over 4×4 pixels (`CHANNEL_NAMES`).

    >>> channels(np.zeros((48, 64, 3))).shape
    (12, 16, 10)
    """
    rgb = as_rgb(image)
    shape = (rgb.shape[0] // acf.CELL, rgb.shape[1] // acf.CELL)
    if min(shape) == 0:
        return np.empty((*shape, len(CHANNEL_NAMES)), np.float32)
    return ACF.compute(rgb, shape)[0].transpose(0, 2, 1)


def gradient_magnitude(image: ArrayLike) -> np.ndarray:
    """The raw gradient magnitude of the luminance, by central differences: (height, width)."""
    grey = as_grey(image)
    magnitudes = np.empty(grey.shape, np.float32)
    _gradient_magnitude(np.ascontiguousarray(grey), magnitudes)
    return magnitudes


@kernel(_nrt=False)
def _gradient_magnitude(grey: np.ndarray, out: np.ndarray) -> None:
    """Differences are one-sided at the border."""
    height, width = grey.shape
    for y in range(height):
        top, bottom = max(y - 1, 0), min(y + 1, height - 1)
        above, here, below, share = grey[top], grey[y], grey[bottom], 1 / max(bottom - top, 1)
        for x in range(width - 2):
            across, down = (here[x + 2] - here[x]) / 2, (below[x + 1] - above[x + 1]) * share
            out[y, x + 1] = np.sqrt(np.float32(across * across + down * down))
        for x, inner in ((0, min(1, width - 1)), (width - 1, max(width - 2, 0))):
            out[y, x] = np.hypot(here[x] - here[inner], (below[x] - above[x]) * share)


def _intensity(image: np.ndarray) -> np.ndarray:
    """The luminance, averaged over 4×4 pixels."""
    return as_grey(resize(image, (image.shape[0] // 4, image.shape[1] // 4)))


@dataclass(frozen=True)
class ChannelType:
    """A channel function, with what a pyramid must know about it.

    Attributes
    ----------
    function
        Maps a float RGB image whose sides are multiples of `cell` to an array of shape
        (height / cell, width / cell) or (height / cell, width / cell, channels).
    cell
        Pixels per side of one output sample.
    exponents
        λ of eq. (7), one for all channels or one each. If None, a pyramid estimates them from
        the levels that it computes exactly.
    blur
        Whether each level is blurred with [1 2 1]/4 at the end.
    n_colours
        How many leading channels repeat their border into the padding. The rest get zeros.
    samples_per_cell
        If above 1, `function` returns a map that much finer along each side, and a pyramid
        averages it into cells. Approximated levels then come out as sharp as exact ones.
    finish
        Applied to every level last of all, for a step that does not survive resizing.
    """

    function: Callable[[np.ndarray], np.ndarray]
    cell: int = 1
    exponents: float | Sequence[float] | None = None
    blur: bool = False
    n_colours: int = 0
    samples_per_cell: int = 1
    finish: Callable[[np.ndarray], np.ndarray] | None = None

    def prepare(self, rgb: np.ndarray, shape: Shape) -> np.ndarray:
        """The planes that get resized: the image, cut or extended to `shape` cells."""
        rows, columns = self.cell * shape[0], self.cell * shape[1]
        planes = to_planes(rgb[:rows, :columns]) / np.float32(full_scale(rgb))
        missing = ((0, rows - len(planes)), (0, 0), (0, columns - planes.shape[2]))
        return np.pad(planes, missing, mode="edge")

    def compute(
        self, rgb: np.ndarray, shape: Shape, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Channels at scale 1, and the prepared image resized to `smaller` cells."""
        return self.compute_prepared(self.prepare(rgb, shape), smaller)

    def compute_prepared(
        self, planes: np.ndarray, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`compute` for what `prepare` returned, at any size."""
        cells = to_planes(self.function(planes.transpose(0, 2, 1)))
        expected = tuple(side // self.cell * self.samples_per_cell for side in planes.shape[::2])
        if cells.shape[::2] != expected:
            raise ValueError(
                f"The channel function turned {planes.shape[::2]} pixels into {cells.shape[::2]} "
                f"samples, not {expected}. If it shrinks, wrap it in ChannelType(function, cell=…)."
            )
        return cells, self.resized(planes, smaller) if smaller else _NO_PLANES

    def resized(self, planes: np.ndarray, shape: Shape) -> np.ndarray:
        """Prepared planes, resized to `shape` cells."""
        return resize_planes(planes, (self.cell * shape[0], self.cell * shape[1]))


class _StreamedChannels(ChannelType):
    """The ACF channels. They resize LUV, not RGB, and 8-bit images pass through in one sweep."""

    def prepare(self, rgb: np.ndarray, shape: Shape) -> np.ndarray:
        planes = self._planes(shape)
        acf.luv(pixel_rows(rgb), full_scale(rgb), planes)
        return planes

    def compute(
        self, rgb: np.ndarray, shape: Shape, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if rgb.dtype != np.uint8:
            return super().compute(rgb, shape, smaller)
        return self._sweep(pixel_rows(rgb), _NO_PLANES, shape, smaller)

    def compute_prepared(
        self, planes: np.ndarray, smaller: Shape | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(planes) // self.cell, planes.shape[2] // self.cell)
        return self._sweep(_NO_PIXELS, planes, shape, smaller)

    def _planes(self, shape: Shape) -> np.ndarray:
        return np.empty((self.cell * shape[0], 3, self.cell * shape[1]), np.float32)

    def _sweep(
        self, pixels: np.ndarray, planes: np.ndarray, shape: Shape, smaller: Shape | None
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = shape
        cells = np.empty((rows, len(CHANNEL_NAMES), columns), np.float32)
        half = self._planes(smaller) if smaller else _NO_PLANES
        n_bands = max(1, min(thread_count(), rows * columns // _CELLS_PER_THREAD, rows))
        parallel_map(
            lambda band: acf.acf_channels(
                pixels, planes, cells, half, rows * band // n_bands, rows * (band + 1) // n_bands
            ),
            range(n_bands),
        )
        return cells, half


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
    if features not in CHANNEL_TYPES:
        raise ValueError(
            f"features is {features!r}; expected a function or one of {', '.join(CHANNEL_TYPES)}."
        )
    return CHANNEL_TYPES[features]
