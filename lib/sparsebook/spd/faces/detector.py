"""Face detection with a dictionary: Sivalingam et al. §3.3 and §4, chapters 8 and 9."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.ndimage import binary_dilation, maximum_filter

from sparsebook.boxes import Detections, suppress
from sparsebook.images import as_grey
from sparsebook.options import finite
from sparsebook.progress import progress_bar
from sparsebook.spd.classifier import DictionaryClassifier
from sparsebook.spd.dictionary_learning import DictionaryLearning
from sparsebook.spd.faces.descriptors import FACE_STEP, FACE_WINDOW, face_covariances
from sparsebook.spd.simulation import Seed
from sparsebook.storage import PathLike, data_path, load_arrays, save_arrays

Faces = Detections

# Every face is reduced to this many pixels of detail, so that sharpness is no clue to the class.
SMALLEST_FACE = 36
# By default the search starts at faces this fraction of the picture, which bounds its time.
_FACES_ACROSS = 16
_SIZES_PER_OCTAVE = 3
# How far the coding residuals may lift a window's score, for each unit of their weight. Windows
# further below the threshold are not coded. The margin widens if the coded ones prove it narrow.
_DOUBT = 0.25
_BACKGROUND_REGION, _HALF_STEP = 3 * FACE_WINDOW, FACE_STEP // 2
_MODELS = {model.__name__: model for model in (DictionaryLearning, DictionaryClassifier)}


def face_score(residuals: ArrayLike, *, gaussian: bool = False) -> np.ndarray:
    """Turn an image's residuals D into the score map exp(−½ (D / σ²)²) of eq. (19).

    σ is their standard deviation. Chapter 8 teaches it.

    Parameters
    ----------
    residuals : array_like, shape (...)
        The residuals D of all the windows of one image.
    gaussian : bool
        Divide by σ and not σ², so that the map does not depend on the residuals' scale. Both
        forms rank the windows alike.

    Returns
    -------
    ndarray, shape (...)
        Scores from 0 to 1. Higher means more like a face.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.face_score([0.0, 2.0]).round(2)
    array([1.  , 0.14])
    """
    values = finite(np.asarray(residuals, float), "residuals")
    bandwidth = values.std() ** (1 if gaussian else 2) if values.size else 0
    return np.exp(-0.5 * (values / bandwidth) ** 2) if bandwidth else np.zeros(values.shape)


def find_modes(scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The local maxima of a score map, placed between the grid's points.

    A parabola through a maximum and its two neighbours places it along each axis. Chapter 8
    teaches it.

    Parameters
    ----------
    scores : array_like, shape (rows, columns)
        Finite scores on a grid.

    Returns
    -------
    positions : ndarray, shape (n_modes, 2)
        Row and column, in steps of the grid.
    peaks : ndarray, shape (n_modes,)
        The score at the nearest point of the grid.

    Examples
    --------
    >>> from sparsebook import spd
    >>> spd.find_modes([[0.0, 4.0, 3.0]])
    (array([[0. , 1.3]]), array([4.]))
    """
    values = finite(np.asarray(scores, float), "scores", ("rows", "columns"))
    if values.size == 0:
        return np.empty((0, 2)), np.empty(0)
    y, x = np.nonzero(values == maximum_filter(values, 3))
    mirrored, peaks = np.pad(values, 1, mode="reflect"), values[y, x]
    before = np.array([mirrored[y, x + 1], mirrored[y + 1, x]])
    after = np.array([mirrored[y + 2, x + 1], mirrored[y + 1, x + 2]])
    shifts = (after - before) / np.maximum(2 * (2 * peaks - before - after), 1e-300)
    return (shifts + np.array([y, x])).T, peaks


