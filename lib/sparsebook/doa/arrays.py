"""Sensor arrays and their steering vectors (chapter 10).

Positions are in wavelengths. Angles are degrees, counter-clockwise from +x. A far source in the
direction of the unit vector s reaches the sensor at r with phase exp(+2πi r·s).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sparsebook.options import numbers, positive, whole

MAX_SENSORS = 512
MAX_DICTIONARY_ENTRIES = 20_000_000

# An array is flat along an axis if the spread of its sensors there is below both of these.
_FLAT_WAVELENGTHS, _FLAT_SHARE = 0.04, 0.15


@dataclass(frozen=True, eq=False)
class Dictionary:
    """The steering vectors of a grid of directions.

    Attributes
    ----------
    angles : ndarray, shape (angles,)
        Rising azimuths in degrees.
    steering : ndarray, shape (sensors, elevations × angles)
        A column for each direction, with the azimuth changing fastest.
    circular : bool
        Whether the last azimuth is a neighbour of the first.
    elevations : ndarray of shape (elevations,), or None
        Rising elevations in degrees. None stands for the horizon alone.
    directions : ndarray, shape (2, elevations × angles)
        The azimuth and elevation to report for each column. If the grid covers both sides of a
        line or plane, those behind it are mirrored to the front.
    blur : float
        The grid cannot tell steering vectors a and b apart if |aᴴb| / sensors is above 1 − `blur`.
    """

    angles: np.ndarray
    steering: np.ndarray
    circular: bool
    elevations: np.ndarray | None
    directions: np.ndarray
    blur: float


class SensorArray:
    """Omnidirectional sensors at known positions.

    A line or a plane cannot tell its two sides apart, so it reports the side that it faces.
    Chapter 10 teaches it.

    Parameters
    ----------
    positions : array_like, shape (sensors, 2 or 3)
        Coordinates x, y and perhaps z, in the unit of `wavelength`.
    wavelength : float
        Of the signal. By default, positions are in wavelengths.
    facing : float or array_like of shape (2 or 3,), optional
        An azimuth in degrees, or a vector, on the side where the sources are. By default a level
        array faces up, an upright panel faces +x or +y, and a line faces counter-clockwise: 0° to
        180° for a line along x. A solid array has no sides.

    Attributes
    ----------
    positions : ndarray, shape (sensors, 3)
        In wavelengths.
    n_sensors : int
        Their number.
    aperture : float
        The longest distance between two sensors, in wavelengths.

    Examples
    --------
    >>> from sparsebook import doa
    >>> panel = doa.SensorArray([[0, 0, 0], [0, 5, 0], [0, 0, 5]], wavelength=12, facing=180)
    >>> panel.steering([150, 200]).shape
    (3, 2)
    """

    def __init__(
        self, positions: ArrayLike, *, wavelength: float = 1.0, facing: ArrayLike | None = None
    ) -> None:
        given = numbers(positions, "positions") / positive(wavelength, "wavelength")
        if given.ndim != 2 or given.shape[1] not in (2, 3) or len(given) < 2:
            raise ValueError(
                f"positions has shape {given.shape}, but must be (sensors, 2 or 3) with at least "
                "two sensors. If it has a column for each sensor, transpose it."
            )
        if len(given) > MAX_SENSORS:
            raise ValueError(f"{len(given)} sensors are above the limit of {MAX_SENSORS}.")
        self.positions = np.pad(given, [(0, 0), (0, 3 - given.shape[1])])
        self.positions.flags.writeable = False
        self.n_sensors = len(given)
        self.aperture = float(np.linalg.norm(given[:, None] - given, axis=2).max())
        if np.ptp(given[:, :2], axis=0).max() <= 1e-3 * self.aperture:
            raise ValueError("positions all have the same x and y, so they cannot tell azimuth.")
        self.facing = None if facing is None else _direction(numbers(facing, "facing"))
        if self.facing is not None and self.front.any() and self.front @ self.facing < 0.02:
            raise ValueError("facing must point to one side of the sensors' line or plane.")

    def __repr__(self) -> str:
        return f"SensorArray({self.n_sensors} sensors, {self.aperture:.3g} wavelengths across)"

    def steering(self, angles: ArrayLike, *, elevations: ArrayLike = 0.0) -> np.ndarray:
        """The matrix A(θ) of eq. (1), with entries exp(+2πi r·s).

        Here r is a sensor's position in wavelengths, and s the unit vector towards a source.
        Chapter 10 teaches it.

        Parameters
        ----------
        angles : array_like, shape (directions,)
            Azimuths in degrees.
        elevations : float or array_like of shape (directions,)
            Degrees above the horizontal.

        Returns
        -------
        ndarray, shape (sensors, directions)
            A steering vector in each column.

        Examples
        --------
        >>> from sparsebook import doa
        >>> doa.uniform_linear(2).steering([90, 0]).real.round().tolist()
        [[1.0, 1.0], [1.0, -1.0]]
        """
        angles, elevations = numbers(angles, "angles").ravel(), numbers(elevations, "elevations")
        return np.exp(2j * np.pi * (self.positions @ unit_vectors(angles, elevations).T))

    def dictionary(
        self, grid: ArrayLike | None = None, elevation_grid: ArrayLike | None = None
    ) -> Dictionary:
        """The overcomplete matrix A of eq. (2): a steering vector for each direction of a grid.

        Chapter 11 teaches it.

        Parameters
        ----------
        grid : array_like, optional
            Azimuths in degrees. By default, all that the array can tell apart, 1° apart. On the
            horizon of an array over 8 wavelengths across they are closer.
        elevation_grid : array_like, optional
            Elevations in degrees, each taken with every azimuth. By default, the horizon.

        Returns
        -------
        Dictionary
            Its `steering` is (sensors, directions), and its `angles` are the sorted azimuths.

        Examples
        --------
        >>> from sparsebook import doa
        >>> doa.uniform_linear(8).dictionary().steering.shape
        (8, 180)
        """
        by_default = grid is None and elevation_grid is None
        return self._horizon if by_default else _dictionary(self, grid, elevation_grid)

    def search_grid(
        self, grid: ArrayLike | None = None, elevation_grid: ArrayLike | None = None
    ) -> Dictionary:
        """As `dictionary`, but by default with every elevation that the array can observe.

        This is the grid that the finders search. Chapter 20 teaches it.

        Parameters
        ----------
        grid : array_like, optional
            Azimuths in degrees, as for `dictionary`.
        elevation_grid : array_like, optional
            Elevations in degrees. By default a line has the horizon alone, a level array the side
            that it faces, and any other array −90° to 90°. Steps are 1°, or less on arrays over
            24 wavelengths across.

        Returns
        -------
        Dictionary
            The directions and their steering vectors.

        Examples
        --------
        >>> from sparsebook import doa
        >>> doa.uniform_circular(6).search_grid().steering.shape
        (6, 32760)
        """
        if elevation_grid is not None or self._elevations is None:
            return self.dictionary(grid, elevation_grid)
        return self._sky if grid is None else self.dictionary(grid, self._elevations)

    def axes(self, *, horizontal: bool) -> np.ndarray:
        """The axes along which the array can observe a direction.

        An axis is left out if the sensors' standard deviation along it is under 0.04 wavelengths,
        and under 15% of the largest. So a line measured by hand is still a line.

        Parameters
        ----------
        horizontal : bool
            Whether to look at the ground plan alone.

        Returns
        -------
        ndarray, shape (1, 2 or 3, 3)
            Orthonormal rows: one for a line, two for a plane and three for a solid array.

        Examples
        --------
        >>> from sparsebook import doa
        >>> len(doa.SensorArray([[0, 0], [0.5, 0.01], [1, 0]]).axes(horizontal=False))
        1
        """
        centred = (self.positions - self.positions.mean(axis=0)) * [1, 1, not horizontal]
        _, spreads, axes = np.linalg.svd(centred / self.n_sensors**0.5, full_matrices=False)
        axes = axes[spreads > min(_FLAT_WAVELENGTHS, _FLAT_SHARE * spreads[0])].round(14)
        return axes if axes[0] @ unit_vectors(80) > 0 else -axes  # the first points −10° to 170°

    @cached_property
    def front(self) -> np.ndarray:
        """The unit normal on the side that a line or plane faces. Zero for a solid array."""
        axes = self.axes(horizontal=False)
        if len(axes) == 3:
            return np.zeros(3)
        normal = np.cross(axes[0], axes[1] if len(axes) == 2 else [0, 0, 1])
        if self.facing is not None:
            side = self.facing
        elif len(axes) == 1:
            side = np.cross([0, 0, 1], axes[0])
        else:
            side = unit_vectors(50) if abs(normal[2]) < 0.5 else np.array([0, 0, 1])
        return normal / np.linalg.norm(normal) * np.copysign(1, normal @ side)

    @cached_property
    def line_angle(self) -> float | None:
        """If the ground plan is a line, its azimuth. The front is the 180° that follow."""
        if len(self.axes(horizontal=True)) > 1 or not self.front[:2].any():
            return None
        return round(np.degrees(np.arctan2(-self.front[0], self.front[1])), 9) + 0.0

    @cached_property
    def ends_alias(self) -> bool:
        """Whether the two endfire directions of a line look alike, as at half a wavelength."""
        if self.line_angle is None:
            return False
        ends = self.steering([self.line_angle, self.line_angle + 180])
        return bool(abs(np.vdot(*ends.T)) > (1 - 1e-12) * self.n_sensors)

    @cached_property
    def spacing(self) -> float | None:
        """Signed step along the line, if the sensors are evenly spaced on one and in order."""
        steps = np.diff(self.positions[:, :2], axis=0)
        if self.line_angle is None or np.ptp(steps, axis=0).max() > 0.1 * np.abs(steps).max():
            return None
        return float(steps.mean(axis=0) @ self.axes(horizontal=True)[0, :2])

    @cached_property
    def _horizon(self) -> Dictionary:
        return _dictionary(self, None, None)

    @cached_property
    def _sky(self) -> Dictionary:
        return _dictionary(self, None, self._elevations)

    @cached_property
    def _elevations(self) -> np.ndarray | None:
        if len(self.axes(horizontal=False)) == 1:
            return None
        elevations = np.linspace(-90, 90, 180 * int(np.ceil(self.aperture / 24)) + 1)
        return elevations[elevations * self.front[2] >= 0 if abs(self.front[2]) > 0.99 else ...]


def uniform_linear(n_sensors: int, *, spacing: float = 0.5) -> SensorArray:
    """Evenly spaced sensors along +x. Broadside is 90°.

    Chapter 10 teaches it.

    Parameters
    ----------
    n_sensors : int
        At least 2.
    spacing : float
        Between neighbours, in wavelengths.

    Returns
    -------
    SensorArray
        With the first sensor at the origin.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.uniform_linear(8).aperture
    3.5
    """
    along = np.arange(whole(n_sensors, "n_sensors", 2)) * positive(spacing, "spacing")
    return SensorArray(np.outer(along, [1, 0]))


def uniform_circular(n_sensors: int, *, radius: float | None = None) -> SensorArray:
    """Evenly spaced sensors on a level circle.

    Chapter 10 teaches it.

    Parameters
    ----------
    n_sensors : int
        At least 3.
    radius : float, optional
        In wavelengths. By default, neighbours are half a wavelength apart.

    Returns
    -------
    SensorArray
        Centred on the origin, with the first sensor on +x and the rest counter-clockwise.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.uniform_circular(4, radius=1).aperture
    2.0
    """
    angles = np.arange(whole(n_sensors, "n_sensors", 3)) * 360 / n_sensors
    radius = 0.25 / np.sin(np.pi / n_sensors) if radius is None else positive(radius, "radius")
    return SensorArray(radius * unit_vectors(angles))


def unit_vectors(angles: ArrayLike, elevations: ArrayLike = 0.0) -> np.ndarray:
    """The directions (..., 3) with these azimuths and elevations."""
    azimuth, elevation = np.broadcast_arrays(np.radians(angles), np.radians(elevations))
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=-1)


def azimuths_and_elevations(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `unit_vectors`, in degrees."""
    x, y, z = vectors.T
    azimuths = np.degrees(np.arctan2(y, x)).round(10) % 360
    return azimuths, np.degrees(np.arctan2(z, np.hypot(x, y)))


