"""The power law of channels across scales: eqs. (5) to (7) of Yang's survey. Chapter 15."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.images import as_rgb
from sparsebook.pyramid.channel_types import ChannelType, Features, channel_type

_FAINTEST = 1e-6  # a channel whose mean is below this is blank, and its ratios are rounding noise


@dataclass(frozen=True)
class PowerLaw:
    """The fit of  mean ratio = intercept · s^(-exponent).

    Chapter 15 teaches it.

    Attributes
    ----------
    exponent : float
        The λ of eq. (7). It is positive if shrinking an image strengthens the channel.
    intercept : float
        The factor that an ideal power law would leave at 1.
    scales : ndarray, shape (n_scales,)
        The scales s that were measured.
    ratios : ndarray, shape (n_images, n_scales)
        The f(I_s) / f(I) of eq. (7). Blank images are left out.

    Examples
    --------
    >>> from skimage import data
    >>> from sparsebook import pyramid
    >>> pyramid.fit_power_law([data.camera()], scales=[0.5, 0.25]).deviations.shape
    (1, 2)
    """

    exponent: float
    intercept: float
    scales: np.ndarray
    ratios: np.ndarray

    @property
    def deviations(self) -> np.ndarray:
        """ε of eq. (7) for each image and scale: the ratio minus the fitted law."""
        return self.ratios - self.intercept * self.scales**-self.exponent

    @property
    def image_exponents(self) -> np.ndarray:
        """λ fitted to each image alone."""
        return np.polyfit(-np.log2(self.scales), np.log2(self.ratios.T), 1)[0]


def fit_power_law(
    images: Iterable[ArrayLike],
    *,
    features: Features = "acf",
    select: int | slice | Sequence[int] | None = None,
    scales: ArrayLike | None = None,
) -> PowerLaw:
    """Fit λ of eq. (7) by least squares on log₂ of the mean ratio against -log₂ s.

    Chapter 15 teaches it.

    Parameters
    ----------
    images : iterable of array_like
        Any number, of any sizes. One image goes in a list.
    features : str, callable or ChannelType
        The channels, as for `feature_pyramid`.
    select : int, slice or sequence of int, optional
        The channels that eq. (5) averages. By default all that are not colours.
    scales : array_like, shape (n_scales,), optional
        By default 8 per octave, from just below 1 down to 1/8. Above 1 the image is enlarged.

    Returns
    -------
    PowerLaw
        The exponent λ, and the ratios that it was fitted to.

    Examples
    --------
    Shrinking white noise averages it away, so its gradients weaken and λ is negative:

    >>> import numpy as np
    >>> from sparsebook import pyramid
    >>> noise = np.random.default_rng(0).random((256, 256))
    >>> round(pyramid.fit_power_law([noise], features="gradient").exponent)
    -1
    """
    kind = channel_type(features)
    tested = 2 ** (-np.arange(1, 25) / 8) if scales is None else np.asarray(scales, float)
    if tested.ndim != 1 or len(set(tested)) < 2 or not np.all((tested > 0) & (tested <= 16)):
        raise ValueError("scales must hold at least two different numbers above 0 and up to 16.")
    if isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[2:] in ((3,), (4,))):
        raise ValueError("images is a single image. Pass a list: [image].")
    means = [_means(as_rgb(image), kind, select, tested) for image in images]
    ratios = np.array([row[1:] / row[0] for row in means if row[0] > _FAINTEST])
    if ratios.size == 0 or ratios.mean(axis=0).min() <= 0:
        raise ValueError(
            "A power law needs channels whose mean is positive at every scale. The images are "
            "blank or missing, or the function is signed: then take its absolute value."
        )
    slope, offset = np.polyfit(-np.log2(tested), np.log2(ratios.mean(axis=0)), 1)
    return PowerLaw(float(slope), float(2**offset), tested, ratios)


def _means(rgb: np.ndarray, kind: ChannelType, select: Any, scales: np.ndarray) -> np.ndarray:
    """f of eq. (5) at scale 1 and then at each of `scales`."""
    base = np.array(rgb.shape[:2]) // kind.cell
    if base.min() * scales.min() < 1:
        raise ValueError(
            f"An image of shape {rgb.shape[:2]} is smaller than a cell at scale {scales.min():.3g}."
        )
    planes = kind.prepare(rgb, tuple(base))
    means = []
    for scale in (1, *scales):
        resized = kind.resized(planes, tuple(np.floor(base * scale + 0.5).astype(int)))
        cells = kind.compute_prepared(resized)[0]
        if select is None:
            select = slice(kind.n_colours if kind.n_colours < cells.shape[1] else 0, None)
        means.append(cells[:, select].mean(dtype=float))
    return np.array(means)
