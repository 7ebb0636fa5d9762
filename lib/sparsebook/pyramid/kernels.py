"""The compiled loops behind the ACF channels and every pyramid.

Maps are *planes*: C-ordered float32 of shape (rows, channels, columns), so that one row of all
channels is one long vector. Rows stream through ring buffers that stay in cache, where row y is
``ring[y % len(ring)]``; a whole map is a ring that never wraps.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy import float32 as f32
from numpy import ndarray as Array

from sparsebook.compute import kernel

CELL = 4

# The processor's vector width and shuffle instruction. Without one, lanes are picked singly.
_SHUFFLES = {
    "+avx512f": (16, "llvm.x86.avx512.permvar.sf.512"),
    "+avx2": (8, "llvm.x86.avx2.permps"),
}
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_LANES, _SHUFFLE = next((_SHUFFLES[name] for name in _SHUFFLES if name in _FEATURES), (4, ""))

# A step handles one row. Without reference counting, its views of arrays are free.
_step = kernel(_nrt=False, no_cpython_wrapper=True, fastmath={"contract", "nsz", "nnan"})
_helper = kernel(no_cpython_wrapper=True)


@kernel
def luv(rgb: Array, white: float, target: Array) -> None:
    """Overwrite `target` with the LUV planes of `rgb`, which has shape (rows, 3 × columns)."""
    for y in range(len(target)):
        _luv_row(rgb, white, y, target)


@kernel
def resample(
    source: Array, target: Array, gains: Array, blur: bool, top: int, left: int, n_colours: int
) -> None:
    """Overwrite `target` with `source`, resized, times `gains` per channel, blurred and padded.

    Resizing averages areas going down and is bilinear going up. The blur is [1 2 1]/4. The first
    `n_colours` channels repeat their border into the padding; the rest are zero there.
    """
    height, width = len(target) - 2 * top, target.shape[2] - 2 * left
    down = _taps(len(source), height, blur)
    across = _in_blocks(_taps(source.shape[2], width, blur))
    line = np.zeros(source[0].size + 2 * _LANES, f32)
    for y in range(height):
        _mix_rows(source, down, y, line)
        _mix_columns(line, source.shape[2], across, gains, target, top + y, left)
    _pad(target, top, left, n_colours)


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
    down = _taps(height, max(len(half), 1), rgb.size < 0)
    across = _in_blocks(_taps(width, max(half.shape[2], 1), rgb.size < 0))
    line, ones = np.zeros(3 * width + 2 * _LANES, f32), np.ones(3, f32)
    next_half, last_half = start * len(half) // len(cells), stop * len(half) // len(cells)
    first, last = CELL * start, CELL * stop
    # Each stage trails the one before by the reach of its filter: 1, 1 and 5 rows.
    for y in range(max(first - 7, 0), last + 7):
        if y < height and rgb.size:
            _luv_row(rgb, 255.0, y, source)
        while next_half < last_half and down[0][next_half] + down[1].shape[1] <= y + 1:
            _mix_rows(source, down, next_half, line)
            _mix_columns(line, width, across, ones, half, next_half, 0 * y)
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


# The stages of the channels


@_step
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


@_step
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


@_step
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


@_step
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


@_step
def _mirror(index: int, size: int) -> int:
    index = max(index, -1 - index)
    index = min(index, 2 * size - 1 - index)
    return max(index, -1 - index)


@_step
def _pool_colours(blurred: Array, cells: Array, row: int) -> None:
    for c in range(blurred.shape[1]):
        for x in range(cells.shape[2]):
            total = f32(0)
            for y in range(CELL):
                for k in range(CELL):
                    total += blurred[y, c, CELL * x + k]
            cells[row, c, x] = total * f32(1 / CELL**2)


@_step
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


@_helper
def _buffer(rows: int, n_channels: int, width: int) -> Array:
    """Uninitialised planes that start on a cache line."""
    block = np.empty(rows * n_channels * width + 16, f32)
    skip = -np.int64(block.ctypes.data) // 4 % 16
    return block[skip : skip + rows * n_channels * width].reshape((rows, n_channels, width))


# Resampling


@_helper
def _taps(n_source: int, n_target: int, blur: bool) -> tuple[Array, Array]:
    """Target sample j is the sum over k of ``weights[j, k] * source[first[j] + k]``.

    Area averaging and bilinear interpolation are the same thing: the mean of the source over a
    box, which is never narrower than one source sample.
    """
    ratio, reach = n_source / n_target, int(blur)
    box = max(ratio, 1.0)
    edges, first = np.empty(n_target, np.float64), np.empty(n_target, np.int64)
    for j in range(n_target):
        edges[j] = min(max((j + 0.5) * ratio - box / 2, 0.0), n_source - box)
    n_taps = 1
    for j in range(n_target):
        first[j] = int(edges[max(j - reach, 0)])
        n_taps = max(n_taps, int(edges[min(j + reach, n_target - 1)] + box - 1e-9) + 1 - first[j])
    weights = np.zeros((n_target, n_taps), f32)
    for j in range(n_target):
        first[j] = min(first[j], n_source - n_taps)
        for i in range(j - reach, j + reach + 1):
            low = edges[min(max(i, 0), n_target - 1)] - first[j]
            share = ((0.5 if i == j else 0.25) if blur else 1.0) / box
            for k in range(int(low), min(int(low + box) + 1, n_taps)):
                weights[j, k] += share * (min(low + box, k + 1.0) - max(low, 1.0 * k))
    return first, weights


@_helper
def _in_blocks(taps: tuple[Array, Array]) -> tuple[Array, Array]:
    """Group target samples whose first taps lie within one vector of the source.

    Each block has a plan (source start, target start, count, then each lane's offset) and one
    vector of weights per tap.
    """
    first, weights = taps
    n_blocks = (len(first) + first[-1]) // _LANES + 1
    plans = np.zeros((n_blocks, 3 + _LANES), np.int32)
    vectors = np.zeros((n_blocks, weights.shape[1] * _LANES), f32)
    block = 0
    for j in range(len(first)):
        if plans[block, 2] == _LANES or first[j] - plans[block, 0] >= _LANES:
            block += 1
            plans[block, 0], plans[block, 1] = first[j], j
        lane = plans[block, 2]
        plans[block, 2], plans[block, 3 + lane] = lane + 1, first[j] - plans[block, 0]
        for k in range(weights.shape[1]):
            vectors[block, k * _LANES + lane] = weights[j, k]
    return plans[: block + 1], vectors


@_step
def _mix_rows(source: Array, taps: tuple[Array, Array], y: int, line: Array) -> None:
    """Overwrite `line` with the weighted source rows of target row y, three at a time."""
    first, weights = taps[0][y], taps[1][y]
    size, last = source.shape[1] * source.shape[2], len(weights) - 1
    for k in range(0, last + 1, 3):
        a = source[(first + k) % len(source)].flat
        b = source[(first + min(k + 1, last)) % len(source)].flat
        c = source[(first + min(k + 2, last)) % len(source)].flat
        weight_a = weights[k]
        weight_b = weights[k + 1] if k + 1 <= last else f32(0)
        weight_c = weights[k + 2] if k + 2 <= last else f32(0)
        if k == 0:
            for x in range(size):
                line[x] = weight_a * a[x] + weight_b * b[x] + weight_c * c[x]
        else:
            for x in range(size):
                line[x] += weight_a * a[x] + weight_b * b[x] + weight_c * c[x]


@_step
def _mix_columns(
    line: Array,
    width: int,
    blocks: tuple[Array, Array],
    gains: Array,
    target: Array,
    y: int,
    left: int,
) -> None:
    """Resample each channel of `line` into row y of `target`."""
    plans, vectors = blocks
    for block in range(len(plans)):
        plan, weights = plans[block], vectors[block]
        start, at = np.int64(plan[0]), left + plan[1]
        for c in range(len(gains)):
            _mix_block(line, c * width + start, plan, weights, gains[c], target[y, c], at)  # type: ignore[call-arg]


@intrinsic
def _mix_block(
    _: Any, source: Any, start: Any, plan: Any, weights: Any, gain: Any, target: Any, at: Any
) -> Any:
    """One block of `_in_blocks`, as vector shuffles, which numba cannot find by itself::

    for lane in range(count):
        taps = source[start + offsets[lane] :][:n_taps]
        target[at + lane] = gain * (taps @ weights[lane::_LANES])
    """
    int32 = ir.IntType(32)
    floats, ints = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(int32, _LANES)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def array(argument: int) -> Any:
            return context.make_array(signature.args[argument])(context, builder, args[argument])

        def address(argument: int, index: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(array(argument).data, [index]), kind.as_pointer())

        def load(argument: int, index: Any, kind: Any) -> Any:
            return builder.load(address(argument, index, kind), align=4)

        def vector(kind: Any, lanes: list[Any]) -> Any:
            result = kind(ir.Undefined)
            for lane, value in enumerate(lanes):
                result = builder.insert_element(result, value, int32(lane))
            return result

        def call(name: str, kind: Any, *operands: Any) -> Any:
            declared = ir.FunctionType(kind, [operand.type for operand in operands])
            function = cgutils.get_or_insert_function(builder.module, declared, name)
            return builder.call(function, operands)

        offsets = load(2, int32(3), ints)
        lanes = [builder.extract_element(offsets, int32(lane)) for lane in range(_LANES)]
        total = cgutils.alloca_once_value(builder, floats([0.0] * _LANES))
        index = args[1].type
        with cgutils.for_range(builder, builder.udiv(array(3).nitems, index(_LANES))) as tap:
            window = load(0, builder.add(args[1], tap.index), floats)
            if _SHUFFLE:
                taps = call(_SHUFFLE, floats, window, offsets)
            else:
                taps = vector(floats, [builder.extract_element(window, lane) for lane in lanes])
            weight = load(3, builder.mul(tap.index, index(_LANES)), floats)
            product = builder.fmul(taps, weight, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        result = builder.fmul(builder.load(total), vector(floats, [args[4]] * _LANES))
        count = vector(ints, [load(2, int32(2), int32)] * _LANES)
        mask = builder.icmp_signed("<", ints(list(range(_LANES))), count)
        place = address(5, args[6], floats)
        call(f"llvm.masked.store.v{_LANES}f32.p0", ir.VoidType(), result, place, int32(4), mask)

    return types.void(source, start, plan, weights, gain, target, at), generate


@_step
def _pad(level: Array, top: int, left: int, n_colours: int) -> None:
    height, n_channels, width = level.shape
    first, last = max(left, 0), max(width - left - 1, 0)
    for y in range(max(top, 0), height - top):
        for x in range(left):
            for c in range(n_channels):
                level[y, c, x] = level[y, c, first] if c < n_colours else 0
                level[y, c, last + 1 + x] = level[y, c, last] if c < n_colours else 0
    for y in range(top):
        for outer, inner in ((y, top), (height - 1 - y, height - 1 - top)):
            row, source = level[outer].flat, level[inner].flat
            for i in range(n_channels * width):
                row[i] = source[i] if i < n_colours * width else f32(0)
