"""A rigid template on HOG features, learned by a linear SVM (Dalal and Triggs). Chapter 18."""

from dataclasses import dataclass

import numpy as np

from sparsebook.detection._machinery.filters import correlate, solve_svm
from sparsebook.detection._machinery.validation import check_arrays
from sparsebook.detection.window import Window
from sparsebook.options import check_fields, positive, whole
from sparsebook.pyramid import Pyramid

MARGIN = -1.0  # an SVM's negatives should score below this, so windows above it are reported


@dataclass(frozen=True)
class Template:
    """A rigid template, under which a window x scores w · x + b.

    Chapter 18 teaches it.

    Attributes
    ----------
    weights : ndarray, shape (rows, columns, channels)
        The filter w.
    bias : float
        The offset b.
    threshold : float
        The score at which the model is undecided, which is 0.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.load("hog").scorer.weights.shape
    (16, 8, 31)
    """

    weights: np.ndarray
    bias: float
    threshold = 0.0

    def check_fits(self, shape: tuple[int, ...]) -> None:
        """Raise a ValueError unless the model is whole, finite and made for such a window.

        Every `Detector` checks its model so. Chapter 18 teaches the model.

        Parameters
        ----------
        shape : tuple of int
            The window's rows, columns and channels.

        Examples
        --------
        >>> from sparsebook import detection
        >>> detector = detection.load("hog")
        >>> detector.scorer.check_fits(detector.window.shape)
        """
        check_arrays(self, weights=shape, bias=())

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """Find the windows of one level that score above the margin, -1.

        Chapter 18 teaches it.

        Parameters
        ----------
        pyramid : Pyramid
            From ``window.pyramid(image)``.
        index : int
            The level to scan.
        window : Window
            The window that the model was trained in.

        Returns
        -------
        ndarray, shape (n, 3)
            Each window's top row and left column, in cells of the padded level, and its score.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> hog = detection.load("hog")
        >>> levels = hog.window.pyramid(street_frames()[600])
        >>> hog.scorer.scan(levels, 0, hog.window).shape[1]
        3
        """
        return above_margin(correlate(pyramid.levels[index], self.weights[None])[0] + self.bias)


@dataclass(frozen=True)
class LinearSVM:
    """How to learn a `Template`: minimise ½‖w‖² + C Σᵢ max(0, 1 - yᵢ (w · xᵢ + b)).

    Chapter 18 teaches it.

    Attributes
    ----------
    cost : float
        C, the weight of the hinge loss.
    n_rounds : int
        Rounds of training. All but the first mine hard negatives.

    Examples
    --------
    >>> from sparsebook import detection
    >>> recipe = detection.Recipe(detection.LinearSVM(cost=0.1), features="fhog_late")
    """

    cost: float = 0.01
    n_rounds: int = 4

    def __post_init__(self) -> None:
        check_fields(self, cost=positive, n_rounds=whole)

    def fit(
        self, positives: np.ndarray, negatives: np.ndarray, *, rng: np.random.Generator, **_: object
    ) -> Template:
        """Fit a template, to a duality gap of 1%.

        Chapter 18 teaches it.

        Parameters
        ----------
        positives : ndarray, shape (n, rows, columns, channels)
            Windows on objects, from `Window.describe`.
        negatives : ndarray, shape (m, rows, columns, channels)
            Windows on background.
        rng : numpy.random.Generator
            The source of all random choices.
        **_ : dict
            The other learners' options, which are not used.

        Returns
        -------
        Template
            The weights and the bias.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> rng = np.random.default_rng(0)
        >>> dark = rng.random((40, 4, 4, 1), np.float32)
        >>> bool(detection.LinearSVM().fit(dark + 1, dark, rng=rng).weights.min() > 0)
        True
        """
        groups = [group.reshape(len(group), -1) for group in (positives, negatives)]
        weights, bias, _dual = solve_svm(np.concatenate(groups), len(positives), self.cost, rng)
        return Template(weights.reshape(positives.shape[1:]), bias)


def above_margin(scores: np.ndarray) -> np.ndarray:
    """Rows of (row, column, score) for the entries of a score map that reach the margin."""
    return np.column_stack([*np.nonzero(scores > MARGIN), scores[scores > MARGIN]])
