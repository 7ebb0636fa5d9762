import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import polar
from scipy.ndimage import correlate

from sparsebook.detection import RECIPES, Refining, Window, load
from sparsebook.detection.examples import Examples
from sparsebook.detection.refiner import Network, descend
from sparsebook.storage import save_arrays


def test_a_layer_is_a_strided_correlation_with_zeros_outside():
    rng = np.random.default_rng(0)
    network = Network.random((7, 6, 3), (5, 2), (2,), rng)
    network.layers[0][-1] = rng.normal(size=5)
    window = rng.normal(size=(7, 6, 3))
    filters, biases = network.layers[0][:-1].T.reshape(5, 3, 3, 3), network.layers[0][-1]
    maps = np.dstack([correlate(window, f, mode="constant")[::2, ::2, 1] for f in filters])
    expected = np.maximum(maps + biases, 0).ravel() @ network.layers[1][:-1]
    assert_allclose(network(window[None])[0], expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(8, 4, 2), (7, 9, 3), (1, 2, 1)])
def test_the_gradient_agrees_with_finite_differences(shape):
    rng = np.random.default_rng(1)
    strides = (2, 1, 2)
    start = Network.random(shape, (4, 5, 3, 6, 2), strides, rng).layers
    layers = [layer + rng.normal(0, 0.1, layer.shape) for layer in start]
    network = Network(tuple(layers), strides)
    windows, slope = rng.normal(size=(5, *shape)), rng.normal(size=(5, 2))
    gradients = network.backward(list(network.forward(windows)), slope)
    for layer, gradient in zip(layers, gradients, strict=True):
        nudge, before = 1e-8 * rng.normal(size=layer.shape), network(windows)
        layer += nudge
        change = np.vdot(network(windows) - before, slope)
        assert change == pytest.approx(np.vdot(gradient, nudge), rel=1e-4, abs=1e-14)


def test_a_step_follows_the_orthogonal_factor_of_the_gradient():
    gradient = np.random.default_rng(2).normal(size=(30, 4))
    layer = np.zeros_like(gradient)
    descend(layer, np.zeros_like(gradient), gradient, rate=0.1, decay=0)
    assert_allclose(layer, -0.1 * polar(gradient)[0], atol=1e-4)


def test_undoing_a_miss_gives_back_the_object():
    window, box = Window((100, 41), (32, 16)), np.array([[30.0, 20, 112, 220]])
    examples = Examples([None], [box], [box[:0]], True, window, RECIPES["refined"], 0, False)
    places, misses = examples.missed_places(200, np.random.default_rng(3))
    mended = window.moved(places[:, 1:], misses)
    assert abs(places[:, [2, 4]] - [20, 220]).max() > 15
    assert_allclose(mended[:, [1, 3]], np.tile([20, 220], (200, 1)))
    assert_allclose(mended[:, [0, 2]].mean(axis=1), 71)


@pytest.mark.parametrize(
    "setting",
    [{"n_steps": 0}, {"rate": -1}, {"widths": (4, 4)}, {"strides": (0,)}, {"occluded": 7}],
)
def test_bad_settings_are_refused_before_any_training(setting):
    with pytest.raises(ValueError, match=next(iter(setting))[:4]):
        Refining(**setting)


@pytest.mark.parametrize("damage", ["missing", "short", "nan"])
def test_a_damaged_refiner_does_not_load(damage, tmp_path):
    arrays, settings = load().to_arrays()
    last = arrays.pop("refiner.layer5")
    if damage != "missing":
        arrays["refiner.layer5"] = last[1:] if damage == "short" else last * np.nan
    save_arrays(tmp_path / "model.npz", "detector", arrays, settings)
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model.npz")
