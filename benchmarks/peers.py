"""The fastest other way that we found to do each job.

Each function takes the arguments of ours, does the set-up, and returns the call to time.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import pyroomacoustics
import skimage.feature
from numpy.lib.stride_tricks import sliding_window_view
from pyriemann.classification import KNearestNeighbor, TSClassifier
from pyriemann.datasets import make_matrices
from pyriemann.geometry import distance
from pyriemann.geometry.covariance import covariances
from pyriemann.geometry.tangentspace import tangent_space

from sparsebook.doa import SensorArray

__all__ = ["OF", "KNearestNeighbor", "people", "suppress"]

Call = Callable[[], object]

cv2.setNumThreads(1)


def _as_is(function: Callable, **options: object) -> Callable[..., Call]:
    return lambda *arguments: partial(function, *arguments, **options)


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _texture_features(image: np.ndarray) -> list[np.ndarray]:
    grey = _grey(image).astype(float)
    orders = [(1, 0), (0, 1), (2, 0), (0, 2)]
    return [grey, *(np.abs(cv2.Sobel(grey, -1, *order, ksize=1)) for order in orders)]


def _gabor_magnitudes(image: np.ndarray) -> list[np.ndarray]:
    grey = _grey(image)

    def response(wavelength: int, angle: float, phase: float) -> np.ndarray:
        wave = cv2.getGaborKernel((31, 31), wavelength / 2, angle, wavelength, 1, phase, cv2.CV_32F)
        return cv2.filter2D(grey, -1, wave)

    return [
        cv2.magnitude(response(wavelength, angle, 0), response(wavelength, angle, np.pi / 2))
        for wavelength in (6, 12)
        for angle in np.arange(8) * np.pi / 8
    ]


def _window_covariances(features: np.ndarray, size: int = 32, step: int = 16) -> list[np.ndarray]:
    windows = sliding_window_view(features, (size, size), axis=(0, 1))[::step, ::step]
    return [covariances(row.reshape(*row.shape[:2], -1)) for row in windows]


def _face_covariances(image: np.ndarray) -> list[np.ndarray]:
    planes = [*np.indices(image.shape[:2]), _grey(image), *_gabor_magnitudes(image)]
    return _window_covariances(np.moveaxis(np.array(planes), 0, -1), 60, 15)


def _gradient_magnitude(image: np.ndarray) -> np.ndarray:
    grey = _grey(image)
    return cv2.magnitude(cv2.Sobel(grey, -1, 1, 0, ksize=1), cv2.Sobel(grey, -1, 0, 1, ksize=1))


def _hog(image: np.ndarray) -> Call:
    whole_cells = tuple(side // 8 * 8 for side in image.shape[1::-1])
    return partial(cv2.HOGDescriptor(whole_cells, (16, 16), (8, 8), (8, 8), 9).compute, image)


def _resize(cells: np.ndarray, shape: tuple[int, int]) -> Call:
    planes = [np.ascontiguousarray(plane) for plane in np.moveaxis(cells, 2, 0)]
    return lambda: [cv2.resize(x, shape[::-1], interpolation=cv2.INTER_AREA) for x in planes]


def _faces(image: np.ndarray) -> Call:
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")
    return partial(cascade.detectMultiScale, image, minSize=(36, 36))


def people(image: np.ndarray) -> Call:
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    return partial(hog.detectMultiScale, image)


def suppress(boxes: np.ndarray, scores: np.ndarray) -> Call:
    corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return partial(cv2.dnn.NMSBoxes, corners_and_sizes, scores, 0, 0.5)


def _spectrum(method: str, Y: np.ndarray, array: SensorArray, n_sources: int) -> Call:
    """The peer works on spectra, so the snapshots are its bin 1, at a wavelength of one metre."""
    azimuths = np.radians(array.dictionary().angles)
    finder = pyroomacoustics.doa.algorithms[method](
        array.positions.T[:2], 2 * 343, 2, num_src=n_sources, azimuth=azimuths
    )
    return partial(finder.locate_sources, np.stack([Y, Y], axis=1), freq_bins=[1])


OF: dict[str, tuple[str, Callable[..., Call]]] = {
    "logdet_divergence": ("pyRiemann", _as_is(distance.distance_kullback)),
    "jeffreys_divergence": ("pyRiemann", _as_is(distance.distance_kullback_sym)),
    "stein_divergence": ("pyRiemann", _as_is(distance.distance_logdet)),
    "geodesic_distance": ("pyRiemann", _as_is(distance.distance_riemann)),
    "log_euclidean_distance": ("pyRiemann", _as_is(distance.distance_logeuclid)),
    "log_vectors": ("pyRiemann", _as_is(tangent_space, Cref=np.eye(5))),
    "random_atoms": ("pyRiemann", _as_is(make_matrices, n_dim=5, kind="spd")),
    "DictionaryClassifier.fit": (
        "pyRiemann's tangent space, other method",
        _as_is(TSClassifier().fit),
    ),
    "texture_features": ("OpenCV", _as_is(_texture_features)),
    "face_features": ("OpenCV", _as_is(_gabor_magnitudes)),
    "region_covariances": ("pyRiemann", _as_is(_window_covariances)),
    "texture_covariances": (
        "OpenCV and pyRiemann",
        _as_is(lambda x: _window_covariances(np.moveaxis(np.array(_texture_features(x)), 0, -1))),
    ),
    "face_covariances": ("OpenCV and pyRiemann", _as_is(_face_covariances)),
    "FaceDetector.detect": ("OpenCV's Haar cascade, other method", _faces),
    "find_modes": ("scikit-image", _as_is(skimage.feature.peak_local_max, exclude_border=False)),
    "gradient_magnitude": ("OpenCV", _as_is(_gradient_magnitude)),
    "fhog": ("OpenCV's HOG", _hog),
    "resize": ("OpenCV", _resize),
    "Detector.detect": ("OpenCV's HOG detector, other method", people),
    "beamforming": ("pyroomacoustics SRP", partial(_spectrum, "SRP")),
    "music": ("pyroomacoustics", partial(_spectrum, "MUSIC")),
}
