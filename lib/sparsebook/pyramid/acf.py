"""The compiled loops behind the ACF channels, on the planes of `resampling`.

Rows stream through ring buffers that stay in cache, where row y is ``ring[y % len(ring)]``.
"""

import numpy as np
from numpy import float32 as f32
from numpy import ndarray as Array

from sparsebook.compute import kernel
from sparsebook.pyramid.resampling import (
    LANES,
    helper,
    in_blocks,
    mix_columns,
    mix_rows,
    step,
    taps_between,
)

CELL = 4


@kernel
def luv(rgb: Array, white: float, target: Array) -> None:
    """Overwrite `target` with the LUV planes of `rgb`, which has shape (rows, 3 × columns)."""
    for y in range(len(target)):
        _luv_row(rgb, white, y, target)


@kernel
def acf_channels(
    rgb: Array, source: Array, cells: Array, half: Array, start: int, stop: int
) -> None:
    """Overwrite rows start..stop of `cells` with the ten channels of an image.

    The image is 8-bit `rgb`, or if that is empty the LUV planes `source`. While its rows pass
    by, the same band of `half`, unless empty, receives a smaller copy of the LUV planes.
    """
    height, width = CELL * len(cells), CELL * cells.shape[2]
    if rgb.size:
        source = _buffer(4, 3, width)
    blurred, gradients = _buffer(4, 3, width), _buffer(12, 2, width)
    normalised, sums = _buffer(4, 1, width), _buffer(1, 7, width + 16)
    down = taps_between(height, max(len(half), 1), rgb.size < 0)
    across = in_blocks(taps_between(width, max(half.shape[2], 1), rgb.size < 0))
    line, ones = np.zeros(3 * width + 2 * LANES, f32), np.ones(3, f32)
    next_half, last_half = start * len(half) // len(cells), stop * len(half) // len(cells)
    first, last = CELL * start, CELL * stop
    # Each stage trails the one before by the reach of its filter: 1, 1 and 5 rows.
    for y in range(max(first - 7, 0), last + 7):
        if y < height and rgb.size:
            _luv_row(rgb, 255.0, y, source)
        while next_half < last_half and down[0][next_half] + down[1].shape[1] <= y + 1:
            mix_rows(source, down, next_half, line)
            mix_columns(line, width, across, ones, half, next_half, 0 * y)
            next_half += 1
        if max(first - 6, 0) <= y - 1 < height:
            _blur_row(source, height, y - 1, sums, blurred)
            if first <= y - 1 < last and y % CELL == 0:
                _pool_colours(blurred, cells, y // CELL - 1)
        if max(first - 5, 0) <= y - 2 < height:
            _gradient_row(blurred, height, y - 2, sums, gradients)
        if first <= y - 7:
            _normalise_row(gradients, height, y - 7, sums, normalised)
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
        cie_x = f32(0.430574) * r + f32(0.341550) * g + f32(0.178325) * b
        cie_y = f32(0.222015) * r + f32(0.706655) * g + f32(0.071330) * b
        cie_z = f32(0.020183) * r + f32(0.129553) * g + f32(0.939180) * b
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
    n, width, line = len(source), source.shape[2], scratch[0, 0]
    above, here, below = (
        source[max(y - 1, 0) % n],
        source[y % n],
        source[min(y + 1, height - 1) % n],
    )
    row = ring[y % 4]
    for c in range(len(row)):
        for x in range(width):
            line[x + 1] = above[c, x] + f32(2) * here[c, x] + below[c, x]
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            row[c, x] = (line[x] + f32(2) * line[x + 1] + line[x + 2]) * f32(1 / 16)


@step
def _gradient_row(blurred: Array, height: int, y: int, scratch: Array, ring: Array) -> None:
    """Magnitude, and orientation in bins of 30°, of the colour plane with the steepest slope."""
    above, here = blurred[max(y - 1, 0) % 4], blurred[y % 4]
    below, row = blurred[min(y + 1, height - 1) % 4], ring[y % len(ring)]
    width, slopes = row.shape[1], scratch[0]
    for c in range(len(here)):
        for x in range(width - 2):
            slopes[c, x + 1] = here[c, x + 2] - here[c, x]
        slopes[c, 0] = f32(2) * (here[c, 1] - here[c, 0])
        slopes[c, width - 1] = f32(2) * (here[c, width - 1] - here[c, width - 2])
    one_sided = f32(1) if 0 < y < height - 1 else f32(2)
    for x in range(width):
        dx, dy, steepest = f32(0), f32(0), f32(0)
        for c in range(3):
            across, down = slopes[c, x], (below[c, x] - above[c, x]) * one_sided
            if across * across + down * down > steepest:
                dx, dy, steepest = across, down, across * across + down * down
        # 45° + arctan(t) is the angle within the first quadrant. Error: 0.005°.
        t = (abs(dy) - abs(dx)) / (abs(dy) + abs(dx) + f32(1e-20))
        s = t * t
        odd = f32(-0.613432) + s * (f32(0.279346) + s * f32(-0.074457))
        angle = f32(1.5) + t * (f32(1.908358) + s * odd)
        row[0, x] = f32(0.5) * np.sqrt(steepest)
        row[1, x] = f32(6) - angle if dx * dy < 0 else angle


@step
def _normalise_row(gradients: Array, height: int, y: int, scratch: Array, ring: Array) -> None:
    """Divide the magnitude by its local mean, a separable 11-tap triangle."""
    width, line, row = gradients.shape[2], scratch[0, 0], ring[y % 4, 0]
    inside = y >= 5 and y + 5 < height
    for x in range(width if inside else 0):
        total = f32(0)
        for k in range(11):
            total += f32(6 - abs(k - 5)) * gradients[np.uint64(y + k - 5) % np.uint64(12), 0, x]
        line[x + 5] = total
    for k in range(0 if inside else 11):
        magnitude = gradients[_mirror(y + k - 5, height) % 12, 0]
        for x in range(width):
            line[x + 5] = f32(6 - abs(k - 5)) * magnitude[x] + (line[x + 5] if k else f32(0))
    for k in range(5):
        line[k] = line[5 + _mirror(k - 5, width)]
        line[width + 5 + k] = line[5 + _mirror(width + k, width)]
    magnitude = gradients[y % 12, 0]
    for x in range(width):
        total = f32(0)
        for k in range(11):
            total += f32(6 - abs(k - 5)) * line[x + k]
        row[x] = magnitude[x] / (total * f32(1 / 36**2) + f32(0.005))


@step
def _mirror(index: int, size: int) -> int:
    index = max(index, -1 - index)
    index = min(index, 2 * size - 1 - index)
    return max(index, -1 - index)


@step
def _pool_colours(blurred: Array, cells: Array, row: int) -> None:
    for c in range(blurred.shape[1]):
        for x in range(cells.shape[2]):
            total = f32(0)
            for y in range(CELL):
                for k in range(CELL):
                    total += blurred[y, c, CELL * x + k]
            cells[row, c, x] = total * f32(1 / CELL**2)


@step
def _pool_orientations(
    magnitudes: Array, gradients: Array, scratch: Array, cells: Array, row: int
) -> None:
    """Split each magnitude between its two nearest bins, and average over cells."""
    sums, angles = scratch[0], gradients[CELL * row % 12 :]
    for x in range(magnitudes.shape[2]):
        total = h0 = h1 = h2 = h3 = h4 = h5 = f32(0)
        for y in range(CELL):  # every bin gets a weight, mostly 0: a scatter would not vectorise
            magnitude, angle = magnitudes[y, 0, x], angles[y, 1, x]
            total += magnitude
            h0 += magnitude * max(abs(angle - f32(3)) - f32(2), f32(0))
            h1 += magnitude * max(f32(1) - abs(angle - f32(1)), f32(0))
            h2 += magnitude * max(f32(1) - abs(angle - f32(2)), f32(0))
            h3 += magnitude * max(f32(1) - abs(angle - f32(3)), f32(0))
            h4 += magnitude * max(f32(1) - abs(angle - f32(4)), f32(0))
            h5 += magnitude * max(f32(1) - abs(angle - f32(5)), f32(0))
        sums[0, x], sums[1, x], sums[2, x], sums[3, x] = total, h0, h1, h2
        sums[4, x], sums[5, x], sums[6, x] = h3, h4, h5
    for c in range(len(sums)):
        for x in range(cells.shape[2]):
            total = f32(0)
            for k in range(CELL):
                total += sums[c, CELL * x + k]
            cells[row, 3 + c, x] = total * f32(1 / CELL**2)


@helper
def _buffer(rows: int, n_channels: int, width: int) -> Array:
    """Uninitialised planes that start on a cache line."""
    block = np.empty(rows * n_channels * width + 16, f32)
    skip = -np.int64(block.ctypes.data) // 4 % 16
    return block[skip : skip + rows * n_channels * width].reshape((rows, n_channels, width))
