"""The compiled loops behind the ACF channels, on maps stored as `planes`.

Rows stream through ring buffers that stay in cache, where row y is ``ring[y % len(ring)]``.
"""

from itertools import pairwise

import numpy as np
from numpy import float32 as f32
from numpy import ndarray as Array

from sparsebook.compute import kernel, parallel_map, thread_count
from sparsebook.lanes import WIDTH_32, aligned_zeros, load, store
from sparsebook.pyramid._machinery.planes import (
    Filters,
    allocate,
    filters,
    mix_columns,
    mix_rows,
    step,
)

CELL, N_CHANNELS = 4, 10
_CELLS_PER_THREAD = 2000  # less work than this is done before another thread has woken
_STRIDE = 32  # pixels in one turn of a vectorised loop. Whole turns leave no slow remainder.
_TRIANGLE = 6 - abs(np.arange(-5, 6, dtype=f32))
_EDGE = 16  # spare columns on each side of the blurred rows: one cache line


def sweep(pixels: Array, planes: Array, shape: tuple, smaller: tuple | None) -> tuple[Array, Array]:
    """`acf_channels` for a whole image of `shape` cells, in one band of rows for each thread."""
    (rows, columns), (height, width) = shape, (CELL * side for side in smaller or (0, 0))
    cells, half = allocate([(rows, N_CHANNELS, columns), (height, 3, width)])
    n_bands = max(1, min(thread_count(), rows * columns // _CELLS_PER_THREAD, rows))
    bands = pairwise(rows * band // n_bands for band in range(n_bands + 1))
    taps = filters(CELL * rows, height or 1, CELL * columns, width or 1, False)
    parallel_map(lambda band: acf_channels(pixels, planes, cells, half, taps, *band), bands)
    return cells, half


@kernel
def luv(rgb: Array, white: float, target: Array) -> None:
    """Overwrite `target` with the LUV planes of `rgb`, which has shape (rows, 3 × columns)."""
    for y in range(len(target)):
        _luv_row(rgb, white, y, target)


@kernel
def acf_channels(
    rgb: Array, source: Array, cells: Array, half: Array, taps: Filters, start: int, stop: int
) -> None:
    """Overwrite rows start..stop of `cells` with the ten channels of an image.

    The image is 8-bit `rgb`, or if that is empty the LUV planes `source`. While its rows pass
    by, the same band of `half`, unless empty, receives a smaller copy of the LUV planes.
    """
    height, width = CELL * len(cells), CELL * cells.shape[2]
    if rgb.size:
        source = aligned_zeros((4, 3, width), f32)
    wide, down, across = (width + _STRIDE - 1) & -_STRIDE, taps[:2], taps[2:]
    blurred = aligned_zeros((4, 3, wide + 2 * _EDGE), f32)
    gradients, normalised = aligned_zeros((12, 2, wide), f32), aligned_zeros((4, 1, wide), f32)
    sums = aligned_zeros((1, 8, wide + _STRIDE + _EDGE), f32)
    line, ones = aligned_zeros((3 * width + 2 * WIDTH_32,), f32), np.ones(3, f32)
    next_half, last_half = start * len(half) // len(cells), stop * len(half) // len(cells)
    first, last = CELL * start, CELL * stop
    # Each stage trails the one before by the reach of its filter: 1, 1 and 5 rows.
    for y in range(max(first - 7, 0), last + 7):
        if y < height and rgb.size:
            _luv_row(rgb, 255.0, y, source)
        while next_half < last_half and down[0][next_half] + down[1].shape[1] <= y + 1:
            mix_rows(source, down, next_half, line)
            if 2 * half.shape[2] == width:  # as at video sizes; pairs need no general shuffle
                means = half[next_half].flat
                for x in range(3 * half.shape[2]):
                    means[x] = f32(0.5) * (line[2 * x] + line[2 * x + 1])
            else:
                mix_columns(line, width, across, ones, half[next_half], 0 * y)
            next_half += 1
        if max(first - 6, 0) <= y - 1 < height:
            _blur_row(source, height, y - 1, sums, blurred)
            if first <= y - 1 < last and y % CELL == 0:
                _pool_colours(blurred, sums, cells, y // CELL - 1)
        if max(first - 5, 0) <= y - 2 < height:
            _gradient_row(blurred, height, y - 2, gradients)
        if first <= y - 7:
            _normalise_row(gradients, height, width, y - 7, sums, normalised)
            if (y - 6) % CELL == 0:
                _pool_orientations(normalised, gradients, sums, cells, (y - 7) // CELL)


@step
def _luv_row(rgb: Array, white: float, y: int, ring: Array) -> None:
    """CIE L*u*v*, scaled into [0, 1]. The image's last row and column repeat if it is short."""
    pixels, row = rgb[min(y, len(rgb) - 1)], ring[y % len(ring)]
    width, unit = min(len(pixels) // 3, row.shape[1]), f32(1 / white)
    for x in range(width):
        r, g, b = f32(pixels[3 * x]), f32(pixels[3 * x + 1]), f32(pixels[3 * x + 2])
        r, g, b = max(r, f32(0)) * unit, max(g, f32(0)) * unit, max(b, f32(0)) * unit
        row[0, x] = f32(0.222015) * r + f32(0.706655) * g + f32(0.071330) * b
        row[1, x] = f32(0.430574) * r + f32(0.341550) * g + f32(0.178325) * b
        row[2, x] = f32(0.020183) * r + f32(0.129553) * g + f32(0.939180) * b
    for x in range(width):  # one loop would have more constants than AVX2 has registers
        cie_y, cie_x, cie_z = row[0, x], row[1, x], row[2, x]
        level = np.floor(min(cie_y, f32(1)) * f32(1024)) * f32(1 / 1024)
        # The cube root as a polynomial in the fourth root, which vectorises. Error: 2e-5.
        t = np.sqrt(np.sqrt(level))
        cubic = f32(0.2369533) + t * (f32(0.2985524) + t * (f32(-0.1289168) + t * f32(0.0315324)))
        light = t * cubic - f32(0.0677363) if level > f32(0.008856) else level * f32(903.2963 / 270)
        inverse = f32(1) / (cie_x + f32(15) * cie_y + f32(3) * cie_z + f32(1e-20))
        row[0, x] = light
        row[1, x] = light * (f32(52) * cie_x * inverse - f32(13 * 0.197833)) + f32(88 / 270)
        row[2, x] = light * (f32(117) * cie_y * inverse - f32(13 * 0.468331)) + f32(134 / 270)
    for x in range(3 * (row.shape[1] - width)):
        row[x % 3, width + x // 3] = row[x % 3, width - 1]


@step
def _blur_row(source: Array, height: int, y: int, scratch: Array, ring: Array) -> None:
    """Separable [1 2 1]/4."""
    n, width, line = len(source), source.shape[2], scratch[0, 0, _EDGE - 1 :]  # aligned stores
    above, here = source[max(y - 1, 0) % n], source[y % n]
    below, row = source[min(y + 1, height - 1) % n], ring[y % 4]
    for c in range(len(row)):
        for x in range(width):
            line[x + 1] = above[c, x] + f32(2) * here[c, x] + below[c, x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(row.shape[1] - 2 * _EDGE):
            row[c, _EDGE + x] = (line[x] + f32(2) * line[x + 1] + line[x + 2]) * f32(1 / 16)
        # Continued in a straight line, a row has one-sided differences at its ends.
        for end, outward in ((_EDGE, -1), (_EDGE + width - 1, 1)):
            row[c, end + outward] = f32(2) * row[c, end] - row[c, end - outward]


@step
def _gradient_row(blurred: Array, height: int, y: int, ring: Array) -> None:
    """Magnitude, and orientation in bins of 30°, of the colour plane with the steepest slope."""
    above, here = blurred[max(y - 1, 0) % 4], blurred[y % 4]
    below, row = blurred[min(y + 1, height - 1) % 4], ring[y % len(ring)]
    one_sided = f32(1) if 0 < y < height - 1 else f32(2)
    for x in range(row.shape[1]):
        dx, dy, steepest = f32(0), f32(0), f32(0)
        for c in range(3):
            across = here[c, _EDGE + x + 1] - here[c, _EDGE + x - 1]
            down = (below[c, _EDGE + x] - above[c, _EDGE + x]) * one_sided
            if across * across + down * down > steepest:
                dx, dy, steepest = across, down, across * across + down * down
        row[0, x], row[1, x] = dx, dy
    for x in range(row.shape[1]):
        dx, dy = row[0, x], row[1, x]
        # 45° + arctan(t) is the angle within the first quadrant. Error: 0.005°.
        t = (abs(dy) - abs(dx)) / (abs(dy) + abs(dx) + f32(1e-20))
        s = t * t
        odd = f32(-0.613432) + s * (f32(0.279346) + s * f32(-0.074457))
        angle = f32(1.5) + t * (f32(1.908358) + s * odd)
        row[0, x] = f32(0.5) * np.sqrt(dx * dx + dy * dy)
        row[1, x] = f32(6) - angle if dx * dy < 0 else angle


@step
def _normalise_row(
    gradients: Array, height: int, width: int, y: int, scratch: Array, ring: Array
) -> None:
    """Divide the magnitude by its local mean, a separable 11-tap triangle."""
    wide, line, row = gradients.shape[2], scratch[0, 0, _EDGE - 5 :], ring[y % 4, 0]
    starts = scratch[0, 2].view(np.int32)  # of the 11 rows; a step cannot allocate
    for k in range(11):
        starts[k] = _mirror(y + k - 5, height) % 12 * 2 * wide
    for x in range(0, wide, _STRIDE):
        down = load(gradients, starts[0] + x, _STRIDE)
        for k in range(1, 11):
            down += _TRIANGLE[k] * load(gradients, starts[k] + x, _STRIDE)
        store(line, x + 5, down, _STRIDE)
    for k in range(5):
        line[k] = line[5 + _mirror(k - 5, width)]
        line[width + 5 + k] = line[5 + _mirror(width + k, width)]
    magnitude = gradients[y % 12, 0]
    blurred = scratch[0, 1]  # the triangle is [1 2 1] convolved with [1 0 2 0 3 0 2 0 1]
    for x in range(wide + _STRIDE):
        blurred[x] = line[x] + f32(2) * line[x + 1] + line[x + 2]
    for x in range(wide):
        total = blurred[x] + blurred[x + 8] + f32(2) * (blurred[x + 2] + blurred[x + 6])
        total += f32(3) * blurred[x + 4]
        row[x] = magnitude[x] / (total * f32(1 / 36**2) + f32(0.005))


@step
def _mirror(index: int, size: int) -> int:
    index = max(index, -1 - index)
    index = min(index, 2 * size - 1 - index)
    return max(index, -1 - index)


@step
def _pool_colours(blurred: Array, scratch: Array, cells: Array, row: int) -> None:
    line = scratch[0, 0]
    for c in range(blurred.shape[1]):
        for x in range(blurred.shape[2] - 2 * _EDGE):
            at = _EDGE + x
            line[x] = blurred[0, c, at] + blurred[1, c, at] + blurred[2, c, at] + blurred[3, c, at]
        _pool_columns(line, scratch[0, -1], cells[row, c])


@step
def _pool_columns(sums: Array, pairs: Array, cells: Array) -> None:
    """Finish the cells' means, from `sums` down each of their columns."""
    for x in range(2 * len(cells)):  # adding pairs twice needs far fewer shuffles than fours
        pairs[x] = sums[2 * x] + sums[2 * x + 1]
    for x in range(len(cells)):
        cells[x] = max(pairs[2 * x] + pairs[2 * x + 1], f32(0)) * f32(1 / CELL**2)


@step
def _pool_orientations(
    magnitudes: Array, gradients: Array, scratch: Array, cells: Array, row: int
) -> None:
    """Split each magnitude between its two nearest bins, and average over cells.

    A scatter would not vectorise. But bin k's triangular weight is the second difference in k of
    max(angle, k), so the sums of magnitude × max(angle, k) give all the bins.
    """
    sums, angles = scratch[0], gradients[CELL * row % 12 :]
    for x in range(magnitudes.shape[2]):
        total = r0 = r1 = r2 = r3 = r4 = r5 = f32(0)
        for y in range(CELL):
            magnitude, angle = magnitudes[y, 0, x], angles[y, 1, x]
            total += magnitude
            r0 += magnitude * angle
            r1 += magnitude * max(angle, f32(1))
            r2 += magnitude * max(angle, f32(2))
            r3 += magnitude * max(angle, f32(3))
            r4 += magnitude * max(angle, f32(4))
            r5 += magnitude * max(angle, f32(5))
        # What lies in the bins up to k. The last bin wraps round to the first.
        d0, d1, d2, d3, d4, d5 = r1 - r0, r2 - r1, r3 - r2, r4 - r3, r5 - r4, f32(6) * total - r5
        sums[0, x], sums[1, x], sums[2, x], sums[3, x] = total, total - d5 + d0, d1 - d0, d2 - d1
        sums[4, x], sums[5, x], sums[6, x] = d3 - d2, d4 - d3, d5 - d4
    for c in range(7):
        _pool_columns(sums[c], sums[7], cells[row, 3 + c])