def angle_between(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The difference of two azimuths, the short way round the circle.

    Chapter 14 teaches it.

    Parameters
    ----------
    first, second : array_like
        Degrees, in shapes that broadcast.

    Returns
    -------
    ndarray
        `first` − `second`, from −180° up to 180°.

    Examples
    --------
    >>> from sparsebook import doa
    >>> doa.angle_between([5, 350], 355).tolist()
    [10, -5]
    """
    return (np.subtract(first, second) + 180) % 360 - 180


def _direction(facing: np.ndarray) -> np.ndarray:
    if facing.ndim == 0:
        return unit_vectors(facing)
    if facing.shape not in ((2,), (3,)) or not facing.any():
        raise ValueError("facing must be an azimuth in degrees, or a vector such as [0, 0, -1].")
    return np.pad(facing, (0, 3 - len(facing))) / np.linalg.norm(facing)


def _dictionary(array: SensorArray, grid: ArrayLike | None, rows: ArrayLike | None) -> Dictionary:
    """Each azimuth of `grid` at each elevation of `rows`, as `SensorArray.dictionary` describes."""
    elevations = None if rows is None else np.unique(numbers(rows, "elevation_grid"))
    # At the poles all azimuths would be one direction, and none a peak.
    heights = np.zeros(1) if elevations is None else np.clip(elevations, -89.99, 89.99)
    per_degree = int(np.ceil(array.aperture / (8 if len(heights) == 1 else 24)))
    size = (360 if array.line_angle is None else 180) * per_degree
    size += array.line_angle is not None and not array.ends_alias
    size = size if grid is None else np.size(grid)
    if size * len(heights) * array.n_sensors > MAX_DICTIONARY_ENTRIES:
        raise ValueError(
            f"{size} azimuths × {len(heights)} elevations × {array.n_sensors} sensors is above the "
            f"limit of {MAX_DICTIONARY_ENTRIES:,}. Check that positions and wavelength share a "
            "unit, or pass a smaller grid. elevation_grid=[0] searches the horizon alone."
        )
    default = (round(array.line_angle or 0) + np.arange(size) / per_degree) % 360
    angles = np.unique(default if grid is None else numbers(grid, "grid"))
    if len(angles) < 2 or len(heights) == 0 or np.any(np.abs(0 if rows is None else rows) > 90):
        raise ValueError("grid needs two different angles, and elevation_grid some within ±90°.")
    directions = np.reshape(np.meshgrid(angles, heights), (2, -1))
    steering = array.steering(directions[0], elevations=directions[1])
    angles.flags.writeable = steering.flags.writeable = grid is not None  # defaults are shared

    vectors = unit_vectors(*directions)
    depths = vectors @ array.front
    behind = (depths < -0.02) & (depths.max() > 0.02)
    mirrored = vectors[behind] - 2 * np.outer(depths[behind], array.front)
    directions[:, behind] = azimuths_and_elevations(mirrored)

    level = steering if len(heights) == 1 else array.steering(angles)
    distance = len(level) - np.abs(np.sum(level.conj() * np.roll(level, 1, axis=1), axis=0))
    circular = len(angles) > 2 and distance[0] <= 2 * distance[1:].max()
    step = 1.15 * np.median(np.diff(angles))
    if len(heights) > 1:  # a peak that lies slantwise across the grid has several summits
        step = 2 * max(step, np.median(np.diff(heights)))
    phase = 2 * np.pi * array.positions.std(axis=0).max() * np.radians(step)
    return Dictionary(angles, steering, circular, elevations, directions, min(phase**2 / 2, 0.3))
