"""Time on one thread and peak memory (the result included), at a tenth of the usual size, the usual
size and ten times it. Matrices are 5×5, and pictures are tiled from a photograph. These rows have
no peer.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Row, best_time, peak_megabytes
from skimage import data

from sparsebook import detection, doa, pyramid, spd
from sparsebook.compute import limit_threads

Calls = dict[str, Callable[[], object]]


def run() -> Iterator[Row]:
    families = [
        (matrices, "matrices", 500),
        (pictures, "pixels", 300_000),
        (snapshots, "snapshots", 200),
        (boxes, "boxes", 1000),
    ]
    with limit_threads(1):
        for family, unit, usual in families:
            by_size = {size: family(size) for size in (usual // 10, usual, 10 * usual)}
            for name in by_size[usual]:
                for size, calls in by_size.items():
                    seconds = best_time(calls[name], budget=0.05, repeats=1)
                    task = f"`{name}`, {size:,} {unit}"
                    yield Row(task, seconds, megabytes=peak_megabytes(calls[name]))


def matrices(count: int) -> Calls:
    atoms = spd.random_atoms(8, rng=0)
    S = spd.random_mixtures(atoms, count, rng=1)
    y = S[:, 0, 1] > np.median(S[:, 0, 1])
    learner = partial(spd.DictionaryLearning, random_state=0, progress=False)
    classifier = spd.DictionaryClassifier(random_state=0, progress=False)
    return {
        "sparse_code": partial(spd.sparse_code, S, atoms),
        "log_vectors": partial(spd.log_vectors, S),
        "DictionaryLearning.fit": lambda: learner().fit(S),
        "DictionaryLearning.partial_fit": lambda: learner().partial_fit(S),
        "DictionaryClassifier.fit": partial(classifier.fit, S, y),
        "GeodesicNeighbours.predict, against 50": partial(
            spd.GeodesicNeighbours().fit(S[:50], y[:50]).predict, S
        ),
    }


def pictures(pixels: int) -> Calls:
    side = round(pixels**0.5)
    image = np.tile(data.astronaut(), (4, 4, 1))[:side, :side].copy()
    calls = {
        "texture_covariances": spd.texture_covariances,
        "face_covariances": spd.face_covariances,
        "FaceDetector.detect": spd.FaceDetector.load().detect,
        "channels": pyramid.channels,
        "fhog": pyramid.fhog,
        "feature_pyramid": pyramid.feature_pyramid,
        "fit_power_law": lambda image: pyramid.fit_power_law([image]),
        "Detector.detect": detection.load().detect,
    }
    return {name: partial(function, image) for name, function in calls.items()}


def snapshots(count: int) -> Calls:
    array = doa.uniform_linear(8)
    simulate = partial(doa.simulate, array, [62, 75], n_snapshots=count, random_state=0)
    finders = (doa.count_sources, doa.l1_joint, doa.locate)
    return {"simulate": simulate} | {f.__name__: partial(f, simulate(), array) for f in finders}


def boxes(count: int) -> Calls:
    rng = np.random.default_rng(0)
    corners = rng.random((count, 2)) * 1000
    found = detection.Detections(np.hstack([corners, corners + 80]), rng.random(count))
    return {
        "suppress": partial(detection.suppress, found.boxes, found.scores),
        "evaluate": partial(detection.evaluate, [found], [found.boxes[:20]]),
    }
