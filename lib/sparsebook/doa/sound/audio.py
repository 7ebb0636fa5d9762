"""Directions of the sounds in a multichannel recording, still or moving (chapter 14)."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa.arrays import unit_vectors
from sparsebook.doa.covariance import source_count
from sparsebook.doa.estimates import Estimate
from sparsebook.doa.sound.bands import Bands, band_covariances
from sparsebook.doa.sound.recordings import Channels, File, Recording, from_file, from_samples
from sparsebook.doa.sound.wideband import Facing, find_sources
from sparsebook.options import positive

_BLOCK_FRAMES = 16_384
_MONO = "Was mono saved as stereo? Record each microphone's own signal."
_CENTIMETRES = "The delays are tiny for so wide an array. Are positions in metres, not centimetres?"


@dataclass(frozen=True, eq=False)
class Track:
    """Directions over time: a table with one row for each source in each block.

    A block with no source has no row. Chapter 14 teaches it.

    Attributes
    ----------
    times : ndarray, shape (rows,)
        The middle of the block, in seconds from the start.
    angles : ndarray, shape (rows,)
        Azimuths in degrees.
    elevations : ndarray, shape (rows,)
        Degrees above the horizontal. NaN where the array cannot tell, as a line cannot.
    reliable : ndarray of bool, shape (rows,)
        False where `locate_audio` would doubt that block's answer.
    left_out : tuple of int
        The channels that are dead throughout.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import doa
    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> samples = np.column_stack([noise, np.roll(noise, -2)])
    >>> doa.track_audio(samples, 16000, [[0, 0], [0.086, 0]], every=0.25).times.tolist()
    [0.125, 0.375]
    """

    times: np.ndarray
    angles: np.ndarray
    elevations: np.ndarray
    reliable: np.ndarray
    left_out: tuple[int, ...]


def locate_audio(
    samples: ArrayLike,
    rate: float,
    positions: ArrayLike,
    n_sources: int | None = None,
    *,
    channels: Channels = None,
    facing: Facing = None,
) -> Estimate:
    """Find the directions of still, distant sources of sound in a room.

    In the band at f, the microphones' covariance is modelled as Σₖ pₖ(f) aₖaₖᴴ + reverberation +
    noise, and all the bands share the directions. Microphones may differ in gain. Silence has no
    sources. Memory does not grow with the length. Chapter 14 teaches it.

    Parameters
    ----------
    samples : array_like, shape (frames, channels)
        The sound, in any unit.
    rate : float
        Frames a second, in Hz.
    positions : array_like, shape (microphones, 2 or 3)
        Metres, in the order of the channels.
    n_sources : int, optional
        By default, those that fill at least 30% as much of the spectrogram as the most prominent.
    channels : sequence of int, optional
        The channel of each microphone, counted from 0. By default, all the channels in order.
    facing : float or array_like, shape (2 or 3,), optional
        The side of a line or plane that the sources are on, as an azimuth in degrees or a vector.
        The default is that of `SensorArray`.

    Returns
    -------
    Estimate
        `angles`, and `elevations` unless the microphones form a line. `powers` are shares of the
        sound, and `spectrum` also shows the weaker waves, which are mostly echoes. `left_out`
        lists the dead channels. If `reliable` is false, `doubts` and a warning say why.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import doa
    >>> noise = np.random.default_rng(0).normal(size=16000)
    >>> samples = np.column_stack([noise, np.roll(noise, -2), np.roll(noise, -2)])
    >>> positions = [[0, 0], [0.06, 0], [0, 0.06]]  # the sound reaches the last two first
    >>> doa.locate_audio(samples, 16000, positions).angles.round().tolist()
    [45.0]
    """
    return _locate(from_samples(samples, rate, positions, channels), n_sources, facing, still=True)


def locate_recording(
    file: File,
    positions: ArrayLike,
    n_sources: int | None = None,
    *,
    channels: Channels = None,
    facing: Facing = None,
) -> Estimate:
    """Run `locate_audio` on a sound file, which is read a block at a time.

    Chapter 14 teaches it.

    Parameters
    ----------
    file : path or binary file
        WAV, FLAC or another format that libsndfile reads.
    positions : array_like, shape (microphones, 2 or 3)
        Metres, in the order of the channels.
    n_sources : int, optional
        By default, those that fill at least 30% as much of the spectrogram as the most prominent.
    channels : sequence of int, optional
        The channel of each microphone, counted from 0. By default, all the channels in order.
    facing : float or array_like, shape (2 or 3,), optional
        The side of a line or plane that the sources are on, as an azimuth in degrees or a vector.
        The default is that of `SensorArray`.

    Returns
    -------
    Estimate
        As from `locate_audio`.

    Examples
    --------
    >>> import io, numpy as np, soundfile
    >>> from sparsebook import doa
    >>> noise, file = np.random.default_rng(0).normal(size=16000) / 5, io.BytesIO()
    >>> soundfile.write(file, np.column_stack([noise, np.roll(noise, -2)]), 16000, format="WAV")
    >>> _ = file.seek(0)
    >>> doa.locate_recording(file, [[0, 0], [0.086, 0]]).angles.round().tolist()
    [60.0]
    """
    return _locate(from_file(file, positions, channels), n_sources, facing, still=True)


def track_audio(
    samples: ArrayLike,
    rate: float,
    positions: ArrayLike,
    n_sources: int | None = None,
    *,
    every: float = 0.1,
    channels: Channels = None,
    facing: Facing = None,
) -> Track:
    """Follow moving sources, by running `locate_audio` on each block of time.

    The blocks are independent: nothing is smoothed, and sources are not matched from one to the
    next. Chapter 14 teaches it.

    Parameters
    ----------
    samples : array_like, shape (frames, channels)
        The sound, in any unit.
    rate : float
        Frames a second, in Hz.
    positions : array_like, shape (microphones, 2 or 3)
        Metres, in the order of the channels.
    n_sources : int, optional
        By default, those that fill at least 30% as much of the spectrogram as the most prominent.
    every : float, default 0.1
        The length of a block in seconds, at least 0.05.
    channels : sequence of int, optional
        The channel of each microphone, counted from 0. By default, all the channels in order.
    facing : float or array_like, shape (2 or 3,), optional
        The side of a line or plane that the sources are on, as an azimuth in degrees or a vector.
        The default is that of `SensorArray`.

    Returns
    -------
    Track
        A row for each source in each block.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import doa
    >>> noise = np.random.default_rng(0).normal(size=1600)
    >>> moves = [np.column_stack([noise, np.roll(noise, lag)]) for lag in (-2, -1, 2)]
    >>> doa.track_audio(np.vstack(moves), 16000, [[0, 0], [0.086, 0]]).angles.round().tolist()
    [60.0, 76.0, 120.0]
    """
    return _track(from_samples(samples, rate, positions, channels), n_sources, facing, every)


def track_recording(
    file: File,
    positions: ArrayLike,
    n_sources: int | None = None,
    *,
    every: float = 0.1,
    channels: Channels = None,
    facing: Facing = None,
) -> Track:
    """Run `track_audio` on a sound file, which is read a block at a time.

    Chapter 14 teaches it.

    Parameters
    ----------
    file : path or binary file
        WAV, FLAC or another format that libsndfile reads.
    positions : array_like, shape (microphones, 2 or 3)
        Metres, in the order of the channels.
    n_sources : int, optional
        By default, those that fill at least 30% as much of the spectrogram as the most prominent.
    every : float, default 0.1
        The length of a block in seconds, at least 0.05.
    channels : sequence of int, optional
        The channel of each microphone, counted from 0. By default, all the channels in order.
    facing : float or array_like, shape (2 or 3,), optional
        The side of a line or plane that the sources are on, as an azimuth in degrees or a vector.
        The default is that of `SensorArray`.

    Returns
    -------
    Track
        A row for each source in each block.

    Examples
    --------
    >>> import io, numpy as np, soundfile
    >>> from sparsebook import doa
    >>> noise, file = np.random.default_rng(0).normal(size=16000) / 5, io.BytesIO()
    >>> soundfile.write(file, np.column_stack([noise, np.roll(noise, -2)]), 16000, format="WAV")
    >>> _ = file.seek(0)
    >>> doa.track_recording(file, [[0, 0], [0.086, 0]], every=0.5).angles.round().tolist()
    [60.0, 60.0]
    """
    return _track(from_file(file, positions, channels), n_sources, facing, every)


def _locate(sound: Recording, n_sources: int | None, facing: Facing, still: bool) -> Estimate:
    """Check the equipment and find the sources. Unless they are `still`, doubt only the former."""
    source_count(n_sources, sound.array.n_sensors - 1)
    bands = band_covariances(sound.blocks(_BLOCK_FRAMES), sound.rate, sound.array.aperture)
    live = sound.channels[bands.channels]
    if len(live) == 1:
        raise ValueError(f"Only channel {live[0]} (from 0) carries sound. A direction needs two.")
    source_count(n_sources, (len(live) or sound.array.n_sensors) - 1)
    found = find_sources(bands, sound.array.positions, n_sources, facing)
    doubts = (_mistakes(sound, bands, found) if len(found.angles) else ()) + found.doubts * still
    dead = np.setdiff1d(sound.channels, live).tolist() if len(live) else []
    remarks = [f"Left out channel {channel} (from 0) as dead." for channel in dead]
    for remark in remarks + [f"The directions are unreliable. {doubt}" for doubt in doubts]:
        warnings.warn(remark, RuntimeWarning, stacklevel=3)
    return replace(found, left_out=tuple(dead), doubts=doubts)


def _track(sound: Recording, n_sources: int | None, facing: Facing, every: float) -> Track:
    shortest = 0.05 * max(1, sound.array.aperture)  # wide arrays need longer frames
    if positive(every, "every") < shortest:
        raise ValueError(f"every must be at least {shortest:.3g} seconds, not {every}.")
    # A block is too short to judge the equipment by, so the whole recording does that.
    whole = _locate(sound, n_sources, facing, still=False)
    live, size, rows = ~np.isin(sound.channels, whole.left_out), round(every * sound.rate), []
    for index, block in enumerate(sound.blocks(size)):
        if len(block) >= int(shortest * sound.rate):
            bands = band_covariances([block * live], sound.rate, sound.array.aperture)
            found = find_sources(bands, sound.array.positions, n_sources, facing)
            time = (index * size + len(block) / 2) / sound.rate
            above = np.nan * found.angles if found.elevations is None else found.elevations
            rows += [(time, *row, found.reliable) for row in zip(found.angles, above, strict=True)]
    times, angles, elevations, reliable = np.reshape(rows, (-1, 4)).T
    return Track(times, angles, elevations, (reliable > 0) & whole.reliable, whole.left_out)


def _mistakes(sound: Recording, bands: Bands, found: Estimate) -> tuple[str, ...]:
    """Copied channels and centimetres both fit the model well. Refuse them, or else doubt."""
    first, second = np.triu_indices(len(bands.channels), 1)
    coherence, places = bands.coherence[:, first, second], sound.array.positions[bands.channels]
    baselines, size = places[first] - places[second], np.abs(coherence)
    directions = unit_vectors(found.angles, 0 if found.elevations is None else found.elevations)
    slants = np.abs(directions @ baselines.T).max(axis=0) / np.linalg.norm(baselines, axis=1)
    unlike = 1 - np.abs(coherence.real)
    copies = (unlike.min(axis=0) < 2e-6) & (unlike.mean(axis=0) < 0.1)
    # In a simulation without noise, a pair that faces every source squarely is alike too.
    if copies.all() or np.any(copies & (slants > 0.3)):
        pair = np.argmax(copies * (1 + slants))
        one, other = sound.channels[bands.channels[[first[pair], second[pair]]]]
        raise ValueError(f"Channels {one} and {other} (from 0) hold the same sound. {_MONO}")
    in_phase = np.sum(coherence.real * size) > 0.93 * np.sum(size**2)
    if sound.array.aperture >= 0.5 and in_phase and slants.max() > 0.0005:
        if np.median(size) > 0.95 and slants.max() > 0.004:  # less may be a source at broadside
            raise ValueError(_CENTIMETRES)
        return (_CENTIMETRES,)
    return (f"The channels are nearly the same. {_MONO}",) * int(unlike.min(axis=0).max() < 2e-5)
