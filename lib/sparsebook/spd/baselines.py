"""The rivals that Sivalingam et al. name in §1.1 and §3.2. Chapter 7.

The third, a random dictionary, is ``DictionaryClassifier(rule="residual", n_iter=0)``.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from sparsebook.compute import parallel_map, slices
from sparsebook.options import non_negative, whole
from sparsebook.spd._machinery.estimator_base import MatrixClassifier, encode_labels
from sparsebook.spd._machinery.validation import (
    check_covariances,
    factorise,
    symmetrised,
    unit_trace,
)
from sparsebook.spd.divergences import geodesic_distance, log_vectors

_ROWS_AT_A_TIME = 64


class _ExampleClassifier(MatrixClassifier):
    """Keeps the training set, in the frame where its typical member is the identity.

    A subclass's `_judge` gives the classes' scores for a few matrices in that frame.
    """

    def fit(self, S: ArrayLike, y: Any) -> Self:
        """Remember the training set.

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (N, n, n)
            Positive definite matrices, in any unit.
        y : array_like, shape (N,)
            Labels of any type. Continuous values are refused.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> spd.GeodesicNeighbours().fit(S, [0] * 20 + [1] * 20).predict(S[[0, -1]])
        array([0, 1])
        """
        examples = check_covariances("S", S)
        self.classes_, self.labels_ = encode_labels(y, len(examples))
        typical = unit_trace(examples).mean(axis=0) * np.median(np.einsum("jaa->j", examples))
        self.frame_ = np.linalg.inv(factorise("S", typical))
        self.examples_ = self._framed(examples)
        self.vectors_ = log_vectors(self.examples_)
        return self

    def _scores(self, S: ArrayLike) -> np.ndarray:
        matrices = self._fitted_input(S, "frame_")
        factorise("S", matrices)
        framed = self._framed(matrices.reshape(-1, *self.frame_.shape))
        parts = [framed[part] for part in slices(len(framed), _ROWS_AT_A_TIME)]
        scores = np.vstack([np.empty((0, len(self.classes_))), *parallel_map(self._judge, parts)])
        return scores.reshape(*matrices.shape[:-2], len(self.classes_))

    def _framed(self, S: np.ndarray) -> np.ndarray:
        return symmetrised(self.frame_ @ S @ self.frame_.T)


class GeodesicNeighbours(_ExampleClassifier):
    """A vote of the nearest training matrices by geodesic distance.

    The result is exact. The log-Euclidean distance is a cheap lower bound, so it rules out most
    of the training set. A class's score is its share of the vote, and a tie goes to the class
    that sorts first. Chapter 7 teaches it.

    Parameters
    ----------
    n_neighbours : int
        How many training matrices vote.

    Attributes
    ----------
    classes_ : ndarray, shape (n_classes,)
        The labels, sorted.

    Examples
    --------
    >>> from sparsebook import spd
    >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
    >>> S[20:] *= 4
    >>> spd.GeodesicNeighbours().fit(S, [0] * 20 + [1] * 20).predict(S[[0, -1]])
    array([0, 1])
    """

    def __init__(self, n_neighbours: int = 5) -> None:
        self.n_neighbours = n_neighbours

    def _judge(self, S: np.ndarray) -> np.ndarray:
        whole(self.n_neighbours, "n_neighbours")
        k = min(self.n_neighbours, len(self.examples_))
        bounds = cdist(log_vectors(S), self.vectors_)
        likely = np.argpartition(bounds, k - 1, axis=1)[:, :k]
        distances = np.full(bounds.shape, np.inf)
        found = geodesic_distance(S[:, None], self.examples_[likely])
        np.put_along_axis(distances, likely, found, axis=1)
        open_pairs = (bounds <= found.max(axis=1, keepdims=True)) & np.isinf(distances)
        rows, columns = np.nonzero(open_pairs)
        distances[open_pairs] = geodesic_distance(S[rows], self.examples_[columns])
        nearest = self.labels_[np.argpartition(distances, k - 1, axis=1)[:, :k]]
        return (nearest[..., None] == np.arange(len(self.classes_))).mean(axis=1)


class LogEuclideanSparseClassifier(_ExampleClassifier):
    """Sparse coding of matrix logarithms as vectors, after Guo et al.

    A matrix's log-vector v, at unit length, is coded over those of the whole training set, V, by
    the lasso: minimise ½‖v − V x‖² + λ‖x‖₁. A class's score is minus the residual that its own
    members leave. Chapter 7 teaches it.

    Parameters
    ----------
    penalty : float
        The lasso's λ. It has no unit.

    Attributes
    ----------
    classes_ : ndarray, shape (n_classes,)
        The labels, sorted.

    Examples
    --------
    >>> from sparsebook import spd
    >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
    >>> S[20:] *= 4
    >>> spd.LogEuclideanSparseClassifier().fit(S, [0] * 20 + [1] * 20).predict(S[[0, -1]])
    array([0, 1])
    """

    def __init__(self, penalty: float = 0.05) -> None:
        self.penalty = penalty

    def _judge(self, S: np.ndarray) -> np.ndarray:
        non_negative(self.penalty, "penalty")
        atoms, targets = normalize(self.vectors_), normalize(log_vectors(S))
        codes = _lasso(atoms, targets, self.penalty)
        members = self.labels_ == np.arange(len(self.classes_))[:, None]
        residuals = [np.linalg.norm(targets - (codes * own) @ atoms, axis=1) for own in members]
        return -np.transpose(residuals)


def _lasso(atoms: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Minimise ½‖target − x atoms‖² + penalty ‖x‖₁ exactly, for each row of `targets`.

    The dual projects the target on a polyhedron, which is one problem of non-negative least
    squares (Lawson and Hanson's least distance programming). Its multipliers are x⁺ and x⁻.
    """
    signed, last = np.vstack([atoms, -atoms]), np.append(0 * atoms[0], 1)
    system, codes = np.vstack([signed.T, signed[:, 0]]), []
    for excess in targets @ signed.T - penalty:
        system[-1] = excess
        z = nnls(system, last)[0]
        codes.append(np.subtract(*z.reshape(2, -1)) / (1 - excess @ z))
    return np.array(codes)
