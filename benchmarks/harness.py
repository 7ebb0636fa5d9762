"""Timing beside a peer. Each ``bench_*.py`` has its method as a docstring, and ``run()``."""

import time
import tracemalloc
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
    megabytes: float | None = None


def best_time(function: Callable[[], object], *, budget: float = 1.0, repeats: int = 3) -> float:
    """Shortest wall time over `budget` seconds and at least `repeats` calls, after a warm-up."""
    function()
    times: list[float] = []
    while len(times) < repeats or sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def once(function: Callable[[], object]) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def peak_megabytes(function: Callable[[], object]) -> float:
    """The most memory that one call holds, its result included, as tracemalloc sees it."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
