"""Classification with one dictionary a class: Sivalingam et al. §3.2, chapters 7, 9 and 21."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from sparsebook.compute import serial_blas, slices
from sparsebook.options import one_of, whole
from sparsebook.progress import progress_bar
from sparsebook.spd._machinery import estimator_base as base
from sparsebook.spd._machinery.readout import Readout, fit_readout
from sparsebook.spd._machinery.validation import factorise
from sparsebook.spd.coding import encode, sparse_code
from sparsebook.spd.dictionary_learning import DictionaryLearning
from sparsebook.spd.divergences import log_vectors
from sparsebook.spd.joint import descend, discriminative_loss
from sparsebook.spd.learning import initial_atoms
from sparsebook.spd.tangent import Discriminants, fit_discriminants, log_priors, stacking_weights

_DISCRIMINATIVE_PASSES = 30
_STACK_PASSES = 10
_BLEND_WEIGHT = 1.5  # chosen on validation crops of Brodatz plates
_LEAST_TO_STACK = 400  # with fewer matrices, too few are held out to judge the residuals
# Held-out matrices come from the training recordings, so they cannot show that the residuals
# survive a change of gain. These prior weights say so, until the labels overrule them.
_TRUST = np.array([0, 0, 5.0])
# Kept as attributes, field by field.
_PARTS: dict[str, Any] = {"readout": Readout, "tangent": Discriminants}


@dataclass(eq=False, repr=False)
class DictionaryClassifier(base.MatrixClassifier, base.DictionaryEstimator):
    """Learn a dictionary for each class, and label a matrix from its residuals and its logarithm.

    The paper's rule picks the class k whose dictionary leaves the least residual Dₖ. The default
    lets the training data decide how much the residuals count beside other evidence, and on brain
    signals that is usually not at all. Chapters 7, 9 and 21 teach it.

    Parameters
    ----------
    n_atoms : int
        The size K of each class's dictionary.
    update : {"joint", "parallel_sum", "gradient"}
        How the atoms are learned, as in `DictionaryLearning`.
    rule : {"auto", "stack", "residual", "discriminative", "blend"}
        "residual" is the paper's rule. "discriminative" keeps it, and trains the dictionaries
        against each other. "blend" subtracts 1.5 log(Dₖ + ``typical_residual_``) from the score
        of a support vector machine on log S. "stack" weighs those two terms, and discriminant
        analysis in the tangent space at the Riemannian mean, by how well each predicts held-out
        training matrices. It needs 400 matrices, and in each class as many as a dictionary has
        entries, K n(n+1)/2; otherwise the tangent space decides alone. "auto" means "stack" with
        the joint update and "residual" otherwise.
    penalty : float
        The paper's λ, for data of median trace 1.
    n_iter : int, optional
        As in `DictionaryLearning`. Unless it is given, "stack" learns for 10 passes, or leaves
        the atoms as sampled if the tangent space decides alone.
    class_weight : dict or "balanced", optional
        How much each label's matrices count. "balanced" gives every class the same total.
        The "residual" rule already treats all classes alike, and ignores it.
    random_state : int or Generator, optional
        Chooses the initial atoms and the held-out matrices.
    progress : bool
        Show a bar when a fit takes over three seconds.

    Attributes
    ----------
    classes_ : ndarray, shape (n_classes,)
        The labels, sorted.
    atoms_ : ndarray, shape (n_classes, K, n, n)
        The dictionaries. Each atom has trace 1.
    scale_ : float
        The median trace of the training data, in their unit.
    typical_residual_ : float
        The mean residual of training matrices under their own classes' dictionaries.
    residual_weight_ : float
        The weight of −log(Dₖ + ``typical_residual_``) in the scores of "stack" and "blend".
        Zero means that the dictionaries have no say, and that predicting codes nothing.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage import data
    >>> from sparsebook import spd
    >>> S = np.array([spd.texture_covariances(photo) for photo in (data.brick(), data.grass())])
    >>> y = ["brick"] * 31 + ["grass"] * 31
    >>> model = spd.DictionaryClassifier(5, random_state=0).fit(S[:, 0].reshape(-1, 5, 5), y)
    >>> model.predict(S[:, -1, -1]).tolist()
    ['brick', 'grass']
    """

    n_atoms: int = 5
    _: KW_ONLY
    update: str = "joint"
    rule: str = "auto"
    penalty: float = 1e-3
    n_iter: int | None = None
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None
    progress: bool = True

    residual_weight_, sharpness_ = _BLEND_WEIGHT, 1.0  # for files that hold neither

    def fit(self, S: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled matrices.

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (N, n, n)
            Positive definite matrices, in any unit.
        y : array_like, shape (N,)
            Labels of any type. Continuous values are refused.
        sample_weight : array_like, shape (N,), optional
            How much each matrix counts. Only ratios matter, and zero leaves a matrix out.

        Returns
        -------
        self
            The fitted classifier.

        Examples
        --------
        >>> from sparsebook import spd
        >>> spd.DictionaryClassifier().fit(spd.random_atoms(20, rng=0), [0, 1] * 10).atoms_.shape
        (2, 5, 5, 5)
        """
        one_of(self.rule, "rule", ("auto", "stack", "residual", "discriminative", "blend"))
        whole(self.n_atoms, "n_atoms")
        samples, scale = base.without_unit(S)
        classes, labels = base.encode_labels(y, len(samples))
        w = base.sample_weights(classes, labels, self.class_weight, sample_weight)
        present, labels = np.unique(labels[w > 0], return_inverse=True)
        if len(present) < 2:
            raise ValueError("y holds one class only. For one dictionary, use DictionaryLearning.")
        if not w.all():
            (samples, scale), w = base.without_unit(np.asarray(S)[w > 0]), w[w > 0]
        rng = np.random.default_rng(self.random_state)
        settings = self.get_params() | {"random_state": rng}
        del settings["rule"], settings["class_weight"]
        learner = DictionaryLearning(**settings)
        learner._check_settings()
        stacked = self.rule == "stack" or (self.rule, self.update) == ("auto", "joint")
        with serial_blas():  # small products, and the same result on any number of threads
            fit = self._fit_stack if stacked else self._fit_fixed_rule
            learned = fit(samples, labels, w / w.mean(), learner)
        # Only now, so that an interrupted fit leaves the previous one whole.
        for part, kind in _PARTS.items():
            arrays = learned.pop(part, [np.empty(0)] * len(kind._fields))
            learned |= {f"{part}_{f}_": a for f, a in zip(kind._fields, arrays, strict=True)}
        self.__dict__.update(learned, classes_=classes[present], scale_=scale)
        return self

    def residuals(self, S: ArrayLike) -> np.ndarray:
        """The residual Dₖ of each matrix under each class's dictionary, eq. (2).

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        residuals : ndarray, shape (..., n_classes)
            LogDet divergences, which have no unit. Columns follow ``classes_``.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.residuals(S).shape
        (40, 2)
        """
        matrices, penalty = self._fitted_input(S), self.penalty / self.scale_
        return np.stack([sparse_code(matrices, A, penalty).divergence for A in self.atoms_], -1)

    def predict_proba(self, S: ArrayLike) -> np.ndarray:
        """The probability of each class: the softmax of the scores.

        The default rule is calibrated on held-out matrices, for classes as frequent as in the
        weighted training set. The others are calibrated on their own training matrices, which
        is optimistic when those are few. Chapter 21 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        probabilities : ndarray, shape (..., n_classes)
            Rows sum to 1. Columns follow ``classes_``.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.predict_proba(S[:1]).round(1)
        array([[0., 1.]])
        """
        return softmax(self.sharpness_ * self._scores(S), axis=-1)

    def readout_scores(self, S: ArrayLike, *, rough: bool = False) -> np.ndarray | None:
        """The scores without the term of the coding residuals, which is the slow one.

        Chapter 9 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.
        rough : bool
            Whether five digits will do. The support vector machine then takes half the time.

        Returns
        -------
        scores : ndarray, shape (..., n_classes), or None
            Higher means more likely. None if the rule uses the residuals alone.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.readout_scores(S).shape
        (40, 2)
        """
        matrices = self._fitted_input(S)
        readout, tangent = (
            kind(*(getattr(self, f"{part}_{field}_", np.empty(0)) for field in kind._fields))
            for part, kind in _PARTS.items()
        )
        if readout.bias.size == tangent.bias.size == 0:
            return None
        factors = factorise("S", matrices).reshape(-1, *matrices.shape[-2:]) / np.sqrt(self.scale_)
        scores = np.zeros((len(factors), len(self.classes_)))
        for part in slices(len(factors), 1024):
            if tangent.bias.size:
                scores[part] += tangent.scores(factors[part])
            if readout.bias.size:
                stack = matrices.reshape(factors.shape)[part] / np.float64(self.scale_)
                scores[part] += readout.scores(log_vectors(stack), np.float32 if rough else float)
        return scores.reshape(*matrices.shape[:-2], len(self.classes_))

    def _scores(self, S: ArrayLike) -> np.ndarray:
        scores = self.readout_scores(S)
        if scores is None:
            return -self.residuals(S)
        if self.residual_weight_:
            scores -= self.residual_weight_ * np.log(self.residuals(S) + self.typical_residual_)
        return scores

    def _fit_fixed_rule(
        self, S: np.ndarray, labels: np.ndarray, w: np.ndarray, learner: DictionaryLearning
    ) -> dict[str, Any]:
        """Train a rule that cannot weigh samples, by repeating the heavy ones instead."""
        totals = np.bincount(labels, w if self.rule in ("blend", "discriminative") else None)
        members = [base.resampled(np.flatnonzero(labels == k), w, t) for k, t in enumerate(totals)]
        atoms, typical = self._dictionaries([S[m] for m in members], learner)
        chosen = np.sort(np.concatenate(members))
        S, labels = S[chosen], labels[chosen]
        if self.rule == "discriminative":
            loss = discriminative_loss(S, labels, self.penalty, typical)
            passes = _DISCRIMINATIVE_PASSES
            with progress_bar(label="Discriminating", total=passes, show=self.progress) as bar:
                atoms = descend(loss, atoms, passes, lambda _: bar.update())
        learned = {"atoms_": atoms, "typical_residual_": typical, "residual_weight_": _BLEND_WEIGHT}
        some = np.argsort(labels, kind="stable")[:: 1 + len(S) // 300]
        scores = -_rough_residuals(S[some], atoms, self.penalty)
        if self.rule == "blend":
            learned["readout"] = readout = fit_readout(log_vectors(S), labels, learner.random_state)
            coding = -np.log(typical - scores)
            scores = readout.scores(log_vectors(S[some])).T + _BLEND_WEIGHT * coding
        sharpness = stacking_weights(scores[None], labels[some], np.ones(len(some)), 0 * totals)
        return learned | {"sharpness_": sharpness[0]}

    def _fit_stack(
        self, S: np.ndarray, labels: np.ndarray, w: np.ndarray, learner: DictionaryLearning
    ) -> dict[str, Any]:
        """Fit the discriminants. Given data enough, weigh the blend's two terms against them."""
        rng, priors, n = learner.random_state, log_priors(labels, w), S.shape[-1]
        tangent, left_out = fit_discriminants(S, labels, w)
        members = [rng.permutation(np.flatnonzero(labels == k)) for k in range(len(priors))]
        learned: dict[str, Any] = {}
        shares = np.array([1.0, 0, 0])
        entries, effective_size = self.n_atoms * n * (n + 1) // 2, len(w) / np.mean(w**2)
        if min(map(len, members)) < max(entries, 4) or effective_size < _LEAST_TO_STACK:
            learner.n_iter = self.n_iter or 0
            atoms, typical = self._dictionaries([S[m] for m in members], learner)
        else:
            parts = [np.split(m, [len(m) // max(4, len(members) // 2) or 1]) for m in members]
            held, rest = np.concatenate([p[0] for p in parts]), [p[1] for p in parts]
            # Each slow learner sees only a share of the rest, to bound the time.
            learner.n_iter = _STACK_PASSES if self.n_iter is None else self.n_iter
            thirds = [S[base.resampled(m, w, len(m) / 3)] for m in rest]
            atoms, typical = self._dictionaries(thirds, learner)
            quotas = np.minimum([w[m].sum() for m in rest], 1500 * np.exp(priors))
            seen = np.concatenate([base.resampled(m, w, quotas[k]) for k, m in enumerate(rest)])
            readout = fit_readout(log_vectors(S[seen]), labels[seen], rng)
            machine = readout.scores(log_vectors(S[held])).T
            coding = -np.log(_rough_residuals(S[held], atoms, self.penalty) + typical)
            opinions = np.array([left_out[:, held], machine, coding])
            shares = stacking_weights(opinions, labels[held], w[held], priors, _TRUST)
            weights, bias = shares[1] * readout.weights, shares[1] * readout.bias
            learned["readout"] = readout._replace(weights=weights, bias=bias)
        weights, bias = shares[0] * tangent.weights, shares[0] * tangent.bias + priors
        learned["tangent"] = tangent._replace(weights=weights, bias=bias)
        learned |= {"residual_weight_": shares[2], "sharpness_": 1.0}
        return learned | {"atoms_": atoms, "typical_residual_": typical}

    def _dictionaries(
        self, stacks: list[np.ndarray], learner: DictionaryLearning
    ) -> tuple[np.ndarray, float]:
        """A dictionary for each class's stack, and the stacks' mean residual."""
        if learner.n_iter == 0 and self.rule in ("auto", "stack") and self.update == "joint":
            atoms = [initial_atoms(S, self.n_atoms, "sample", learner.random_state) for S in stacks]
            stacks = [S[:8] for S in stacks]
        else:
            each_class = progress_bar(stacks, label="Classes", show=self.progress)
            atoms = [learner.fit(S).atoms_ for S in each_class]
        own = [encode(S, A, self.penalty).divergence for S, A in zip(stacks, atoms, strict=True)]
        return np.array(atoms), float(np.concatenate(own).mean()) + 1e-4


def _rough_residuals(S: np.ndarray, dictionaries: np.ndarray, penalty: float) -> np.ndarray:
    return np.array([encode(S, A, penalty, tolerance=1e-4).divergence for A in dictionaries])
