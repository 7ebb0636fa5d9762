"""A second look at the windows that a cascade lets through: a new score and a better box.

Chapter 18. It is not in the survey.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsebook.compute import parallel_map, serial_blas, slices
from sparsebook.options import check_fields, counts, positive, share, whole
from sparsebook.progress import progress_bar

Sizes = Sequence[int]
_MOMENTUM = 0.9
# How far a window misses its object: deviations across and down in cells, and of the log of size.
MISS = np.array([0.9, 1.0, 0.09])

_SHARD = 32  # windows that one thread takes at a time
_SHARDS_PER_STEP = 4
_OBJECTS_PER_SHARD = 12
_WARM_UP_STEPS = 100


@dataclass(frozen=True)
class Network:
    """A small convolutional network, whose first ``len(strides)`` layers are convolutions.

    A layer is a matrix with one column per output, whose last row is the bias. The first layers
    slide over 3×3 patches, and the rest see their whole input. All but the last end in max(0, ·).
    """

    layers: tuple[np.ndarray, ...]
    strides: tuple[int, ...]

    @classmethod
    def random(cls, shape: Sizes, widths: Sizes, strides: Sizes, rng: np.random.Generator) -> Self:
        """A network for windows of `shape`, whose layers keep the size of their input."""
        layers, grid, depth = [], np.array(shape[:2]), shape[2]
        for index, width in enumerate(widths):
            if index < len(strides):
                n_inputs, grid = 9 * depth, -(-grid // strides[index])
            else:
                n_inputs, grid = prod(grid) * depth, np.ones(2, int)
            weights = rng.normal(0, np.sqrt(2 / n_inputs), (n_inputs, width))
            layers.append(np.vstack([weights, np.zeros(width)], dtype=np.float32))
            depth = width
        layers[-1] /= 10
        return cls(tuple(layers), tuple(strides))

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """The outputs (n, width of the last layer) for windows (n, rows, columns, channels)."""
        return [outputs for _, outputs in self.forward(windows)][-1]

    def forward(self, maps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each layer's inputs, as one row per patch, and its outputs."""
        for index, layer in enumerate(self.layers):
            patches = _patches(maps, self.strides[index]) if index < len(self.strides) else maps
            rows = patches.reshape(-1, len(layer) - 1)
            maps = (rows @ layer[:-1]).reshape(*patches.shape[:-3] or [len(maps)], -1)
            maps += layer[-1]
            if index < len(self.layers) - 1:
                np.maximum(maps, 0, out=maps)
            yield rows, maps

    def backward(
        self, trace: Sequence[tuple[np.ndarray, np.ndarray]], slope: np.ndarray
    ) -> list[np.ndarray]:
        """A loss's gradient by each layer, from `forward`'s trace and its slope by the outputs."""
        gradients = []
        for index in reversed(range(len(self.layers))):
            by_output = slope.reshape(-1, slope.shape[-1])
            gradients.append(np.vstack([trace[index][0].T @ by_output, by_output.sum(axis=0)]))
            if index:
                below, slope = trace[index - 1][1], by_output @ self.layers[index][:-1].T
                if index < len(self.strides):
                    slope = _spread(slope, below.shape, self.strides[index])
                slope = slope.reshape(below.shape) * (below > 0)
        return gradients[::-1]


def descend(
    layer: np.ndarray, velocity: np.ndarray, gradient: np.ndarray, rate: float, decay: float
) -> None:
    """One step of Jordan et al.'s Muon, in place: momentum, with its singular values set to 1."""
    velocity *= _MOMENTUM
    velocity += gradient
    direction = gradient + _MOMENTUM * velocity
    values, vectors = np.linalg.eigh(direction.T @ direction)
    whitener = vectors / np.sqrt(abs(values) + 1e-4 * values[-1] + 1e-30) @ vectors.T
    layer *= 1 - rate * decay
    layer -= direction @ (rate * whitener)


def _patches(maps: np.ndarray, stride: int) -> np.ndarray:
    """Shape (n, rows, columns, 3, 3, channels), with zeros beyond the border."""
    n, rows, columns, depth = maps.shape
    padded = np.zeros((n, rows + 2, columns + 2, depth), maps.dtype)
    padded[:, 1:-1, 1:-1] = maps
    return sliding_window_view(padded, (3, 3, depth), axis=(1, 2, 3))[:, ::stride, ::stride, 0]


