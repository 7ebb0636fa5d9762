"""Monte Carlo experiments on the narrowband model (chapters 12 and 13)."""

from functools import partial
from pathlib import Path

from sparsebook import doa
from sparsebook.doa.sweeps import Method
from sparsebook.experiments import Record

_SEED, _TRIALS = 2005, 1000


def resolution(output: Path) -> Record:
    """How often each method resolves the pairs of Yang's Figures 2 and 3."""
    array = doa.uniform_linear(8)
    cases = {
        "Fig. 2": doa.Scenario(array, [62, 67], snr_db=0),
        "Fig. 3": doa.Scenario(array, [63, 73], snr_db=20, correlation=0.99),
        "Fig. 3, coherent": doa.Scenario(array, [63, 73], snr_db=20, correlation=1),
        "Fig. 3 at 0 dB": doa.Scenario(array, [63, 73], snr_db=0, correlation=0.99),
    }
    methods: dict[str, Method] = {
        "Beamforming": doa.beamforming,
        "Capon": doa.capon,
        "MUSIC": doa.music,
        "Smoothed MUSIC": partial(doa.music, subarray=6),
        "Root-MUSIC": doa.root_music,
        "l1-SVD": doa.l1_svd,
        "Joint-time l1": doa.l1_joint,
        "locate": doa.locate,
    }
    found = doa.sweep(methods, list(cases.values()), n_trials=_TRIALS, seed=_SEED)
    resolved = {name: [trials.resolved for trials in row] for name, row in found.items()}
    return Record("simulation", _SEED, {"trials": _TRIALS, "cases": [*cases], "resolved": resolved})


def against_the_bound(output: Path) -> Record:
    """The error and the count of `locate`, not told the count, against the Cramér-Rao bound."""
    cases = [  # sensors, angles off the grid, SNR in dB, correlation
        (8, [62.3, 67.4], 0, 0),
        (8, [63.3, 73.4], 20, 0.99),
        (8, [63.3, 73.4], 5, 1),
        (12, [47.6, 58.2, 101.7], 0, 0.95),
        (16, [55.4, 61.8, 84.3, 122.6], 5, 0.9),
        (16, [38.7, 71.2, 77.5, 83.4, 131.9], 5, 1),
        (32, [66.3, 69.1, 95.6, 98.2, 140.4], 0, 0.99),
    ]
    scenarios = [
        doa.Scenario(doa.uniform_linear(sensors), angles, snr_db, correlation=correlation)
        for sensors, angles, snr_db, correlation in cases
    ]
    found = doa.sweep(
        {"locate": doa.locate}, scenarios, n_trials=_TRIALS, known_count=False, seed=_SEED
    )
    rows = [
        dict(zip(["sensors", "angles", "snr_db", "correlation"], case, strict=True))
        | {"bound": scenario.bound(), "rmse": trials.rmse, "counted": trials.counted}
        for case, scenario, trials in zip(cases, scenarios, found["locate"], strict=True)
    ]
    return Record("simulation", _SEED, {"trials": _TRIALS, "cases": rows})
