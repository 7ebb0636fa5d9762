"""The sparse coding problem for a general solver: the tests' oracle and the benchmarks' peer."""

import cvxpy as cp
import numpy as np


def maxdet_problem(S: np.ndarray, atoms: np.ndarray, penalty: float = 1e-3) -> cp.Problem:
    """Eq. (2) for one matrix. Its value is the objective, and its one variable x times a scale.

    Whitening by S and scaling the atoms change no optimum, and help the solver.
    """
    n = len(S)
    whitener = np.linalg.inv(np.linalg.cholesky(S))
    B = whitener @ atoms @ whitener.T
    B = (B + B.swapaxes(1, 2)) / 2 / (np.einsum("kii->k", B) + penalty)[:, None, None]
    x = cp.Variable(len(atoms), nonneg=True)
    Z = cp.reshape(B.reshape(-1, n * n).T @ x, (n, n), order="C")
    return cp.Problem(cp.Minimize(cp.sum(x) - cp.log_det(Z) - n), [np.eye(n) >> Z])
