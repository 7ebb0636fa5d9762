"""A small convolutional network on windows of channels, with its gradient. Chapter 18.

A layer is a matrix with one column per output, whose last row is the bias. The first layers
slide over 3×3 patches, and the rest see their whole input. All but the last end in max(0, ·).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Sizes = Sequence[int]
_MOMENTUM = 0.9


@dataclass(frozen=True)
class Network:
    """`layers`, of which the first ``len(strides)`` are convolutions."""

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
