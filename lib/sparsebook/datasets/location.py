"""Finding the benchmark sets, which cannot ship with the book."""

import os
from pathlib import Path


class MissingDataError(ValueError):
    """A benchmark set is not on this computer."""


def benchmark_folder(name: str, *, source: str) -> Path:
    """The folder `name` under ``SPARSEBOOK_DATA``. `source` tells the reader where to get it."""
    root = os.environ.get("SPARSEBOOK_DATA")
    if root and (Path(root) / name).is_dir():
        return Path(root) / name
    state = f"is not in {root}" if root else "needs SPARSEBOOK_DATA to be set"
    raise MissingDataError(
        f"The data set '{name}' {state}. Get it from {source}, and put it in a folder named "
        f"'{name}' inside the folder that SPARSEBOOK_DATA names."
    )
