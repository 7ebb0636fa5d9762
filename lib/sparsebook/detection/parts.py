"""A deformable part model (DPM) of Felzenszwalb et al., and its latent SVM. Chapter 18.

A root template sees the whole object, and small part templates see it at twice the resolution.
Each part may leave its anchor at a quadratic cost, as if on a spring. Unlike the original, there
is one component, and training takes each root where its box is.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsebook.compute import parallel_map, slices
from sparsebook.detection._machinery.filters import best_offers, correlate, solve_svm
from sparsebook.detection._machinery.validation import check_arrays, check_indices
from sparsebook.detection.linear import MARGIN, LinearSVM, Template, above_margin
from sparsebook.detection.window import Window
from sparsebook.options import check_fields, positive, whole
from sparsebook.progress import progress_bar
from sparsebook.pyramid import Pyramid, resize

_MOVE_UNIT = 0.1  # moves enter the SVM shrunk, which regularises the springs more than the filters
_SOFTEST = 0.01


@dataclass(frozen=True)
class PartModel:
    """A root template, and part templates on springs.

    score = bias + root's response + Σ over parts of max over d of (part's response at its anchor
    moved by d, less the springs' cost of d). Chapter 18 teaches it.

    Attributes
    ----------
    root : ndarray, shape (rows, columns, channels)
        The filter for the whole object.
    parts : ndarray, shape (n, side, side, channels)
        The parts' filters, at twice the root's resolution.
    anchors : ndarray of int, shape (n, 2)
        Each part's resting row and column, in cells of the finer level from the root's corner.
    springs : ndarray, shape (n, 2, 2)
        Down and across, the a and b of the cost a·d² + b·d of a move by d cells.
    bias : float
        Added to every score.
    threshold : float
        The score at which the model is undecided, which is 0.

    Examples
    --------
    >>> from sparsebook import detection
    >>> detection.load("dpm").scorer.parts.shape
    (8, 6, 6, 31)
    """

    root: np.ndarray
    parts: np.ndarray
    anchors: np.ndarray
    springs: np.ndarray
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
        >>> detector = detection.load("dpm")
        >>> detector.scorer.check_fits(detector.window.shape)
        """
        n, side = self.parts.shape[:2]
        check_arrays(self, root=shape, parts=(n, side, side, shape[2]), bias=())
        check_arrays(self, anchors=(n, 2), springs=(n, 2, 2))
        check_indices(self.anchors, 2 * np.array(shape[:2]) - side + 1, "anchors")
        positive(self.springs[..., 0].min(), "The stiffness a of each spring")

    def scan(self, pyramid: Pyramid, index: int, window: Window) -> np.ndarray:
        """Find the roots on one level that score above the margin, -1.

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
        >>> dpm = detection.load("dpm")
        >>> levels = dpm.window.pyramid(street_frames()[600])
        >>> dpm.scorer.scan(levels, 8, dpm.window).shape[1]
        3
        """
        return above_margin(np.add(*self.score_maps(pyramid, index, window)))

    def score_maps(
        self, pyramid: Pyramid, index: int, window: Window
    ) -> tuple[np.ndarray, np.ndarray]:
        """The root's and the parts' shares of the score of every window on one level.

        The top octave serves only the parts, so its maps are empty. Chapter 18 teaches it.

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
        root : ndarray, shape (rows, columns)
            The root's response plus the bias, by the window's top left cell.
        parts : ndarray, shape (rows, columns)
            The sum over the parts, each at its best place.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> dpm = detection.load("dpm")
        >>> levels = dpm.window.pyramid(street_frames()[600])
        >>> root, parts = dpm.scorer.score_maps(levels, 8, dpm.window)
        >>> root.shape == parts.shape
        True
        """
        mismatch = abs(np.log2(pyramid.scales / pyramid.scales[index]) - 1)
        finer, level = int(mismatch.argmin()), pyramid.levels[index]
        if mismatch[finer] > 0.1 or np.less(level.shape[:2], window.cells).any():
            return np.empty((0, 0)), np.empty((0, 0))
        root = correlate(level, self.root[None])[0] + self.bias
        scores = np.zeros_like(root)
        cells, zoom = window.cells, pyramid.cell_sizes[index] / pyramid.cell_sizes[finer]
        corners = [
            np.rint((np.arange(n) - pad + size / 2) * factor - size + 2 * pad).astype(int)
            for n, pad, size, factor in zip(root.shape, window.padding, cells, zoom, strict=True)
        ]
        responses = correlate(pyramid.levels[finer], self.parts, window.padding)
        for k, (anchor, (down, across)) in enumerate(zip(self.anchors, self.springs, strict=True)):
            best = distance_transform(responses[k], corners[1] + anchor[1], *across)
            scores += distance_transform(best.T, corners[0] + anchor[0], *down).T
        return root, scores

    def place(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move each part to its best place in single windows.

        Chapter 18 teaches it.

        Parameters
        ----------
        windows : ndarray of records, shape (n,)
            From `Window.describe`.

        Returns
        -------
        moves : ndarray of int, shape (n, parts, 2)
            Down and across from each anchor, in cells of the finer level.
        scores : ndarray, shape (n,)
            The windows' scores with those moves.

        Examples
        --------
        >>> from sparsebook import detection
        >>> from sparsebook.datasets.photos import street_frames
        >>> dpm = detection.load("dpm")
        >>> crop = dpm.window.crop(street_frames()[600], (634, 302, 678, 410))
        >>> dpm.scorer.place(dpm.window.describe(crop)[None])[0].shape
        (1, 8, 2)
        """
        fine, side = windows["fine"], self.parts.shape[1]
        reach = (fine.shape[1] - 2 * len(self.root)) // 2
        steps, span = np.arange(-reach, reach + 1), 2 * reach + side
        scores = np.einsum("nijk,ijk->n", windows["root"], self.root) + self.bias
        moves = np.empty((len(windows), len(self.parts), 2), int)
        for k, (row, column) in enumerate(self.anchors):
            # All windows in one tall map, with spare rows so that each gets `span` rows back.
            patches = fine[:, row : row + span, column : column + span]
            tall = correlate(np.vstack([*patches, patches[0, : side - 1]]), self.parts[k : k + 1])
            down, across = self.springs[k] @ [steps**2, steps]
            gains = tall.reshape(len(fine), span, -1)[:, : len(steps)] - down[:, None] - across
            best = gains.reshape(len(fine), -1).argmax(axis=1)
            moves[:, k] = steps[np.column_stack(divmod(best, len(steps)))]
            scores += gains.max(axis=(1, 2))
        return moves, scores


def distance_transform(values: np.ndarray, places: np.ndarray, a: float, b: float) -> np.ndarray:
    """The best that a part can score from each anchor, along one axis.

    D(p) = max over q of values[q] - a·d² - b·d, where d = q - p. A move of k cells beyond the
    cheapest one costs at least a·(k - 1)² more, so only moves that the range of `values` can pay
    for are tried. For a part's springs those are few, and trying them is faster than the original's
    sweep along the upper envelope. Chapter 18 teaches both the transform and that sweep.

    Parameters
    ----------
    values : ndarray, shape (rows, n)
        A part's responses. Each row is transformed alone.
    places : ndarray of int, shape (m,)
        The anchors p.
    a, b : float
        The spring, with a > 0.

    Returns
    -------
    ndarray, shape (rows, m)
        D at each of `places`.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsebook.detection.parts import distance_transform
    >>> distance_transform(np.array([[0, 0, 5]]), np.arange(3), 1, 0)
    array([[1., 4., 5.]], dtype=float32)
    """
    columns = np.ascontiguousarray(np.transpose(values), np.float32)
    if columns.ndim != 2 or not (columns.size and np.isfinite(np.ptp(columns) + b)):
        raise ValueError("values must be a finite array of shape (rows, columns), and b finite.")
    reach = 1 + int(min(np.sqrt(np.ptp(columns) / positive(a, "a")), len(columns)))
    return best_offers(columns, np.asarray(places), float(a), float(b), reach).T


@dataclass(frozen=True)
class LatentSVM:
    """How to learn a `PartModel`, whose parts' places are not labelled.

    The loss is that of `LinearSVM`, with each example scored at its best placement. Training
    alternates between placing the parts and fitting the weights. Chapter 18 teaches it.

    Attributes
    ----------
    cost : float
        C, the weight of the hinge loss.
    n_parts : int
        The number of parts.
    part_side : int
        A part's side, in cells of the finer level.
    n_root_rounds : int
        The first rounds, which train the root alone.
    n_rounds : int
        All rounds of training.
    n_relabellings : int
        Alternations in each round with parts.

    Examples
    --------
    >>> from sparsebook import detection
    >>> recipe = detection.Recipe(detection.LatentSVM(n_parts=4), "fhog_late", finer_octaves=1)
    """

    cost: float = 0.006
    n_parts: int = 8
    part_side: int = 6
    n_root_rounds: int = 2
    n_rounds: int = 5
    n_relabellings: int = 4

    def __post_init__(self) -> None:
        check_fields(self, cost=positive, n_parts=whole, part_side=whole, n_rounds=whole)

    def fit(
        self,
        positives: np.ndarray,
        negatives: np.ndarray,
        *,
        round_index: int,
        previous: object,
        rng: np.random.Generator,
        progress: bool = False,
    ) -> Template | PartModel:
        """Fit the model of one round.

        Chapter 18 teaches it.

        Parameters
        ----------
        positives, negatives : ndarray of records
            Windows on objects and on background, from `Window.describe`.
        round_index : int
            The round, from 0.
        previous : object
            The last round's model. If it has parts, they give the first placements.
        rng : numpy.random.Generator
            The source of all random choices.
        progress : bool
            Whether a long run shows its progress.

        Returns
        -------
        Template or PartModel
            A template in the first `n_root_rounds` rounds, and then a model with parts.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> window = detection.Window((32, 32), (4, 4), "fhog_late", finer_octaves=1)
        >>> rng = np.random.default_rng(0)
        >>> windows = np.stack([window.describe(crop) for crop in rng.random((8, 128, 128, 3))])
        >>> learner = detection.LatentSVM(n_parts=2)
        >>> model = learner.fit(windows[:4], windows[4:], round_index=2, previous=None, rng=rng)
        >>> model.parts.shape
        (2, 4, 4, 31)
        """
        model = previous
        if not isinstance(model, PartModel):
            root = LinearSVM(self.cost).fit(positives["root"], negatives["root"], rng=rng)
            if round_index < self.n_root_rounds:
                return root
            model = self._with_parts(root)
        weights = np.zeros(model.root.size + model.parts.size + model.springs.size)
        lower = np.full(len(weights), -1e30)
        lower[-model.springs.size :: 2] = _SOFTEST / _MOVE_UNIT
        # A negative must score low under every placement, so earlier support vectors stay.
        support = np.empty((0, len(weights)), np.float32)
        for _ in progress_bar(range(self.n_relabellings), label="relabelling", show=progress):
            groups = [*_placed(model, positives, -np.inf), *_placed(model, negatives, MARGIN - 0.3)]
            samples = np.concatenate([*groups, support])
            weights, bias, dual = solve_svm(samples, len(positives), self.cost, rng, lower)
            support = samples[len(positives) :][dual[len(positives) :] > 0]
            pieces = np.split(weights, [model.root.size, -model.springs.size])
            shapes = model.root.shape, model.parts.shape, model.springs.shape
            filters, parts, springs = map(np.reshape, pieces, shapes)
            model = PartModel(filters, parts, model.anchors, springs * _MOVE_UNIT, bias)
        return model

    def _with_parts(self, root: Template) -> PartModel:
        """Parts cut, greedily, from where the enlarged root has the most positive weight."""
        rows, columns, _ = root.weights.shape
        enlarged = resize(root.weights, (2 * rows, 2 * columns))
        side = min(self.part_side, rows, columns)
        energy, anchors = (enlarged.clip(0) ** 2).sum(axis=2), []
        for _ in range(self.n_parts):
            sums = sliding_window_view(energy, (side, side)).sum(axis=(2, 3))
            row, column = np.unravel_index(sums.argmax(), sums.shape)
            energy[row : row + side, column : column + side] = 0
            anchors.append((row, column))
        parts = np.array([enlarged[r : r + side, c : c + side] for r, c in anchors])
        springs = np.tile([0.03, 0.0], (self.n_parts, 2, 1))
        return PartModel(root.weights, parts, np.array(anchors), springs, root.bias)


def _placed(model: PartModel, windows: np.ndarray, least: float) -> list[np.ndarray]:
    """Batches of the windows that score above `least`, as the vectors that the model weighs."""
    side = np.arange(model.parts.shape[1])
    reach = (windows["fine"].shape[1] - 2 * len(model.root)) // 2

    def vectors(part: slice) -> np.ndarray:
        batch = windows[part]
        moves, scores = model.place(batch)
        chosen = np.flatnonzero(scores > least)
        moves = moves[chosen]
        rows, columns = np.moveaxis(moves + model.anchors + reach, 2, 0)[..., None] + side
        patches = batch["fine"][chosen[:, None, None, None], rows[..., None], columns[..., None, :]]
        costs = -_MOVE_UNIT * np.stack([moves**2, moves], axis=-1)
        pieces = (batch["root"][chosen], patches, costs)
        flat = [piece.reshape(len(chosen), np.prod(piece.shape[1:])) for piece in pieces]
        return np.concatenate(flat, axis=1, dtype=np.float32)

    return parallel_map(vectors, slices(len(windows), 64))
