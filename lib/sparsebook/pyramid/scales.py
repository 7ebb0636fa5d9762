"""Which scales a pyramid has, and the size of each level."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    """Levels from the largest down. Level i is `steps[i]` steps below scale 1."""

    scales: tuple[float, ...]
    shapes: tuple[tuple[int, int], ...]
    steps: tuple[int, ...]


@lru_cache(maxsize=256)
def plan_levels(
    size: tuple[int, int], cell: int, per_octave: int, min_size: tuple[float, float], upsample: int
) -> Plan:
    """Scales 2^(-i / per_octave) at which an image of `size` pixels still holds `min_size`.

    As in Dollár's toolbox, each scale is nudged so that both sides come close to a whole number
    of cells, and scales that then coincide count once. Scale 1 stays as it is.
    """
    room = min(size[0] / min_size[0], size[1] / min_size[1])
    steps = np.arange(-upsample * per_octave, np.floor(per_octave * np.log2(room) + 1e-9) + 1)
    sides = np.array(size) / cell
    whole = np.floor(sides.min() * 2.0 ** (-steps / per_octave) + 0.5)
    # A repeated size keeps the step that starts an octave, if any, since that one is exact.
    order = np.lexsort((steps % per_octave != 0, -whole))
    keep = order[(np.diff(whole[order], prepend=np.inf) != 0) & (whole[order] >= 1)]
    steps, whole = steps[keep], whole[keep]
    candidates = (whole[:, None] + np.linspace(-0.25, 0.25, 101)) / sides.min()
    short, long = candidates * sides.min(), candidates * sides.max()
    error = np.maximum(abs(short - short.round()), abs(long - long.round()))
    scales = np.where(steps == 0, 1.0, candidates[np.arange(len(steps)), error.argmin(axis=1)])
    shapes = np.floor(scales[:, None] * sides + 0.5).astype(int)
    return Plan(tuple(scales.tolist()), tuple(map(tuple, shapes.tolist())), tuple(map(int, steps)))
