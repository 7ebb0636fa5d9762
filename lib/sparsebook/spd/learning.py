"""Learning a dictionary from a batch, eq. (3): Sivalingam et al. §2, chapters 5 and 9.

These functions take checked arrays and the paper's λ. `DictionaryLearning` is their public face.
"""

from typing import Any

import numpy as np

from sparsebook.spd._machinery.validation import unit_trace
from sparsebook.spd.coding import SparseCode, encode, reconstruct
from sparsebook.spd.joint import Report, coding_loss, descend
from sparsebook.spd.simulation import sample_covariances
from sparsebook.spd.updates import gradient_update, parallel_sum_update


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
                atoms[i], X[active, i], change = gradient_update(*state, penalty)
                objectives[active] += change
            elif len(active):
                atoms[i] = parallel_sum_update(*state)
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
