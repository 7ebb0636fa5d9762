"""Timing beside a peer. Each ``bench_*.py`` has its method as a docstring, and ``run()``."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass

PEER_GAIN = 2

# A small process in between keeps this one's own memory out of the count.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


@dataclass(frozen=True)
class Row:
    """One measurement. With a peer, `target` is the least speed-up; without, the most `ours`."""

    HEADER = ("Task", "sparsebook", "Peer", "Gain", "Target")

    task: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    unit: str = "s"

    def cells(self) -> list[str]:
        peer = gain = target = ""
        if self.theirs is not None:
            peer = f"{self.peer}: {quantity(self.theirs, self.unit)}"
            gain = quantity(self.theirs / self.ours, "×")
        if self.target is not None:
            met = self.theirs / self.ours >= self.target if gain else self.ours <= self.target
            target = quantity(self.target, "×" if gain else self.unit) + ", **missed**" * (not met)
        return [self.task, quantity(self.ours, self.unit), peer, gain, target]


@dataclass(frozen=True)
class Sizes:
    """A task at a small, the usual and a tenfold size: seconds, megabytes, the peer's seconds."""

    HEADER = ("Task", "Small", "Usual", "Ten times", "Gain at each size")

    task: str
    ours: Sequence[float]
    megabytes: Sequence[float]
    peer: str = ""
    theirs: Sequence[float] = ()

    def cells(self) -> list[str]:
        costs = [
            f"{quantity(seconds, 's')}, {quantity(memory, 'MB', digits=2)}"
            for seconds, memory in zip(self.ours, self.megabytes, strict=True)
        ]
        gains = [theirs / ours for theirs, ours in zip(self.theirs, self.ours, strict=False)]
        texts = [f"{float(f'{gain:.2g}'):g}" for gain in gains]
        marked = [t if g >= PEER_GAIN else f"**{t}**" for t, g in zip(texts, gains, strict=True)]
        versus = f"{self.peer}: {', '.join(marked)}" if gains else ""
        return [self.task, *costs, *[""] * (3 - len(costs)), versus]


def quantity(value: float, unit: str, *, digits: int = 3) -> str:
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    if unit == "MB" and value < 1:
        value, unit = value * 1e3, "kB"
    return f"{float(f'{value:.{digits}g}'):g}\N{NO-BREAK SPACE}{unit}"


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


def run_metered(*command: str) -> list[float]:
    """A command's wall time, and the peak megabytes of its largest process (Linux)."""
    output = subprocess.check_output([sys.executable, "-c", _METER, *command])
    return [float(number) for number in output.split()]
