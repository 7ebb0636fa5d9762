"""Sound in a rectangular room, by Allen and Berkley's image-source method (chapter 14)."""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.options import non_negative, numbers, positive

SPEED_OF_SOUND = 343.0  # metres a second, in air at 20 °C

_OVERSAMPLING = 32  # arrivals are rounded to this fraction of a sample
_MAX_IMAGES = 20_000_000


def room_response(
    source: ArrayLike, microphones: ArrayLike, *, size: ArrayLike, reverberation: float, rate: float
) -> np.ndarray:
    """Simulate the impulse responses from a point source to microphones in a room.

    Each mirror image of the source adds a click of height βⁿ / r at the time r / c, where r is its
    distance and n its number of reflections. All six walls reflect the same share β, which follows
    from Eyring's formula. Chapter 14 teaches it.

    Parameters
    ----------
    source : array_like, shape (3,)
        Metres from one corner of the room.
    microphones : array_like, shape (channels, 3)
        Likewise.
    size : array_like, shape (3,)
        The room's sides in metres.
    reverberation : float
        Seconds for the echoes to fade by 60 dB. With 0 there are none.
    rate : float
        Frames a second, in Hz.

    Returns
    -------
    ndarray, shape (frames, channels)
        The responses, over the first 40 dB of their decay.

    Examples
    --------
    >>> from sparsebook.doa import room_response
    >>> h = room_response([1, 1, 1], [[4.43, 1, 1]], size=[6, 5, 3], reverberation=0, rate=16000)
    >>> int(h.argmax())  # 3.43 metres take 10 ms
    160
    """
    source, size = numbers(source, "source", shape=(3,)), numbers(size, "size", shape=(3,))
    microphones = numbers(microphones, "microphones", shape=("channels", 3))
    if not all(np.all((points > 0) & (points < size)) for points in (source, microphones)):
        raise ValueError("The source and the microphones must be inside the room.")
    decay_time, rate = non_negative(reverberation, "reverberation"), positive(rate, "rate")
    reach = np.linalg.norm(size) + SPEED_OF_SOUND * decay_time * 2 / 3
    if 8 * reach**3 / size.prod() > _MAX_IMAGES:
        raise ValueError(f"reverberation={reverberation} s is too long to simulate in this room.")
    free_path = 2 / np.sum(1 / size)  # four times the volume over the surface
    reflection = 10 ** (-3 * free_path / (SPEED_OF_SOUND * decay_time)) if decay_time else 0.0

    # Along each axis, the image that has been mirrored n times is in the n-th copy of the room.
    copies = np.ix_(*(np.arange(-n, n + 1) for n in np.ceil(reach / size).astype(int)))
    axes = zip(copies, size, source, strict=True)
    xs, ys, zs = (n * side + np.where(n % 2, side - x, x) for n, side, x in axes)
    gains = reflection ** np.asarray(sum(map(np.abs, copies)))
    n_frames = 256 * int(np.ceil(reach / SPEED_OF_SOUND * rate / 256) + 1)
    fine = np.empty((len(microphones), n_frames * _OVERSAMPLING))
    for row, (x, y, z) in zip(fine, microphones, strict=True):
        distances = np.sqrt((xs - x) ** 2 + (ys - y) ** 2 + (zs - z) ** 2)
        heard = distances < reach
        arrivals = np.rint(distances[heard] * (rate * _OVERSAMPLING / SPEED_OF_SOUND)).astype(int)
        row[:] = np.bincount(arrivals, gains[heard] / distances[heard], len(row))
    spectrum = np.fft.rfft(fine)[:, : n_frames // 2 + 1]
    # Echoes that are all positive pile up at the lowest frequencies, which no voice emits.
    spectrum[:, 1:] /= 1 + 50 / (1j * np.fft.rfftfreq(n_frames, 1 / rate)[1:])
    spectrum[:, 0] = 0
    return np.fft.irfft(spectrum).T
