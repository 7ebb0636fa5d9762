import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sparsebook import pyramid
from sparsebook.compute import limit_threads
from sparsebook.pyramid import ChannelType, feature_pyramid, fit_power_law, resize

PHOTO = skimage.data.astronaut()


def resampling_matrix(n_source, n_target):
    if n_target <= n_source:  # cut both into n_source × n_target slivers
        slivers = np.eye(n_source).repeat(n_target, axis=0)
        return slivers.reshape(n_target, n_source, n_source).mean(axis=1)
    centres = (np.arange(n_target) + 0.5) * n_source / n_target - 0.5
    return np.transpose([np.interp(centres, np.arange(n_source), row) for row in np.eye(n_source)])


def plain_resize(maps, shape):
    down, across = map(resampling_matrix, maps.shape[:2], shape)
    return np.einsum("ry,cx,yxk->rck", down, across, maps, optimize=True)


def blur(maps):
    return ndimage.convolve(maps, np.outer([1, 2, 1], [1, 2, 1])[..., None] / 16, mode="reflect")


@given(*[st.integers(1, 70)] * 4)
def test_resize_averages_areas_down_and_interpolates_up(height, width, rows, columns):
    maps = np.random.default_rng(0).random((height, width, 2))
    shape = (rows, columns)
    np.testing.assert_allclose(resize(maps, shape), plain_resize(maps, shape), atol=1e-5)


def test_resize_is_right_on_a_processor_without_vector_shuffles(tmp_path):
    code = (
        "import numpy as np; from sparsebook.pyramid import resize;"
        "print(*resize(np.arange(50.0)[None] ** 2, (1, 37))[0])"
    )
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings)
    expected = resampling_matrix(50, 37) @ np.arange(50) ** 2
    np.testing.assert_allclose(np.array(output.split(), float), expected, rtol=1e-5)


def test_level_counts_are_the_toolboxes():
    image = np.zeros((480, 640), np.uint8)
    assert len(feature_pyramid(image).levels) == 36
    assert len(feature_pyramid(image, min_size=(100, 41)).levels) == 19
    assert len(feature_pyramid(image, min_size=(481, 41)).levels) == 0


@given(st.integers(1, 260), st.integers(1, 260), st.integers(1, 12), st.integers(0, 1))
def test_levels_have_the_size_of_their_scale(height, width, per_octave, upsample):
    image = PHOTO[:height, :width]
    fast, exact = (
        feature_pyramid(image, fast=fast, per_octave=per_octave, upsample=upsample)
        for fast in (True, False)
    )
    assert (np.diff(fast.scales) < 0).all()
    assert exact.exact.all()
    for i, scale in enumerate(fast.scales):
        assert abs(fast.levels[i].shape[:2] - scale * np.array([height, width]) / 4).max() <= 0.5001
        assert np.isfinite(fast.levels[i]).all()
        if fast.exact[i]:
            np.testing.assert_allclose(fast.levels[i], exact.levels[i], atol=1e-5)


def test_approximated_levels_follow_the_formula():
    levels = feature_pyramid(PHOTO, exponents=0.3)
    expected = plain_resize(pyramid.channels(PHOTO), levels.levels[3].shape)
    expected = blur(expected) * levels.scales[3] ** -0.3
    np.testing.assert_allclose(levels.levels[3], expected, atol=1e-5)
    assert np.flatnonzero(levels.exact).tolist()[:4] == [0, 8, 16, 24]


def test_exact_levels_are_the_channels_of_the_resized_image():
    levels = feature_pyramid(PHOTO[:203, :301], fast=False, features="gradient", upsample=1)
    for level in levels.levels[:16:3]:
        expected = pyramid.gradient_magnitude(plain_resize(PHOTO[:203, :301] / 255, level.shape))
        np.testing.assert_allclose(level[..., 0], expected, atol=1e-5)


@pytest.mark.parametrize(("features", "tolerance"), [("acf", 0.12), ("fhog", 0.5)])
def test_fast_levels_are_close_to_exact_ones(features, tolerance):
    fast, exact = (feature_pyramid(PHOTO, fast=f, features=features) for f in (True, False))
    for ours, true in zip(fast.levels[:16], exact.levels[:16], strict=True):
        assert np.linalg.norm(ours - true) < tolerance * np.linalg.norm(true)


def test_late_normalisation_keeps_the_contrast_that_resizing_hog_loses():
    def contrast(features):
        fast, exact = (feature_pyramid(PHOTO, fast=f, features=features) for f in (True, False))
        return fast.levels[3][..., :27].std() / exact.levels[3][..., :27].std()

    assert contrast("fhog") < 0.93
    assert contrast("fhog_late") == pytest.approx(1, abs=0.04)


def test_padding_repeats_colours_and_zeroes_the_rest():
    plain, padded = (feature_pyramid(PHOTO, padding=p).levels[5] for p in ((0, 0), (4, 3)))
    widths = ((4, 4), (3, 3), (0, 0))
    np.testing.assert_array_equal(padded[..., :3], np.pad(plain[..., :3], widths, mode="edge"))
    np.testing.assert_array_equal(padded[..., 3:], np.pad(plain[..., 3:], widths))


def test_own_channel_function_gets_its_exponent_from_the_image():
    ramp = np.tile(np.linspace(0, 1, 256), (256, 1))  # shrinking by s steepens it by 1 / s
    levels = feature_pyramid(ramp, features=lambda image: np.gradient(image[..., 0], axis=1))
    means = [level.mean() * 255 for level in levels.levels[:16]]
    np.testing.assert_allclose(means, 1 / levels.scales[:16], rtol=0.01)


def test_a_channel_function_that_shrinks_must_say_so():
    def halved(image):
        return image[::2, ::2]

    with pytest.raises(ValueError, match="ChannelType"):
        feature_pyramid(PHOTO, features=halved)
    assert feature_pyramid(PHOTO, features=ChannelType(halved, 2)).levels[0].shape == (256, 256, 3)


@pytest.mark.parametrize("image", [PHOTO, PHOTO[:501, :467], PHOTO[:499] / 255])
def test_results_do_not_depend_on_threads(image):
    with limit_threads(1):
        expected = feature_pyramid(image).levels
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(feature_pyramid, [image] * 3):
            assert all(map(np.array_equal, result.levels, expected))


@pytest.mark.parametrize(
    "options",
    [
        {"per_octave": 0},
        {"upsample": -1},
        {"upsample": 9},
        {"min_size": (0, 4)},
        {"padding": (-1, 0)},
        {"features": "sift"},
        {"exponents": [1, 2]},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        feature_pyramid(PHOTO, **options)


def test_power_law_of_a_ramp_is_exact_and_blank_images_are_left_out():
    ramp = np.tile(np.linspace(0, 1, 256), (256, 1))
    law = fit_power_law([ramp, np.ones((64, 64))], features="gradient", scales=[1 / 2, 1 / 4])
    assert (law.exponent, law.intercept) == pytest.approx((1, 1), abs=1e-3)
    assert law.image_exponents == pytest.approx([1], abs=1e-3)
    assert abs(law.deviations).max() < 1e-3


def test_colours_do_not_change_with_scale():
    assert abs(fit_power_law([PHOTO], select=slice(3)).exponent) < 1e-3
    assert 0.05 < fit_power_law([PHOTO]).exponent < 0.3


@pytest.mark.parametrize(
    ("images", "message"),
    [(PHOTO, "single image"), ([], "missing"), ([PHOTO[:9]], "smaller than a cell")],
)
def test_power_law_refuses_unusable_images(images, message):
    with pytest.raises(ValueError, match=message):
        fit_power_law(images)
