"""Sound in real and simulated rooms, beside pyroomacoustics (chapter 14).

Every method is told the number of sources. A source is missed if no estimate of its own lies
within 10° of it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

from sparsebook import doa
from sparsebook.datasets import microphones
from sparsebook.doa.arrays import unit_vectors
from sparsebook.doa.estimates import peak_indices
from sparsebook.experiments import Record
from sparsebook.progress import progress_bar

Finder = Callable[[np.ndarray, float, np.ndarray, int], np.ndarray]
Scene = tuple[
    str, np.ndarray, float, np.ndarray, np.ndarray
]  # group, samples, rate, positions, truth

MISS_DEGREES = 10.0

_SEED = 2014
_NOISE_SECONDS = 2.0


def real_rooms(output: Path) -> Record:
    """Sources missed in measured rooms and recorded speech, beside NormMUSIC."""
    credit = "R3VIVAL (Amengual Garí et al., CC BY 4.0) and Multi_SSL (BrownsugarZeer, MIT)"
    return Record(credit, _SEED, _compare(real_scenes()))


def simulated_rooms(output: Path) -> Record:
    """Sources missed as simulated rooms grow livelier and sources more distant."""
    return Record("image-source simulation", _SEED, _compare(_simulated_scenes()))


def real_scenes() -> Iterator[Scene]:
    """White noise through single and paired impulse responses, and then the speech."""
    import soundfile

    generator = np.random.default_rng(_SEED)
    responses, speech = microphones.room_responses(), microphones.speech_recordings()
    for first, second in product(responses, responses):
        apart = (second.azimuths[0] - first.azimuths[0]) % 360
        if first.setting == second.setting and apart in (0, 30, 90):
            members = [first, second] if apart else [first]
            sounds, rates = zip(*(soundfile.read(one.path) for one in members), strict=True)
            samples = sum(steady_noise(sound, rates[0], generator) for sound in sounds)
            truth = np.array([one.azimuths[0] for one in members])
            group = f"Pairs {apart:g}° apart" if apart else "One source"
            yield group, np.asarray(samples), rates[0], microphones.STAR, truth
    for recording in speech:
        samples, rate = soundfile.read(recording.path)
        yield "Speech", samples, rate, microphones.SQUARE, np.array(recording.azimuths)


def steady_noise(response: np.ndarray, rate: float, generator: np.random.Generator) -> np.ndarray:
    """White noise through an impulse `response`, with no beginning that would give it away."""
    length = max(round(_NOISE_SECONDS * rate), len(response))
    spectrum = np.fft.rfft(generator.normal(size=length))[:, None]
    return np.fft.irfft(spectrum * np.fft.rfft(response, length, axis=0), length, axis=0)


def errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Degrees from each true source to its own estimate, or 180 if it has none."""
    distances = np.abs(doa.angle_between(truth[:, None], found))
    rows, columns = linear_sum_assignment(distances + 1000 * (distances > MISS_DEGREES))
    result = np.full(len(truth), 180.0)
    result[rows] = distances[rows, columns]
    return result


def norm_music(
    samples: np.ndarray, rate: float, positions: np.ndarray, n_sources: int, *, band: list[int]
) -> np.ndarray:
    """pyroomacoustics' NormMUSIC over `band` Hz, on a 1° grid."""
    import pyroomacoustics

    spectra = _spectrogram(samples, rate)
    length = 2 * (len(spectra) - 1)
    peer = pyroomacoustics.doa.NormMUSIC(positions.T, rate, length, num_src=n_sources, n_grid=360)
    peer.locate_sources(spectra.transpose(1, 0, 2), freq_range=band)
    return np.degrees(peer.azimuth_recon)


def per_bin_l1_svd(
    samples: np.ndarray, rate: float, positions: np.ndarray, n_sources: int, *, band: list[int]
) -> np.ndarray:
    """l1-SVD in each bin of `band` Hz, normalised, summed and smoothed by 3°."""
    spectra, total = _spectrogram(samples, rate), np.zeros(360)
    for frequency, Y in zip(np.linspace(0, rate / 2, len(spectra)), spectra, strict=True):
        if band[0] <= frequency <= band[1]:
            array = doa.SensorArray(positions, wavelength=doa.SPEED_OF_SOUND / frequency)
            Y = Y / np.linalg.norm(Y, axis=1, keepdims=True)  # the microphones differ in gain
            rows = np.sqrt(doa.l1_svd(Y, array, n_sources, relative_penalty=0.3).spectrum)
            total += rows / rows.sum()
    return peak_indices(gaussian_filter1d(total, 3, mode="wrap"), circular=True)[:n_sources]


def _spectrogram(samples: np.ndarray, rate: float) -> np.ndarray:
    """Hann frames of 32 ms as (bins, channels, frames)."""
    hop = round(0.016 * rate)
    frames = np.lib.stride_tricks.sliding_window_view(samples, 2 * hop, axis=0)[::hop]
    return np.fft.rfft(frames * np.hanning(2 * hop)).T


def _simulated_scenes() -> Iterator[Scene]:
    generator, rate = np.random.default_rng(_SEED), 16000
    for reverberation, distance, apart, _ in product(
        [0.2, 0.5, 0.8], [1, 2, 3], [30, 90], range(10)
    ):
        while True:
            size = generator.uniform([6, 5, 2.7], [10, 8, 4])
            centre = size * generator.uniform(0.35, 0.6, 3)
            truth = (generator.uniform(0, 360) + np.array([0, apart])) % 360
            sources = centre + distance * unit_vectors(truth)
            if np.all((sources > 0.5) & (sources < size - 0.5)):
                break
        room = partial(doa.room_response, size=size, reverberation=reverberation, rate=rate)
        responses = [room(source, centre + microphones.STAR) for source in sources]
        samples = np.sum([steady_noise(one, rate, generator) for one in responses], axis=0)
        samples += 0.03 * samples.std() * generator.normal(size=samples.shape)
        yield f"{reverberation} s, {distance} m", samples, rate, microphones.STAR, truth


def _compare(scenes: Iterator[Scene]) -> dict[str, Any]:
    if find_spec("pyroomacoustics") is None:
        raise ValueError("This experiment needs its peer: pip install pyroomacoustics")
    finders: dict[str, Finder] = {
        "NormMUSIC, 1 to 4 kHz": partial(norm_music, band=[1000, 4000]),
        "NormMUSIC, 0.4 to 7.6 kHz": partial(norm_music, band=[400, 7600]),
        "Per-bin l1-SVD, 1 to 4 kHz": partial(per_bin_l1_svd, band=[1000, 4000]),
        "Per-bin l1-SVD, 0.4 to 7.6 kHz": partial(per_bin_l1_svd, band=[400, 7600]),
        "locate_audio": lambda *scene: doa.locate_audio(*scene).angles,
    }
    groups: dict[str, Any] = {}
    for name, samples, rate, positions, truth in progress_bar(scenes, label="Scenes"):
        group = groups.setdefault(name, {"errors": {key: [] for key in finders}, "counts": []})
        for key, finder in finders.items():
            found = finder(samples, rate, positions, len(truth))
            group["errors"][key] += errors(found, truth).round(1).tolist()
        group["counts"].append([len(truth), len(doa.locate_audio(samples, rate, positions).angles)])
    return {"pyroomacoustics": version("pyroomacoustics"), "groups": groups}