@dataclass
class FaceDetector:
    """Scores 60×60 windows by their `face_covariances`, and finds faces among them.

    Chapter 8 teaches it.

    Parameters
    ----------
    model : DictionaryLearning or DictionaryClassifier
        A `DictionaryLearning`, as in the paper, scores a window by minus its residual. A
        `DictionaryClassifier` learns the background too, and scores faces above zero.
    centre_only : bool
        Describe just the central 30×30 pixels (eyes, nose and mouth) of each window.

    Examples
    --------
    >>> from skimage import data
    >>> from sparsebook import spd
    >>> len(spd.FaceDetector.load().detect(data.astronaut()[40:200, 140:300], sizes=[110]))
    1
    """

    model: DictionaryLearning | DictionaryClassifier
    centre_only: bool = False

    def fit(
        self, faces: Iterable[ArrayLike], backgrounds: Sequence[ArrayLike] = (), *, rng: Seed = None
    ) -> Self:
        """Train on square crops of whole heads and, for a classifier, pictures without faces.

        A classifier is trained twice: on random windows of the `backgrounds`, and again with the
        window of each that fooled it most. Chapter 8 teaches it.

        Parameters
        ----------
        faces : iterable of array_like
            Pictures of one face each, of any size.
        backgrounds : sequence of array_like
            Pictures that show no face. Only a classifier uses them.
        rng : int or Generator, optional
            Chooses the background windows.

        Returns
        -------
        self
            The trained detector.

        Examples
        --------
        >>> from skimage import data
        >>> from sparsebook import spd
        >>> detector = spd.FaceDetector(spd.DictionaryLearning(2, n_iter=1))
        >>> detector.fit(data.lfw_subset()[:8]).model.atoms_.shape
        (2, 19, 19)
        """
        generator = np.random.default_rng(rng)
        crops = [_rescaled(grey, grey.shape) for grey in map(as_grey, faces)]
        if not crops:
            raise ValueError("faces is empty. Give at least one picture of a face.")
        positives = [self._describe(crop)[0, 0] for crop in crops]
        if isinstance(self.model, DictionaryLearning):
            self.model.fit(positives)
            return self
        if len(backgrounds) == 0:
            raise ValueError("A classifier needs backgrounds: pictures that show no face.")
        # A face may lie half a step off the nearest window, and either way round.
        corners = generator.integers(2 * _HALF_STEP + 1, size=(len(crops), 2))
        for crop, (top, left) in zip(crops, corners, strict=True):
            shifted = np.pad(crop[:, ::-1], _HALF_STEP, mode="reflect")[top:, left:]
            positives.append(self._describe(shifted[:FACE_WINDOW, :FACE_WINDOW])[0, 0])
        negatives = []
        for mining in (False, True):
            for picture in progress_bar(backgrounds, label="Backgrounds", show=self.model.progress):
                side = _BACKGROUND_REGION if mining else FACE_WINDOW
                windows = np.concatenate(self._describe(_random_region(picture, side, generator)))
                negatives.append(windows[self._score(windows).argmax() if mining else 0].copy())
            is_face = np.repeat([True, False], [len(positives), len(negatives)])
            self.model.fit(positives + negatives, is_face)
        return self

    def score_map(self, image: ArrayLike, size: float = FACE_WINDOW) -> np.ndarray:
        """Score the windows of one size, a quarter of a window apart.

        Chapter 8 teaches it.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3 or 4)
            Integers over their full range, or floats in [0, 1]. Colour becomes grey.
        size : float
            The side of a window, in pixels.

        Returns
        -------
        ndarray, shape (rows, columns)
            Higher means more like a face.

        Examples
        --------
        >>> from skimage import data
        >>> from sparsebook import spd
        >>> spd.FaceDetector.load().score_map(data.camera()[:60, :90]).shape
        (1, 3)
        """
        return self._score(self._windows(as_grey(image), size))

    def detect(
        self,
        image: ArrayLike,
        *,
        sizes: Iterable[float] | None = None,
        threshold: float | None = None,
    ) -> Detections:
        """The modes of the score maps as boxes, without those centred inside a better one.

        Chapter 8 teaches it.

        Parameters
        ----------
        image : array_like, shape (height, width) or (height, width, 3 or 4)
            Integers over their full range, or floats in [0, 1]. Colour becomes grey.
        sizes : iterable of float, optional
            The sides to look for, in pixels. By default three to an octave, from 36 pixels or a
            sixteenth of the picture (whichever is more) up to the whole picture.
        threshold : float, optional
            The least score. By default 0 for a classifier; a lone dictionary has no natural one.
            Windows that `readout_scores` puts far below it are not coded.

        Returns
        -------
        Faces
            Square boxes and their scores, best first.

        Examples
        --------
        >>> from skimage import data
        >>> from sparsebook import spd
        >>> found = spd.FaceDetector.load().detect(data.astronaut()[:256], sizes=[110])
        >>> found.boxes.shape[1]
        4
        """
        grey = as_grey(image)
        if sizes is None:
            smallest = max(SMALLEST_FACE, np.sqrt(grey.size) / _FACES_ACROSS)
            octaves = np.log2(min(grey.shape) / smallest)
            sizes = smallest * 2 ** np.arange(0, octaves + 1e-9, 1 / _SIZES_PER_OCTAVE)
        if threshold is None:
            threshold = 0 if isinstance(self.model, DictionaryClassifier) else -np.inf
        found = [np.empty((0, 5))]
        for size in sizes:
            positions, scores = find_modes(self._score_near(self._windows(grey, size), threshold))
            corners = positions[:, ::-1] * size * FACE_STEP / FACE_WINDOW
            found.append(np.column_stack([corners, corners + size, scores])[scores >= threshold])
        table = np.concatenate(found)
        boxes, scores = table[:, :4], table[:, 4]
        kept = suppress(boxes, scores, overlap=0, relative_to="centre", greedy=False)
        return Detections(boxes[kept], scores[kept])

    def save(self, path: PathLike) -> None:
        """Write the detector to an ``.npz`` file.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced only once it is complete.

        Examples
        --------
        >>> import tempfile
        >>> from sparsebook import spd
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     spd.FaceDetector.load().save(f"{folder}/faces.npz")
        """
        arrays, header = self.model._to_stored()
        header |= {"model": type(self.model).__name__, "centre_only": self.centre_only}
        save_arrays(path, "FaceDetector", arrays, header)

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """Read a saved detector.

        Parameters
        ----------
        path : str or path-like, optional
            A file from `save`. By default the book's, from ``sparsebook reproduce spd-faces``.

        Returns
        -------
        FaceDetector
            The detector, ready to use.

        Examples
        --------
        >>> from sparsebook import spd
        >>> spd.FaceDetector.load().model.atoms_.shape
        (2, 8, 19, 19)
        """
        arrays, header = load_arrays(path or data_path("models", "faces.npz"), "FaceDetector")
        return cls(_MODELS[header["model"]]._from_stored(arrays, header), header["centre_only"])  # type: ignore[attr-defined]

    def _windows(self, grey: np.ndarray, size: float) -> np.ndarray:
        if not (size > 0 and grey.size * (FACE_WINDOW / size) ** 2 <= 64e6):
            raise ValueError(f"Faces of {size} pixels are too small to look for in this picture.")
        return self._describe(_rescaled(grey, (size, size)))

    def _describe(self, grey: np.ndarray) -> np.ndarray:
        if self.centre_only:  # a window's centre starts one step further in
            return face_covariances(grey, FACE_WINDOW // 2)[1:-1, 1:-1]
        return face_covariances(grey)

    def _score(self, S: np.ndarray) -> np.ndarray:
        if isinstance(self.model, DictionaryClassifier):
            return self.model.decision_function(S)
        return -self.model.code(S).divergence

    def _score_near(self, S: np.ndarray, threshold: float) -> np.ndarray:
        """`_score` at each peak that reaches `threshold`, and next to it. Elsewhere a guess."""
        if isinstance(self.model, DictionaryLearning) or threshold == -np.inf:
            return self._score(S)
        if (quick := self.model.readout_scores(S, rough=True)) is None:
            return self._score(S)
        scores = quick[..., 1] - quick[..., 0]
        doubt, exact = _DOUBT * self.model.residual_weight_, np.zeros(scores.shape, bool)
        while True:
            to_beat = np.maximum(maximum_filter(scores - doubt * ~exact, 3), threshold)
            wanted = ~exact & (binary_dilation(scores >= to_beat) | (scores + doubt > to_beat))
            if not wanted.any():
                return scores
            better = self._score(S[wanted])
            doubt = max(doubt, 2 * (better - scores[wanted]).max())
            scores[wanted], exact[wanted] = better, True


def _rescaled(grey: np.ndarray, face_shape: tuple[float, ...]) -> np.ndarray:
    """Resize a picture so that a face of `face_shape` fills a window, through the least detail."""
    picture = Image.fromarray(grey.astype(np.float32))
    for side in (min(SMALLEST_FACE, *face_shape), FACE_WINDOW):
        height, width = np.maximum(1, np.round(np.multiply(grey.shape, side) / face_shape))
        picture = picture.resize((int(width), int(height)), Image.Resampling.BILINEAR)
    return np.asarray(picture)


def _random_region(picture: ArrayLike, side: int, rng: np.random.Generator) -> np.ndarray:
    """A square of `side` pixels, from a random place and magnification."""
    pixels = np.asarray(picture)
    extent = min(round(side * 2 ** rng.uniform(-1.5, 1.5)), *pixels.shape[:2])
    top, left = rng.integers(np.subtract(pixels.shape[:2], extent) + 1)
    size = extent * FACE_WINDOW / side
    return _rescaled(as_grey(pixels[top : top + extent, left : left + extent]), (size, size))
