"""Which levels a pyramid has, and the channels of those that it computes from the image."""

from bisect import bisect
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from sparsebook.compute import parallel_map
from sparsebook.pyramid.channel_types import ChannelType


class Plan:
    """The scales 2^(-i / per_octave) at which an image of `size` pixels still holds `min_size`.

    As in Dollár's toolbox, each scale is nudged so that both sides come close to a whole number
    of cells, and scales that then coincide count once. At scale 1, the image is instead cut or
    extended by up to half a cell, because resizing it that little would only blur it.

    Attributes
    ----------
    base, shapes
        The rows and columns of cells of the image, and of each level from the largest down.
    scales, cell_sizes
        Each level's scale, and the size of its cells in pixels of the image.
    octaves, between
        The levels at scales 1, 1/2, 1/4 and so on, and the other exact levels.
    sources, shrinkage
        For each level, the nearest exact one, and that one's scale over its own.
    """

    def __init__(
        self, size: tuple, cell: int, per_octave: int, min_size: tuple, upsample: int, fast: bool
    ) -> None:
        octaves, sides = np.log2(np.divide(size, min_size).min()), np.array(size) / cell
        steps = np.arange(-upsample * per_octave, np.floor(per_octave * octaves + 1e-9) + 1)
        whole = np.floor(sides.min() * 2.0 ** (-steps / per_octave) + 0.5)
        # A repeated size keeps the step that starts an octave, if any, since that one is exact.
        order = np.lexsort((steps % per_octave != 0, -whole))
        keep = order[(np.diff(whole[order], prepend=np.inf) != 0) & (whole[order] >= 1)]
        steps, whole, levels = steps[keep], whole[keep], np.arange(len(keep))
        candidates = (whole[:, None] + np.linspace(-0.25, 0.25, 101)) / sides.min()
        short, long = candidates * sides.min(), candidates * sides.max()
        error = np.maximum(abs(short - short.round()), abs(long - long.round()))
        self.scales = np.where(steps == 0, 1.0, candidates[levels, error.argmin(axis=1)])
        shapes = np.floor(self.scales[:, None] * sides + 0.5).astype(int)
        self.base = tuple(np.floor(sides + 0.5).clip(1).astype(int).tolist())
        self.shapes = list(map(tuple, shapes.tolist()))
        self.cell_sizes = cell * np.array(self.base) / shapes

        starts_octave = steps % per_octave == 0
        exact, halved = starts_octave | (levels == 0) | (not fast), starts_octave & (steps >= 0)
        self.octaves, self.between = levels[halved].tolist(), levels[exact & ~halved].tolist()
        self.sources = [int(levels[exact][abs(steps[exact] - step).argmin()]) for step in steps]
        self.shrinkage = self.scales[self.sources] / self.scales


plan_levels = lru_cache(maxsize=256)(Plan)


class ExactLevels(dict[int, np.ndarray]):
    """The channels of the exact levels, by level.

    Between the octaves, those that serve one level alone are made on demand, unless `keep_all`.
    """

    def __init__(self, rgb: np.ndarray, kind: ChannelType, plan: Plan, keep_all: bool) -> None:
        self.kind, self.plan = kind, plan
        self.images = [kind.prepare(rgb, plan.base)] if plan.between else []  # one an octave
        image = self.images[0] if plan.between else None
        for i, following in zip_longest(plan.octaves, plan.octaves[1:]):
            smaller = None if following is None else plan.shapes[following]
            if image is None:
                self[i], image = kind.compute(rgb, plan.base, smaller)
            else:
                self[i], image = kind.compute_prepared(image, smaller)
            self.images += [image] if plan.between else []
        shared = [i for i in plan.between if i == 0 or keep_all or plan.sources.count(i) > 1]
        self.update(zip(shared, parallel_map(self.__missing__, shared), strict=True))

    def __missing__(self, i: int) -> np.ndarray:
        above = self.images[max(bisect(self.plan.octaves, i) - 1, 0)]
        return self.kind.compute_prepared(self.kind.resized(above, self.plan.shapes[i]))[0]
