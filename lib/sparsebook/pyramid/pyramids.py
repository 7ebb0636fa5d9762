"""Exact and fast feature pyramids: §III-B of Yang's survey, after Dollár et al. Chapter 16."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import parallel_map
from sparsebook.images import MAX_PIXELS, as_rgb
from sparsebook.pyramid import kernels
from sparsebook.pyramid.channel_types import ChannelType, Features, Shape, channel_type
from sparsebook.pyramid.planes import allocate
from sparsebook.pyramid.scales import Plan, plan_levels

MAX_LEVEL_PIXELS = 2 * MAX_PIXELS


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
        "acf", "fhog", "gradient", "grey", a shift-invariant function from a float RGB image to a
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
    plan = plan_levels(rgb.shape[:2], kind.cell, per_octave, (min_size[0], min_size[1]), upsample)
    if not plan.steps:
        return Pyramid(np.empty(0), [], np.empty(0, bool), np.empty((0, 2)))
    # The image is cut or extended by up to half a cell: resizing it that little would blur it.
    base = tuple(max(1, int(side / kind.cell + 0.5)) for side in rgb.shape[:2])
    steps, scales = np.array(plan.steps), np.array(plan.scales)
    exact = steps % per_octave == 0 if fast else np.ones(len(steps), bool)
    exact[0] = True
    real = np.flatnonzero(exact)
    computed = _computed_levels(rgb, kind, (base[0], base[1]), plan, real.tolist(), per_octave)
    nearest = abs(steps[:, None] - steps[real]).argmin(axis=1)
    exponents = kind.exponents if exponents is None else exponents
    powers = _exponents(exponents, computed, scales[real]) if fast else 0.0
    n_channels = computed[0].shape[1]
    gains = np.empty((len(steps), n_channels), np.float32)
    gains[:] = (scales[real][nearest] / scales)[:, None] ** powers
    top, left = padding
    levels = allocate([(h + 2 * top, n_channels, w + 2 * left) for h, w in plan.shapes])
    options = (kind.blur, top, left, kind.n_colours)
    parallel_map(
        lambda job: kernels.resample(computed[job[0]], job[1], job[2], *options),
        zip(nearest.tolist(), levels, gains, strict=True),
    )
    cell_sizes = kind.cell * np.array(base) / np.array(plan.shapes)
    return Pyramid(scales, [level.transpose(0, 2, 1) for level in levels], exact, cell_sizes)


def _computed_levels(
    rgb: np.ndarray, kind: ChannelType, base: Shape, plan: Plan, real: list[int], per_octave: int
) -> list[np.ndarray]:
    """Channels of the levels `real`, each from the image of the nearest octave above it."""
    octaves = [i for i in real if plan.steps[i] >= 0 and plan.steps[i] % per_octave == 0]
    between = [i for i in real if i not in octaves]
    source = kind.prepare(rgb, base) if between and plan.steps[between[0]] < per_octave else None
    images, computed = {0: source}, {}
    for i, following in zip(octaves, [*octaves[1:], None], strict=False):
        compute = (
            partial(kind.compute, rgb, base)
            if source is None
            else partial(kind.compute_prepared, source)
        )
        computed[i], source = compute(None if following is None else plan.shapes[following])
        if following is not None and between:
            images[plan.steps[following]] = source

    def from_above(i: int) -> np.ndarray:
        above = images[max(step for step in images if step <= max(plan.steps[i], 0))]
        assert above is not None
        return kind.compute_prepared(kind.resized(above, plan.shapes[i]))[0]

    computed.update(zip(between, parallel_map(from_above, between), strict=True))
    return [computed[i] for i in real]


def _exponents(
    given: ArrayLike | None, computed: list[np.ndarray], scales: np.ndarray
) -> np.ndarray:
    """λ as given, or else from the channels' mean sizes in the first two octaves."""
    n_channels = computed[0].shape[1]
    if given is None:
        if len(computed) < 2:
            return np.zeros(n_channels)
        larger, smaller = (abs(planes).mean(axis=(0, 2)) + 1e-30 for planes in computed[:2])
        return np.log(smaller / larger) / np.log(scales[0] / scales[1])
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
    if not isinstance(per_octave, Integral) or per_octave < 1:
        raise ValueError(f"per_octave is {per_octave}; expected a whole number, at least 1.")
    if not isinstance(upsample, Integral) or upsample < 0:
        raise ValueError(f"upsample is {upsample}; expected a whole number of octaves, at least 0.")
    if len(min_size) != 2 or not min(min_size) >= 1:
        raise ValueError(f"min_size is {min_size}; expected (height, width), both at least 1.")
    if len(padding) != 2 or min(padding) < 0:
        raise ValueError(f"padding is {padding}; expected (rows, columns), both at least 0.")
    if rgb.shape[0] * rgb.shape[1] * 4 ** min(int(upsample), 32) > MAX_LEVEL_PIXELS:
        raise ValueError(
            f"upsample={upsample} would enlarge the image beyond {MAX_LEVEL_PIXELS // 10**6} "
            "megapixels. Use fewer octaves, or cut the image into tiles."
        )
