"""The compiled loops behind `fhog`, on maps stored as `planes`."""

import numpy as np
from numpy import float32 as f32

from sparsebook.compute import kernel

_COSINES = np.cos(np.arange(9) * np.pi / 9).astype(f32)
_SINES = np.sin(np.arange(9) * np.pi / 9).astype(f32)


@kernel(fastmath={"contract", "nsz", "nnan"})
def vote(planes: np.ndarray, unit: float, cell: int, votes: np.ndarray) -> None:
    """Add each pixel's gradient to `votes`, which has one spare cell all round."""
    height, _, width = planes.shape
    n_columns = votes.shape[2]
    magnitudes, directions = np.zeros(width, f32), np.zeros(width, np.uint32)
    positions = (np.arange(width) + 0.5) / cell + 0.5
    lefts, shares = positions.astype(np.uint32), (positions % 1).astype(f32)
    for y in range(1, min(height - 1, (len(votes) - 2) * cell)):
        above, here, below = planes[y - 1], planes[y], planes[y + 1]
        for x in range(width - 2):
            dx, dy, steepest = f32(0), f32(0), f32(0)
            for c in range(3):
                across, down = here[c, x + 2] - here[c, x], below[c, x + 1] - above[c, x + 1]
                if across * across + down * down > steepest:
                    dx, dy, steepest = across, down, across * across + down * down
            best, direction = f32(0), f32(0)
            for k in range(9):
                along = _COSINES[k] * dx + _SINES[k] * dy
                if abs(along) > best:
                    best, direction = abs(along), f32(k) if along > 0 else f32(k + 9)
            magnitudes[x + 1], directions[x + 1] = unit * np.sqrt(steepest), np.int32(direction)
        position = (y + 0.5) / cell + 0.5
        upper, lower = votes[int(position)], votes[int(position) + 1]
        down = f32(position - int(position))
        for x in range(min(width, (n_columns - 2) * cell)):
            k, left, right = directions[x], lefts[x], lefts[x] + np.uint32(1)
            to_right = magnitudes[x] * shares[x]
            to_left = magnitudes[x] - to_right
            upper[k, left] += to_left - to_left * down
            upper[k, right] += to_right - to_right * down
            lower[k, left] += to_left * down
            lower[k, right] += to_right * down


@kernel(fastmath={"contract", "nsz", "nnan"})
def normalise(votes: np.ndarray, features: np.ndarray) -> None:
    """Fill `features`, which starts at zero, from `votes`."""
    rows, _, columns = features.shape
    energy = np.zeros((rows + 2, columns + 2), f32)
    for y in range(rows + 2):
        row = votes[min(max(y - 1, 0), rows - 1)]
        for k in range(9):
            for x in range(columns):
                energy[y, x + 1] += (row[k, x] + row[k + 9, x]) ** 2
        energy[y, 0], energy[y, columns + 1] = energy[y, 1], energy[y, columns]
    scale = np.empty(columns, f32)
    for y in range(rows):
        row, out = votes[y], features[y]
        for block in range(4):
            upper = energy[y + block // 2, block % 2 :]
            lower = energy[y + block // 2 + 1, block % 2 :]
            for x in range(columns):
                total = upper[x] + upper[x + 1] + lower[x] + lower[x + 1]
                scale[x] = f32(1) / np.sqrt(total + f32(1e-4))
            for k in range(18):
                for x in range(columns):
                    clipped = min(row[k, x] * scale[x], f32(0.2))
                    out[k, x] += f32(0.5) * clipped
                    out[27 + block, x] += f32(0.2357) * clipped
            for k in range(9):
                for x in range(columns):
                    unsigned = (row[k, x] + row[k + 9, x]) * scale[x]
                    out[18 + k, x] += f32(0.5) * min(unsigned, f32(0.2))
