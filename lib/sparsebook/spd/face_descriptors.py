"""The 19×19 face descriptor of Sivalingam et al. §3.3, chapter 8.

The features are x, y, the intensity and the magnitudes of 8 orientations × 2 scales of Gabor
filter. Positions are in units of a face's side, and the other features in units of the
window's own contrast, so that a face's descriptor survives a change of lighting.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from sparsebook.images import as_grey
from sparsebook.spd.descriptors import RIDGE, filtered_covariances

FACE_WINDOW = 60
FACE_STEP = 15
N_FACE_FEATURES = 19

_WAVELENGTHS = (6.0, 12.0)  # pixels; each envelope's deviation is half its wavelength
_MARGIN = 15
# A window with less contrast than this (about two grey levels) is not stretched to look like more.
_LEAST_CONTRAST = 0.01


def face_features(image: ArrayLike) -> np.ndarray:
    """The features at each pixel, (height, width, 19), before a window's normalisation."""
    return np.moveaxis(_face_planes(np.pad(as_grey(image), _MARGIN, mode="reflect")), 0, -1)


def face_covariances(
    image: ArrayLike, size: int = FACE_WINDOW, step: int = FACE_STEP
) -> np.ndarray:
    """The descriptor of each window: shape (rows, columns, 19, 19).

    The filters suit faces of 60 pixels. For faces of another size, resize the image.
    """
    padded = np.pad(as_grey(image), _MARGIN, mode="reflect")
    floor = np.full(N_FACE_FEATURES, RIDGE)
    S = filtered_covariances(padded, _face_planes, _MARGIN, floor, size, step)
    gains = np.ones(S.shape[:-1])
    gains[..., 2:] = (S[..., 2, 2, None] + _LEAST_CONTRAST**2) ** -0.5
    S *= gains[..., None]
    S *= gains[..., None, :]
    return S


def _face_planes(padded: np.ndarray) -> np.ndarray:
    height, width = (side - 2 * _MARGIN for side in padded.shape)
    shape = tuple(fft.next_fast_len(side) for side in padded.shape)
    centred = (padded - padded.mean()).astype(np.float32)
    responses = fft.ifft2(fft.fft2(centred, shape) * _gabor_spectra(shape), overwrite_x=True)
    planes = np.empty((N_FACE_FEATURES, height, width))
    planes[1], planes[0] = np.indices((height, width)) / FACE_WINDOW
    planes[2] = padded[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    planes[3:] = np.abs(responses[:, 2 * _MARGIN :, 2 * _MARGIN :][:, :height, :width])
    return planes


@lru_cache(maxsize=8)
def _gabor_spectra(shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.indices((2 * _MARGIN + 1,) * 2) - _MARGIN
    filters = []
    for wavelength in _WAVELENGTHS:
        envelope = np.exp(-(x**2 + y**2) / (2 * (wavelength / 2) ** 2))
        envelope /= envelope.sum()
        for angle in np.arange(8) * np.pi / 8:
            wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength)
            filters.append(envelope * (wave - (envelope * wave).sum()))  # blind to brightness
    return fft.fft2(np.array(filters, dtype=np.complex64), shape)
