from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize

from sparsebook import detection, pyramid
from sparsebook.compute import limit_threads
from sparsebook.datasets.boxes import load_inria
from sparsebook.datasets.photos import street_frames
from sparsebook.detection import features
from sparsebook.detection._machinery.filters import correlate, solve_svm
from sparsebook.detection.parts import distance_transform
from sparsebook.images import MAX_PIXELS, read_image
from sparsebook.pyramid import pyramids
from sparsebook.storage import save_arrays

STREET = pyramid.resize(street_frames()[600], (864, 1152)).round().astype(np.uint8)
# Model-labelled: a point on the torso of each of the six people in that frame.
PEOPLE = np.array([[293, 270], [858, 365], [1027, 380], [975, 530], [690, 520], [450, 760]])
POOLS = [
    features.single_cells,
    features.rectangles,
    features.haar_features,
    features.cell_contrasts,
]


def people_in(boxes):
    inside = (boxes[:, None, :2] < PEOPLE) & (boxes[:, None, 2:] > PEOPLE)
    return int(inside.all(axis=2).any(axis=0).sum())


@pytest.mark.parametrize("fast", [True, False])
def test_the_six_best_acf_detections_are_the_six_people(fast):
    found = detection.load("acf").detect(STREET, fast=fast)
    assert people_in(found.boxes[:6]) == 6
    assert (np.diff(found.scores) <= 0).all()


@pytest.mark.parametrize("name", detection.SHIPPED)
def test_each_shipped_detector_finds_people_and_survives_saving(name, tmp_path):
    detector = detection.load(name)
    found = detector.detect(STREET)
    assert people_in(found.boxes[:8]) >= (3 if name == "haar" else 5)
    detector.save(tmp_path / "copy.npz")
    assert (tmp_path / "copy.npz").stat().st_size < 2e6
    with limit_threads(1):
        again = detection.load(tmp_path / "copy.npz").detect(STREET)
    np.testing.assert_array_equal(again.boxes, found.boxes)
    np.testing.assert_array_equal(again.scores, found.scores)


@pytest.mark.parametrize("name", detection.SHIPPED)
def test_small_and_flat_images_give_no_detections(name):
    detector = detection.load(name)
    for shape in [(1, 1), (49, 300), (300, 20)]:
        assert detector.detect(STREET[: shape[0], : shape[1]]).boxes.shape == (0, 4)
    for shape in [(100, 41), (101, 43), (203, 333)]:
        assert (detector.detect(np.full(shape, 0.5)).scores < detector.threshold).all()


def test_upsampling_finds_smaller_people():
    small, acf = pyramid.resize(STREET, (346, 461)) / 255, detection.load("acf")
    counts = [people_in(2.5 * acf.detect(small, upsample=up).boxes[:6]) for up in (0, 1)]
    assert counts[0] <= 3 and counts[1] >= 5


def test_crosstalk_keeps_the_people_and_their_scores_but_fewer_windows():
    acf = detection.load("acf")
    levels = acf.window.pyramid(STREET)
    plain, quick = acf.scan(levels), acf.with_crosstalk().scan(levels)
    assert len(quick) < len(plain) / 2
    assert np.isin(quick.scores, plain.scores).all()
    assert people_in(acf.suppress(quick).boxes[:6]) == 6


def test_shipped_acf_meets_its_miss_rate_on_inria(benchmark_data):
    test, acf = load_inria("test"), detection.load("acf")
    found = [acf.detect(read_image(file)) for file in test.files]
    assert detection.evaluate(found, test.boxes, aspect=0.41).log_average_miss_rate <= 0.19


