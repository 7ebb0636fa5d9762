"""A sparse model of the sound field, fitted to every band at once by maximum likelihood.

In the band at f, the covariance is Σ pₖ(f) aₖaₖᴴ + d(f) Γ + h(f) Γₕ + n(f) I: a few plane waves
whose directions all bands share, reverberation from everywhere, reverberation that circles
between the walls, and the microphones' own noise. Waves join one at a time, each where the
likelihood rises fastest. `find_sources` then groups the waves into sources.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import j0

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa.arrays import SensorArray, angle_between, azimuths_and_elevations, unit_vectors
from sparsebook.doa.estimates import Estimate, relative
from sparsebook.doa.sound.bands import Bands
from sparsebook.doa.sound.rooms import SPEED_OF_SOUND

Facing = ArrayLike | None
OVERHEAD = 80.0  # degrees of elevation, beyond which an azimuth means little
_LOADING = 0.05  # noise added to data and model, so that neither trusts the calibration too far
_WALL_ELEVATIONS = (0.1, 0.35)  # radians, up and down, of the sound that circles
_PHASE_STEP = 0.1  # radians between the entries of the table of delays
_FLATNESS = 0.08  # how hard each wave's spectrum is pulled towards a flat one
_FRAME = np.sqrt([[2, 3, 5], [11, 7, 13], [19, 23, 17]])  # askew to any line or plane in practice

_SPARE_WAVES = 3  # beyond the sources, for the strongest echoes
_MOST_WAVES = 12  # unless more sources are asked for
_STEPS_PER_WAVE, _SETTLING_STEPS = 3, 6
_WEAKEST_SOURCE = 0.3  # of the strongest
_EVIDENCE = 40.0  # nats that the best wave must add. Noise gives it up to one for each band.
_ABOVE_DIFFUSE = 0.3  # a weaker wave may be just unevenness in the reverberation
_DRAWN_WIDTH = 2.0  # degrees, of each wave's bump in the spectrum
_ONE_SIDED = "Without the dead microphone, the array cannot tell its two sides apart."


def find_sources(
    bands: Bands, positions: np.ndarray, n_sources: int | None, facing: Facing
) -> Estimate:
    """Fit waves to `bands`, heard at `positions`, until they outnumber the sources."""
    grid, n_live = np.arange(360.0), len(bands.channels)
    nothing = partial(Estimate, np.empty(0), grid, 0 * grid, np.empty(0), powers=np.empty(0))
    if n_live < 2 or n_sources == 0:
        return nothing()
    wavelength = SPEED_OF_SOUND / bands.frequencies[-1]
    array = _flattened(positions[bands.channels], wavelength, facing)
    field = SoundField(bands, array)
    # The broader the beam, the more the waves overlap and the longer they take to settle.
    effort = int(np.clip(round(2 / array.aperture), 1, 3))
    field.improve(_SETTLING_STEPS)
    wanted = n_sources or 1
    while len(field.points) < min(wanted + _SPARE_WAVES, max(_MOST_WAVES, n_sources or 0)):
        field.add_wave()
        field.improve(effort * _STEPS_PER_WAVE)
        wanted = n_sources or _count(_grouped(field)[2])
    field.improve(effort * _SETTLING_STEPS)
    angles, elevations, powers = sources = _grouped(field, at_least=n_sources or 1)
    if field.evidence(above_diffuse=0.0 if n_sources else _ABOVE_DIFFUSE) < _EVIDENCE:
        faint = powers[0] > 0.08 and field.evidence(above_diffuse=0.0) > _EVIDENCE
        return nothing(doubts=("Reverberation may hide a source.",) * int(faint))
    count = min(n_sources or _count(powers), len(powers), n_live - 1)
    order = np.argsort(angles[:count])
    above = elevations[order] if field.space.dimensions > 1 else None
    bumps = np.exp(-0.5 * (angle_between(grid[:, None], angles) / _DRAWN_WIDTH) ** 2)
    doubts = _doubts(field, sources, count, counted=n_sources is None)
    if facing is None and n_live < len(positions):
        intact = _flattened(positions, wavelength, None).axes(horizontal=False)
        doubts += (_ONE_SIDED,) * (len(intact) > field.space.dimensions)
    spectrum = relative(bumps @ powers)
    return Estimate(angles[order], grid, spectrum, above, powers=powers[order], doubts=doubts)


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


def _flattened(positions: np.ndarray, wavelength: float, facing: Facing) -> SensorArray:
    """The array, less offsets from a line or plane that are too small to hear in mid-band."""
    axes = SensorArray(positions, wavelength=2.5 * wavelength).axes(horizontal=False)
    return SensorArray(positions @ axes.T @ axes, wavelength=wavelength, facing=facing)


def _count(powers: np.ndarray) -> int:
    return int(np.sum(powers >= _WEAKEST_SOURCE * powers[0]))


def _grouped(field: SoundField, at_least: int = 1) -> np.ndarray:
    """Rows of azimuth, elevation and falling power.

    Waves of nearly one azimuth are one source: its echoes from the floor and the ceiling. So are
    the waves from overhead, whatever their azimuths.
    """
    angles, elevations = azimuths_and_elevations(field.space.vectors(field.points))
    width = min(12.0, 0.45 * np.degrees(field.space.beamwidth))
    pole = np.trunc(elevations / OVERHEAD)  # 1 straight up, −1 straight down, and otherwise 0
    while True:
        sources, left = [], np.ones(len(angles), bool)
        for leader in np.argsort(-field.powers):
            if left[leader]:
                offsets = angle_between(angles, angles[leader]) * (pole == 0)
                group = left & (np.abs(offsets) <= width) & (pole == pole[leader])
                left &= ~group
                power = field.powers[group].sum()
                azimuth = angles[leader] + offsets[group] @ field.powers[group] / power
                sources.append((round(azimuth, 6) % 360, elevations[leader], power))
        if len(sources) >= at_least or width < 0.1:
            return np.array(sorted(sources, key=lambda source: -source[2])).T
        width /= 2


def _doubts(field: SoundField, sources: np.ndarray, count: int, counted: bool) -> tuple[str, ...]:
    """The signs that went with wrong answers in simulated rooms (see the manual)."""
    (angles, elevations, powers), rest = sources[:, :count], sources[2, count:]
    room, wavelengths = field.reverberation + rest.sum(), field.space.array.aperture
    vectors = unit_vectors(angles, elevations)
    beamwidths = wavelengths * np.arccos(np.clip(vectors @ vectors.T, -1, 1)) + 9 * np.eye(count)
    doubts = []
    # To a line, the echoes from the floor and the ceiling look like further sources.
    if powers[-1] < room * (0.9 if field.space.dimensions == 1 and count > 1 else 0.3):
        doubts.append("A source is weak beside the reverberation, and may be an echo.")
    if rest.max(initial=0) > (0.2 * powers[0] if counted else 0.6 * powers[-1]):
        doubts.append("A further wave is nearly a source. If a source moves, try --every.")
    if beamwidths.min() < 0.75 or (wavelengths < 1 and room > 0.1 and max(abs(elevations)) > 30):
        doubts.append("The array is too small for this scene. Try a higher rate or a wider array.")
    if counted and np.sum(beamwidths < 1.5, axis=1).max() > 1:
        doubts.append("The sources stand in a row, as if one moved. Try track_audio or --every.")
    if count > max(2, np.median(field.n_snapshots)):
        doubts.append("The sound is too brief to hold so many sources.")
    return tuple(doubts)
