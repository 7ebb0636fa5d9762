"""Timing beside a peer. Each ``bench_*.py`` has its method as a docstring, and ``run()``."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measurement. With a peer, `target` is the least speed-up; without, the most `ours`."""

    task: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    unit: str = "s"


def best_time(function: Callable[[], object], *, budget: float = 1.0, repeats: int = 3) -> float:
    """Shortest wall time over `budget` seconds and at least `repeats` calls, after a warm-up."""
    function()
    times: list[float] = []
    while len(times) < repeats or sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