def test_a_foreign_pyramid_is_refused():
    with pytest.raises(ValueError, match="other channels"):
        detection.load("acf").scan(pyramid.feature_pyramid(STREET, features="intensity"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (detection.Boosting, {"n_trees": 32}),
        (detection.Boosting, {"n_trees": ()}),
        (detection.Boosting, {"n_trees": (1.5,)}),
        (detection.Boosting, {"depth": 0}),
        (detection.Boosting, {"sampled": np.nan}),
        (detection.LinearSVM, {"cost": -1}),
        (detection.LatentSVM, {"n_parts": 0}),
        (detection.Recipe, {"learner": "svm"}),
        (detection.Recipe, {"overlap": 7}),
    ],
)
def test_an_impossible_setting_is_refused_by_name(kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kind(**options)


def test_unusable_model_files_are_explained(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(ValueError, match="acf"):
        detection.load("yolo")
    acf = detection.load("acf")
    acf.save(path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(ValueError, match="truncated"):
        detection.load(path)
    save_arrays(path, "detector", {}, {})
    with pytest.raises(ValueError, match="damaged"):
        detection.load(path)
    arrays, settings = acf.to_arrays()
    save_arrays(path, "detector", arrays | {"places": arrays["places"] + 99}, settings)
    with pytest.raises(ValueError, match="damaged"):
        detection.load(path)


@pytest.mark.parametrize(("pool", "depth"), list(zip(POOLS, (2, 2, 2, 3), strict=True)))
def test_the_scan_equals_the_trees_on_each_window(pool, depth):
    rng, window = np.random.default_rng(0), detection.Window((24, 16), (8, 6))
    levels = window.pyramid(skimage.data.astronaut()[:320, :300])
    windows = sliding_window_view(levels.levels[0], (8, 6, 10))[:, :, 0]
    samples = rng.permutation(windows.reshape(-1, 8, 6, 10))
    boosting = detection.Boosting((39,), depth, pool)
    cascade = boosting.fit(samples[:200], samples[200:400], rng=rng)
    running = cascade.running_scores(windows.reshape(-1, 8, 6, 10))
    expected = np.where(running.min(axis=1) > -1, running[:, -1], np.nan)
    scanned = np.full(windows.shape[:2], np.nan)
    rows, columns, scores = cascade.scan(levels, 0, window).T
    scanned[rows.astype(int), columns.astype(int)] = scores
    assert 0.05 < np.isnan(expected).mean() < 0.95
    # Rounding may tip a feature that lies on its threshold.
    assert np.isclose(scanned.ravel(), expected, atol=1e-4, equal_nan=True).mean() > 0.995


def test_rectangle_features_are_sums_and_haar_features_ignore_brightness():
    rng, shape = np.random.default_rng(0), (7, 5, 2)
    window = rng.random((1, *shape))
    pool = features.rectangles(shape, rng)
    sums = [window[0, r0:r1, c0:c1, k].sum() for (r0, c0, k), *_, (r1, c1, _) in pool.places]
    np.testing.assert_allclose(pool.values(window)[:, 0], sums, atol=1e-4)
    haar = features.haar_features(shape, rng)
    assert not haar.values(np.ones((1, *shape))).any()


def test_a_stump_has_the_least_weighted_error():
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(1, 9, (30, 2, 2, 3)), rng.integers(0, 8, (60, 2, 2, 3))
    stump = detection.Boosting((1,), depth=1, final_lift=0).fit(positives, negatives, rng=rng)
    votes = [stump.running_scores(group) > 0 for group in (positives, negatives)]
    errors = [
        ((positives < cut).mean(axis=0) + (negatives >= cut).mean(axis=0)) / 2 for cut in range(10)
    ]
    error = (1 - votes[0].mean() + votes[1].mean()) / 2
    assert error == pytest.approx(np.minimum(errors, 1 - np.array(errors)).min())
    assert abs(stump.leaves) == pytest.approx(0.5 * np.log((1 - error) / error))


def test_a_crop_has_the_features_of_the_window_at_its_box():
    window = detection.Window((100, 40), (33, 16))
    levels = window.pyramid(STREET)
    box = window.boxes(np.array([[70, 200]]), levels.cell_sizes[0])[0]
    described = window.describe(window.crop(STREET, box))
    expected = levels.levels[0][70:103, 200:216]
    assert np.linalg.norm(described - expected) < 0.01 * np.linalg.norm(expected)


def test_the_part_models_scan_agrees_with_placing_parts_in_a_crop():
    dpm, image = detection.load("dpm"), STREET[256:512, 768:1024]
    levels = dpm.window.pyramid(image, fast=False)
    index = list(levels.scales).index(1)
    best = max(dpm.scorer.scan(levels, index, dpm.window), key=lambda hit: hit[2])
    box = dpm.window.boxes(best[None, :2], levels.cell_sizes[index])[0]
    window = dpm.window.describe(dpm.window.crop(image, box))[None]
    unenlarged = replace(dpm.window, finer_octaves=0)  # so that the root is not resampled twice
    window["root"] = unenlarged.describe(unenlarged.crop(image, box))
    assert dpm.scorer.place(window)[1][0] == pytest.approx(best[2], abs=0.01)


@given(st.integers(3, 60), st.integers(4, 60), st.integers(1, 4))
def test_correlation_is_a_dot_product_at_each_place(rows, columns, n_filters):
    rng = np.random.default_rng(0)
    maps, filters = rng.random((rows, columns, 2)), rng.random((n_filters, 3, 4, 2))
    windows = sliding_window_view(maps, (3, 4, 2))[:, :, 0]
    expected = np.einsum("rcijk,fijk->frc", windows, filters)
    np.testing.assert_allclose(correlate(maps, filters), expected, rtol=1e-5)


@given(st.integers(1, 90), st.floats(0.001, 3), st.floats(-1, 1))
def test_distance_transform_equals_brute_force(n, a, b):
    values, places = np.random.default_rng(n).normal(size=(3, n)), np.arange(-3, n + 3, 2)
    moves = np.arange(n) - places[:, None]
    expected = (values[:, None] - a * moves**2 - b * moves).max(axis=2)
    np.testing.assert_allclose(distance_transform(values, places, a, b), expected, atol=1e-4)


def test_svm_reaches_the_optimum_of_an_independent_solver_within_its_bounds():
    rng, signs = np.random.default_rng(0), np.repeat([1, -1], 15)
    samples = (rng.normal(size=(30, 3)) + signs[:, None] * [1, -1, 0]).astype(np.float32)
    lower = np.array([-99, 0.2, -99])

    def objective(weights, bias):
        hinge = (1 - signs * (samples @ weights + bias)).clip(0)
        return (weights @ weights + (bias / 10) ** 2) / 2 + 0.5 * hinge.sum()

    weights, bias, _ = solve_svm(samples, 15, 0.5, rng, lower)
    best = minimize(
        lambda v: (v[:3] @ v[:3] + (v[3] / 10) ** 2) / 2 + 0.5 * v[4:].sum(),
        np.ones(34),
        bounds=[(low, None) for low in (*lower, None, *[0] * 30)],
        constraints={"type": "ineq", "fun": lambda v: signs * (samples @ v[:3] + v[3]) - 1 + v[4:]},
    )
    assert weights[1] == pytest.approx(0.2)
    assert objective(weights, bias) == pytest.approx(best.fun, rel=0.011)


def test_the_level_limit_admits_the_largest_image_for_every_detector(monkeypatch):
    image, scale = np.zeros((200, 160, 3), np.uint8), MAX_PIXELS // (200 * 160)
    # Both limits shrink by one factor, each in the module that reads it.
    monkeypatch.setattr("sparsebook.images.MAX_PIXELS", MAX_PIXELS // scale)
    monkeypatch.setattr(pyramids, "MAX_LEVEL_PIXELS", pyramids.MAX_LEVEL_PIXELS // scale)
    for name in detection.SHIPPED:
        assert detection.load(name).detect(image).boxes.shape[1] == 4
    with pytest.raises(ValueError, match="would enlarge"):
        detection.load("dpm").detect(image, upsample=1)


@pytest.mark.parametrize("turned", [False, True])
def test_a_large_picture_in_pieces_gives_the_people_of_the_whole(turned, monkeypatch):
    dpm = detection.load("dpm")
    giant = pyramid.resize(STREET[280:460, 800:915], (1150, 736)).astype(np.uint8)
    image = np.full((1500, 1200, 3) if turned else (1200, 1500, 3), 128, np.uint8)
    image[:1150, :736], image[-1200:-900, -400:] = giant, STREET[250:550, 752:]
    whole = dpm.detect(image)
    monkeypatch.setattr("sparsebook.detection.detector._MOST_PIXELS_AT_ONCE", 1000)
    pieces, sure = dpm.detect(image), whole[whole.scores > 0.5]
    assert np.ptp(sure.boxes[:, 3] - sure.boxes[:, 1]) > 700
    assert (detection.overlaps(sure.boxes, pieces[pieces.scores > 0].boxes).max(axis=1) > 0.7).all()
    assert (
        detection.overlaps(pieces[pieces.scores > 0.5].boxes, whole.boxes).max(axis=1) > 0.7
    ).all()


@pytest.mark.parametrize(
    ("name", "array", "damage"),
    [
        ("dpm", "parts", lambda x: x * np.nan),
        ("dpm", "springs", lambda x: 0 * x),
        ("dpm", "anchors", lambda x: x + 99),
        ("dpm", "root", lambda x: x[1:]),
        ("dpm", "parts", lambda x: x[..., 1:]),
        ("hog", "weights", lambda x: x[:, 1:]),
        ("hog", "bias", lambda x: np.nan),
        ("acf", "thresholds", lambda x: x * np.nan),
        ("acf", "leaves", lambda x: x[1:]),
    ],
)
def test_a_model_with_nan_or_the_wrong_shape_does_not_load(name, array, damage, tmp_path):
    arrays, settings = detection.load(name).to_arrays()
    save_arrays(tmp_path / "m.npz", "detector", arrays | {array: damage(arrays[array])}, settings)
    with pytest.raises(ValueError, match="damaged"):
        detection.load(tmp_path / "m.npz")


@pytest.mark.parametrize("width", [16, 20, 36, 52, 76])
def test_every_window_of_a_narrow_level_is_scanned_once(width):
    window, rng = detection.Window((24, 16), (6, 4)), np.random.default_rng(0)
    levels = window.pyramid(skimage.data.astronaut()[:40, :width])
    windows = sliding_window_view(levels.levels[0], (6, 4, 10)).reshape(-1, 6, 4, 10)
    boosting = detection.Boosting((6,), draw_per_node=True, trimmed=0, final_lift=9)
    cascade = boosting.fit(*rng.random((2, 50, 6, 4, 10)) / 2, rng=rng)
    expected = cascade.running_scores(windows)[:, -1]
    np.testing.assert_allclose(cascade.scan(levels, 0, window)[:, 2], expected, rtol=1e-5)
