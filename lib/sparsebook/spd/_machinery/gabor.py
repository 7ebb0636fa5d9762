"""The face descriptor's sixteen Gabor filters, as separable compiled loops."""

from functools import cache
from math import sqrt

import numpy as np

from sparsebook.compute import inlined, kernel
from sparsebook.lanes import WIDTH_32, Lanes, load, store

_WAVELENGTHS = (6.0, 12.0)  # pixels; each envelope's deviation is half its wavelength
MARGIN = 15
_STRIP = 2 * WIDTH_32  # columns filtered at a time, whose sums stay in registers


def gabor_magnitudes(padded: np.ndarray, out: np.ndarray) -> None:
    """Overwrite the 16 float32 planes of `out`, from a grey image with a margin of `MARGIN`."""
    centred = np.zeros((len(padded), padded.shape[1] + _STRIP), np.float32)
    centred[:, :-_STRIP] = padded - padded.mean()
    for scale, wavelength in enumerate(_WAVELENGTHS):
        _filter_bank(centred, _waves(wavelength), out[8 * scale :])


@cache
def _waves(wavelength: float) -> np.ndarray:
    """The envelope times cos and sin along one axis, for waves 0, π/8, … π/2 off that axis."""
    x = np.arange(-MARGIN, MARGIN + 1)
    envelope = np.exp(-(x**2) / (2 * (wavelength / 2) ** 2))
    phases = np.outer(np.cos(np.arange(5) * np.pi / 8), 2 * np.pi * x / wavelength)
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=1) * envelope / envelope.sum()
    return waves.astype(np.float32)


@kernel
def _filter_bank(image: np.ndarray, waves: np.ndarray, out: np.ndarray) -> None:
    """Overwrite eight planes of `out`. Each filter is a wave across times a wave down.

    The same four real products give the angles θ and π − θ.
    """
    work = np.empty((3, len(image), _STRIP), np.float32)
    by_cos, by_sin, brightness = work[0], work[1], work[2]
    for left in range(0, out.shape[2], _STRIP):
        for turn in range(4, -1, -1):
            across, down, count = waves[turn], waves[4 - turn], out.shape[2] - left
            leak = across[0].sum() * down[0].sum()  # taken off, to be blind to brightness
            for y in range(len(image)):
                cosine, sine = _filter(image[y], left, 1, across)
                store(by_cos[y], 0, cosine, _STRIP)
                store(by_sin[y], 0, sine, _STRIP)
            for y in range(out.shape[1]):
                if turn == 4:  # `across` is the bare envelope
                    store(brightness[y], 0, _filter(by_cos[y], 0, _STRIP, across)[0], _STRIP)
                cos_cos, cos_sin = _filter(by_cos[y], 0, _STRIP, down)
                sin_cos, sin_sin = _filter(by_sin[y], 0, _STRIP, down)
                cos_cos -= leak * load(brightness[y], 0, _STRIP)
                for side in range(2 if turn % 4 else 1):  # θ, and π − θ if that differs
                    sign, plane = (-1, 8 - turn) if side else (1, turn)
                    real, imaginary = cos_cos - sign * sin_sin, sin_cos + sign * cos_sin
                    store(out[plane, y], left, sqrt(real * real + imaginary * imaginary), count)


@inlined(_nrt=False, cache=False)
def _filter(source: np.ndarray, start: int, stride: int, taps: np.ndarray) -> tuple[Lanes, Lanes]:
    """A strip's sums of samples `stride` apart, by the even and the odd row of `taps`."""
    middle = load(source, start + MARGIN * stride, _STRIP)
    even, odd = taps[0, MARGIN] * middle, taps[1, MARGIN] * middle
    for k in range(MARGIN):
        first = load(source, start + k * stride, _STRIP)
        second = load(source, start + (2 * MARGIN - k) * stride, _STRIP)
        even += taps[0, k] * (first + second)
        odd += taps[1, k] * (first - second)
    return even, odd
