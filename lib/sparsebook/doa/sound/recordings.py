"""Sound from an array of samples or from a file, read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import slices
from sparsebook.doa.arrays import SensorArray
from sparsebook.options import numbers, positive, whole

File = str | PathLike[str] | IO[bytes]
Channels = Sequence[int] | np.ndarray | None
Reader = Callable[[int], Iterator[np.ndarray]]

_MAX_CHANNELS, _MAX_RATE = 64, 768_000
_MIN_METRES, _MAX_METRES = 0.005, 3.0
_HOW_TO_PICK = "If only some channels are microphones, pick them with channels= or --channels."


class Recording:
    """The microphones' `channels` of a recording at `rate` Hz, made by an `array` in metres.

    `read(size)` yields all `n_channels`, from the start, in blocks of `size` frames.
    """

    def __init__(
        self, read: Reader, n_channels: int, rate: float, positions: ArrayLike, channels: Channels
    ) -> None:
        self.read, self.rate, self.array = read, positive(rate, "rate"), SensorArray(positions)
        count, span = self.array.n_sensors, self.array.aperture
        if rate > _MAX_RATE or count > _MAX_CHANNELS:
            raise ValueError(f"The limit is {_MAX_CHANNELS} microphones, at {_MAX_RATE} Hz.")
        if not _MIN_METRES <= span <= _MAX_METRES:
            raise ValueError(
                f"The microphones span {span:.3g} metres, outside the limits of {_MIN_METRES:g} to "
                f"{_MAX_METRES:g}. Give positions in metres, not centimetres or millimetres."
            )
        if len(np.unique(self.array.positions, axis=0)) < count:
            raise ValueError(f"Two microphones have the same position. {_HOW_TO_PICK}")
        listed = range(n_channels) if channels is None else np.ravel(channels).tolist()
        self.channels = np.array([whole(channel, "Each of channels", 0) for channel in listed])
        if len(listed) != count:
            raise ValueError(
                f"{'The recording' if channels is None else 'channels'} has {len(listed)} "
                f"channel(s), not one for each of the {count} positions. {_HOW_TO_PICK}"
            )
        if max(listed) >= n_channels or len(set(listed)) < count:
            raise ValueError(f"channels must differ, from 0 to {n_channels - 1}, not {listed}.")

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """The microphones' channels, from the start, in finite blocks of `size` frames."""
        for index, block in enumerate(self.read(size)):
            yield numbers(block.take(self.channels, axis=1), "samples", offset=index * size)


def from_samples(
    samples: ArrayLike, rate: float, positions: ArrayLike, channels: Channels
) -> Recording:
    """The recording held in `samples`, (frames, channels)."""
    data = np.asarray(samples)
    if data.ndim != 2 or len(data) < min(data.shape[1], _MAX_CHANNELS + 1):
        advice = " It looks transposed: pass samples.T." * (data.ndim == 2)
        raise ValueError(f"samples has shape {data.shape}, but must be (frames, channels).{advice}")

    def read(size: int) -> Iterator[np.ndarray]:
        return (data[part] for part in slices(len(data), size))

    return Recording(read, data.shape[1], rate, positions, channels)


def from_file(file: File, positions: ArrayLike, channels: Channels) -> Recording:
    """The recording held in a sound file, given by its path or open."""
    start = None if isinstance(file, str | PathLike) else file.tell()

    def read(size: int) -> Iterator[np.ndarray]:
        with _opened(file, start) as sound:
            while len(block := sound.read(size)):
                yield block

    with _opened(file, start) as sound:
        return Recording(read, sound.channels, sound.samplerate, positions, channels)


@contextmanager
def _opened(file: Any, start: int | None) -> Iterator[Any]:
    import soundfile

    with open(file, "rb") if start is None else nullcontext(file) as stream:
        name = getattr(stream, "name", "The recording")
        if str(name).lower().endswith((".raw", ".pcm")):
            raise ValueError(f"{name} does not state its rate or channels. Convert it to WAV.")
        stream.seek(start or 0)
        try:
            with soundfile.SoundFile(stream) as sound:
                sound.seekable = lambda: False  # a FLAC that a pipe wrote has no length to seek in
                yield sound
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{name} cannot be read as sound: {error.error_string}") from None
