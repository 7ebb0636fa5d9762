"""The likelihoods of a set of directions, and Fisher scoring to their nearest maximum.

With E and λ the eigenvectors and eigenvalues of the sample covariance R within the span of the
steering vectors, source and noise powers have closed forms, which leaves a cost of the directions
alone: Σ log λⱼ + (M − r) log σ² for Gaussian sources, where only the r eigenvalues above the noise
σ² count (Bresler 1988). Sources of unknown waveform cost M log σ². Many starts run as one batch.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from sparsebook.doa._machinery.directions import Directions
from sparsebook.doa.covariance import Snapshots

_SETTLED = 0.2  # nats still to gain, at which a fit is well within its own statistical error
_MAX_STEPS = 100
_LEAST_INDEPENDENCE = 3e-5  # length of the part of a steering vector that the others lack
#: The values of τ² tried. Errors of 15° and 2 dB together make 0.12.
FAULTS = np.r_[0, np.geomspace(1e-7, 0.12, 48)]

_MOST_CURVATURE = 0.04  # a share of about 0.02 is due to a source at the far-field distance
_FAULT_PRICES = 2.0 * (FAULTS > 0)  # nats by which an array is presumed to be calibrated


@dataclass(frozen=True, eq=False)
class Fit:
    """Sources at `points` of `space`, and their negative log-likelihood in nats."""

    space: Directions
    points: np.ndarray
    cost: float
    converged: bool = True

    @property
    def steering(self) -> np.ndarray:
        """The sources' steering vectors, (sensors, sources)."""
        return self.space.steering(self.points)


