"""One group lasso, and the search for the λ that leaves a given residual."""

import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from sparsebook.doa._machinery import newton
from sparsebook.options import positive

TOLERANCE, MAX_ITERATIONS = 1e-7, 200

_LEAST_RELATIVE_PENALTY = 1e-9  # below it, rounding swamps the dual point
_MAX_SECANT_STEPS = 60


@dataclass(frozen=True, eq=False)
class Solution:
    """The rows S that solve a group lasso, and the proof that they do.

    Chapter 11 teaches it.

    Attributes
    ----------
    coefficients : ndarray, shape (atoms, columns) or (atoms,)
        S, in the unit of Y over that of A. Rows that are not in use are exactly zero.
    objective : float
        The value minimised.
    residual : float
        ‖Y − AS‖, in the unit of Y.
    penalty : float
        The λ that gives this S.
    gap : float
        The duality gap over `objective`. No S has an objective lower by more than this share.
    iterations : int
        Newton steps taken.
    converged : bool
        Whether `gap` is within the tolerance.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.group_lasso([[1.0]], [3.0], penalty=2).converged
    True
    """

    coefficients: np.ndarray = field(repr=False)
    objective: float
    residual: float
    penalty: float
    gap: float
    iterations: int
    converged: bool


@dataclass(eq=False)
class Problem:
    """Checked complex `A` and `Y`. Each solve starts from the `row_norms` that the last left."""

    A: np.ndarray
    Y: np.ndarray
    tolerance: float = TOLERANCE
    max_iterations: int = MAX_ITERATIONS

    def __post_init__(self) -> None:
        self.atoms, self.row_norms = np.array(self.A.T, order="C"), np.zeros(self.A.shape[1])
        self.columns, self.rotation = np.array(self.Y.T, order="C", ndmin=2), None
        if len(self.columns) > len(self.Y):  # only YYᴴ matters, so a square factor of it will do
            self.rotation, self.columns = np.linalg.qr(self.columns)

    def max_penalty(self) -> float:
        """The smallest λ at which S = 0."""
        return 2 * math.sqrt((np.abs(self.columns.conj() @ self.A) ** 2).sum(axis=0).max())

    def solve(self, penalty: float | None, residual: float | None = None) -> Solution:
        """`penalised` or, without a `penalty`, `constrained`. It warns if it stops short."""
        if penalty is None:
            solution = self.constrained(positive(residual, "residual"))
        else:
            solution = self.penalised(positive(penalty, "penalty"))
        if not solution.converged:
            message = (
                f"The group lasso stopped short, at a relative duality gap of {solution.gap:.2g} "
                f"after {solution.iterations} iterations. Allow more iterations, or a larger "
                "penalty or residual; a grid that leaves out a source cannot fit the data."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return solution

    def penalised(self, penalty: float) -> Solution:
        """Minimise ‖Y − AS‖² + `penalty` Σ‖Sᵢ‖."""
        V, half, gap, misfit, steps = self._solve(penalty, self.tolerance)
        return self._solution(V, 2 * half, misfit, penalty, gap if half else 0.0, steps)

    def constrained(self, residual: float) -> Solution:
        """Minimise Σ‖Sᵢ‖ within `residual`, by a bracketed secant search for its λ."""
        target, ceiling = residual**2, self.max_penalty()
        energy = float(np.vdot(self.Y, self.Y).real)
        if energy <= target or ceiling == 0:
            V = np.zeros((len(self.atoms), len(self.columns)), complex)
            return self._solution(V, 0.0, energy, ceiling, 0.0 if energy <= target else math.inf, 0)
        floor = _LEAST_RELATIVE_PENALTY * ceiling
        low, high, last_penalty, last_misfit = 0.0, ceiling, 0.0, 0.0
        guess, share, total = 0.45 * ceiling * math.sqrt(target / energy), 0.1, 0
        for _ in range(_MAX_SECANT_STEPS):
            penalty = max(guess, floor)
            V, half, gap, misfit, steps = self._solve(penalty, 1e-3 * share * self.tolerance)
            total += steps
            # Any feasible S has λ Σ‖Sᵢ‖ ≥ dual − β², which turns one gap into the other.
            share = max(1 - misfit / (2 * half), 1e-12)
            gap = max((gap + abs(misfit - target) / (2 * half)) / share, misfit / target - 1)
            if gap <= self.tolerance or (penalty == floor and misfit > target):
                break
            low, high = (penalty, high) if misfit < target else (low, penalty)
            # While the support stays the same, the misfit is close to linear in λ².
            slope = (penalty**2 - last_penalty**2) / (misfit - last_misfit or math.inf)
            last_penalty, last_misfit = penalty, misfit
            guess = math.sqrt(max(penalty**2 + slope * (target - misfit), 0))
            if not low < guess < high:
                guess = math.sqrt(low * high) if low else high / 4
        return self._solution(V, (2 * half - misfit) / penalty, misfit, penalty, gap, total)

    def _solve(self, penalty: float, gap: float) -> tuple[np.ndarray, float, float, float, int]:
        data = self.atoms, self.columns
        return newton.solve(*data, penalty / 2, self.row_norms, gap, self.max_iterations)

    def _solution(
        self, V: np.ndarray, objective: float, misfit: float, penalty: float, gap: float, steps: int
    ) -> Solution:
        S = self.row_norms[:, None] * V
        S = (S if self.rotation is None else S @ self.rotation.T).reshape(-1, *self.Y.shape[1:])
        return Solution(S, objective, math.sqrt(misfit), penalty, gap, steps, gap <= self.tolerance)