def _spread(rows: np.ndarray, shape: tuple[int, ...], stride: int) -> np.ndarray:
    """The transpose of `_patches`: add each patch back where it came from."""
    n, height, width, depth = shape
    patches = rows.reshape(n, -(-height // stride), -1, 3, 3, depth)
    padded = np.zeros((n, height + 2, width + 2, depth), rows.dtype)
    for y, x in np.ndindex(3, 3):
        padded[:, y : y + height : stride, x : x + width : stride] += patches[:, :, :, y, x]
    return padded[:, 1:-1, 1:-1]


@dataclass(frozen=True)
class Refiner:
    """A small convolutional network that rescores a window and corrects its box.

    Chapter 18 teaches it.

    Attributes
    ----------
    network : Network
        Its input is (window - mean) / deviation. Its outputs are the log odds and a move.
    mean, deviation : ndarray, shape (channels,)
        Each channel's mean and standard deviation on background.

    Examples
    --------
    >>> from sparsebook import detection
    >>> refiner = detection.load().refiner
    >>> len(refiner.network.layers)
    6
    """

    network: Network
    mean: np.ndarray
    deviation: np.ndarray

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
        >>> detector = detection.load("refined")
        >>> detector.refiner.check_fits(detector.window.shape)
        """
        with np.errstate(all="ignore"), serial_blas():
            outputs = self.network((np.ones((1, *shape), np.float32) - self.mean) / self.deviation)
        if outputs.shape != (1, 4) or not np.isfinite(outputs).all():
            raise ValueError(f"The refiner is incomplete, or not made for a window of {shape}.")

    def judge(self, windows: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Say whether each window shows an object, and where exactly.

        Chapter 18 teaches it.

        Parameters
        ----------
        windows : sequence of ndarray, shape (rows, columns, channels)
            From `Window.describe`, or cut from a level.

        Returns
        -------
        odds : ndarray, shape (n,)
            The natural logarithm of the odds of an object.
        moves : ndarray, shape (n, 3)
            What `Window.moved` needs to centre each box on its object.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> refiner = detection.load().refiner
        >>> odds, moves = refiner.judge(np.zeros((2, 32, 16, 10)))
        >>> moves.shape
        (2, 3)
        """

        def run(part: slice) -> np.ndarray:
            return self.network((np.asarray(windows[part]) - self.mean) / self.deviation)

        with serial_blas():
            outputs = np.vstack([np.empty((0, 4)), *parallel_map(run, slices(len(windows), 16))])
        return outputs[:, 0], outputs[:, 1:].clip(-3, 3) * MISS

    def to_arrays(self) -> dict[str, Any]:
        """The arrays that a detector's file holds for its refiner.

        Chapter 18 teaches the refiner.

        Returns
        -------
        dict
            The layers, their strides and the scaling of the input, by name.

        Examples
        --------
        >>> from sparsebook import detection
        >>> refiner = detection.load().refiner
        >>> refiner.to_arrays()["strides"]
        (2, 1, 2, 1)
        """
        layers = {f"layer{index}": layer for index, layer in enumerate(self.network.layers)}
        return layers | {"strides": self.network.strides, "scaling": (self.mean, self.deviation)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        """The inverse of `to_arrays`.

        Chapter 18 teaches the refiner.

        Parameters
        ----------
        arrays : dict
            From `to_arrays`.

        Returns
        -------
        Refiner
            The same refiner.

        Examples
        --------
        >>> from sparsebook import detection
        >>> refiner = detection.load().refiner
        >>> detection.Refiner.from_arrays(refiner.to_arrays()).network.strides
        (2, 1, 2, 1)
        """
        layers = tuple(arrays[f"layer{index}"] for index in range(len(arrays) - 2))
        return cls(Network(layers, tuple(map(int, arrays["strides"]))), *arrays["scaling"])


@dataclass(frozen=True)
class Refining:
    """How to train a `Refiner`.

    The loss is the logistic loss of the odds, plus Huber's loss of the move on objects. Chapter 18
    teaches it.

    Attributes
    ----------
    widths : tuple of int
        The number of outputs of each hidden layer.
    strides : tuple of int
        The strides of the first layers, which are convolutions.
    n_examples : int
        The number of windows on objects, and the most that are mined from background.
    n_views : int
        Versions of each image that they come from, as in `Recipe`.
    n_steps : int
        Steps of training, on 128 windows each.
    rate : float
        The size of the steps falls evenly from this to zero.
    decay : float
        Each step also shrinks the weights by this share of its size.
    occluded, crowded : float
        The shares of windows that get a patch of background, and a neighbour at one side.

    Examples
    --------
    >>> from sparsebook import detection
    >>> recipe = detection.Recipe(refining=detection.Refining(n_steps=2000))
    """

    widths: tuple[int, ...] = (32, 48, 64, 64, 64)
    strides: tuple[int, ...] = (2, 1, 2, 1)
    n_examples: int = 25000
    n_views: int = 8
    n_steps: int = 9000
    rate: float = 0.02
    decay: float = 0.03
    occluded: float = 0.7
    crowded: float = 0.3

    def __post_init__(self) -> None:
        check_fields(self, widths=counts, strides=counts, n_examples=whole, n_views=whole)
        check_fields(self, n_steps=whole, rate=positive, decay=share, occluded=share, crowded=share)
        if len(self.strides) > len(self.widths):
            raise ValueError("Give a width for each hidden layer, and at most as many strides.")

    def fit(
        self,
        positives: np.ndarray,
        misses: np.ndarray,
        negatives: np.ndarray,
        *,
        rng: np.random.Generator,
        progress: bool = False,
    ) -> Refiner:
        """Train a network from random weights.

        Chapter 18 teaches it.

        Parameters
        ----------
        positives : ndarray, shape (n, rows, columns, channels)
            Windows on objects, from `Window.describe`.
        misses : ndarray, shape (n, 3)
            The move, as in `Window.moved`, that would centre each of them on its object.
        negatives : ndarray, shape (m, rows, columns, channels)
            Windows on background.
        rng : numpy.random.Generator
            The source of all random choices.
        progress : bool
            Whether a long run shows its progress.

        Returns
        -------
        Refiner
            The trained network.

        Examples
        --------
        >>> import numpy as np
        >>> from sparsebook import detection
        >>> rng = np.random.default_rng(0)
        >>> dark = rng.random((40, 4, 4, 1), np.float32)
        >>> refiner = detection.Refining(n_steps=3).fit(dark + 1, np.zeros((40, 3)), dark, rng=rng)
        >>> refiner.judge(dark)[0].shape
        (40,)
        """
        sample = negatives[:: len(negatives) // 1000 + 1].astype(float)
        mean = sample.mean(axis=(0, 1, 2)).astype(np.float32)
        deviation = sample.std(axis=(0, 1, 2)).clip(0.01).astype(np.float32)
        network = Network.random(sample.shape[1:], (*self.widths, 4), self.strides, rng)
        velocities = [np.zeros_like(layer) for layer in network.layers]

        def gradients(seed: int) -> list[np.ndarray]:
            draw = np.random.default_rng(seed)
            chosen = draw.integers(len(positives), size=_OBJECTS_PER_SHARD)
            others = draw.integers(len(negatives), size=_SHARD - len(chosen))
            windows = np.concatenate([positives[chosen], negatives[others]], dtype=np.float32)
            windows = self._cluttered((windows - mean) / deviation, draw)
            trace = list(network.forward(windows))
            return network.backward(trace, _slope(trace[-1][1], misses[chosen] / MISS))

        with serial_blas():
            for step in progress_bar(range(self.n_steps), label="refining", show=progress):
                shards = parallel_map(gradients, rng.integers(2**62, size=_SHARDS_PER_STEP))
                rate = self.rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / self.n_steps)
                for k, layer in enumerate(network.layers):
                    gradient = np.sum([shard[k] for shard in shards], axis=0)
                    descend(layer, velocities[k], gradient, rate, self.decay)
        return Refiner(network, mean, deviation)

    def _cluttered(self, windows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A shard as it might look in a crowd, behind things and in another light."""
        n, rows, columns, n_channels = windows.shape
        result = windows.copy()
        sizes = (rng.uniform((0.15, 0.25), (0.47, 0.8), (n, 2)) * (rows, columns)).astype(int)
        corners = rng.integers((rows, columns) - sizes + 1)
        for i in np.flatnonzero(rng.random(n) < self.occluded):
            patch = tuple(map(slice, corners[i], corners[i] + sizes[i]))
            result[i][patch] = windows[rng.integers(_OBJECTS_PER_SHARD, n)][patch]
        for i in np.flatnonzero(rng.random(n) < self.crowded):
            width, way = int(rng.uniform(0.25, 0.5) * columns), rng.choice((-1, 1))
            lines = (np.arange(rows) + round(rng.uniform(-0.1, 0.1) * rows)).clip(0, rows - 1)
            neighbour = windows[rng.integers(_OBJECTS_PER_SHARD), lines, ::way]
            result[i, :, ::way][:, :width] = neighbour[:, 3 * columns // 4 - width :][:, :width]
        gains, offsets = rng.normal(0, 0.15, (2, n, 1, 1, n_channels)).astype(np.float32)
        return result * np.exp(gains) + offsets


def _slope(outputs: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The derivative of the logistic loss, plus Huber's loss on the objects, which come first."""
    slope = np.zeros_like(outputs)
    slope[:, 0] = (1 + np.tanh(outputs[:, 0] / 2)) / 2 - (np.arange(len(outputs)) < len(misses))
    slope[: len(misses), 1:] = 0.4 * (outputs[: len(misses), 1:] - misses).clip(-1, 1)
    return slope
