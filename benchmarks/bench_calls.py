"""Every public function and estimator, on one thread: time, and peak memory with the result.

The three sizes follow each name. Matrices are 5×5, pictures are 8-bit colour tiles of a photograph,
and arrays are half-wavelength lines. A gain in bold falls short of 2, and one below 1 is a loss.
Where a peer has no single call for the job, `peers.py` puts one together from its parts. A peer
marked "other method" answers the same question by another algorithm, so its answers differ.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import peers
from harness import Sizes, best_time, peak_megabytes
from skimage import data

from sparsebook import detection, doa, pyramid, spd
from sparsebook.compute import limit_threads

Call = Callable[[], object]
Calls = dict[str, Call | tuple[Call, str, Call]]  # ours, or ours with a peer's name and call


def run() -> Iterator[Sizes]:
    warnings.simplefilter("ignore")
    families = [
        (matrices, "matrices", (50, 500, 5000)),
        (estimators, "matrices", (50, 500, 5000)),
        (descriptors, "pixels", (30_000, 300_000, 3_000_000)),
        (pyramids, "pixels", (30_000, 300_000, 3_000_000)),
        (boxes, "boxes", (100, 1000, 10_000)),
        (sensors, "sensors", (4, 8, 80)),
        (snapshots, "snapshots", (20, 200, 2000)),
    ]
    with limit_threads(1):
        for family, unit, sizes in families:
            by_size = [family(size) for size in sizes]
            for name in by_size[0]:
                task = f"`{name}`: {' / '.join(map(_short, sizes))} {unit}"
                yield _measure(task, [calls[name] for calls in by_size])


def _measure(task: str, entries: list) -> Sizes:
    quick = partial(best_time, budget=0.05, repeats=1)
    has_peer = isinstance(entries[0], tuple)
    ours = [entry[0] if has_peer else entry for entry in entries]
    peer = (entries[0][1], [quick(entry[2]) for entry in entries]) if has_peer else ()
    return Sizes(task, [quick(call) for call in ours], list(map(peak_megabytes, ours)), *peer)


def _short(count: int) -> str:
    return (
        f"{count // 10**6}M"
        if count >= 10**6
        else f"{count // 1000}k"
        if count >= 1000
        else f"{count}"
    )


def _beside_peers(functions: list[Callable], *arguments: object) -> Calls:
    """Each function on the `arguments`, with its peer from `peers.OF` if it has one."""
    calls: Calls = {}
    for function in functions:
        name, ours = function.__qualname__, partial(function, *arguments)
        label, peer = peers.OF.get(name, ("", None))
        calls[name] = (ours, label, peer(*arguments)) if peer else ours
    return calls


def matrices(count: int) -> Calls:
    atoms = spd.random_atoms(8, rng=0)
    S, others = (spd.random_mixtures(atoms, count, rng=seed) for seed in (1, 2))
    measures = [
        *(spd.logdet_divergence, spd.jeffreys_divergence, spd.stein_divergence),
        *(spd.geodesic_distance, spd.log_euclidean_distance),
    ]
    return (
        _beside_peers(measures, S, others)
        | _beside_peers([spd.log_vectors], S)
        | _beside_peers([spd.sparse_code], S, atoms)
        | _beside_peers([spd.reconstruct], spd.sparse_code(S, atoms).coefficients, atoms)
        | _beside_peers([spd.random_atoms], count)
        | _beside_peers([spd.random_mixtures], atoms, count)
        | _beside_peers([spd.sample_covariances], S, 100)
    )


def estimators(count: int) -> Calls:
    S = spd.random_mixtures(spd.random_atoms(8, rng=0), count, rng=1)
    y = S[:, 0, 1] > np.median(S[:, 0, 1])
    learner = partial(spd.DictionaryLearning, random_state=0, progress=False)
    classifier = partial(spd.DictionaryClassifier, random_state=0, progress=False)
    few = S[:50], y[:50]
    fitted = [
        learner().fit(*few).transform,
        classifier().fit(*few).predict,
        spd.LogEuclideanSparseClassifier().fit(*few).predict,
    ]
    neighbours = spd.GeodesicNeighbours().fit(*few)
    return {
        "DictionaryLearning.fit": lambda: learner().fit(S),
        "DictionaryLearning.partial_fit": lambda: learner().partial_fit(S),
        **_beside_peers([classifier().fit], S, y),
        **{f"{type(f.__self__).__name__}.{f.__name__}": partial(f, S) for f in fitted},
        "GeodesicNeighbours.predict": (
            partial(neighbours.predict, S),
            "pyRiemann",
            partial(peers.KNearestNeighbor().fit(*few).predict, S),
        ),
        "choose_n_atoms": partial(spd.choose_n_atoms, S, (2, 4, 8), rng=0),
    }


def _picture(pixels: int) -> np.ndarray:
    side = round(pixels**0.5)
    return np.tile(data.astronaut(), (4, 4, 1))[:side, :side].copy()


def descriptors(pixels: int) -> Calls:
    image = _picture(pixels)
    of_images = [
        *(spd.texture_features, spd.texture_covariances, spd.face_features, spd.face_covariances),
        spd.FaceDetector.load().detect,
    ]
    scores = np.random.default_rng(0).random(image[::15, ::15, 0].shape)
    return (
        _beside_peers(of_images, image)
        | _beside_peers([spd.region_covariances], spd.texture_features(image))
        | _beside_peers([spd.face_score, spd.find_modes], scores)
    )


def pyramids(pixels: int) -> Calls:
    image = _picture(pixels)
    of_images = [
        *(pyramid.channels, pyramid.gradient_magnitude, pyramid.fhog, pyramid.feature_pyramid),
        detection.load().detect,
    ]
    cells = pyramid.channels(image)
    return (
        _beside_peers(of_images, image)
        | _beside_peers([pyramid.resize], cells, (len(cells) * 3 // 4,) * 2)
        | _beside_peers([pyramid.fit_power_law], [image])
    )


def boxes(count: int) -> Calls:
    rng = np.random.default_rng(0)
    corners = rng.random((count, 2)) * 1000
    found = detection.Detections(np.hstack([corners, corners + 80]), rng.random(count))
    suppress = partial(detection.suppress, overlap=0.5, relative_to="union")
    return {
        "suppress": (
            partial(suppress, found.boxes, found.scores),
            "OpenCV",
            peers.suppress(found.boxes, found.scores),
        ),
        **_beside_peers([detection.overlaps], found.boxes, found.boxes[:20]),
        **_beside_peers([detection.with_aspect], found.boxes, 0.41),
        **_beside_peers([detection.evaluate], [found], [found.boxes[:20]]),
    }


def _finders(n_sensors: int, n_snapshots: int, functions: list[Callable]) -> Calls:
    array = doa.uniform_linear(n_sensors)
    Y = doa.simulate(array, [62, 100], snr_db=0, n_snapshots=n_snapshots, random_state=0)
    return _beside_peers(functions, Y, array, 2) | _beside_peers([doa.count_sources], Y, array)


def sensors(count: int) -> Calls:
    finders = [
        *(doa.beamforming, doa.capon, doa.music, doa.root_music, doa.l1_svd, doa.l1_joint),
        *(doa.weighted_l1, doa.sparse_bayesian, doa.maximum_likelihood, doa.locate),
    ]
    array = doa.uniform_linear(count)
    grid, scenario = array.dictionary().angles, doa.Scenario(array, [62, 100])
    A, Y = array.steering(grid), scenario.simulate(0)[:, :2]
    penalty = 0.2 * doa.max_penalty(A, Y)
    return {
        **_finders(count, 25 * count, finders),
        **_beside_peers([doa.uniform_linear, doa.uniform_circular], count),
        **_beside_peers([array.steering], grid),
        **_beside_peers([doa.angle_between], grid, 90),
        **_beside_peers([doa.cramer_rao_bound], array, [62, 100]),
        **_beside_peers([doa.max_penalty], A, Y),
        "group_lasso": partial(doa.group_lasso, A, Y, penalty=penalty),
        "group_lasso_path": partial(
            doa.group_lasso_path, A, Y, penalties=penalty * np.geomspace(5, 0.05, 20)
        ),
        "sweep": partial(doa.sweep, {"": doa.l1_svd}, [scenario], n_trials=20, progress=False),
    }


def snapshots(count: int) -> Calls:
    simulate = partial(doa.simulate, doa.uniform_linear(8), [62, 100], n_snapshots=count)
    return {"simulate": simulate} | _finders(8, count, [doa.music, doa.l1_joint, doa.locate])
