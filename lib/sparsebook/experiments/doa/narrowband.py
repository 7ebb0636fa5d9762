"""Monte Carlo experiments on the narrowband model (chapters 12 and 13)."""

from functools import partial
from pathlib import Path

from sparsebook import doa
from sparsebook.doa.simulation import Method
from sparsebook.experiments import Record

_SEED, _TRIALS = 2005, 1000
_LINE = doa.uniform_linear(8)
_PAIRS = {
    "Fig. 2": doa.Scenario(_LINE, [62, 67], snr_db=0),
    "Fig. 3": doa.Scenario(_LINE, [63, 73], snr_db=20, correlation=0.99),
    "Fig. 3, coherent": doa.Scenario(_LINE, [63, 73], snr_db=20, correlation=1),
    "Fig. 3 at 0 dB": doa.Scenario(_LINE, [63, 73], snr_db=0, correlation=0.99),
}
_METHODS: dict[str, Method] = {
    "Beamforming": doa.beamforming,
    "Capon": doa.capon,
    "MUSIC": doa.music,
    "Smoothed MUSIC": partial(doa.music, subarray=6),
    "Root-MUSIC": doa.root_music,
    "l1-SVD": doa.l1_svd,
    "Joint-time l1": doa.l1_joint,
    "locate": doa.locate,
}
_CASES = [  # sensors, angles off the grid, SNR in dB, correlation
    (8, [62.3, 67.4], 0, 0),
    (8, [63.3, 73.4], 20, 0.99),
    (8, [63.3, 73.4], 5, 1),
    (12, [47.6, 58.2, 101.7], 0, 0.95),
    (16, [55.4, 61.8, 84.3, 122.6], 5, 0.9),
    (16, [38.7, 71.2, 77.5, 83.4, 131.9], 5, 1),
    (32, [66.3, 69.1, 95.6, 98.2, 140.4], 0, 0.99),
]
_SCENARIOS = [
    doa.Scenario(doa.uniform_linear(sensors), angles, snr_db, correlation=correlation)
    for sensors, angles, snr_db, correlation in _CASES
]


def resolution(output: Path) -> Record:
    """How often each method resolves the pairs of Yang's Figures 2 and 3."""
    found = doa.sweep(_METHODS, list(_PAIRS.values()), n_trials=_TRIALS, seed=_SEED)
    resolved = {name: [trials.resolved for trials in row] for name, row in found.items()}
    return Record(
        "simulation", _SEED, {"trials": _TRIALS, "cases": [*_PAIRS], "resolved": resolved}
    )


def resolution_canary() -> list[float]:
    """The sum of the angles that each method finds in one draw of each pair."""
    draws = [pair.simulate(_SEED) for pair in _PAIRS.values()]
    return [sum(method(Y, _LINE, 2).angles.sum() for Y in draws) for method in _METHODS.values()]


def against_the_bound(output: Path) -> Record:
    """The error and the count of `locate`, not told the count, against the Cramér-Rao bound."""
    rows = [
        dict(zip(["sensors", "angles", "snr_db", "correlation"], case, strict=True))
        | {"bound": scenario.bound(), "rmse": trials.rmse, "counted": trials.counted}
        for case, scenario, trials in zip(_CASES, _SCENARIOS, _untold(_TRIALS), strict=True)
    ]
    return Record("simulation", _SEED, {"trials": _TRIALS, "cases": rows})


def bound_canary() -> list[float]:
    """The error of `locate` in the first five draws of each case."""
    return [trials.rmse for trials in _untold(5)]


def _untold(n_trials: int) -> list[doa.Trials]:
    return doa.sweep(
        {"": doa.locate}, _SCENARIOS, n_trials=n_trials, known_count=False, seed=_SEED
    )[""]
