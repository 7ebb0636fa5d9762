"""Learning a dictionary, eq. (3), from a batch or online: Sivalingam et al. §2.

These functions take checked arrays and the paper's λ. `DictionaryLearning` is their public face.
Chapters 5, 6 and 9 teach it.
"""

from typing import Any

import numpy as np

from sparsebook.spd import updates
from sparsebook.spd._machinery.validation import symmetrised, unit_trace
from sparsebook.spd.coding import SparseCode, encode, reconstruct
from sparsebook.spd.joint import Report, code_with_slopes, coding_loss, descend
from sparsebook.spd.simulation import sample_covariances

_GRADIENT_RATE, _JOINT_RATE = 0.1, 2.0


def initial_atoms(S: np.ndarray, n_atoms: int, init: str, rng: np.random.Generator) -> np.ndarray:
    """Unit-trace atoms: distinct samples, or Wishart draws around the samples' mean shape.

    Random atoms also make up the number when there are too few samples.
    """
    chosen = S[rng.permutation(len(S))[: n_atoms if init == "sample" else 0]]
    mean = np.broadcast_to(unit_trace(S).mean(axis=0), (n_atoms - len(chosen), *S.shape[1:]))
    return unit_trace(np.concatenate([chosen, sample_covariances(mean, 3 * S.shape[-1], rng)]))


def learn_by_atom(
    S: np.ndarray, atoms: np.ndarray, penalty: float, update: str, n_sweeps: int, report: Report
) -> np.ndarray:
    """Alternate coding with a sweep over the atoms, reporting the objective after each atom."""
    for _ in range(n_sweeps):
        atoms, code = _code_using_every_atom(S, atoms, penalty)
        X, objectives = code.coefficients, code.objective
        for i in range(len(atoms)):
            active = np.flatnonzero(X[:, i])
            state = (atoms[i], S[active], reconstruct(X[active], atoms), X[active, i])
            if len(active) and update == "gradient":
                atoms[i], X[active, i], change = updates.gradient_update(*state, penalty)
                objectives[active] += change
            elif len(active):
                atoms[i] = updates.parallel_sum_update(*state)
                code = encode(S[active], atoms, penalty)
                X[active], objectives[active] = code.coefficients, code.objective
            report(objectives.sum())
    return atoms


def learn_jointly(
    S: np.ndarray, atoms: np.ndarray, penalty: float, n_passes: int, report: Report, rows: Any = ()
) -> np.ndarray:
    """Descend on all atoms at once, reporting the objective after each step on all of S.

    First comes one rough step on each of the `rows`, which index small batches of S.
    """
    atoms = _code_using_every_atom(S, atoms, penalty)[0]
    atoms = descend(coding_loss(S, penalty), atoms, n_passes, report, rows)
    return _code_using_every_atom(S, atoms, penalty)[0]


def _code_using_every_atom(
    S: np.ndarray, atoms: np.ndarray, penalty: float
) -> tuple[np.ndarray, SparseCode]:
    """Code S, after replacing atoms that no sample uses with the worst-coded samples."""
    atoms = atoms.copy()
    code = encode(S, atoms, penalty)
    unused = np.flatnonzero(~code.coefficients.any(axis=0))[: len(S)]
    if len(unused):
        atoms[unused] = unit_trace(S[np.argsort(-code.divergence)[: len(unused)]])
        code = encode(S, atoms, penalty)
    return atoms, code


def learn_from_sample(
    sample: np.ndarray, atoms: np.ndarray, weights: np.ndarray, penalty: float, update: str
) -> float:
    """Update the `atoms` that `sample` uses, and their `weights`, in place.

    This is §2.4. Beside each unit-trace atom A we keep a weight w, the evidence behind it. For the
    parallel sum that is the book-keeping of the paper's footnote: the running sum of eq. (18) is
    w A⁻¹. Returns the sample's objective before the update.
    """
    S = sample[None]
    code, slope = code_with_slopes(S, atoms, penalty)
    used = np.flatnonzero(code.coefficients[0])
    A, w, x = atoms[used], weights[used], code.coefficients[0, used]
    mixture = reconstruct(code.coefficients, atoms)
    if update == "parallel_sum":  # eq. (18)
        running_sum = w[:, None, None] * np.linalg.inv(A)
        A = np.linalg.inv(running_sum + updates.residual_precisions(A, S, mixture, x))
        w = 1 / np.einsum("kaa->k", A)
    elif update == "gradient":  # eq. (17); long steps do harm, so the atoms share a short one
        direction, w = updates.descent_directions(S, mixture, x), w + 1
        size = np.einsum("kaa->k", np.linalg.solve(A, direction))
        A = A + _GRADIENT_RATE * direction / (w * len(used) * size.clip(1))[:, None, None]
    else:
        w = w + 1
        A = _geodesic_step(A, x[:, None, None] * slope, _JOINT_RATE / np.sqrt(w))
    atoms[used], weights[used] = unit_trace(symmetrised(A)), w
    return float(code.objective[0])


def _geodesic_step(A: np.ndarray, gradient: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """Move against the gradient along a geodesic, which never leaves the definite matrices."""
    L = np.linalg.cholesky(A)
    values, vectors = np.linalg.eigh(L.swapaxes(1, 2) @ gradient @ L)
    roots = L @ vectors * np.exp(-rate[:, None] * values.clip(-1, 1) / 2)[:, None, :]
    return roots @ roots.swapaxes(1, 2)
