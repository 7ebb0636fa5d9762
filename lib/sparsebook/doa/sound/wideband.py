"""A sparse model of the sound field, fitted to every band at once by maximum likelihood.

In the band at f, the covariance is Σ pₖ(f) aₖaₖᴴ + d(f) Γ + h(f) Γₕ + n(f) I: a few plane waves
whose directions all bands share, reverberation from everywhere, reverberation that circles
between the walls, and the microphones' own noise. Waves join one at a time, each where the
likelihood rises fastest.
"""

import numpy as np
from scipy.special import j0

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa.arrays import SensorArray
from sparsebook.doa.sound.bands import Bands

_LOADING = 0.05  # noise added to data and model, so that neither trusts the calibration too far
_WALL_ELEVATIONS = (0.1, 0.35)  # radians, up and down, of the sound that circles
_PHASE_STEP = 0.1  # radians between the entries of the table of delays
_FLATNESS = 0.08  # how hard each wave's spectrum is pulled towards a flat one
_FRAME = np.sqrt([[2, 3, 5], [11, 7, 13], [19, 23, 17]])  # askew to any line or plane in practice


class SoundField:
    """The model of `bands`, heard by `array` in wavelengths of the highest. It has no waves yet."""

    def __init__(self, bands: Bands, array: SensorArray) -> None:
        self.space = Directions(array, horizontal=False)
        # A symmetric array's axes are set by rounding errors, so tie the grid to fixed ones.
        U, _, Vh = np.linalg.svd(self.space.axes @ _FRAME[:, : self.space.dimensions])
        self.grid = self.space.grid @ (U @ Vh).T
        self.ratios = (bands.frequencies / bands.frequencies[-1])[:, None, None]
        self.n_snapshots = bands.n_snapshots
        self.identity = np.eye(array.n_sensors)
        self.data = bands.coherence + _LOADING * self.identity
        self.backgrounds = _backgrounds(array.positions, self.ratios)
        self.levels = np.full((len(self.data), 3, 1), 1 / 3)
        self.points = np.empty((0, self.space.dimensions))
        self.spectra = np.empty((len(self.data), 0))

        # aᴴXa summed over bands is a sum over pairs of microphones of a function of their delay.
        self.pairs = first, second = np.triu_indices(array.n_sensors, 1)
        phases = (self.space.phase_rates[first] - self.space.phase_rates[second]) @ self.grid.T
        self.entries = ((phases - phases.min()) / _PHASE_STEP + 0.5).astype(np.intp)
        tabulated = phases.min() + _PHASE_STEP * np.arange(self.entries.max() + 1)
        self.table = np.exp(-1j * self.ratios[:, 0] * tabulated)
        self.entries += len(tabulated) * np.arange(len(first))[:, None]
        self._update()

    @property
    def powers(self) -> np.ndarray:
        """The share of the sound that each wave carries, averaged over the bands."""
        return self.spectra.mean(axis=0)

    @property
    def reverberation(self) -> float:
        """The share of the sound that is reverberation, averaged over the bands."""
        return float(self.levels[:, :2].sum(axis=1).mean())

    def add_wave(self) -> None:
        """Add the wave that the data exceed the model by most, heeding the worst-fitted bands."""
        excess = self.inverse @ self.data - self.identity
        misfit = np.sqrt(np.abs(np.einsum("fmn,fnm->f", excess, excess)) + 1e-12)[:, None, None]
        ratios = self._scan(misfit * self.observed) / self._scan(misfit * self.inverse)
        point = self.grid[np.argmax(ratios)]
        a = np.exp(1j * self.ratios[:, 0] * (self.space.phase_rates @ point))
        observed, expected = np.einsum(
            "fm,xfmn,fn->xf", a.conj(), [self.observed, self.inverse], a
        ).real
        spectrum = np.maximum(observed / expected - 1, 0.01) / expected
        self.points = np.vstack([self.points, point])
        self.spectra = np.column_stack([self.spectra, (spectrum + spectrum.mean()) / 2])
        self._update()

    def improve(self, n_steps: int) -> None:
        """Scale each power by observed ÷ expected, and move the waves by Fisher scoring."""
        for _ in range(n_steps):
            shape = (len(self.data), -1, 1)
            self.levels *= (self.backgrounds @ self.observed.real.reshape(shape)) / (
                self.backgrounds @ self.inverse.real.reshape(shape)
            )
            if len(self.points):
                self._improve_waves()
            self._update()

    def evidence(self, *, above_diffuse: float) -> float:
        """Nats from the best wave, in bands where it exceeds that share of the diffuse sound."""
        A = self.steering
        share = self.spectra * np.einsum("fmk,fmk->fk", A.conj(), self.inverse @ A).real
        gain = share / (1 - share) + np.log1p(-share)
        audible = self.spectra > above_diffuse * self.levels[:, :2].sum(axis=1)
        trust = self.n_snapshots / (self.n_snapshots + 10)  # a few cells fit any model too well
        return float(np.max((trust * self.n_snapshots) @ (gain * audible)))

    def _update(self) -> None:
        self.steering = A = np.exp(1j * self.ratios * (self.space.phase_rates @ self.points.T))
        self.weighted = A * self.spectra[:, None]
        background = (self.levels.mT @ self.backgrounds).reshape(self.data.shape)
        model = self.weighted @ A.conj().mT + background + _LOADING / 2 * self.identity
        self.inverse = np.linalg.inv(model)
        self.observed = self.inverse @ self.data @ self.inverse

    def _improve_waves(self) -> None:
        A, (n_waves, dimensions) = self.steering, self.points.shape
        whitened, heard = self.inverse @ A, self.observed @ A
        gram = A.conj().mT @ whitened
        slopes = (1j * self.ratios * self.weighted)[..., None] * self.space.phase_rates[:, None]
        slopes = slopes.reshape(len(A), -1, n_waves * dimensions)
        adjoint, wave = slopes.conj().mT, np.arange(n_waves).repeat(dimensions)
        gradient = 2 * np.einsum("fkm,fmk->k", adjoint, (whitened - heard)[:, :, wave]).real
        cross = (adjoint @ whitened)[:, :, wave]
        fisher = (adjoint @ self.inverse @ slopes) * gram[:, wave, wave[:, None]] + cross * cross.mT
        model = gradient.reshape(self.points.shape), 2 * fisher.real.sum(axis=0)
        step = self.space.newton_step(self.points, *model, self.space.beamwidth / 4)
        self.points = self.space.project(self.points + step)
        observed = np.einsum("fmk,fmk->fk", A.conj(), heard).real
        expected = gram.diagonal(axis1=1, axis2=2).real
        observed, expected = self.spectra * observed, self.spectra * expected
        flat = self.powers * observed.sum(axis=0) / expected.sum(axis=0)
        self.spectra = (self.spectra * observed + _FLATNESS * flat) / (expected + _FLATNESS)

    def _scan(self, matrices: np.ndarray) -> np.ndarray:
        """Σ aᴴXa over the bands, at every point of the grid."""
        by_delay = (matrices[:, *self.pairs].T @ self.table).real.ravel()
        diagonal = np.einsum("fmm->", matrices).real
        return diagonal + 2 * by_delay.take(self.entries).sum(axis=0)


def _backgrounds(positions: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Γ, Γₕ and I as (bands, 3, sensors²), for `positions` in wavelengths over `ratios`."""
    offsets, wavenumbers = positions[:, None] - positions, 2 * np.pi * ratios
    across, up = np.hypot(offsets[..., 0], offsets[..., 1]), offsets[..., 2]
    sphere = np.sinc(2 * ratios * np.hypot(across, up))
    tilts = np.reshape(_WALL_ELEVATIONS, (-1, 1, 1, 1))
    rings = j0(wavenumbers * across * np.cos(tilts)) * np.cos(wavenumbers * up * np.sin(tilts))
    matrices = np.broadcast_arrays(sphere, rings.mean(axis=0), np.eye(len(positions)))
    return np.stack(matrices, axis=1).reshape(len(ratios), 3, -1)
