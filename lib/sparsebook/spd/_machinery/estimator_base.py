"""What the estimators share: checking their settings, removing the data's unit, and files."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sparsebook.options import numbers, one_of
from sparsebook.spd._machinery.validation import as_matrices, factorise
from sparsebook.storage import PathLike, load_arrays, save_arrays


class MatrixEstimator(BaseEstimator):
    """A scikit-learn estimator whose samples are positive definite matrices, (N, n, n)."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _fitted_input(self, S: ArrayLike, learned: str = "atoms_") -> np.ndarray:
        """`S`, if its matrices have the size of those in the attribute `learned`."""
        check_is_fitted(self)
        return as_matrices("S", S, like=("the training data", getattr(self, learned)))


class DictionaryEstimator(MatrixEstimator):
    """An estimator that learns ``atoms_`` at the data's ``scale_``, and can be saved."""

    def save(self, path: PathLike) -> None:
        """Write the settings and all that was learned to an ``.npz`` file.

        Chapter 6 teaches the estimators.

        Parameters
        ----------
        path : str or path
            The file to write. It is replaced atomically, and holds no pickle.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from sparsebook import spd
        >>> learner = spd.DictionaryLearning(2).fit(spd.random_atoms(20, rng=0))
        >>> with TemporaryDirectory() as folder:
        ...     learner.save(f"{folder}/atoms.npz")
        """
        save_arrays(path, type(self).__name__, *self._to_stored())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read an estimator that `save` wrote.

        Chapter 6 teaches the estimators.

        Parameters
        ----------
        path : str or path
            A file written by this or an earlier version.

        Returns
        -------
        estimator
            The fitted estimator.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from sparsebook import spd
        >>> with TemporaryDirectory() as folder:
        ...     spd.DictionaryLearning(2).fit(spd.random_atoms(20)).save(f"{folder}/atoms.npz")
        ...     spd.DictionaryLearning.load(f"{folder}/atoms.npz").atoms_.shape
        (2, 5, 5)
        """
        return cls._from_stored(*load_arrays(path, cls.__name__))

    def _to_stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arrays and the JSON-able header that a file holds."""
        check_is_fitted(self)
        settings = self.get_params()
        if not isinstance(settings["random_state"], Integral):
            settings["random_state"] = None
        if isinstance(settings.get("class_weight"), dict):  # JSON would turn its keys into text
            settings["class_weight"] = list(settings["class_weight"].items())
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        mixed = [name for name, value in learned.items() if np.asarray(value).dtype == object]
        objects = {name: learned.pop(name).tolist() for name in mixed}
        if not all(isinstance(x, str | int | float | None) for xs in objects.values() for x in xs):
            raise ValueError("Only labels that are text or numbers can be saved.")
        return learned, {"settings": settings, "objects": objects}

    @classmethod
    def _from_stored(cls, learned: dict[str, np.ndarray], header: dict[str, Any]) -> Self:
        """The inverse of `_to_stored`."""
        estimator = cls(**header["settings"])
        if isinstance(pairs := header["settings"].get("class_weight"), list):
            estimator.set_params(class_weight=dict(pairs))
        for name, value in learned.items():
            setattr(estimator, name, value if value.ndim else value.item())
        for name, values in header["objects"].items():
            setattr(estimator, name, np.array(values, dtype=object))
        return estimator


def without_unit(S: ArrayLike, scale: float | None = None) -> tuple[np.ndarray, float]:
    """Check a stack and divide it by `scale`, by default its median trace.

    Learning amplifies rounding errors, and a change of unit makes new ones. Rounding the
    Cholesky factors to 26 bits erases them, so the learner sees the same numbers in any unit.
    """
    factors = factorise("S", as_matrices("S", S, stack=True))
    variances = np.einsum("jab,jab->ja", factors, factors)
    scale = float(np.median(variances.sum(axis=1))) if scale is None else scale
    # The offset keeps round numbers, which are common, away from a change of grid.
    grid = 2.0 ** np.floor(np.log2(variances / scale) / 2 - 25.7)[..., None]
    steps = np.round(factors / np.sqrt(scale) / grid)
    diagonal = np.einsum("jaa->ja", steps)
    np.maximum(diagonal, 1, out=diagonal)
    factors = steps * grid
    return factors @ factors.swapaxes(1, 2), scale


