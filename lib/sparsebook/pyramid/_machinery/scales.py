"""Which scales a pyramid has, the size of each level, and where each comes from."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    """A pyramid's levels, from the largest down. Sizes are in cells."""

    base: tuple[int, int]  # the image's own size
    scales: np.ndarray
    shapes: list[tuple[int, int]]
    cell_sizes: np.ndarray  # in pixels of the image
    octaves: list[int]  # the levels at scales 1, 1/2, 1/4 and so on
    between: list[int]  # the other exact levels
    sources: list[int]  # for each level, the nearest exact one
    shrinkage: np.ndarray  # its source's scale over its own


@lru_cache(maxsize=256)
def plan_levels(
    size: tuple, cell: int, per_octave: int, min_size: tuple, upsample: int, fast: bool
) -> Plan:
    """Scales 2^(-i / per_octave) at which an image of `size` pixels still holds `min_size`.

    As in Dollár's toolbox, each scale is nudged so that both sides come close to a whole number
    of cells, and scales that then coincide count once. At scale 1, the image is instead cut or
    extended by up to half a cell, because resizing it that little would only blur it.
    """
    room = min(size[0] / min_size[0], size[1] / min_size[1])
    steps = np.arange(-upsample * per_octave, np.floor(per_octave * np.log2(room) + 1e-9) + 1)
    sides = np.array(size) / cell
    whole = np.floor(sides.min() * 2.0 ** (-steps / per_octave) + 0.5)
    # A repeated size keeps the step that starts an octave, if any, since that one is exact.
    order = np.lexsort((steps % per_octave != 0, -whole))
    keep = order[(np.diff(whole[order], prepend=np.inf) != 0) & (whole[order] >= 1)]
    steps, whole, levels = steps[keep], whole[keep], np.arange(len(keep))
    candidates = (whole[:, None] + np.linspace(-0.25, 0.25, 101)) / sides.min()
    short, long = candidates * sides.min(), candidates * sides.max()
    error = np.maximum(abs(short - short.round()), abs(long - long.round()))
    scales = np.where(steps == 0, 1.0, candidates[levels, error.argmin(axis=1)])
    shapes = np.floor(scales[:, None] * sides + 0.5).astype(int)
    base = np.floor(sides + 0.5).clip(1).astype(int)

    starts_octave = steps % per_octave == 0
    exact = starts_octave | (levels == 0) | (not fast)
    halved = starts_octave & (steps >= 0)
    sources = [int(levels[exact][abs(steps[exact] - step).argmin()]) for step in steps]
    return Plan(
        tuple(base.tolist()),
        scales,
        list(map(tuple, shapes.tolist())),
        cell * base / shapes,
        levels[halved].tolist(),
        levels[exact & ~halved].tolist(),
        sources,
        scales[sources] / scales,
    )
