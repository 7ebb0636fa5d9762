"""The 19×19 face descriptor of Sivalingam et al. §3.3, chapter 8.

The features are x, y, the intensity and the magnitudes of 8 orientations × 2 scales of Gabor
filter. Positions are in units of a face's side, and the other features in units of the
window's own contrast, so that a face's descriptor survives a change of lighting.
"""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.images import as_grey
from sparsebook.spd._machinery.gabor import MARGIN, gabor_magnitudes
from sparsebook.spd._machinery.windows import filtered_covariances
from sparsebook.spd.descriptors import RIDGE

FACE_WINDOW = 60
FACE_STEP = 15
N_FACE_FEATURES = 19

# A window with less contrast than this (about two grey levels) is not stretched to look like more.
_LEAST_CONTRAST = 0.01


def face_features(image: ArrayLike) -> np.ndarray:
    """The 19 face features of §3.3 at each pixel, before a window's normalisation.

    They are computed in single precision. Chapter 8 teaches it.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1]. Colour becomes grey.

    Returns
    -------
    ndarray, shape (height, width, 19)
        The position x and y in sides of a face, the intensity in [0, 1], and the Gabor
        magnitudes at eight orientations, for wavelengths of 6 and then 12 pixels.

    Examples
    --------
    >>> from skimage import data
    >>> from sparsebook import spd
    >>> spd.face_features(data.camera()[:60, :90]).shape
    (60, 90, 19)
    """
    planes = _face_planes(np.pad(as_grey(image), MARGIN, mode="reflect"))
    return np.moveaxis(planes, 0, -1).astype(float)


def face_covariances(
    image: ArrayLike, size: int = FACE_WINDOW, step: int = FACE_STEP
) -> np.ndarray:
    """The covariance of `face_features` in each window, at the window's own contrast.

    The filters suit faces of 60 pixels. For faces of another size, resize the image. Chapter 8
    teaches it.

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
    ndarray, shape (rows, columns, 19, 19)
        Positive definite matrices, on the grid of the windows that fit wholly inside.

    Examples
    --------
    >>> from skimage import data
    >>> from sparsebook import spd
    >>> spd.face_covariances(data.camera()[:60, :90]).shape
    (1, 3, 19, 19)
    """
    padded = np.pad(as_grey(image), MARGIN, mode="reflect")
    floor = np.full(N_FACE_FEATURES, RIDGE)
    S = filtered_covariances(padded, _face_planes, MARGIN, floor, size, step)
    gains = np.ones(S.shape[:-1])
    gains[..., 2:] = (S[..., 2, 2, None] + _LEAST_CONTRAST**2) ** -0.5
    S *= gains[..., None]
    S *= gains[..., None, :]
    return S


def _face_planes(padded: np.ndarray) -> np.ndarray:
    height, width = (side - 2 * MARGIN for side in padded.shape)
    planes = np.empty((N_FACE_FEATURES, height, width), np.float32)
    planes[0], planes[1] = np.arange(width) / FACE_WINDOW, np.arange(height)[:, None] / FACE_WINDOW
    planes[2] = padded[MARGIN:-MARGIN, MARGIN:-MARGIN]
    gabor_magnitudes(padded, planes[3:])
    return planes
