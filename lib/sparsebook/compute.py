"""Compiled kernels and the threads that run them.

Kernels release the GIL and plain Python threads share the work. Unlike numba's own threading
layers, that is safe from several threads at once and after a fork, and it can be interrupted.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALL_THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_local = threading.local()


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile with numba: cached on disk, without the GIL, dividing as NumPy does.

    The cache sees only the kernel's own file, so kernels that call each other share a file.
    """
    decorate = numba.njit(**{"cache": True, "nogil": True, "error_model": "numpy", **options})
    return decorate if function is None else decorate(function)


def thread_count() -> int:
    """Threads that the caller may use: ``NUMBA_NUM_THREADS``, or less in `limit_threads`."""
    return getattr(_local, "limit", _ALL_THREADS)


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use at most `count` threads inside the block."""
    previous = thread_count()
    _local.limit = max(1, min(count, previous))
    try:
        yield
    finally:
        _local.limit = previous


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_ALL_THREADS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each item on `thread_count` threads, the caller's among them.

    Items start in order, so put the longest first. Nested calls run serially. An exception or
    an interrupt lets the running items finish and drops the rest.
    """
    work = list(items)
    n_helpers = min(thread_count(), len(work)) - 1
    if n_helpers < 1:
        return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    queue = iter(range(len(work)))

    def drain() -> None:
        try:
            with limit_threads(1):
                for index in queue:
                    results[index] = function(work[index])
        finally:
            for _ in queue:
                pass

    helpers = [_pool().submit(drain) for _ in range(n_helpers)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results
