from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import maximum_filter
from skimage import data

from sparsebook import spd
from sparsebook.datasets.faces import bundled_faces, portraits
from sparsebook.datasets.textures import load_mosaic
from sparsebook.experiments.spd.textures import uniform_blocks


def test_score_is_equation_19_and_only_the_gaussian_ignores_scale():
    residuals = np.array([1.0, 5.0])  # their standard deviation is 2
    assert_allclose(spd.face_score(residuals), np.exp(-0.5 * (residuals / 4) ** 2))
    assert_allclose(
        spd.face_score(7 * residuals, gaussian=True), np.exp(-0.5 * (residuals / 2) ** 2)
    )
    assert_array_equal(spd.face_score([3.0, 3.0]), 0)


def test_a_mode_is_found_between_grid_points():
    rows, columns = np.indices((9, 9))
    positions, _ = spd.find_modes(-((rows - 3.3) ** 2) - 2 * (columns - 5.6) ** 2)
    assert_allclose(positions, [[3.3, 5.6]])


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (6, 1), (2, 2), (13, 17), (0, 4)])
def test_modes_are_the_points_that_no_neighbour_exceeds(shape):
    scores = np.random.default_rng(0).random(shape)
    positions, peaks = spd.find_modes(scores)
    highest = scores == maximum_filter(scores, 3)
    assert_array_equal(positions.round(), np.argwhere(highest))
    assert_array_equal(peaks, scores[highest])


@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_a_map_with_holes_is_refused(hole):
    with pytest.raises(ValueError, match="NaN or infinite"):
        spd.find_modes([[0, 1, hole]])


@pytest.mark.parametrize(
    ("name", "nose", "sizes"), [("Collins", (224, 127), None), ("Hopper", (265, 225), [240])]
)
def test_shipped_detector_puts_its_best_box_on_the_face(name, nose, sizes):
    box = spd.FaceDetector.load().detect(portraits()[name], sizes=sizes).boxes[0]
    assert np.linalg.norm((box[:2] + box[2:]) / 2 - nose) < (box[2] - box[0]) / 4


def test_skipping_hopeless_windows_changes_no_detection():
    detect = partial(spd.FaceDetector.load().detect, portraits()["Collins"], sizes=[90, 120])
    quick, whole = detect(threshold=-0.5), detect(threshold=-np.inf)
    assert len(quick.scores) > 1
    assert_allclose(quick.boxes, whole.boxes[whole.scores >= -0.5])
    assert_allclose(quick.scores, whole.scores[whole.scores >= -0.5])


@pytest.mark.parametrize("shape", [(1, 1), (20, 500), (100, 100)])
def test_tiny_and_blank_images_hold_no_faces(shape):
    assert spd.FaceDetector.load().detect(np.zeros(shape)).boxes.shape == (0, 4)


def test_trained_detectors_prefer_faces_and_survive_saving(tmp_path):
    faces, backgrounds = bundled_faces(), [data.coffee(), data.rocket()] * 4
    for model in (spd.DictionaryLearning, spd.DictionaryClassifier):
        spd.FaceDetector(model(3, n_iter=5, random_state=0)).fit(
            faces[:30], backgrounds, rng=0
        ).save(tmp_path / "faces.npz")
        detector = spd.FaceDetector.load(tmp_path / "faces.npz")
        on_faces = [detector.score_map(face, 25).item() for face in faces[-10:]]
        assert np.median(on_faces) > np.median(detector.score_map(data.brick(), 120))


def test_mosaic_1_has_the_123_blocks_behind_table_1(benchmark_data):
    assert len(uniform_blocks(load_mosaic(1))[1]) == 123
