"""From a score map to detections: the mode finding that Sivalingam et al. §3.3 call for."""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree


def find_modes(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local maxima of a 2-D map: their (row, column) positions and their scores.

    A parabola through a maximum and its two neighbours places it between the grid's points.
    """
    if scores.size == 0:
        return np.empty((0, 2)), np.empty(0)
    rows, columns = np.nonzero(scores == maximum_filter(scores, 3))
    padded, peaks = np.pad(scores, 1, mode="reflect"), scores[rows, columns]
    before = np.array([padded[rows, columns + 1], padded[rows + 1, columns]])
    after = np.array([padded[rows + 2, columns + 1], padded[rows + 1, columns + 2]])
    offsets = (after - before) / np.maximum(2 * (2 * peaks - before - after), 1e-300)
    return (offsets + np.array([rows, columns])).T, peaks


def strongest_boxes(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The modes across sizes, best first: squares that share no centre with a better one."""
    order = np.argsort(-scores, kind="stable")
    centres = (boxes[order, :2] + boxes[order, 2:]) / 2
    reach = (boxes[order, 2] - boxes[order, 0]) / 2
    beaten = np.zeros(len(order), dtype=bool)
    for rank, inside in enumerate(KDTree(centres).query_ball_point(centres, reach, p=np.inf)):
        beaten[[max(rank, other) for other in inside if other != rank]] = True
    return order[~beaten]
