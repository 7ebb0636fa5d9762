"""Images at the library's entrance: reading files and checking arrays.

Arrays follow scikit-image: rows first, RGB last, integers over their type's full range, floats
in [0, 1].
"""

from typing import IO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from sparsebook.compute import kernel
from sparsebook.storage import PathLike

MAX_PIXELS = 64_000_000

# Resampling overshoots [0, 1] a little; an image in 0..255 overshoots it a lot.
_FLOAT_SLACK = 0.5
_LUMINANCE = np.array([0.2125, 0.7154, 0.0721])


def read_image(file: PathLike | IO[bytes]) -> np.ndarray:
    """Read a picture as a viewer shows it: upright, RGB, transparent parts on white.

    Returns an array of shape (height, width, 3): uint16 for 16-bit grey files, otherwise uint8.
    """
    try:
        with Image.open(file) as stored:
            _check_size(stored.height, stored.width)
            picture = ImageOps.exif_transpose(stored)
    except FileNotFoundError:
        raise
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read {file} as an image: {error}") from error
    if picture.mode.startswith("I"):  # Pillow would clip deep grey images to 8 bits
        return np.dstack([np.asarray(picture).clip(0, 65535).astype(np.uint16)] * 3)
    if picture.mode == "F":
        return as_rgb(np.asarray(picture))
    return as_rgb(np.array(picture.convert("RGBA" if picture.has_transparency_data else "RGB")))


def check_image(image: ArrayLike) -> np.ndarray:
    """Return `image` as grey (height, width) or RGB (height, width, 3), copied only if need be.

    The result is uint8, uint16 or float. Transparent parts are laid on white.
    """
    array = np.asarray(image)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or array.size == 0:
        raise ValueError(
            f"image has shape {array.shape}; expected (height, width) or (height, width, 3). "
            "If the colours come first, use np.moveaxis(image, 0, -1)."
        )
    _check_size(*array.shape[:2])
    array = _in_known_range(array)
    if array.ndim == 3 and array.shape[2] in (2, 4):
        array = _on_white(array)
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def full_scale(image: np.ndarray) -> float:
    """The value of white in an image that `check_image` returned."""
    return 1.0 if image.dtype.kind == "f" else float(np.iinfo(image.dtype).max)


def as_rgb(image: ArrayLike) -> np.ndarray:
    """Check `image` and return it with shape (height, width, 3), as uint8, uint16 or float."""
    array = check_image(image)
    return np.dstack([array] * 3) if array.ndim == 2 else array


def as_grey(image: ArrayLike) -> np.ndarray:
    """Check `image` and return its luminance, float64 in [0, 1]."""
    array = check_image(image)
    if array.ndim == 3:
        grey = np.empty(array.shape[:2])
        _mix_colours(pixel_rows(array), _LUMINANCE / full_scale(array), grey)
        return grey
    return np.divide(array, full_scale(array), dtype=np.float64)


def pixel_rows(rgb: np.ndarray) -> np.ndarray:
    """A checked picture as kernels take it: shape (height, 3 × width)."""
    rows = np.ascontiguousarray(rgb).reshape(len(rgb), -1)
    rows.flags.writeable = False  # or numba would compile once for each kind of array
    return rows


@kernel(_nrt=False)
def _mix_colours(rows: np.ndarray, weights: np.ndarray, grey: np.ndarray) -> None:
    red, green, blue = weights[0], weights[1], weights[2]
    for y in range(len(grey)):
        row = rows[y]
        for x in range(grey.shape[1]):
            grey[y, x] = red * row[3 * x] + green * row[3 * x + 1] + blue * row[3 * x + 2]


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ValueError(
            f"image is {width}×{height}, above the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Shrink it or cut it into tiles."
        )


def _in_known_range(array: np.ndarray) -> np.ndarray:
    if array.dtype in (np.uint8, np.uint16):
        return array
    if array.dtype.kind not in "biuf":
        raise ValueError(f"image has dtype {array.dtype}; expected real numbers.")
    low, high = array.min(), array.max()
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(255)
    if array.dtype.kind in "iu":
        # Lists of 8-bit pixels arrive as int64, whose full range would leave them black.
        if array.dtype.itemsize >= 4 and low >= 0 and high <= 255:
            return array.astype(np.uint8)
        if low < 0 or (array.dtype.itemsize >= 4 and high <= 2**24):
            raise ValueError(
                f"image is {array.dtype} with values from {low} to {high}, so its white level is "
                "unclear. Convert it to uint8, uint16 or floats in [0, 1]."
            )
        return array / np.iinfo(array.dtype).max
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("image contains NaN or infinity. Fill those pixels first.")
    if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
        raise ValueError(
            f"image is float with values from {low:.4g} to {high:.4g}, but float images must lie "
            "in [0, 1]. If it is in 0..255, divide it by 255."
        )
    return array if array.dtype in (np.float32, np.float64) else array.astype(np.float32)


def _on_white(array: np.ndarray) -> np.ndarray:
    colour, alpha, white = array[..., :-1], array[..., -1:], full_scale(array)
    if alpha.min() >= white:
        return colour
    blended = colour - np.float32(white)
    blended *= alpha / np.float32(white)
    blended += white
    return blended if array.dtype.kind == "f" else blended.round(out=blended).astype(array.dtype)
