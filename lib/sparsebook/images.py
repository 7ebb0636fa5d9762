"""Images at the library's entrance: reading files and checking arrays.

Arrays follow scikit-image: rows first, RGB last, integers over their type's full range, floats
in [0, 1].
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT

from sparsebook.compute import slices
from sparsebook.storage import PathLike

MAX_PIXELS = 64_000_000

# Resampling overshoots [0, 1] a little; an image in 0..255 overshoots it a lot.
_FLOAT_SLACK = 0.5
_LUMINANCE = np.array([0.2125, 0.7154, 0.0721])


def read_image(file: PathLike | IO[bytes]) -> np.ndarray:
    """Read a picture as a viewer shows it: upright, RGB, transparent parts on white.

    Parameters
    ----------
    file : path or binary file
        A picture in any format that Pillow reads.

    Returns
    -------
    ndarray, shape (height, width, 3)
        8-bit integers, or for deep grey files 16-bit integers or floats.
    """
    with _opened(file) as stored:
        _check_size(stored.height, stored.width)
        tags = dict(getattr(stored, "tag_v2", {}))
        picture = ImageOps.exif_transpose(stored)
    if picture.mode[0] in "IF" or tags.get(SAMPLEFORMAT) == (2,):  # Pillow would clip these
        try:
            return as_rgb(_deep_grey(np.asarray(picture), tags))
        except ValueError as error:
            raise ValueError(f"Cannot read {file}: {error}") from error
    return as_rgb(np.array(picture.convert("RGBA" if picture.has_transparency_data else "RGB")))


def upright_size(file: PathLike) -> tuple[tuple[int, int], int]:
    """The width and height that `read_image` gives and the EXIF orientation, from the header."""
    with _opened(file) as stored:
        # PNG's own method would decode the whole picture.
        orientation = Image.Image.getexif(stored).get(ExifTags.Base.Orientation, 1)
        turns = orientation in (5, 6, 7, 8)
        on_its_side = turns and stored.format != "TIFF"  # Pillow has turned a TIFF's size already
        return stored.size[::-1] if on_its_side else stored.size, orientation if turns else 1


@contextmanager
def _opened(file: PathLike | IO[bytes]) -> Iterator[Image.Image]:
    try:
        # Given a path, Pillow maps a raw TIFF into memory, and garbles one that lies on its side.
        is_path = isinstance(file, str | os.PathLike)
        with open(file, "rb") if is_path else nullcontext(file) as f, Image.open(f) as stored:  # type: ignore[arg-type]
            yield stored
    except FileNotFoundError:
        raise
    except UnidentifiedImageError as error:
        advice = "It is damaged, or of a kind such as HEIC that must be saved as JPEG or PNG first."
        raise ValueError(f"Cannot read {file} as an image. {advice}") from error
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read {file} as an image: {error}") from error


def _deep_grey(values: np.ndarray, tags: dict[int, Any]) -> np.ndarray:
    """Grey pixels by the rules for arrays, with the type and the polarity that a TIFF states."""
    bits, signed = tags.get(BITSPERSAMPLE, (16,))[0], tags.get(SAMPLEFORMAT) == (2,)
    if values.dtype.kind != "f":
        values = values.astype(f"{'i' if signed else 'u'}{-(-bits // 8)}")
    grey = check_image(values / (2**bits - 1) if bits % 8 else values)
    white_is_zero = tags.get(PHOTOMETRIC_INTERPRETATION) == 0
    return grey.dtype.type(full_scale(grey)) - grey if white_is_zero else grey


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
    """The value of white in an image.

    Parameters
    ----------
    image : ndarray
        A picture of floats or of unsigned integers.

    Returns
    -------
    float
        1 for floats, and otherwise the largest value of the integer type.
    """
    return 1.0 if image.dtype.kind == "f" else float(np.iinfo(image.dtype).max)


def as_rgb(image: ArrayLike) -> np.ndarray:
    """Check `image` and return it with shape (height, width, 3), as uint8, uint16 or float."""
    array = check_image(image)
    return np.dstack([array] * 3) if array.ndim == 2 else array


def as_grey(image: ArrayLike) -> np.ndarray:
    """Check an image and return its luminance.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, 3 or 4)
        Integers over their full range, or floats in [0, 1].

    Returns
    -------
    ndarray, shape (height, width)
        Floats in [0, 1].
    """
    array = check_image(image)
    if array.ndim == 3:
        grey, weights = np.empty(array.shape[:2]), _LUMINANCE / full_scale(array)
        for rows in slices(len(grey), 64):  # all at once would take three more doubles a pixel
            np.matmul(array[rows], weights, out=grey[rows])
        return grey
    return np.divide(array, full_scale(array), dtype=np.float64)


def pixel_rows(rgb: np.ndarray) -> np.ndarray:
    """A checked picture as kernels take it: shape (height, 3 × width)."""
    rows = np.ascontiguousarray(rgb).reshape(len(rgb), -1)
    rows.flags.writeable = False  # or numba would compile once for each kind of array
    return rows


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
