import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.ndimage import correlate1d
from scipy.signal import fftconvolve
from skimage import data

from sparsebook import spd


def directly(features, size, step):
    windows = sliding_window_view(features, (size, size), axis=(0, 1))[::step, ::step]
    samples = windows.reshape(*windows.shape[:3], -1)
    centred = samples - samples.mean(axis=-1, keepdims=True)
    return centred @ centred.swapaxes(-1, -2) / (size * size - 1)


@given(st.integers(2, 20), st.integers(3, 40), st.integers(1, 4), st.integers(20, 170))
def test_every_window_matches_its_direct_covariance(size, step, n, height):
    features = np.random.default_rng(size).random((height, 141, n))
    found = spd.region_covariances(features, size, step, ridge=False)
    assert_allclose(found, directly(features, size, step), atol=1e-11)


def test_faint_texture_survives_on_a_large_bright_image():
    features = 1e6 + 1e-2 * np.random.default_rng(0).standard_normal((2000, 2000, 2))
    features[:1000] *= 3
    found = spd.region_covariances(features, 16, 16, ridge=False)
    assert_allclose(found[-4:, -4:], directly(features[-64:, -64:], 16, 16), atol=1e-12)


def test_texture_descriptors_are_covariances_of_the_papers_features():
    image = data.gravel()[:200, :300] / 255
    responses = [
        np.abs(correlate1d(image, taps, axis, mode="mirror"))
        for taps in ([-1, 0, 1], [-1, 2, -1])
        for axis in (1, 0)
    ]
    features = np.dstack([image, *responses])
    assert_allclose(spd.texture_features(image), features, atol=1e-15)
    assert_allclose(
        spd.texture_covariances(image), directly(features, 32, 16), rtol=2e-6, atol=2e-10
    )


@pytest.mark.parametrize("describe", [spd.texture_covariances, spd.face_covariances])
def test_flat_ramp_and_saturated_images_give_usable_descriptors(describe):
    ramp = np.tile(np.linspace(0, 1, 100), (100, 1))
    for image in (np.ones((100, 100)), np.zeros((100, 100)), ramp, ramp > 0.5):
        S = describe(image)
        assert spd.sparse_code(S, [np.eye(S.shape[-1])]).converged.all()


def test_every_image_type_gives_the_same_descriptors():
    image = data.brick()[:64, :80]
    opaque = np.dstack([image] * 3 + [np.full_like(image, 255)])
    for variant in (image / 255, image * np.uint16(257), opaque, opaque[..., :3], image.tolist()):
        assert_allclose(
            spd.texture_covariances(variant), spd.texture_covariances(image), atol=1e-12
        )


def test_small_images_have_no_windows():
    assert spd.texture_covariances(np.zeros((1, 100))).shape == (0, 5, 5, 5)


def test_face_descriptors_ignore_brightness_and_nearly_ignore_contrast():
    image = data.camera()[100:220, 180:300] / 255
    S = spd.face_covariances(image)
    assert S.shape == (5, 5, 19, 19)
    assert spd.geodesic_distance(spd.face_covariances(0.3 + 0.6 * image), S).max() < 0.3


@pytest.mark.parametrize("shape", [(20, 17), (33, 48), (61, 101)])
def test_gabor_features_are_those_of_two_dimensional_filters(shape):
    image, (y, x) = np.random.default_rng(0).random(shape), np.indices((31, 31)) - 15
    features = spd.face_features(image)
    for index in range(16):
        wavelength, angle = 6 * (1 + index // 8), index % 8 * np.pi / 8
        envelope = np.exp(-2 * (x**2 + y**2) / wavelength**2)
        wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength)
        gabor = envelope / envelope.sum() * (wave - np.average(wave, weights=envelope))
        expected = abs(fftconvolve(np.pad(image, 15, mode="reflect"), gabor, mode="valid"))
        assert_allclose(features[..., 3 + index], expected, atol=1e-6)


def test_gabor_features_respond_to_their_own_orientation():
    stripes = 0.5 + 0.5 * np.cos(2 * np.pi * np.indices((60, 60)) / 6)
    assert [spd.face_features(image)[30, 30, 3:].argmax() for image in stripes] == [4, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spd.texture_covariances(data.brick().astype(float)), "divide it by 255"),
        (lambda: spd.texture_covariances(data.brick(), step=0), "step"),
        (lambda: spd.region_covariances(np.zeros((5, 400, 400))), "moveaxis"),
        (lambda: spd.region_covariances(np.full((40, 40, 2), np.nan)), "NaN"),
        (lambda: spd.face_covariances(np.zeros((2000, 2000)), step=1), "larger step"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
