import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sparsebook import pyramid

PHOTO = skimage.data.astronaut()[30:130, 160:290]


def smooth(maps, taps):
    for axis in (0, 1):
        maps = ndimage.convolve1d(maps, np.divide(taps, sum(taps)), axis=axis, mode="reflect")
    return maps


def plain_channels(image):
    rgb = image[: len(image) // 4 * 4, : image.shape[1] // 4 * 4] / 255
    to_xyz = [
        [0.430574, 0.341550, 0.178325],
        [0.222015, 0.706655, 0.071330],
        [0.020183, 0.129553, 0.939180],
    ]
    x, y, z = np.moveaxis(rgb @ np.transpose(to_xyz), -1, 0)
    level = np.floor(1024 * y) / 1024
    light = np.where(level > (6 / 29) ** 3, 116 * np.cbrt(level) - 16, level * (29 / 3) ** 3)
    u = 13 * light * (4 * x / (x + 15 * y + 3 * z + 1e-30) - 0.197833)
    v = 13 * light * (9 * y / (x + 15 * y + 3 * z + 1e-30) - 0.468331)
    luv = smooth(np.dstack([light, u + 88, v + 134]) / 270, [1, 2, 1])
    slopes = np.gradient(luv, axis=1) + 1j * np.gradient(luv, axis=0)
    steepest = np.take_along_axis(slopes, abs(slopes).argmax(axis=2)[..., None], axis=2)
    magnitude = abs(steepest) / (smooth(abs(steepest), [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]) + 0.005)
    distance = abs((np.angle(steepest) * 6 / np.pi - np.arange(6) + 3) % 6 - 3)
    maps = np.dstack([luv, magnitude, magnitude * (1 - distance).clip(0)])
    return maps.reshape(len(maps) // 4, 4, -1, 4, 10).mean(axis=(1, 3))


@given(st.integers(4, 100), st.integers(4, 130))
def test_channels_follow_their_definition_at_any_size(height, width):
    image = PHOTO[:height, :width]
    ours, expected = pyramid.channels(image), plain_channels(image)
    assert np.linalg.norm(ours - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_channels_are_within_one_percent_of_the_toolbox(benchmark_data, name):
    expected = np.load(benchmark_data / "reference_channels.npz")[name]
    ours = pyramid.channels(getattr(skimage.data, name)())
    assert np.linalg.norm(ours - expected) < 0.01 * np.linalg.norm(expected)


def test_orientations_add_up_to_the_magnitude():
    maps = pyramid.channels(PHOTO)
    np.testing.assert_allclose(maps[..., 4:].sum(axis=2), maps[..., 3], atol=1e-5)


def test_channels_are_shift_invariant():
    whole, shifted = pyramid.channels(PHOTO), pyramid.channels(PHOTO[8:, 12:])
    np.testing.assert_allclose(shifted[2:, 2:], whole[4:, 5:], atol=1e-4)


@pytest.mark.parametrize("function", [pyramid.channels, pyramid.fhog, pyramid.gradient_magnitude])
@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 255,
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.tolist(),
        lambda image: np.asfortranarray(image),
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    ],
)
def test_the_form_of_the_image_does_not_matter(function, convert):
    expected = function(PHOTO)
    assert np.linalg.norm(function(convert(PHOTO)) - expected) < 0.03 * np.linalg.norm(expected)


def test_grey_black_and_tiny_images():
    grey = PHOTO[..., 0]
    np.testing.assert_array_equal(pyramid.channels(grey), pyramid.channels(np.dstack([grey] * 3)))
    assert not pyramid.channels(np.zeros((8, 8)))[..., 3:].any()
    assert pyramid.channels(np.zeros((3, 9))).shape == (0, 2, 10)
    assert pyramid.fhog(np.zeros((3, 9))).shape == (0, 1, 31)
    assert pyramid.gradient_magnitude(np.zeros((1, 1))).tolist() == [[0]]


def test_a_float_image_in_0_to_255_is_refused():
    with pytest.raises(ValueError, match="divide it by 255"):
        pyramid.channels(PHOTO.astype(float))


def test_gradient_magnitude_of_a_ramp():
    rows, columns = np.indices((9, 9))
    ramp = 0.03 * rows + 0.04 * columns
    np.testing.assert_allclose(pyramid.gradient_magnitude(ramp), 0.05, rtol=1e-4)


def test_fhog_follows_its_definition():
    image = np.random.default_rng(0).random((48, 64, 3))
    slopes = 510 * (np.gradient(image, axis=1) + 1j * np.gradient(image, axis=0))
    steepest = np.take_along_axis(slopes, abs(slopes).argmax(axis=2)[..., None], axis=2)
    votes = abs(steepest) * (np.round(np.angle(steepest) * 9 / np.pi) % 18 == np.arange(18))
    votes[[0, -1]] = votes[:, [0, -1]] = 0
    down, across = (
        (1 - abs((np.arange(n) + 0.5) / 8 - 0.5 - np.arange(n // 8)[:, None])).clip(0)
        for n in (48, 64)
    )
    signed = np.einsum("ry,cx,yxk->rck", down, across, votes, optimize=True)
    unsigned = signed[..., :9] + signed[..., 9:]
    energy = np.pad((unsigned**2).sum(axis=2), 1, mode="edge")
    blocks = energy[1:, 1:] + energy[:-1, 1:] + energy[1:, :-1] + energy[:-1, :-1]
    norms = np.sqrt([blocks[i : i + 6, j : j + 8, None] for i in (0, 1) for j in (0, 1)])
    signed, unsigned = (signed / norms).clip(max=0.2), (unsigned / norms).clip(max=0.2)
    energies = 0.2357 * np.moveaxis(signed.sum(axis=3), 0, -1)
    expected = np.dstack([signed.sum(axis=0) / 2, unsigned.sum(axis=0) / 2, energies])
    np.testing.assert_allclose(pyramid.fhog(image), expected, atol=1e-4)
