"""From a score map to detections: the mode finding that Sivalingam et al. §3.3 call for."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter

from sparsebook.options import finite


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
    values = finite(scores, "scores", ("rows", "columns")).astype(float)
    if values.size == 0:
        return np.empty((0, 2)), np.empty(0)
    y, x = np.nonzero(values == maximum_filter(values, 3))
    mirrored, peaks = np.pad(values, 1, mode="reflect"), values[y, x]
    before = np.array([mirrored[y, x + 1], mirrored[y + 1, x]])
    after = np.array([mirrored[y + 2, x + 1], mirrored[y + 1, x + 2]])
    shifts = (after - before) / np.maximum(2 * (2 * peaks - before - after), 1e-300)
    return (shifts + np.array([y, x])).T, peaks
