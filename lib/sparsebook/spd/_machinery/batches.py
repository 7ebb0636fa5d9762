"""Feeding the compiled solver: scaling the atoms, and sharing the matrices among threads."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from sparsebook.compute import limit_threads, parallel_map, slices, thread_count
from sparsebook.lanes import WIDTH
from sparsebook.spd._machinery.interior_point import MANY_ATOMS, solve_batch, workspace
from sparsebook.spd._machinery.validation import factorise, symmetrised

MAX_ATOMS = 2048
MAX_DICTIONARY_ENTRIES = 2**23

# Work is counted in multiplications an iteration. A chunk is short enough to interrupt and to
# hold in memory, and long enough to be worth handing to a thread.
_SHORTEST_CHUNK, _LONGEST_CHUNK = 2e6, 3e7


def solve_codes(
    S: np.ndarray, atoms: np.ndarray, penalty: float, stop: tuple, gradients: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (N, K), and for each matrix its divergence, gap and iteration count.

    `stop` holds the tolerance and the most iterations.
    """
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
    budget = np.array([min(stop[1], 2**31)], np.int64)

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
        problems = factors, framed_atoms, penalties, float(stop[0]), budget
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
