"""The estimator that learns one dictionary: Sivalingam et al. §2, chapters 5, 6 and 9.

Their §4 leaves the dictionary's size open, and `choose_n_atoms` chooses it.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparsebook.options import non_negative, one_of, whole
from sparsebook.progress import progress_bar
from sparsebook.spd._machinery.estimator_base import DictionaryEstimator, without_unit
from sparsebook.spd._machinery.validation import check_covariances, unit_trace
from sparsebook.spd.coding import SparseCode, encode, reconstruct, sparse_code
from sparsebook.spd.learning import initial_atoms, learn_by_atom, learn_from_sample, learn_jointly
from sparsebook.spd.simulation import Seed

DEFAULT_ITERATIONS = {"gradient": 10, "parallel_sum": 10, "joint": 60}
_CANDIDATES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32)


@dataclass(eq=False, repr=False)
class DictionaryLearning(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DictionaryEstimator):
    """Learn unit-trace atoms whose sparse mixtures approximate the samples, eq. (3).

    It minimises Σⱼ D(Ŝⱼ, Sⱼ) + λ Σᵢⱼ xᵢⱼ over the atoms Aᵢ and the codes x ≥ 0, where each mixture
    Ŝⱼ = Σᵢ xᵢⱼ Aᵢ must satisfy Ŝⱼ ⪯ Sⱼ. Chapters 5, 6 and 9 teach it.

    Parameters
    ----------
    n_atoms : int or "auto"
        The size K. "auto" calls `choose_n_atoms`.
    update : {"joint", "parallel_sum", "gradient"}
        The last two are the paper's, eqs. (15) and (8); online, eqs. (18) and (17).
    penalty : float
        The paper's λ for data of median trace 1. It is scaled to the data's own unit.
    n_iter : int, optional
        Sweeps over the atoms (default 10), or coding passes of the joint update (default 60).
        By default, 500 or more matrices of side 10 or more get 12 passes in small batches and
        8 whole ones instead. Zero keeps the initial atoms: the paper's "random dictionary".
    init : {"sample", "random"} or array_like of shape (K, n, n)
        Start from training samples, from Wishart matrices, or from these definite atoms.
    random_state : int, Generator or None
        Chooses the initial atoms.
    progress : bool
        Show a bar when a fit takes over three seconds.

    Attributes
    ----------
    atoms_ : ndarray, shape (K, n, n)
        The dictionary. Each atom has trace 1.
    history_ : ndarray, shape (steps,)
        After `fit`, the total objective at the start and after each atom's update or joint step.
        After `partial_fit`, the objective of each sample of that call before it was learned.
    scale_ : float
        The median trace of the (first) training batch.
    weights_ : ndarray, shape (K,)
        The evidence behind each atom, which slows its online updates.

    Examples
    --------
    >>> from sparsebook import spd
    >>> S = spd.random_mixtures(spd.random_atoms(8, rng=0), 100, rng=1)
    >>> learner = spd.DictionaryLearning(8, random_state=0).fit(S)
    >>> learner.transform(S).shape, bool(learner.history_[-1] < learner.history_[0])
    ((100, 8), True)
    """

    n_atoms: int | str = 5
    _: KW_ONLY
    update: str = "joint"
    penalty: float = 1e-3
    n_iter: int | None = None
    init: str | ArrayLike = "sample"
    random_state: Any = None
    progress: bool = True

    def fit(self, S: ArrayLike, y: Any = None) -> Self:
        """Learn the atoms afresh.

        Chapter 5 teaches it.

        Parameters
        ----------
        S : array_like, shape (N, n, n)
            Positive definite matrices, in any unit.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> spd.DictionaryLearning(4).fit(S).atoms_.shape
        (4, 3, 3)
        """
        self._check_settings()
        samples, scale = without_unit(S)
        atoms = self._initial_atoms(samples)
        n_iter = DEFAULT_ITERATIONS[self.update] if self.n_iter is None else self.n_iter
        rows: Any = ()
        large = len(samples) >= 500 and samples.shape[-1] >= 10
        if large and self.update == "joint" and self.n_iter is None:
            # Small batches learn as much in a third of the time.
            order = np.random.default_rng(0).random((12, len(samples))).argsort().ravel()
            batches = np.array_split(order, len(order) // 32)
            n_iter, rows = 8, progress_bar(batches, label="Small batches", show=self.progress)
        history = [encode(samples, atoms, self.penalty).objective.sum()]
        n_steps = n_iter if self.update == "joint" else n_iter * len(atoms)
        with progress_bar(label="Learning atoms", total=n_steps, show=self.progress) as bar:

            def report(objective: float) -> None:
                history.append(objective)
                bar.update()

            if n_iter and self.update == "joint":
                atoms = learn_jointly(samples, atoms, self.penalty, n_iter, report, rows)
            else:
                atoms = learn_by_atom(samples, atoms, self.penalty, self.update, n_iter, report)
        uses = np.count_nonzero(encode(samples, atoms, self.penalty).coefficients, axis=0)
        self.weights_ = 1.0 + uses * (n_iter > 0)
        self.atoms_, self.scale_, self.history_ = atoms, scale, np.array(history)
        return self

    def partial_fit(self, S: ArrayLike, y: Any = None) -> Self:
        """Learn from each matrix in turn, continuing any earlier fit: eqs. (17) and (18).

        Chapter 6 teaches it.

        Parameters
        ----------
        S : array_like, shape (N, n, n)
            Positive definite matrices, in the unit of any earlier batch.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> spd.DictionaryLearning(4).partial_fit(S[:10]).partial_fit(S[10:]).history_.shape
        (20,)
        """
        self._check_settings()
        if hasattr(self, "atoms_"):
            samples, scale = without_unit(self._fitted_input(S), self.scale_)
            atoms, weights = self.atoms_.copy(), self.weights_.copy()
        else:
            samples, scale = without_unit(S)
            atoms = self._initial_atoms(samples)
            weights = np.ones(len(atoms))
        history = [
            learn_from_sample(sample, atoms, weights, self.penalty, self.update)
            for sample in progress_bar(samples, label="Learning online", show=self.progress)
        ]
        self.atoms_, self.weights_ = atoms, weights
        self.scale_, self.history_ = scale, np.array(history)
        return self

    def code(self, S: ArrayLike) -> SparseCode:
        """Solve eq. (2) over the learned atoms.

        Chapter 4 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        code : SparseCode
            As from `sparse_code`. Its coefficients carry the unit of S.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> learner = spd.DictionaryLearning(4, random_state=0).fit(S)
        >>> bool(learner.code(S).converged.all())
        True
        """
        return sparse_code(self._fitted_input(S), self.atoms_, self.penalty / self.scale_)

    def transform(self, S: ArrayLike) -> np.ndarray:
        """The coefficients of each matrix, as features without a unit.

        They are those of `code` divided by ``scale_``. Chapter 21 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        features : ndarray, shape (..., K)
            Non-negative, and exactly zero for unused atoms.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> learner = spd.DictionaryLearning(4, random_state=0).fit(S)
        >>> learner.transform(S).shape
        (30, 4)
        """
        return self.code(S).coefficients / self.scale_

    def inverse_transform(self, coefficients: ArrayLike) -> np.ndarray:
        """The mixtures Ŝ that the features stand for.

        Chapter 4 teaches it.

        Parameters
        ----------
        coefficients : array_like, shape (..., K)
            Features from `transform`.

        Returns
        -------
        mixtures : ndarray, shape (..., n, n)
            In the unit of the training data.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> learner = spd.DictionaryLearning(4, random_state=0).fit(S)
        >>> learner.inverse_transform(learner.transform(S)).shape
        (30, 3, 3)
        """
        check_is_fitted(self)
        return self.scale_ * reconstruct(coefficients, self.atoms_)

    def score(self, S: ArrayLike, y: Any = None) -> float:
        """Minus the mean residual D(Ŝ, S), so that higher is better.

        Chapter 5 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        score : float
            At most 0. It has no unit.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(30, 3, rng=0)
        >>> learner = spd.DictionaryLearning(4, random_state=0).fit(S)
        >>> learner.score(S) < 0
        True
        """
        return -float(self.code(S).divergence.mean())

    @property
    def _n_features_out(self) -> int:
        return len(self.atoms_)

    def _check_settings(self) -> None:
        one_of(self.update, "update", DEFAULT_ITERATIONS)
        non_negative(self.penalty, "penalty")
        if self.n_atoms != "auto":
            whole(self.n_atoms, "n_atoms")
        if self.n_iter is not None:
            whole(self.n_iter, "n_iter", least=0)

    def _initial_atoms(self, samples: np.ndarray) -> np.ndarray:
        if not isinstance(self.init, str):
            atoms = check_covariances("init", self.init)
            if atoms.shape != (shape := (self.n_atoms, *samples.shape[1:])):
                raise ValueError(f"init has shape {atoms.shape}; expected {shape}.")
            return unit_trace(atoms)
        one_of(self.init, "init", ("sample", "random"))
        rng = np.random.default_rng(self.random_state)
        size = choose_n_atoms(samples, rng=rng).n_atoms if self.n_atoms == "auto" else self.n_atoms
        return initial_atoms(samples, int(size), self.init, rng)


@dataclass(frozen=True)
class SizeChoice:
    """What `choose_n_atoms` measured and chose.

    Chapter 9 teaches it.

    Attributes
    ----------
    n_atoms : int
        The candidate with the least score.
    candidates : ndarray, shape (M,)
        The sizes tried, rising.
    residuals : ndarray, shape (M,)
        Each size's mean residual on the held-out matrices.
    scores : ndarray, shape (M,)
        Those residuals, corrected for the codes' freedom to fit noise.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.choose_n_atoms(spd.random_atoms(30, rng=0), [2, 1]).candidates
    array([1, 2])
    """

    n_atoms: int
    candidates: np.ndarray
    residuals: np.ndarray
    scores: np.ndarray


def choose_n_atoms(
    S: ArrayLike, candidates: Iterable[int] = _CANDIDATES, *, rng: Seed = None
) -> SizeChoice:
    """Choose the size beyond which atoms only fit noise.

    Each size is learned on two thirds of S and judged on the rest. Even there the residual r
    falls with every atom, because the codes are fitted too: s atoms in use soak up the noise in
    s of the matrix's d = n(n+1)/2 entries. Generalised cross-validation corrects for that, and
    the size with the least r / (1 − s/d)² wins. Chapter 9 teaches it.

    Parameters
    ----------
    S : array_like, shape (N, n, n)
        Positive definite matrices, in any unit.
    candidates : iterable of int
        The sizes to try.
    rng : int or Generator, optional
        Chooses the split and the initial atoms.

    Returns
    -------
    choice : SizeChoice
        The chosen size, and every candidate's residual and score.

    Examples
    --------
    >>> from sparsebook import spd
    >>> S = spd.random_mixtures(spd.random_atoms(3, rng=0), 90, n_active=2, rng=1)
    >>> spd.choose_n_atoms(S, [1, 2, 3], rng=0).n_atoms
    3
    """
    samples, generator = without_unit(S)[0], np.random.default_rng(rng)
    sizes = np.array(sorted(candidates))
    for size in sizes:
        whole(size, "each candidate")
    if len(samples) < 3 or len(sizes) == 0:
        raise ValueError("Choosing a size needs at least three matrices and one candidate.")
    held_out, training = np.split(generator.permutation(samples), [len(samples) // 3])
    residuals, supports = np.empty((2, len(sizes)))
    for index, size in enumerate(progress_bar(sizes, label="Trying sizes")):
        atoms = initial_atoms(training, size, "sample", generator)
        atoms = learn_jointly(training, atoms, 0.0, DEFAULT_ITERATIONS["joint"], lambda _: None)
        code = encode(held_out, atoms, 0.0)
        residuals[index] = code.divergence.mean()
        supports[index] = np.count_nonzero(code.coefficients, axis=1).mean()
    n = samples.shape[-1]
    free = np.maximum(1 - supports / (n * (n + 1) / 2), 1e-9)
    # Residuals below the floor are the solver's tolerance, not a better fit.
    scores = np.maximum(residuals, 1e-4) / free**2
    return SizeChoice(int(sizes[scores.argmin()]), sizes, residuals, scores)
