"""The channels that a pyramid computes from the image, and which of them it keeps."""

from bisect import bisect
from itertools import zip_longest

import numpy as np

from sparsebook.compute import parallel_map
from sparsebook.pyramid._machinery.scales import Plan
from sparsebook.pyramid.channel_types import ChannelType


class ExactLevels(dict[int, np.ndarray]):
    """Channels by level. Those that serve one level alone are made on demand, unless `keep_all`."""

    def __init__(self, rgb: np.ndarray, kind: ChannelType, plan: Plan, keep_all: bool) -> None:
        self.kind, self.plan = kind, plan
        image = kind.prepare(rgb, plan.base) if plan.between else None
        self.images = []  # of each octave, if the levels between them need those
        for i, following in zip_longest(plan.octaves, plan.octaves[1:]):
            smaller = None if following is None else plan.shapes[following]
            self.images += [image] * bool(plan.between)
            if image is None:
                self[i], image = kind.compute(rgb, plan.base, smaller)
            else:
                self[i], image = kind.compute_prepared(image, smaller)
        self.images = self.images or [image]
        shared = [i for i in plan.between if i == 0 or keep_all or plan.sources.count(i) > 1]
        self.update(zip(shared, parallel_map(self.__missing__, shared), strict=True))

    def __missing__(self, i: int) -> np.ndarray:
        above = self.images[max(bisect(self.plan.octaves, i) - 1, 0)]
        return self.kind.compute_prepared(self.kind.resized(above, self.plan.shapes[i]))[0]
