"""The complex group lasso, eq. (4) and (9), solved to a certified accuracy (chapter 11).

`ConeProgram` is the survey's own route, the second-order cone program of §III-A. It is slow, and it
shares no code with `group_lasso`, which makes it the tests' oracle and the benchmarks' peer.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa._machinery.problem import MAX_ITERATIONS, TOLERANCE, Problem, Solution
from sparsebook.doa.arrays import MAX_SENSORS
from sparsebook.options import numbers, positive, whole


def group_lasso(
    A: ArrayLike,
    Y: ArrayLike,
    *,
    penalty: float | None = None,
    residual: float | None = None,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """Find an S with few non-zero rows such that AS is near Y.

    With `penalty` λ, minimise ‖Y − AS‖² + λ Σ‖Sᵢ‖, eq. (9), where Sᵢ is row i. With `residual` β
    instead, minimise Σ‖Sᵢ‖ subject to ‖Y − AS‖ ≤ β. Chapter 11 teaches it.

    Parameters
    ----------
    A : array_like, shape (sensors, atoms)
        The dictionary, real or complex.
    Y : array_like, shape (sensors, columns) or (sensors,)
        The data.
    penalty : float, optional
        The weight λ, in the unit of Y times that of A. Give this or `residual`.
    residual : float, optional
        The bound β, in the unit of Y.
    tolerance : float
        The relative duality gap at which to stop.
    max_iterations : int
        Newton steps for each λ. If they do not reach `tolerance`, it warns.

    Returns
    -------
    Solution
        S as `coefficients`, with the `gap` reached.

    Examples
    --------
    >>> from sparsebook import doa
    >>> solution = doa.group_lasso([[1, 0], [0, 1]], [[3, 4], [0, 1]], penalty=5)
    >>> solution.coefficients.real.round(6).tolist(), solution.converged
    ([[1.5, 2.0], [0.0, 0.0]], True)
    """
    if (penalty is None) == (residual is None):
        raise ValueError("Give exactly one of penalty and residual.")
    limits = positive(tolerance, "tolerance"), whole(max_iterations, "max_iterations")
    return Problem(*_checked(A, Y), *limits).solve(penalty, residual)


def group_lasso_path(A: ArrayLike, Y: ArrayLike, *, penalties: ArrayLike) -> list[Solution]:
    """`group_lasso` at each of `penalties`, each solve starting from the one before.

    Chapter 13 teaches it.

    Parameters
    ----------
    A : array_like, shape (sensors, atoms)
        The dictionary, real or complex.
    Y : array_like, shape (sensors, columns) or (sensors,)
        The data.
    penalties : array_like, shape (steps,)
        The values of λ in eq. (9). Falling order is the quickest.

    Returns
    -------
    list of Solution
        One for each penalty, in their order.

    Examples
    --------
    >>> from sparsebook import doa
    >>> path = doa.group_lasso_path([[1.0]], [3.0], penalties=[8, 4, 2])
    >>> [round(float(step.coefficients[0].real), 6) for step in path]
    [0.0, 1.0, 2.0]
    """
    problem = Problem(*_checked(A, Y))
    return [problem.solve(value) for value in numbers(penalties, "penalties").ravel().tolist()]


def max_penalty(A: ArrayLike, Y: ArrayLike) -> float:
    """The smallest λ at which S = 0: twice the highest row norm of AᴴY.

    Chapter 11 teaches it.

    Parameters
    ----------
    A : array_like, shape (sensors, atoms)
        The dictionary, real or complex.
    Y : array_like, shape (sensors, columns) or (sensors,)
        The data.

    Returns
    -------
    float
        That λ of eq. (9), in the unit of Y times that of A.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.max_penalty([[1, 0], [0, 1]], [[3, 4], [0, 1]])
    10.0
    """
    return Problem(*_checked(A, Y)).max_penalty()


class ConeProgram:
    """Eq. (9) in CVXPY, compiled once for a dictionary and then solved for any data.

    Chapter 11 teaches it.

    Parameters
    ----------
    A : array_like, shape (sensors, atoms)
        The dictionary.
    n_columns : int
        The columns of the data.
    constrained : bool
        If true, minimise Σ‖Sᵢ‖ subject to ‖Y − AS‖ ≤ β. Otherwise, ‖Y − AS‖² + λ Σ‖Sᵢ‖.

    Examples
    --------
    >>> from sparsebook import doa
    >>> program = doa.ConeProgram([[1.0]], 1)
    >>> round(program.solve([[3.0]], 2.0)[1], 3)
    5.0
    """

    def __init__(self, A: ArrayLike, n_columns: int, *, constrained: bool = False) -> None:
        import cvxpy as cp

        A = numbers(A, "A", complex)
        self._data = cp.Parameter((len(A), 2 * n_columns))
        self._level = cp.Parameter(nonneg=True)
        # Each row holds its real parts and then its imaginary parts.
        self._rows = cp.Variable((A.shape[1], 2 * n_columns))
        times_i = np.kron([[0, 1], [-1, 0]], np.eye(n_columns))
        error = self._data - A.real @ self._rows - A.imag @ self._rows @ times_i
        norms = cp.sum(cp.norm(self._rows, axis=1))
        if constrained:
            self._problem = cp.Problem(cp.Minimize(norms), [cp.norm(error, "fro") <= self._level])
        else:
            self._problem = cp.Problem(cp.Minimize(cp.sum_squares(error) + self._level * norms))

    def solve(
        self, Y: ArrayLike, level: float, *, solver: str = "CLARABEL", **options: Any
    ) -> tuple[np.ndarray, float]:
        """Solve for one set of data.

        Parameters
        ----------
        Y : array_like, shape (sensors, columns)
            The data.
        level : float
            The residual β if the program is constrained, and otherwise the penalty λ.
        solver : str
            The name of one of CVXPY's solvers.
        **options : dict
            Passed to CVXPY's ``solve``.

        Returns
        -------
        S : ndarray, shape (atoms, columns)
            The complex rows.
        objective : float
            The value minimised.

        Examples
        --------
        >>> from sparsebook import doa
        >>> doa.ConeProgram([[1.0]], 1).solve([[3.0]], 2.0)[0].real.round(3).tolist()
        [[2.0]]
        """
        Y = numbers(Y, "Y", complex)
        self._data.value, self._level.value = np.column_stack([Y.real, Y.imag]), level
        objective = self._problem.solve(solver=solver, **options)
        if self._rows.value is None:
            raise ValueError(f"The cone program is {self._problem.status}.")
        real, imaginary = np.hsplit(self._rows.value, 2)
        return real + 1j * imaginary, float(objective)


def _checked(A: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    A, Y = numbers(A, "A", complex), numbers(Y, "Y", complex)
    if A.ndim != 2 or Y.ndim not in (1, 2) or len(A) != len(Y) or 0 in (A.size, Y.size):
        raise ValueError(
            f"A has shape {A.shape} and Y {Y.shape}, but they must be (sensors, atoms) and "
            "(sensors, columns), and not empty. Is one of them transposed?"
        )
    if len(A) > MAX_SENSORS:
        raise ValueError(f"A has {len(A)} rows, above the limit of {MAX_SENSORS} sensors.")
    return A, Y
