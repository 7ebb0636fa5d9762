"""The joint update, which is not in the paper: all atoms move at once. Chapter 9.

By the envelope theorem, the derivative of a sample's *optimal* coding cost by atom i is
xᵢ (S⁻¹ − Ŝ⁻¹ + W), where W is the multiplier of Ŝ ⪯ S. The paper's eq. (7) lacks W.
"""

from collections.abc import Callable, Collection

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import log_softmax

from sparsebook.spd._machinery.validation import symmetrised, unit_trace
from sparsebook.spd.coding import SparseCode, encode

Loss = Callable[..., tuple[float, np.ndarray]]  # atoms and perhaps a batch -> value, gradient
Report = Callable[[float], None]

# Descent needs the objective to a few digits only, and each digit costs a Newton step.
_TOLERANCE = 1e-5

# Descent drives many atoms towards low rank. This share of its start keeps each one definite.
_ANCHOR = 1e-6
_SHARPNESS = 3.0


def code_with_slopes(
    S: np.ndarray, atoms: np.ndarray, penalty: float, tolerance: float = 1e-7
) -> tuple[SparseCode, np.ndarray]:
    """Code a stack, and differentiate each optimal cost by its mixture.

    The slope is S⁻¹ − Ŝ⁻¹ + W, with W the multiplier of Ŝ ⪯ S. Chapter 9 teaches it.

    Parameters
    ----------
    S : ndarray, shape (N, n, n)
        Positive definite matrices.
    atoms : ndarray, shape (K, n, n)
        The dictionary, as symmetric float64 matrices. It is not checked.
    penalty : float
        The paper's λ.
    tolerance : float
        The relative duality gap to reach.

    Returns
    -------
    code : SparseCode
        The solutions of eq. (2).
    slopes : ndarray, shape (N, n, n)
        In the inverse of S's unit.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook.spd import joint
    >>> slopes = joint.code_with_slopes(np.eye(2)[None], np.diag([1, 0.5])[None], 0)[1]
    >>> slopes[0].diagonal().round(2)
    array([ 0.5, -1. ])
    """
    slopes = np.empty(S.shape)
    return encode(S, atoms, penalty, tolerance, gradients=slopes), slopes


def coding_loss(S: np.ndarray, penalty: float, tolerance: float = _TOLERANCE) -> Loss:
    """The objective (3) with the codes optimised away, as a function of atoms (K, n, n).

    Given the indices of a small `batch` as well, that function roughly codes those samples alone.
    """

    def loss(atoms: np.ndarray, batch: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        samples, gap = (S, tolerance) if batch is None else (S[batch], 1e-2)
        code, slopes = code_with_slopes(samples, atoms, penalty, gap)
        return code.objective.sum(), np.tensordot(code.coefficients.T, slopes, axes=1)

    return loss


def discriminative_loss(
    S: np.ndarray, labels: np.ndarray, penalty: float, typical: float, tolerance: float = _TOLERANCE
) -> Loss:
    """Cross-entropy as a function of one dictionary a class, (classes, K, n, n).

    A class's probability is proportional to (its coding cost + a `typical` cost) to the power
    −3. Judging ratios of costs, not differences, keeps outliers from steering the atoms.
    """

    def loss(dictionaries: np.ndarray) -> tuple[float, np.ndarray]:
        coded = [code_with_slopes(S, atoms, penalty, tolerance) for atoms in dictionaries]
        costs = np.array([code.objective for code, _ in coded]) + typical
        truth = labels == np.arange(len(dictionaries))[:, None]
        log_probabilities = log_softmax(-_SHARPNESS * np.log(costs), axis=0)
        by_cost = _SHARPNESS * (truth - np.exp(log_probabilities)) / costs
        weighted = by_cost[..., None] * [code.coefficients for code, _ in coded]
        gradient = [np.tensordot(x.T, coded[k][1], axes=1) for k, x in enumerate(weighted)]
        return -log_probabilities[truth].sum(), np.array(gradient)

    return loss


def descend(
    loss: Loss, atoms: np.ndarray, n_passes: int, report: Report, batches: Collection = ()
) -> np.ndarray:
    """Minimise `loss` over unit-trace atoms (..., n, n) by L-BFGS, reporting it after each step.

    Each atom is L F Fᵀ Lᵀ over its trace, where L is its starting Cholesky factor and F starts
    at the identity. That keeps it semidefinite, and the steps ignore the features' units.
    First comes one step of Adam for each of the `batches`, if `loss` is a `coding_loss`.
    """
    start = np.linalg.cholesky(atoms)

    def unpack(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        roots = start @ vector.reshape(atoms.shape)
        return roots, symmetrised(roots @ roots.swapaxes(-1, -2)) + _ANCHOR * atoms

    def value_and_gradient(vector: np.ndarray, *batch: np.ndarray) -> tuple[float, np.ndarray]:
        roots, raw = unpack(vector)
        current = unit_trace(raw)
        value, by_atoms = loss(current, *batch)
        radial = np.einsum("...ab,...ab", by_atoms, current)[..., None, None]
        by_raw = (by_atoms - radial * np.eye(n)) / np.einsum("...aa", raw)[..., None, None]
        return value, (2 * start.mT @ by_raw @ roots).ravel()

    def after_step(intermediate_result: OptimizeResult) -> None:
        report(intermediate_result.fun)

    n = atoms.shape[-1]
    first = np.broadcast_to(np.eye(n), atoms.shape).ravel()
    momentum, power = 0 * first, 0.0
    for step, batch in enumerate(batches):
        gradient = value_and_gradient(first, batch)[1]
        momentum = 0.8 * momentum + 0.2 * gradient
        power = 0.98 * power + 0.02 * np.mean(gradient.reshape(-1, n * n) ** 2, axis=1)
        size = np.sqrt(n * power / (1 - 0.98 ** (step + 1)) + 1e-12)
        first = first - 0.5 * (1 - step / len(batches)) * momentum / np.repeat(size, n * n)
    options = {"maxfun": n_passes, "maxiter": n_passes, "maxcor": 20, "ftol": 1e-7, "gtol": 0}
    best = minimize(
        value_and_gradient, first, jac=True, method="L-BFGS-B", callback=after_step, options=options
    ).x
    return unit_trace(unpack(best)[1])