def encode_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, sorted, and each sample's index among them."""
    labels = as_labels(y)
    if labels.shape != (count,):
        raise ValueError(f"y has shape {labels.shape}; expected one label a matrix, ({count},).")
    if np.any(labels != labels):
        raise ValueError("y contains NaN. Drop the samples that have no label.")
    fractional = labels.dtype.kind == "f" and (labels % 1).any()
    if fractional and len(set(labels)) > max(2, np.sqrt(count)):  # a few, such as Hz, are names
        raise ValueError("Unknown label type: y is continuous. Bin it, or pass y.astype(str).")
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:  # labels with no order keep that of their first appearance
        indices = {label: index for index, label in enumerate(dict.fromkeys(labels))}
        return np.fromiter(indices, object), np.array([indices[label] for label in labels])


def as_labels(y: Any) -> np.ndarray:
    """Labels as an array, without turning a mixture of types into text or tuples into rows."""
    if isinstance(y, list | tuple) and y and (len(set(map(type, y))) > 1 or type(y[0]) is tuple):
        return np.fromiter(y, object)
    return np.asarray(y)


def sample_weights(
    classes: np.ndarray, labels: np.ndarray, class_weight: Any, sample_weight: ArrayLike | None
) -> np.ndarray:
    """Each sample's own weight times its class's."""
    given = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
    w = numbers(given, "sample_weight", shape=labels.shape)
    if isinstance(class_weight, dict):
        if set(class_weight) - set(classes) and set(classes) - set(class_weight):
            raise ValueError(f"class_weight has keys {list(class_weight)}; y has {classes}.")
        w = w * np.array([class_weight.get(label, 1) for label in classes], dtype=float)[labels]
    if not np.all((w >= 0) & (w < np.inf)):
        raise ValueError("sample_weight and class_weight must be finite and at least 0.")
    if class_weight is not None and not isinstance(class_weight, dict):
        one_of(class_weight, "class_weight", ["balanced"])
        w = w / np.maximum(np.bincount(labels, w), 1e-300)[labels]
    return w


def resampled(members: np.ndarray, w: np.ndarray, count: float) -> np.ndarray:
    """About `count` of the indices `members`, evenly spaced by weight, and at least one."""
    edges, count = np.cumsum(w[members]), max(1, round(count))
    return members[np.searchsorted(edges, (np.arange(count) + 0.5) * edges[-1] / count)]


class MatrixClassifier(ClassifierMixin, MatrixEstimator):
    """A classifier of matrices, for labels of any type. Its `_scores` rate each class."""

    def predict(self, S: ArrayLike) -> np.ndarray:
        """Label each matrix with the class of the highest score.

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        labels : ndarray, shape (...)
            Members of ``classes_``.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.predict(S[[0, -1]]).tolist()
        ['weak', 'strong']
        """
        best = self._scores(S).argmax(axis=-1)
        return self.classes_[best]

    def decision_function(self, S: ArrayLike) -> np.ndarray:
        """Score each matrix for each class. Higher means more likely.

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.

        Returns
        -------
        scores : ndarray, shape (..., n_classes) or (...)
            Columns follow ``classes_``. With two classes, the second's score less the first's.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.decision_function(S).shape
        (40,)
        """
        scores = self._scores(S)
        return scores[..., 1] - scores[..., 0] if len(self.classes_) == 2 else scores

    def score(self, S: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of matrices that `predict` labels correctly.

        Chapter 7 teaches it.

        Parameters
        ----------
        S : array_like, shape (..., n, n)
            Positive definite matrices, in the unit of the training data.
        y : array_like, shape (...)
            The true labels.
        sample_weight : array_like, shape (...), optional
            How much each matrix counts.

        Returns
        -------
        accuracy : float
            From 0 to 1.

        Examples
        --------
        >>> from sparsebook import spd
        >>> S = spd.random_atoms(40, 3, degrees=30, rng=0)
        >>> S[20:] *= 4
        >>> model = spd.DictionaryClassifier().fit(S, ["weak"] * 20 + ["strong"] * 20)
        >>> model.score(S[:2], ['weak', 'strong'])
        0.5
        """
        predicted, labels = self.predict(S), as_labels(y)
        if predicted.shape != labels.shape:
            raise ValueError(f"y has shape {labels.shape}; expected {predicted.shape}.")
        return float(np.average(predicted == labels, weights=sample_weight))  # type: ignore[arg-type]
