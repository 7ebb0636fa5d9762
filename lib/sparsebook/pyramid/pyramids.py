"""Exact and fast feature pyramids: §III-B of Yang's survey, after Dollár et al. Chapter 16."""

from bisect import bisect
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map
from sparsebook.images import MAX_PIXELS, as_rgb
from sparsebook.options import whole
from sparsebook.pyramid.channel_types import ChannelType, Features, channel_type
from sparsebook.pyramid.planes import allocate
from sparsebook.pyramid.resampling import resample
from sparsebook.pyramid.scales import Plan, plan_levels

MAX_LEVEL_PIXELS = 4 * MAX_PIXELS  # a part model enlarges every image by an octave
_CELLS_TO_SPLIT = 10_000


@dataclass(frozen=True)
class Pyramid:
    """An image's channels at many scales, from the largest down.

    Attributes
    ----------
    scales
        Shape (levels,).
    levels
        Float32 arrays of shape (rows, columns, channels), padding included.
    exact
        Shape (levels,): whether a level was computed from the image or approximated.
    cell_sizes
        Shape (levels, 2): the height and width of a level's cell, in pixels of the image.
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
    C_s ≈ R(C_s', s / s') · (s / s')^(-λ).

    Parameters
    ----------
    features
        A name in `CHANNEL_TYPES`, a shift-invariant function from a float RGB image to a
        per-pixel map, or a `ChannelType`.
    upsample
        Octaves above scale 1.
    min_size
        Height and width in pixels below which the image is not shrunk. A smaller image has no
        levels.
    padding
        Cells added above and below, and left and right, of every level.
    exponents
        λ, for all channels or for each, in place of the channel type's own.

    Examples
    --------
    >>> pyramid = feature_pyramid(np.zeros((480, 640, 3), np.uint8))
    >>> len(pyramid.levels), int(pyramid.exact.sum()), pyramid.levels[8].shape
    (36, 5, (60, 80, 10))
    """
    rgb, kind = as_rgb(image), channel_type(features)
    _check_options(rgb, per_octave, upsample, min_size, padding)
    smallest = (min_size[0], min_size[1])
    plan = plan_levels(rgb.shape[:2], kind.cell, per_octave, smallest, upsample, bool(fast))
    if not plan.shapes:
        return Pyramid(np.empty(0), [], np.empty(0, bool), np.empty((0, 2)))
    exponents = (kind.exponents if exponents is None else exponents) if fast else 0.0
    computed: dict[int, np.ndarray] = {}
    remaining = _compute_exact_levels(rgb, kind, plan, computed)
    # Small octaves are not worth splitting among threads, so they wait and become one task.
    for waiting in remaining:
        if waiting < _CELLS_TO_SPLIT and exponents is not None:
            break
    n_channels = computed[0].shape[1]
    gains = np.empty((len(plan.shapes), n_channels), np.float32)
    gains[:] = plan.shrinkage[:, None] ** _exponents(exponents, computed, plan.scales)
    top, left = padding
    levels = allocate([(h + 2 * top, n_channels, w + 2 * left) for h, w in plan.shapes])
    maps = [level.transpose(0, 2, 1) for level in levels]
    options = (kind.blur, int(top), int(left), kind.n_colours)
    ready = [[i] for i, source in enumerate(plan.sources) if source in computed]
    late = [i for i, source in enumerate(plan.sources) if source not in computed]

    def finish(indices: list[int]) -> None:
        if indices is late:
            deque(remaining, maxlen=0)
        for i in indices:
            resample(computed[plan.sources[i]], levels[i], gains[i], *options)
            if kind.finish:
                maps[i] = kind.finish(maps[i])

    parallel_map(finish, [late, *ready])
    return Pyramid(plan.scales.copy(), maps, plan.shrinkage == 1, plan.cell_sizes.copy())


def _compute_exact_levels(
    rgb: np.ndarray, kind: ChannelType, plan: Plan, computed: dict[int, np.ndarray]
) -> Iterator[int]:
    """Fill `computed` with each exact level's channels, from the image of the octave above it.

    Once only octaves remain, it pauses before each and yields its number of cells.
    """
    source = kind.prepare(rgb, plan.base) if plan.between else None
    images = [source]
    for i, following in zip(plan.octaves, (*plan.octaves[1:], None), strict=False):
        smaller = None if following is None else plan.shapes[following]
        if source is None:
            computed[i], source = kind.compute(rgb, plan.base, smaller)
        else:
            computed[i], source = kind.compute_prepared(source, smaller)
        if plan.between:
            images.append(source)
        elif smaller:
            yield smaller[0] * smaller[1]

    def from_above(i: int) -> None:
        above = images[max(bisect(plan.octaves, i) - 1, 0)]
        computed[i] = kind.compute_prepared(kind.resized(above, plan.shapes[i]))[0]  # type: ignore[arg-type]

    parallel_map(from_above, plan.between)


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
    return powers


def _check_options(
    rgb: np.ndarray,
    per_octave: int,
    upsample: int,
    min_size: tuple[float, float],
    padding: tuple[int, int],
) -> None:
    whole(per_octave, "per_octave")
    whole(upsample, "upsample", 0)
    if len(min_size) != 2 or not min(min_size) >= 1:
        raise ValueError(f"min_size is {min_size}; expected (height, width), both at least 1.")
    if len(padding) != 2 or min(padding) < 0:
        raise ValueError(f"padding is {padding}; expected (rows, columns), both at least 0.")
    if rgb.shape[0] * rgb.shape[1] * 4 ** min(int(upsample), 32) > MAX_LEVEL_PIXELS:
        raise ValueError(
            f"upsample={upsample} would enlarge the image beyond {MAX_LEVEL_PIXELS // 10**6} "
            "megapixels. Use fewer octaves, or cut the image into tiles."
        )
