"""Region covariances through integral images: Sivalingam et al. §1.1 and §3.2, chapter 2.

Windows are squares of `size` pixels whose top left corners lie `step` pixels apart, starting at
the image's. Covariances divide by the number of pixels less one.

A flat window has a singular covariance, so every descriptor carries a ridge: each variance grows
by a millionth of itself plus ``RIDGE`` times the square of the feature's range (1 for images).
"""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.images import as_grey
from sparsebook.options import as_array
from sparsebook.spd._machinery.validation import MAX_SIDE
from sparsebook.spd._machinery.windows import filtered_covariances

RIDGE = 1e-10
TEXTURE_FEATURES = ("I", "|Ix|", "|Iy|", "|Ixx|", "|Iyy|")


def texture_features(image: ArrayLike) -> np.ndarray:
    """The paper's five texture features at each pixel, from §3.2.

    They are the intensity in [0, 1] and the absolute responses to [−1 0 1] and [−1 2 −1] along
    x (the columns) and y. Borders are mirrored. Chapter 2 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1]. Colour becomes grey.

    Returns
    -------
    ndarray, shape (height, width, 5)
        The features, in the order of `TEXTURE_FEATURES`.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.texture_features([[0.0, 0.25, 1.0]])[0, 1].tolist()
    [0.25, 1.0, 0.0, 0.5, 0.0]
    """
    return np.moveaxis(_texture_planes(np.pad(as_grey(image), 1, mode="reflect")), 0, -1)


def texture_covariances(image: ArrayLike, size: int = 32, step: int = 16) -> np.ndarray:
    """The covariance of `texture_features` in each window of an image.

    Chapter 2 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1]. Colour becomes grey.
    size : int
        The side of a window, in pixels.
    step : int
        The distance between neighbouring windows, in pixels.

    Returns
    -------
    ndarray, shape (rows, columns, 5, 5)
        Positive definite matrices, on the grid of the windows that fit wholly inside.

    Examples
    --------
    >>> from skimage import data
    >>> from sparsebook import spd
    >>> spd.texture_covariances(data.brick()[:256, :256]).shape
    (15, 15, 5, 5)
    """
    padded = np.pad(as_grey(image), 1, mode="reflect")
    return filtered_covariances(padded, _texture_planes, 1, np.full(5, RIDGE), size, step)


def region_covariances(
    features: ArrayLike, size: int = 32, step: int = 16, *, ridge: bool = True
) -> np.ndarray:
    """The covariance Σ (f − f̄)(f − f̄)ᵀ / (size² − 1) of any features f in each window.

    Chapter 2 teaches it.

    Parameters
    ----------
    features : array_like, shape (height, width, n)
        The n features at each pixel. Each may have a unit of its own.
    size : int
        The side of a window, in pixels.
    step : int
        The distance between neighbouring windows, in pixels.
    ridge : bool
        Enlarge each variance very slightly, so that a flat window's matrix is not singular.

    Returns
    -------
    ndarray, shape (rows, columns, n, n)
        The matrices, on the grid of the windows that fit wholly inside.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import spd
    >>> spd.region_covariances(np.arange(4).reshape(2, 2, 1), size=2).round(2)
    array([[[[1.67]]]])
    """
    stack = as_array(features, "features")
    if stack.ndim != 3 or stack.size == 0 or stack.shape[2] > MAX_SIDE:
        raise ValueError(
            f"features has shape {stack.shape}; expected (height, width, n) with n from 1 to "
            f"{MAX_SIDE}. If the features come first, use np.moveaxis(features, 0, -1)."
        )
    ranges = stack.max(axis=0).max(axis=0).astype(float) - stack.min(axis=0).min(axis=0)
    if not np.isfinite(ranges).all():
        faulty = np.flatnonzero(~np.isfinite(ranges))[0]
        raise ValueError(f"features[..., {faulty}] contains NaN or infinity. Fill those pixels.")
    floor = RIDGE * np.where(ranges > 0, ranges, ranges.max() or 1) ** 2 * ridge
    return filtered_covariances(stack, lambda tile: np.moveaxis(tile, -1, 0), 0, floor, size, step)


def _texture_planes(padded: np.ndarray) -> np.ndarray:
    """The five features, one to a plane, of an image with a margin of one pixel."""
    centre, left, right = padded[1:-1, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    up, down = padded[:-2, 1:-1], padded[2:, 1:-1]
    planes = np.empty((5, *centre.shape))
    planes[0], planes[3:] = centre, 2 * centre
    np.subtract(right, left, out=planes[1])
    np.subtract(down, up, out=planes[2])
    planes[3] -= left + right
    planes[4] -= up + down
    np.abs(planes[1:], out=planes[1:])
    return planes
