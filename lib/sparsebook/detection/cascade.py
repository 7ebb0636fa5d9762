"""Running boosted trees over a pyramid level as a soft cascade. Chapter 17."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsebook.detection._machinery import trees
from sparsebook.detection._machinery.validation import check_arrays, check_indices
from sparsebook.detection.features import Pool
from sparsebook.detection.window import Window
from sparsebook.pyramid import Pyramid


@dataclass(frozen=True)
class Cascade:
    """Boosted trees, run as a soft cascade.

    A window's score is H(x) = Σₜ (hₜ(x) + lift), where hₜ(x) is the leaf that it reaches in tree t.
    The window is dropped as soon as the running sum falls to -1. Node n has the children 2n + 1
    and, for a feature at or above its threshold, 2n + 2. Chapter 17 teaches it.

    Attributes
    ----------
    places : ndarray of int, shape (trees, nodes, terms, 3)
        The row, column and channel of each entry that a node reads.
    weights : ndarray, shape (trees, nodes, terms)
        A node's feature is the sum of those entries with these weights. The first is always 1.
    thresholds : ndarray, shape (trees, nodes)
        Infinite where a node does not split.
    leaves : ndarray, shape (trees, nodes + 1)
        The trees' outputs.
    integral : bool
        Whether the entries are those of the window's integral image.
    lift : float
        Added to each tree's output, so that doubtful windows survive longer.
    crosstalk : bool
        Whether neighbouring windows excite and inhibit each other, to save time.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.load("acf").scorer.leaves.shape
    (2048, 4)
    """

    places: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    integral: bool
    lift: float = 0.0
    crosstalk: bool = False

    @property
    def threshold(self) -> float:
        """The score at which the trees' vote is tied."""
        return self.lift * len(self.leaves)

    def check_fits(self, shape: tuple[int, ...]) -> None:
        """Raise a ValueError unless the model is whole, finite and made for such a window.

        Every `Detector` checks its model so. Chapter 17 teaches the model.

        Parameters
        ----------
        shape : tuple of int
            The window's rows, columns and channels.

        Examples
        --------
        >>> from sparsebook import detection
        >>> detector = detection.load("acf")
        >>> detector.scorer.check_fits(detector.window.shape)
        """
        n_trees, n_nodes, _ = terms = self.weights.shape
        check_arrays(self, places=(*terms, 3), weights=terms)
        check_arrays(self, leaves=(n_trees, n_nodes + 1), lift=())
        check_indices(self.places, np.add(shape, (self.integral, self.integral, 0)), "places")
        complete = self.thresholds.shape == terms[:2] and not n_nodes & (n_nodes + 1)
        if not complete or np.isnan(self.thresholds).any():
            raise ValueError("The model's trees must be complete, with a threshold at each node.")

    def running_scores(self, windows: np.ndarray) -> np.ndarray:
        """The sum after each tree, without dropping any window.

        Chapter 17 teaches it.

        Parameters
        ----------
        windows : ndarray, shape (n, rows, columns, channels)
            From `Window.describe`.

        Returns
        -------
        ndarray, shape (n, trees)
            The last column holds the final scores.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> detection.load("acf").scorer.running_scores(np.zeros((3, 32, 16, 10))).shape
        (3, 2048)
        """
        n_trees, n_nodes, _ = self.weights.shape
        values = Pool(self.places, self.weights, self.integral).values(windows)
        right = values.reshape(n_trees, n_nodes, -1) >= self.thresholds[..., None]
        nodes = np.zeros((n_trees, 1, len(windows)), int)
        for _ in range(n_nodes.bit_length()):
            nodes = 2 * nodes + 1 + np.take_along_axis(right, nodes, axis=1)
        outputs = np.take_along_axis(self.leaves, nodes[:, 0] - n_nodes, axis=1) + self.lift
        return outputs.cumsum(axis=0).T

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """Find the windows of one level that survive all trees.

        Chapter 17 teaches it.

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
        >>> acf = detection.load("acf")
        >>> levels = acf.window.pyramid(street_frames()[600])
        >>> acf.scorer.scan(levels, 0, acf.window).shape[1]
        3
        """
        planes = pyramid.levels[index].transpose(0, 2, 1)
        rows, columns = len(planes) - window.cells[0] + 1, planes.shape[2] - window.cells[1] + 1
        if min(rows, columns) < 1:
            return np.empty((0, 3))
        if columns < trees.LANES:
            planes = np.pad(planes, ((0, 0), (0, 0), (0, trees.LANES - columns)))
        planes = trees.integral_planes(planes) if self.integral else np.ascontiguousarray(planes)
        found = trees.scan(planes, rows, max(columns, trees.LANES), self._packed, self.crosstalk)
        return found[found[:, 1] < columns] if columns < trees.LANES else found

    @cached_property
    def _packed(self) -> trees.Trees:
        return trees.pack(self.places, self.weights, self.thresholds, self.leaves + self.lift)
