"""The sample covariance, whose eigenvectors are all that any method uses of the snapshots."""

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.doa.arrays import SensorArray
from sparsebook.options import numbers, whole

_NOISE_FLOOR = 1e-9  # of the mean power. With it, noiseless data needs no special case.


class Covariance:
    """The sample covariance R = YYᴴ / T, which every finder accepts in place of the snapshots Y.

    Chapter 20 teaches it.

    Parameters
    ----------
    R : array_like, shape (sensors, sensors)
        Hermitian and positive semidefinite. Entry (m, n) is the mean of yₘ times the conjugate of
        yₙ. The other order mirrors every direction.
    n_snapshots : int
        The number T of independent snapshots averaged: for a correlator, bandwidth times duration.

    Attributes
    ----------
    R : ndarray, shape (sensors, sensors)
        A complex copy of the matrix.
    n_snapshots : int
        As given.

    Examples
    --------
    >>> from sparsebook import doa
    >>> array = doa.uniform_linear(8)
    >>> Y = doa.simulate(array, [60, 100], n_snapshots=200, random_state=0)
    >>> doa.locate(doa.Covariance(Y @ Y.conj().T / 200, 200), array).angles.round().tolist()
    [60.0, 100.0]
    """

    def __init__(self, R: ArrayLike, n_snapshots: int) -> None:
        self.n_snapshots = whole(np.asarray(n_snapshots)[()], "n_snapshots")
        R = numbers(R, "R", complex)
        if R.ndim != 2 or not 0 < len(R) == R.shape[1]:
            raise ValueError(f"R has shape {R.shape}, but must be (sensors, sensors).")
        self.R, rounding = (R + R.conj().T) / 2, 1e-5 * np.linalg.norm(R)
        if np.abs(R - self.R).max() > rounding:
            raise ValueError("R is not Hermitian. Form it as Y @ Y.conj().T / n_snapshots.")
        values = np.linalg.eigvalsh(self.R)
        if values[0] < -rounding:
            raise ValueError("R has a negative eigenvalue. Keep its diagonal, and its noise.")
        # Rounding in the entries blurs every eigenvalue by as much as it made one negative.
        self.R -= 10 * min(values[0], 0) * np.eye(len(R))


class Snapshots:
    """The sample covariance R of `array`, after each sensor is multiplied by its weight.

    Sensors of weight zero are left out, and `live` lists the others. The weights default to 1.
    """

    def __init__(
        self, array: SensorArray, R: np.ndarray, n_snapshots: int, weights: np.ndarray | None = None
    ) -> None:
        self.array, self.measured, self.n_snapshots, self.weights = array, R, n_snapshots, weights
        self.live = np.arange(len(R)) if weights is None else np.flatnonzero(weights)
        self.covariance = self.weighted(self.weighted(R).T).T
        self.n_sensors = len(self.covariance)
        values, vectors = np.linalg.eigh(self.covariance)
        self.power = float(values.sum()) / self.n_sensors
        self.floor = _NOISE_FLOOR * (self.power or 1.0)
        #: Largest first.
        self.eigenvalues, self.eigenvectors = np.maximum(values[::-1], 0), vectors[:, ::-1]

    @property
    def logarithms(self) -> np.ndarray:
        """Of the eigenvalues, which are raised a little if few snapshots leave some near zero."""
        few = self.n_snapshots < 2 * self.n_sensors
        loading = 0.3 * np.median(self.eigenvalues[: self.n_snapshots]) if few else 0
        return np.log(self.eigenvalues + self.floor + loading)

    def with_weights(self, weights: np.ndarray) -> "Snapshots":
        """The same measurements under other weights, scaled to a mean square of 1."""
        weights = weights * np.sqrt(np.count_nonzero(weights) / (weights @ weights))
        return Snapshots(self.array, self.measured, self.n_snapshots, weights)

    def without(self, dead: np.ndarray) -> "Snapshots":
        """The same measurements, less the sensors that the mask `dead` marks."""
        if not dead.any():
            return self
        if np.count_nonzero(~dead) < 2:
            raise ValueError("Only one sensor has a signal, and a direction needs two.")
        return self.with_weights(~dead * (1.0 if self.weights is None else self.weights))

    def weighted(self, A: np.ndarray) -> np.ndarray:
        """The columns of `A`, (..., sensors, columns), as the weighted sensors see them."""
        if self.weights is None:
            return A
        return np.take(self.weights[:, None] * A, self.live, axis=-2)

    def reduced(self, rank: int) -> np.ndarray:
        """Y_SV = Y V D_K of eq. (8), up to the phase of each column."""
        rank = min(rank, self.n_snapshots)
        return self.eigenvectors[:, :rank] * np.sqrt(self.n_snapshots * self.eigenvalues[:rank])

    def noise_power(self, rank: int) -> float:
        """Noise per sensor, from the energy and the degrees of freedom that `rank` leaves."""
        freedom = (self.n_sensors - rank) * (self.n_snapshots - rank)
        return max(self.n_snapshots * self.eigenvalues[rank:].sum() / freedom, self.floor)

    def unmix(self, steering: np.ndarray) -> tuple[np.ndarray, float]:
        """The least-squares powers of sources with these steering vectors, and of the noise."""
        A, T = self.weighted(steering), self.n_snapshots
        gram, size = A.conj().T @ A, A.shape[1]
        gram.flat[:: size + 1] *= 1 + 1e-12
        unmixing = np.linalg.solve(gram, A.conj().T)
        heard = unmixing @ self.covariance
        left = self.n_sensors * self.power - np.vdot(A.conj().T, heard).real
        noise = max(left / max(self.n_sensors - size - size / (2 * T), 1 / T), self.floor)
        powers = ((heard - noise * unmixing) * unmixing.conj()).real.sum(axis=1)
        return np.maximum(powers, self.floor), noise


def checked(Y: ArrayLike | Covariance, array: SensorArray) -> Snapshots:
    """`Y`, which is (sensors, snapshots), one snapshot (sensors,) or a `Covariance`."""
    if not isinstance(array, SensorArray):
        raise ValueError("array must be a SensorArray, such as doa.uniform_linear(8).")
    size = array.n_sensors
    if isinstance(Y, Covariance):
        if len(Y.R) != size:
            raise ValueError(f"R has {len(Y.R)} rows, but the array has {size} sensors.")
        return Snapshots(array, Y.R, Y.n_snapshots)
    Y = numbers(Y, "Y", complex)
    if Y.ndim not in (1, 2) or len(Y) != size or Y.size == 0:
        transposed = Y.ndim == 2 and Y.size > 0 and Y.shape[1] == size
        raise ValueError(
            f"Y has shape {Y.shape}, but must be (sensors, snapshots) with {size} sensors."
            + " It looks transposed: pass Y.T." * transposed
        )
    if Y.shape == (size, size) and np.abs(Y - Y.conj().T).max() < 1e-6 * np.ptp(abs(Y)):
        raise ValueError(
            "Y is Hermitian, so it looks like a covariance matrix. "
            "Pass doa.Covariance(R, n_snapshots)."
        )
    Y = Y.reshape(size, -1)
    return Snapshots(array, Y @ Y.conj().T / Y.shape[1], Y.shape[1])


def source_count(n_sources: int | None, most: int) -> int | None:
    """`n_sources`, if it is not above the `most` that can be found."""
    if n_sources is not None and whole(n_sources, "n_sources", 0) > most:
        raise ValueError(
            f"n_sources={n_sources} is more sources than can be found. With so few working sensors "
            f"or snapshots, the limit is {most}."
        )
    return None if n_sources is None else int(n_sources)