class Likelihood:
    """The stochastic or deterministic likelihood of `data`, as a function of the directions."""

    def __init__(self, data: Snapshots, *, stochastic: bool = True) -> None:
        self.data, self.stochastic = data, stochastic
        self.n_columns = data.n_snapshots  # of independent data, that the sources are fitted to
        loaded = data.covariance + data.floor * np.eye(data.n_sensors)
        self.covariance = loaded / (data.power + data.floor)  # so that no sources cost nothing

    def beats(self, simple: Fit, rich: Fit, price: float) -> bool:
        """Whether `rich` gains over `price` nats, less the bias of a fit that uses up the data."""
        size, T = len(rich.points), self.n_columns
        available = T * (self.data.n_sensors - min(size, T))
        trust = self.spare(size, rich.space.freedom) / available  # Bartlett's correction
        return trust * (simple.cost - rich.cost) > price

    def spare(self, n_sources: int, freedom: int) -> float:
        """Complex degrees of freedom left by `n_sources` that each have `freedom` angles."""
        rank = min(n_sources, self.n_columns)
        fitted = rank * (n_sources - rank) + n_sources * freedom / 2
        return self.n_columns * (self.data.n_sensors - rank) - fitted

    def most_sources(self, freedom: int = 1) -> int:
        """The largest model that leaves some of the data spare."""
        return sum(self.spare(size, freedom) >= 0.5 for size in range(1, self.data.n_sensors))

    def exhausted(self, fit: Fit) -> bool:
        """Whether it is plain that no further source could gain anything."""
        return False

    def best(self, space: Directions, starts: np.ndarray, *, tolerance: float = _SETTLED) -> Fit:
        """The best maximum near any of `starts`, (starts, sources, dimensions).

        A start stops once its next step promises less than `tolerance` nats. Ties go to the first.
        """
        if starts.size == 0:
            return Fit(space, starts[0], 0.0)
        points = space.project(starts)
        cost, gradient, hessian = self._evaluate(space, points)
        longest = space.beamwidth / 3
        reach = np.full((len(points), 1), longest)
        for _ in range(_MAX_STEPS):
            step = space.newton_step(points, gradient, hessian, reach)
            promise = -(step * gradient).sum(axis=(1, 2))
            running = (promise > tolerance) & (cost - 10 * promise < cost.min())
            active = np.flatnonzero(running)
            if len(active) == 0:
                break
            trial = space.project(points[active] + step[active])
            trial_cost, trial_gradient, trial_hessian = self._evaluate(space, trial)
            gain = cost[active] - trial_cost
            poor = gain < 0.25 * promise[active]
            length = np.minimum(np.abs(step[active]).max(axis=(1, 2)), reach[active, 0])
            reach[active, 0] = np.where(poor, length / 2, np.minimum(4 * reach[active, 0], longest))
            better = gain > 0
            moved = active[better]
            points[moved], cost[moved] = trial[better], trial_cost[better]
            gradient[moved], hessian[moved] = trial_gradient[better], trial_hessian[better]
        winner = 0 if cost[0] < cost.min() + tolerance else np.argmin(cost)
        return Fit(space, points[winner], float(cost[winner]), bool(promise[winner] < _SETTLED))

    def moved(self, fit: Fit, space: Directions) -> Fit:
        """The maximum in `space` that is nearest to `fit`."""
        return self.best(space, (fit.space.vectors(fit.points) @ space.axes.T)[None])

    def polished(self, fit: Fit) -> Fit:
        """The maximum near `fit`, or a better one at a grating lobe, to well within its error."""
        starts = np.array([fit.points, *fit.space.aliased(fit.points)])
        return self.best(fit.space, starts, tolerance=1e-5)

    def strongest_remaining(self, fit: Fit) -> np.ndarray:
        """The grid point that takes the most power from what `fit` leaves unexplained."""
        basis = np.linalg.qr(self.data.weighted(fit.steering)).Q
        rest = self.data.weighted(fit.space.grid_steering)
        rest = rest - basis @ (basis.conj().T @ rest)
        power = np.sum(rest.conj() * (self.covariance @ rest), axis=0).real
        return fit.space.grid[np.argmax(power / (np.sum(np.abs(rest) ** 2, axis=0) + 1e-6))]

    def _evaluate(
        self, space: Directions, points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Cost, gradient and Fisher information of each set of points."""
        n_starts, n_sources, dimensions = points.shape
        A = space.steering(points)
        basis, triangle = np.linalg.qr(self.data.weighted(A))
        merged = np.abs(triangle.diagonal(axis1=1, axis2=2)).min(axis=1) < _LEAST_INDEPENDENCE
        triangle[merged] = np.eye(n_sources)
        cost, inside, image, pull, stiffness = self._concentrate(basis)
        mixing = np.linalg.solve(triangle, inside).repeat(dimensions, axis=1)
        slopes = (1j * A[..., None] * space.rates(points)).reshape(n_starts, A.shape[1], -1)
        slopes = self.data.weighted(slopes)
        slopes -= basis @ (basis.conj().mT @ slopes)
        gradient = -2 * (pull[:, None] * mixing * (slopes.mT @ image.conj())).sum(axis=2).real
        coupling = (mixing.conj() * stiffness[:, None]) @ mixing.mT
        hessian = 2 * ((slopes.conj().mT @ slopes) * coupling).real
        gradient[merged], cost[merged] = 0, np.inf
        return cost, gradient.reshape(points.shape), hessian

    def _concentrate(self, basis: np.ndarray) -> tuple[np.ndarray, ...]:
        """The cost of the span of `basis`, at the best powers.

        Also the signal's components, within the span and among the sensors, and the weight of
        each in the gradient and in the Hessian.
        """
        (M, n_sources), T = basis.shape[1:], self.n_columns
        image = self.covariance @ basis
        values, rotation = np.linalg.eigh(basis.conj().mT @ image)
        values, rotation = values[:, ::-1], rotation[:, :, ::-1]
        noises = np.maximum(M - values.cumsum(axis=1), 1e-15) / (M - np.arange(1, n_sources + 1))
        if self.stochastic:
            noise = np.minimum(noises.min(axis=1, keepdims=True), 1.0)
            values = np.maximum(values, noise)
            cost = np.log(values).sum(axis=1) + (M - n_sources) * np.log(noise[:, 0])
            pull, stiffness = 1 / noise - 1 / values, (values - noise) ** 2 / (values * noise)
        else:
            noise = noises[:, -1:] * (1 - n_sources / M)
            cost, pull, stiffness = M * np.log(noise[:, 0]), 1 / noise, values / noise
        return T * cost, rotation, image @ rotation, T * pull, T * stiffness


class SubspaceLikelihood(Likelihood):
    """The likelihood of the `rank` leading eigenvectors, on an array that may be miscalibrated.

    Eigenvector j lies outside the span of the true steering vectors by a share ρⱼ. Each of its
    entries errs with variance vⱼ = nⱼ + τ²/M: nⱼ from noise, and τ² from relative errors of gain
    and phase. The cost is Σ ρⱼ/vⱼ + (dimensions left) log vⱼ, at the best τ². At τ = 0 this is
    Viberg and Ottersten's weighted subspace fitting. At large τ it judges a source against the
    misfit, as an F-test does. Unless it is `white`, noise also tilts the eigenvectors.
    """

    def __init__(self, data: Snapshots, rank: int, *, white: bool = True) -> None:
        self.data, self.n_columns = data, rank
        self.signal, values = data.eigenvectors[:, :rank], data.eigenvalues[:rank] + data.floor
        noise = data.noise_power(rank)
        scatter = values * noise / (data.n_snapshots * np.maximum(values - noise, data.floor) ** 2)
        scatter += 0 if white else (data.eigenvalues[rank] / values) ** 2 / 16
        self.variances = scatter + FAULTS[:, None] / data.n_sensors
        self.precisions, self.spread = 1 / self.variances, np.log(self.variances).sum(axis=1)
        self.covariance = (self.signal * self.precisions[-8]) @ self.signal.conj().T
        self.shares = cache(self._shares)

    def fault(self, fit: Fit) -> float:
        """The likeliest τ², the mean squared relative error of a sensor."""
        if self.variances[-1, 0] < 3 * self.variances[0, 0]:
            return 0.0  # the noise hides even the worst
        shares, dimensions = self.shares(fit), self.spare(len(fit.points), fit.space.freedom)
        return float(FAULTS[self._costs(shares, dimensions / self.n_columns).argmin()])

    def misfit(self, fit: Fit) -> float:
        """As `fault`, but with no upper limit."""
        dimensions = max(self.spare(len(fit.points), fit.space.freedom) / self.n_columns, 0.5)
        return self.data.n_sensors * np.mean(self.shares(fit) / dimensions - 2 * self.variances[0])

    def exhausted(self, fit: Fit) -> bool:
        """Whether the misfit is no more than noise."""
        return len(fit.points) > 0 and self.fault(fit) == 0

    def beats(self, simple: Fit, rich: Fit, price: float) -> bool:
        """Whether `rich` gains over `price` nats, even if the waves of `simple` may be curved."""
        if np.inf in (simple.cost, rich.cost):
            return rich.cost < simple.cost
        spare = [self.spare(len(fit.points), fit.space.freedom) for fit in (simple, rich)]
        dimensions = min(sum(spare) / 2, spare[1] + 1) / self.n_columns
        shares, bar = self.shares(simple), self._costs(self.shares(rich), dimensions).min() + price
        echo = self.n_columns < len(rich.points) > len(simple.points) > 0
        if echo and self._costs(shares, dimensions).min() > bar:
            # A tenth more, for what a linear model of the curvature misses.
            shares = np.maximum(shares - 1.1 * self._curvature_share(simple), 0)
        return self._costs(shares, dimensions).min() > bar

    def _costs(self, shares: np.ndarray, dimensions: float) -> np.ndarray:
        """The cost at each of `FAULTS`."""
        return shares @ self.precisions.T + dimensions * self.spread + _FAULT_PRICES

    def _shares(self, fit: Fit) -> np.ndarray:
        basis = np.linalg.qr(self.data.weighted(fit.steering)).Q
        return np.sum(np.abs(self.signal - basis @ (basis.conj().T @ self.signal)) ** 2, axis=0)

    def _curvature_share(self, fit: Fit) -> np.ndarray:
        """The part of each ρⱼ that near sources would explain, to first order in 1/distance."""
        array, size = self.data.array, len(fit.points)
        centred = array.positions - array.positions.mean(axis=0)
        along = centred @ fit.space.vectors(fit.points).T
        # The fall of amplitude counts half, since models of a near source have it or do not.
        curve = along / 2 - 1j * np.pi * (np.sum(centred**2, axis=1, keepdims=True) - along**2)
        turns = 1j * fit.space.rates(fit.points).transpose(2, 0, 1)
        A = self.data.weighted(fit.steering)
        unmixing = np.linalg.pinv(A)
        away, mixing = np.eye(len(A)) - A @ unmixing, unmixing @ self.signal
        misfit = away @ self.signal
        weights = 1 / np.sqrt(self.variances[0] + np.sum(np.abs(misfit) ** 2, axis=0) / len(A))
        changes = np.array([change * fit.steering for change in (curve, *turns)])
        slopes = np.einsum("cmk,kj->ckmj", away @ self.data.weighted(changes), mixing * weights)
        design = slopes.reshape(-1, misfit.size).copy().view(float).T
        target = (misfit * weights).ravel().view(float)
        steps = np.linalg.lstsq(design, target, rcond=1e-8)[0]
        steps[:size] = np.clip(steps[:size], 0, 1.5 / array.aperture**2)
        left = (target - design @ steps).view(complex).reshape(misfit.shape) / weights
        return np.clip(np.sum(np.abs(misfit) ** 2 - np.abs(left) ** 2, axis=0), 0, _MOST_CURVATURE)

    def _concentrate(self, basis: np.ndarray) -> tuple[np.ndarray, ...]:
        inside = basis.conj().mT @ self.signal
        outside = self.signal - basis @ inside
        shares = (outside * outside.conj()).real.sum(axis=1)
        costs = self._costs(shares, basis.shape[1] - basis.shape[2])
        weights = self.precisions[costs.argmin(axis=1)]
        return costs.min(axis=1), inside, outside, weights, weights
