"""Cutting stacks of matrices into batches for the kernels, and sharing those among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import wraps
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import limit_threads, parallel_map, slices, thread_count
from sparsebook.lanes import WIDTH
from sparsebook.spd._machinery.interior_point import MANY_ATOMS, solve_batch, workspace
from sparsebook.spd._machinery.validation import as_matrices, factorise, symmetrised

MAX_ATOMS = 2048
MAX_DICTIONARY_ENTRIES = 2**23

# Work is counted in multiplications an iteration. A chunk is short enough to interrupt and to
# hold in memory, and long enough to be worth handing to a thread.
_SHORTEST_CHUNK, _LONGEST_CHUNK = 2e6, 3e7
_ENTRIES_AT_A_TIME = 2**16


def solve_codes(
    S: np.ndarray,
    atoms: np.ndarray,
    penalty: float,
    tolerance: float,
    max_iterations: int = 100,
    gradients: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (N, K), and for each matrix its divergence, gap and iteration count."""
    K, n, _ = atoms.shape
    if K > MAX_ATOMS or atoms.size > MAX_DICTIONARY_ENTRIES:
        raise ValueError(
            f"{K} atoms of size {n}×{n} exceed the limit of {MAX_ATOMS} atoms and "
            f"{MAX_DICTIONARY_ENTRIES} entries. Learn a smaller dictionary."
        )
    stack = S.reshape(-1, n, n)
    traces = np.einsum("kii->k", atoms)
    weights = 1 / np.where(traces > 0, traces, 1)
    penalties = np.where(traces > 0, penalty * weights, 1.0)  # a zero atom is never worth using
    frame = _balancing_frame(np.tensordot(weights, atoms, axes=1))
    framed_atoms = symmetrised(frame @ atoms @ frame.T) * weights[:, None, None]
    coefficients, statistics = np.empty((len(stack), K)), np.empty((len(stack), 3))
    budget = np.array([min(max_iterations, 2**31)], np.int64)

    def solve_chunk(part: slice) -> None:
        if budget[0] < 0:
            return
        try:
            factors = frame @ factorise("S", stack, part)
        except ValueError:
            if S.ndim != 3:
                factorise("S", S)  # names the matrix by the caller's own indices
            raise
        codes = np.empty((len(factors), 1, K + 3))
        slopes = np.empty((0 if gradients is None else len(factors), n, n))
        problems = factors, framed_atoms, penalties, float(tolerance), budget
        solve_batch(problems, workspace(K, n), codes, slopes)
        coefficients[part], statistics[part] = codes[:, 0, :K] * weights, codes[:, 0, K:]
        if gradients is not None:
            gradients[part] = frame.T @ slopes @ frame

    work, even_share = _work(K, n), len(stack) / (4 * thread_count())
    size = np.clip(even_share, _SHORTEST_CHUNK / work, _LONGEST_CHUNK / work)
    chunks = slices(len(stack), WIDTH * int(np.ceil(size / WIDTH)))
    if work * WIDTH < 4 * _LONGEST_CHUNK:
        parallel_map(solve_chunk, chunks)
    else:  # even one group takes long, and Ctrl-C reaches only a thread that is not in a kernel
        with ThreadPoolExecutor(1) as pool:
            try:
                job = pool.submit(limit_threads(thread_count())(parallel_map), solve_chunk, chunks)
                while not wait([job], timeout=0.1).done:
                    pass
            finally:
                budget[0] = -1
        job.result()
    return coefficients, statistics


def _balancing_frame(total: np.ndarray) -> np.ndarray:
    """A change of basis that whitens the atoms' sum.

    Whitening by S from there leaves the mixtures well conditioned up to a scaling of their rows
    and columns, which Cholesky's method ignores, however badly S and the atoms are conditioned.
    """
    scale = total.diagonal() ** -0.5
    values, vectors = np.linalg.eigh(total * np.outer(scale, scale))
    return vectors.T * scale / np.sqrt(np.maximum(values, 1e-16))[:, None]


def _work(n_atoms: int, n: int) -> float:
    entries = n * (n + 1) / 2
    rank = min(n_atoms, MANY_ATOMS * entries)
    curving = min(entries**2 / 2, 4 * n**3)
    return 5000 + 12 * n**3 + n_atoms * (curving + rank * entries + rank**2 / 6)


def check_pair(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """X and Y as arrays of matrices that broadcast."""
    second = as_matrices("Y", Y)
    first = as_matrices("X", X, like=("Y", second))
    try:
        np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"X {first.shape} and Y {second.shape} do not broadcast. "
            "For all pairs, pass `X[:, None]`."
        ) from None
    return first, second


def over_pairs(formula: Callable) -> Callable[..., np.ndarray]:
    """Broadcast a `formula` for two stacks of equal length, which gives NaN for a faulty pair."""

    @wraps(formula)
    def broadcast(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
        pair = check_pair(X, Y)
        *shape, n, _ = np.broadcast_shapes(pair[0].shape, pair[1].shape)
        first, second = (_chooser(S, shape) for S in pair)
        values = parallel_map(lambda at: formula(first(at), second(at)), parts(prod(shape), n))
        if np.isnan(joined := np.concatenate([[], *values])).any():
            factorise("X", pair[0])  # one of these names the faulty matrix
            factorise("Y", pair[1])
        return np.maximum(joined, 0).reshape(shape)[()]

    return broadcast


def _chooser(S: np.ndarray, shape: list[int]) -> Callable[[slice], np.ndarray]:
    """A function that cuts a slice from `S`, as if that were broadcast to `shape` and flattened."""
    stack = S.reshape(-1, *S.shape[-2:])
    if len(stack) == prod(shape):
        return lambda part: stack[part]
    indices = np.broadcast_to(np.arange(len(stack)).reshape(S.shape[:-2]), shape)
    return lambda part: stack[indices.flat[part]]


def parts(count: int, n: int) -> list[slice]:
    """Slices of a stack that fill the lanes and fit in the cache."""
    return slices(count, WIDTH * (1 + _ENTRIES_AT_A_TIME // (WIDTH * n * n)))
