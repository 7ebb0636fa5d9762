"""Checks at the library's entrance, and the Cholesky factors that they yield on the way."""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.options import as_array
from sparsebook.spd._machinery.factor_kernels import ASYMMETRY, flattened, invariants, resolution

MAX_SIDE = 256


def as_matrices(
    name: str, matrices: ArrayLike, stack: bool = False, like: tuple[str, np.ndarray] | None = None
) -> np.ndarray:
    """`matrices` as an array of shape (..., n, n), or for a `stack` (N, n, n) with N ≥ 1.

    `like` holds the name and the array of other matrices, whose n these must share.
    """
    array = as_array(matrices, name)
    square = array.ndim >= 2 and array.shape[-1] == array.shape[-2] > 0
    if not square or (stack and (array.ndim != 3 or len(array) == 0)):
        raise ValueError(
            f"{name} has shape {array.shape}; expected {'(N' if stack else '(...'}, n, n). "
            "Signals must first become covariances, and a grid of matrices must be reshaped."
        )
    if array.shape[-1] > MAX_SIDE:
        raise ValueError(
            f"{name} holds matrices of side {array.shape[-1]}, above the limit of {MAX_SIDE}. "
            "Reduce the features first, for instance to their principal components."
        )
    if like and (side := array.shape[-1]) != (n := like[1].shape[-1]):
        raise ValueError(
            f"{name} is {side}×{side} but {like[0]} is {n}×{n}. Use the same features."
        )
    return array


def factorise(name: str, matrices: np.ndarray, part: slice = slice(None)) -> np.ndarray:
    """Check that ``matrices[part]`` are positive definite, and return their Cholesky factors."""
    chosen = matrices[part]
    factors, n = np.empty(chosen.shape), chosen.shape[-1]
    faulty = np.isnan(invariants(chosen, factors=flattened(factors))[0])
    if faulty.any():
        index = np.unravel_index(faulty.argmax() + (part.start or 0), matrices.shape[:-2])
        label = f"{name}[{', '.join(map(str, index))}]" if index else name
        _explain_fault(label, matrices[index])
        raise ValueError(
            f"{label} is singular. Likely cause: a constant or redundant feature, as after an "
            "average reference, or fewer samples than features. Drop one such feature, or add a "
            f"small ridge: `{name} + 1e-4 * np.einsum('...ii', {name})[..., None, None] / "
            f"{n} * np.eye({n})`."
        )
    return factors


def check_covariances(name: str, matrices: ArrayLike) -> np.ndarray:
    """A float64, exactly symmetric copy of a stack of positive definite matrices."""
    array = as_matrices(name, matrices, stack=True)
    factorise(name, array)
    return symmetrised(array)


def check_atoms(name: str, atoms: ArrayLike) -> np.ndarray:
    """As `check_covariances`, but the atoms may be singular as long as their sum is not."""
    array = as_matrices(name, atoms, stack=True)
    # A ridge lets the compiled check pass singular atoms. Any suspect gets a closer look.
    ridged = array * (1 + _rounding(array) * np.eye(array.shape[-1]))
    for index in np.flatnonzero(np.isnan(invariants(ridged)[0])):
        _explain_fault(f"{name}[{index}]", array[index])
    clean = symmetrised(array)
    try:
        factorise(name, unit_trace(clean[clean.any(axis=(1, 2))]).sum(axis=0))
    except ValueError:
        raise ValueError(
            f"The sum of {name} is singular, so no mixture of them is positive definite. Likely "
            "cause: too few low-rank atoms. Add more atoms, or the identity as one."
        ) from None
    return clean


def symmetrised(matrices: np.ndarray) -> np.ndarray:
    """The symmetric part, as float64."""
    return np.add(matrices, matrices.swapaxes(-1, -2), dtype=float, order="C") / 2


def unit_trace(matrices: np.ndarray) -> np.ndarray:
    """Each matrix divided by its trace."""
    return matrices / np.einsum("...ii", matrices)[..., None, None]


def _rounding(array: np.ndarray) -> float:
    """How far below zero rounding may push an eigenvalue of a correlation matrix."""
    return max(1e-7, 100 * resolution(array))


def _explain_fault(label: str, given: np.ndarray) -> None:
    """Raise if a matrix is not finite, not symmetric or indefinite. It may be singular."""
    matrix = given.astype(float)
    if not np.isfinite(matrix).all():
        raise ValueError(
            f"{label} contains NaN or infinity. Likely cause: missing values in the samples "
            "behind it. Fill or drop them before computing the covariance."
        )
    scale = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > ASYMMETRY * np.outer(scale, scale)).any():
        name = label.partition("[")[0]
        raise ValueError(
            f"{label} is not symmetric. Likely cause: it is not a covariance, or the axes are in "
            "another order than (..., n, n). If the difference is noise, pass "
            f"`({name} + np.swapaxes({name}, -1, -2)) / 2`."
        )
    scale[scale == 0] = 1
    if np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] < -_rounding(given):
        raise ValueError(
            f"{label} is indefinite: it has a negative eigenvalue, so it is not a covariance. "
            "Likely cause: entries estimated separately, or rounded. Recompute it from complete "
            "samples, or raise its eigenvalues to a small positive floor."
        )
