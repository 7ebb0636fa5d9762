"""Exact and fast feature pyramids: §III-B of Yang's survey, after Dollár et al. Chapter 16."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map
from sparsebook.images import MAX_PIXELS, as_rgb
from sparsebook.options import whole
from sparsebook.pyramid._machinery.levels import ExactLevels, plan_levels
from sparsebook.pyramid._machinery.planes import allocate, resample
from sparsebook.pyramid.channel_types import Features, channel_type

MAX_LEVEL_PIXELS = 4 * MAX_PIXELS  # a part model enlarges every image by an octave


@dataclass(frozen=True)
class Pyramid:
    """An image's channels at many scales, from the largest down.

    Chapter 16 teaches it.

    Attributes
    ----------
    scales : ndarray, shape (n_levels,)
        Each level's size over the image's.
    levels : list of ndarray, shape (rows, columns, channels)
        The channels at each scale, as float32, padding included.
    exact : ndarray of bool, shape (n_levels,)
        Whether a level was computed from the image, and not approximated.
    cell_sizes : ndarray, shape (n_levels, 2)
        The height and width of a level's cell, in pixels of the image.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import pyramid
    >>> pyramid.feature_pyramid(np.zeros((64, 64)), per_octave=1).scales.tolist()
    [1.0, 0.5, 0.25]
    """

    scales: np.ndarray
    levels: list[np.ndarray]
    exact: np.ndarray
    cell_sizes: np.ndarray


def feature_pyramid(
    image: ArrayLike,
    *,
    fast: bool = True,
    features: Features = "acf",
    per_octave: int = 8,
    upsample: int = 0,
    min_size: tuple[float, float] = (16, 16),
    padding: tuple[int, int] = (0, 0),
    exponents: ArrayLike | None = None,
) -> Pyramid:
    """Channels of `image` at the scales 2^(-i / per_octave).

    The exact pyramid resizes the image and computes channels at every scale. The fast one does
    so once per octave, and takes every other level from the nearest of those, at scale s':
    C_s ≈ R(C_s', s / s') · (s / s')^(-λ). Chapter 16 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1].
    fast : bool
        Approximate the levels between octaves.
    features : str, callable or ChannelType
        A name in `CHANNEL_TYPES`, a shift-invariant function from a float RGB image to a
        per-pixel map, or a `ChannelType`.
    per_octave : int
        Levels for each halving of the size.
    upsample : int
        Octaves above scale 1.
    min_size : tuple of float
        Height and width in pixels below which the image is not shrunk. A smaller image has no
        levels.
    padding : tuple of int
        Cells added above and below, and left and right, of every level.
    exponents : float or array_like of shape (channels,), optional
        The λ, for all channels or for each, in place of the channel type's own.

    Returns
    -------
    Pyramid
        The levels with their scales, from the largest down.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import pyramid
    >>> found = pyramid.feature_pyramid(np.zeros((480, 640, 3), np.uint8))
    >>> len(found.levels), int(found.exact.sum()), found.levels[8].shape
    (36, 5, (60, 80, 10))
    """
    rgb, kind = as_rgb(image), channel_type(features)
    per_octave, upsample = whole(per_octave, "per_octave"), whole(upsample, "upsample", 0)
    if len(min_size) != 2 or not min(min_size) >= 1:
        raise ValueError(f"min_size is {min_size}; expected (height, width), both at least 1.")
    if len(padding) != 2 or min(padding) < 0:
        raise ValueError(f"padding is {padding}; expected (rows, columns), both at least 0.")
    if rgb.shape[0] * rgb.shape[1] * 4 ** min(upsample, 32) > MAX_LEVEL_PIXELS:
        raise ValueError(
            f"upsample={upsample} would enlarge the image beyond {MAX_LEVEL_PIXELS // 10**6} "
            "megapixels. Use fewer octaves, or cut the image into tiles."
        )
    plan = plan_levels(rgb.shape[:2], kind.cell, per_octave, tuple(min_size), upsample, bool(fast))
    if not plan.shapes:
        return Pyramid(np.empty(0), [], np.empty(0, bool), np.empty((0, 2)))
    exponents = (kind.exponents if exponents is None else exponents) if fast else 0.0
    computed = ExactLevels(rgb, kind, plan, keep_all=exponents is None)
    gains = _power_law(1 / plan.shrinkage, _exponents(exponents, computed, plan.scales))
    top, left = map(int, padding)
    planes = allocate([(h + 2 * top, gains.shape[1], w + 2 * left) for h, w in plan.shapes])
    levels = [level.transpose(0, 2, 1) for level in planes]

    def approximate(i: int) -> None:
        """Level i is the nearest exact level, resized, times the power law's factor."""
        nearest = computed[plan.sources[i]]
        resample(nearest, planes[i], gains[i], kind.blur, (top, left, kind.n_colours))
        if kind.finish:
            levels[i] = kind.finish(levels[i])

    parallel_map(approximate, range(len(levels)))
    return Pyramid(plan.scales.copy(), levels, plan.shrinkage == 1, plan.cell_sizes.copy())


def _power_law(ratios: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """(s / s')^(−λ) of eq. (7), for each ratio of scales (rows) and each channel's λ (columns)."""
    return (ratios[:, None] ** -exponents).astype(np.float32)


def _exponents(
    given: ArrayLike | None, computed: dict[int, np.ndarray], scales: np.ndarray
) -> np.ndarray:
    """λ as given, or else from the channels' mean sizes in the first two octaves."""
    n_channels = computed[0].shape[1]
    if given is None:
        if len(computed) < 2:
            return np.zeros(n_channels)
        pair = sorted(computed)[:2]
        larger, smaller = (abs(computed[i]).mean(axis=(0, 2)) + 1e-30 for i in pair)
        return np.log(smaller / larger) / np.log(scales[pair[0]] / scales[pair[1]])
    powers = np.asarray(given, float)
    if powers.shape not in ((), (n_channels,)) or not np.isfinite(powers).all():
        raise ValueError(f"exponents must be one finite number or {n_channels}; got {given}.")
    return powers + np.zeros(n_channels)
