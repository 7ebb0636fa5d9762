"""The papers' experiments at full size, as functions that return result records.

Each part of the book lists its experiments in ``EXPERIMENTS``. An experiment takes the output
folder, where it may leave a model or a checkpoint, and returns a `Record`.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from sparsebook.storage import data_path, load_json, save_json

_PACKAGES = ("sparsebook", "numpy", "scipy", "numba", "scikit-learn", "scikit-image")


@dataclass(frozen=True)
class Record:
    """What an experiment measured, on which data (substitutions included), with which seed."""

    dataset: str
    seed: int
    results: dict[str, Any]


Experiment = Callable[[Path], Record]


def available() -> dict[str, Experiment]:
    """Every experiment by name."""
    parts = [import_module(f"{__name__}.{part.name}") for part in iter_modules(__path__)]
    return {name: run for part in parts for name, run in part.EXPERIMENTS.items()}


def reproduce(name: str, output: Path) -> Path:
    """Run an experiment and write its result file into the folder `output`."""
    experiments = available()
    if name not in experiments:
        raise ValueError(f"No experiment is named '{name}'. Choose from {', '.join(experiments)}.")
    output.mkdir(parents=True, exist_ok=True)  # fail before the long run, not after it
    provenance = {
        "command": f"sparsebook reproduce {name}",
        "versions": {package: version(package) for package in _PACKAGES},
    }
    path = output / f"{name}.json"
    save_json(path, "result", provenance | asdict(experiments[name](output)))
    return path


def stored(name: str) -> dict[str, Any]:
    """The shipped result of an experiment: command, versions, dataset, seed and results."""
    return load_json(data_path("results", f"{name}.json"), "result")
