"""The vector type of the kernels, against NumPy."""

from math import sqrt

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sparsebook import lanes
from sparsebook.lanes import WIDTH_32, load, store

RNG = np.random.default_rng(0)


@numba.njit
def combine(a, b, out, count):
    x, y = load(a, 1, 16), load(b, 3, 16)
    value = lanes.where(x < y, sqrt(x * x + 2) / y, lanes.most(x, 0.7) - lanes.least(x, y))
    store(out, 2, value, count)
    return lanes.anywhere(x > 0.5), lanes.anywhere(x > 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [0, 5, 16, 99])
def test_lanes_compute_as_numpy_does_and_store_no_more_than_asked(dtype, count):
    (a, b), out = RNG.random((2, 19)).astype(dtype), np.full(40, -1, dtype)
    assert combine(a, b, out, count) == (True, False)
    x, y, end = a[1:17], b[3:], 2 + min(count, 16)
    expected = np.where(x < y, np.sqrt(x * x + 2) / y, np.maximum(x, 0.7) - np.minimum(x, y))
    assert_allclose(out[2:end], expected[:count], rtol=1e-6, atol=1e-7)
    assert (out[:2] == -1).all() and (out[end:] == -1).all()


def test_a_shuffle_picks_lanes_by_index():
    @numba.njit
    def pick(values, indices, out):
        picked = lanes.shuffle(load(values, 0, WIDTH_32), load(indices, 0, WIDTH_32))
        store(out, 0, picked, WIDTH_32)

    values, out = RNG.random((2, WIDTH_32), np.float32)
    pick(values, indices := RNG.integers(WIDTH_32, size=WIDTH_32, dtype=np.int32), out)
    assert_array_equal(out, values[indices])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_aligned_zeros_start_on_a_cache_line_in_and_out_of_kernels(dtype):
    compiled = numba.njit(lambda shape: lanes.aligned_zeros(shape, dtype))
    for shape in [(1, 1), (3, 5), (7, 129)]:
        for zeros in (lanes.aligned_zeros(shape, dtype), compiled(shape)):
            assert (zeros.shape, zeros.dtype) == (shape, dtype)
            assert zeros.ctypes.data % 64 == 0 and not zeros.any()
