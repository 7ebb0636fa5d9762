"""Checks at the library's entrance, and the Cholesky factors that they yield on the way."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.compute import kernel

MAX_SIDE = 256

# Both are relative to the diagonal, so that each feature may have a unit of its own.
_ASYMMETRY = 1e-5
_SINGULARITY = 1e-14


def as_matrices(name: str, matrices: ArrayLike, *, stack: bool = False) -> np.ndarray:
    """`matrices` as an array of shape (..., n, n), or for a `stack` (N, n, n) with N ≥ 1."""
    try:
        array = np.asarray(matrices)
    except ValueError as error:
        raise ValueError(f"{name} must hold matrices of one size.") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} has dtype {array.dtype}; expected real numbers.")
    square = array.ndim >= 2 and array.shape[-1] == array.shape[-2] > 0
    if not square or (stack and (array.ndim != 3 or len(array) == 0)):
        raise ValueError(
            f"{name} has shape {array.shape}; expected {'(N' if stack else '(...'}, n, n). "
            "Signals must first become covariances; a grid needs .reshape(-1, n, n)."
        )
    if array.shape[-1] > MAX_SIDE:
        raise ValueError(
            f"{name} holds matrices of side {array.shape[-1]}, above the limit of {MAX_SIDE}. "
            "Reduce the features first, for instance to their principal components."
        )
    return array


def check_same_side(name: str, matrices: np.ndarray, other: str, n: int) -> None:
    """Refuse `matrices` unless they are n × n, as `other` is."""
    if (side := matrices.shape[-1]) != n:
        raise ValueError(
            f"{name} is {side}×{side} but {other} is {n}×{n}. Use the same features for both."
        )


def check_count(name: str, value: object, *, least: int = 1) -> None:
    """Refuse `value` unless it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_non_negative(name: str, value: object) -> None:
    """Refuse `value` unless it is a finite number of at least zero."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def factorise(
    name: str, matrices: np.ndarray, part: slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """Check that ``matrices[part]`` are positive definite; return Cholesky factors and inverses."""
    chosen = matrices[part]
    flat = np.require(chosen, float, ["C", "W"]).reshape(-1, *chosen.shape[-2:])
    factors, inverses = np.zeros_like(flat), np.zeros_like(flat)
    fault = _factorise(flat, _resolution(matrices), factors, inverses)
    if fault >= 0:
        label = _label(name, matrices, fault + (part.start or 0))
        _check_finite_and_symmetric(label, flat[fault])
        _check_semidefinite(label, flat[fault], _resolution(matrices))
        raise ValueError(
            f"{label} is singular. Likely cause: a constant or redundant feature, or fewer samples "
            "than features. Drop the feature or add a small ridge: S + 1e-6 * trace(S) * eye(n)."
        )
    return factors.reshape(chosen.shape), inverses.reshape(chosen.shape)


def check_covariances(name: str, matrices: ArrayLike) -> np.ndarray:
    """A float64, exactly symmetric copy of a stack of positive definite matrices."""
    array = as_matrices(name, matrices, stack=True)
    factorise(name, array)
    return symmetrised(array)


def check_atoms(name: str, atoms: ArrayLike) -> np.ndarray:
    """As `check_covariances`, but the atoms may be singular as long as their sum is not."""
    array = as_matrices(name, atoms, stack=True)
    flat, ridge = array.astype(float), np.sqrt(_resolution(array))
    # The ridge lets the compiled check pass singular atoms; the suspects get a closer look.
    ridged = flat + ridge * flat * np.eye(flat.shape[-1]) if np.isfinite(flat).all() else flat
    if (
        _factorise(np.ascontiguousarray(ridged), 0.0, np.zeros(flat.shape), np.zeros(flat.shape))
        >= 0
    ):
        for index, atom in enumerate(flat):
            _check_finite_and_symmetric(f"{name}[{index}]", atom)
            _check_semidefinite(f"{name}[{index}]", atom, _resolution(array))
    clean = symmetrised(flat)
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


def _resolution(array: np.ndarray) -> float:
    """The smallest eigenvalue of a correlation matrix that this dtype can tell from zero."""
    return max(_SINGULARITY, float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0)


def _label(name: str, matrices: np.ndarray, flat_index: int) -> str:
    index = np.unravel_index(flat_index, matrices.shape[:-2])
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def _check_finite_and_symmetric(label: str, matrix: np.ndarray) -> None:
    if not np.isfinite(matrix).all():
        raise ValueError(
            f"{label} contains NaN or infinity. Likely cause: missing values in the samples "
            "behind it. Fill or drop them before computing the covariance."
        )
    scale = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > _ASYMMETRY * np.outer(scale, scale)).any():
        raise ValueError(
            f"{label} is not symmetric. Likely cause: it is not a covariance, or the axes are in "
            "another order than (..., n, n). If the difference is noise, pass (S + S.T) / 2."
        )


def _check_semidefinite(label: str, matrix: np.ndarray, resolution: float) -> None:
    scale = np.sqrt(np.abs(matrix.diagonal()))
    scale[scale == 0] = 1
    if np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] < -np.sqrt(resolution):
        raise ValueError(
            f"{label} is indefinite: it has a negative eigenvalue, so it is not a covariance. "
            "Likely cause: entries estimated separately, or rounded. Recompute it from complete "
            "samples, or raise its eigenvalues to a small positive floor."
        )


@kernel
def _factorise(S: np.ndarray, resolution: float, L: np.ndarray, inverse: np.ndarray) -> int:
    """Overwrite the lower triangles of L and `inverse`. Return the first faulty index, or -1."""
    for index in range(S.shape[0]):
        # The trace of the inverse correlation matrix reveals a singularity that pivots can hide.
        inverse_trace = 0.0
        for i in range(S.shape[1]):
            for j in range(i + 1):
                lower, upper = S[index, i, j], S[index, j, i]
                skew = lower - upper
                if not (skew / S[index, i, i]) * (skew / S[index, j, j]) <= _ASYMMETRY**2:
                    return index
                entry = 0.5 * (lower + upper)
                for k in range(j):
                    entry -= L[index, i, k] * L[index, j, k]
                L[index, i, j] = entry * inverse[index, j, j] if j < i else np.sqrt(entry)
            inverse[index, i, i] = 1.0 / L[index, i, i]
            for k in range(i):
                share = L[index, i, k] * inverse[index, i, i]
                for j in range(k + 1):
                    inverse[index, i, j] -= share * inverse[index, k, j]
            for j in range(i + 1):
                inverse_trace += inverse[index, i, j] ** 2 * S[index, j, j]
        if not inverse_trace * resolution < 1.0:
            return index
    return -1
