"""Sparse coding of positive definite matrices: Sivalingam et al. §1.3, chapter 4."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.options import non_negative, whole
from sparsebook.spd._machinery.batches import solve_codes
from sparsebook.spd._machinery.validation import as_matrices, check_atoms


@dataclass(frozen=True)
class SparseCode:
    """The codes of N matrices over K atoms, as `sparse_code` returns them.

    Chapter 4 teaches it.

    Attributes
    ----------
    coefficients : ndarray, shape (N, K)
        The x of eq. (2), in the data's unit over the atoms'. Unused atoms have exact zeros.
    divergence : ndarray, shape (N,)
        The residual, ``logdet_divergence(reconstruction, S)``.
    objective : ndarray, shape (N,)
        The residual plus the penalty: the value of eq. (2).
    gap : ndarray, shape (N,)
        A certified bound on ``objective - optimum``, over ``max(1, objective)``.
    converged : ndarray of bool, shape (N,)
        Whether `gap` is within the tolerance.
    iterations : ndarray of int, shape (N,)
        Newton steps taken.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.sparse_code([[[2.0]]], [[[1.0]]]).converged
    array([ True])
    """

    coefficients: np.ndarray
    divergence: np.ndarray
    objective: np.ndarray
    gap: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray


def sparse_code(
    S: ArrayLike,
    atoms: ArrayLike,
    penalty: float = 1e-3,
    *,
    tolerance: float = 1e-7,
    max_iterations: int = 100,
) -> SparseCode:
    """Write each matrix as a non-negative mixture of atoms that fits inside it, eq. (2).

    With Ŝ = Σ xᵢ Aᵢ, minimise ``D(Ŝ, S) + penalty Σ xᵢ`` subject to x ≥ 0 and Ŝ ⪯ S.
    Ŝ is unique. Where x is not (repeated atoms, or more than n(n+1)/2 of them), the result is
    the densest optimum: it uses every atom that some optimum uses. Chapter 4 teaches it.

    Parameters
    ----------
    S : array_like, shape (N, n, n)
        Positive definite matrices. Any leading shape, or none, is kept in the result.
    atoms : array_like, shape (K, n, n)
        Positive semidefinite matrices with a positive definite sum, used as they are.
    penalty : float
        The paper's λ. Unlike the divergence, its effect depends on the data's unit.
    tolerance : float
        The relative duality gap to reach. Falling short of it gives a warning.
    max_iterations : int
        The most Newton steps for one matrix.

    Returns
    -------
    SparseCode
        The coefficients x, the residuals, and a certificate of how near the optimum they are.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook import spd
    >>> atoms = [np.diag([1.0, 0.0]), np.diag([0.0, 1.0]), np.ones((2, 2))]
    >>> spd.sparse_code([np.diag([2.0, 3.0])], atoms, penalty=0).coefficients.round(2)
    array([[2., 3., 0.]])
    """
    dictionary = check_atoms("atoms", atoms)
    matrices = as_matrices("S", S, like=("each atom", dictionary))
    penalty, tolerance = non_negative(penalty, "penalty"), non_negative(tolerance, "tolerance")
    whole(max_iterations, "max_iterations", least=0)
    code = encode(matrices, dictionary, penalty, tolerance, max_iterations=max_iterations)
    if not code.converged.all():
        warnings.warn(
            f"{np.sum(~code.converged)} of {code.converged.size} codes stopped short, at a duality "
            f"gap of up to {code.gap.max():.1e}; see .converged. Raise max_iterations or "
            "tolerance, or add a small ridge to nearly singular matrices.",
            RuntimeWarning,
            stacklevel=2,
        )
    return code


def reconstruct(coefficients: ArrayLike, atoms: ArrayLike) -> np.ndarray:
    """The mixtures Ŝ = Σ xᵢ Aᵢ, which the paper writes x ⊗ A.

    Chapter 4 teaches it.

    Parameters
    ----------
    coefficients : array_like, shape (..., K)
        The codes x.
    atoms : array_like, shape (K, n, n)
        The dictionary A.

    Returns
    -------
    ndarray, shape (..., n, n)
        One mixture for each code.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.reconstruct([2, 3], [[[1, 0], [0, 0]], [[1, 1], [1, 1]]])
    array([[5, 3],
           [3, 3]])
    """
    return np.tensordot(np.asarray(coefficients), np.asarray(atoms), axes=1)


def encode(
    S: np.ndarray, atoms: np.ndarray, penalty: float, tolerance: float = 1e-7, **options: Any
) -> SparseCode:
    """`sparse_code` for checked atoms, without the warning.

    The `options` are `max_iterations`, and `gradients` (N, n, n), which receives the derivative of
    each objective by its mixture, the constraint's multiplier included.
    """
    x, statistics = solve_codes(S, atoms, penalty, tolerance, **options)
    x = x.reshape(*S.shape[:-2], len(atoms))
    divergence, gap, iterations = statistics.T.reshape(3, *S.shape[:-2])
    objective = divergence + penalty * x.sum(axis=-1)  # eq. (2)
    return SparseCode(x, divergence, objective, gap, gap <= tolerance, iterations.astype(int))
