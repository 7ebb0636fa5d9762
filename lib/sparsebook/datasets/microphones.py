"""Microphone geometries, and two public sets of array recordings."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from sparsebook.datasets.location import MissingDataError, benchmark_folder
from sparsebook.datasets.tables import read_table
from sparsebook.storage import PathLike

_SLANT = 0.048 / 2**0.5

#: Six microphones 48 mm from a seventh, as in facebookresearch/BinauralSDM. Metres.
STAR = np.array(
    [[0.048, 0, 0], [-0.048, 0, 0]]
    + [[0, y, z] for z in (_SLANT, -_SLANT) for y in (-_SLANT, _SLANT)]
    + [[0, 0, 0]]
)
#: The ReSpeaker USB array: a square of side 45.7 mm. Metres.
SQUARE = 0.02285 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]])


@dataclass(frozen=True)
class Recording:
    """A sound file, the true azimuths in it, and a `setting` that comparable files share."""

    path: Path
    azimuths: tuple[float, ...]
    setting: str


def read_geometry(file: PathLike | IO[bytes]) -> np.ndarray:
    """Positions (channels, 2 or 3) from a CSV file with the header ``x,y`` or ``x,y,z``.

    The rows are in the order of the recording's channels, and in metres.
    """
    table = read_table(file, ["x", "y"], optional=["z"])
    if len(table["x"]) < 2:
        raise ValueError("The geometry needs a row for each of two or more microphones.")
    return np.column_stack(list(table.values()))


def room_responses() -> list[Recording]:
    """R3VIVAL's impulse responses at the `STAR` array (Amengual Garí et al., CC BY 4.0).

    Files are named like ``RLRVarAcLab_Absorptive_100_S030-200_R1_FRL10cm.wav``, as published, or
    like ``abs100_S030.wav``. Their labels run clockwise.
    """
    pattern = r"(?:^abs|Absorptive_)(\d+)_S(\d{3})(?:-(\d+)_R1_FRL10cm)?$"
    return [
        Recording(path, (-int(name[2]) % 360,), f"{name[1]}% absorbent, {name[3] or 200} cm")
        for path, name in _files("r3vival7", "github.com/facebookresearch/R3VIVAL", pattern)
    ]


def speech_recordings() -> list[Recording]:
    """Speech at the `SQUARE` array, from BrownsugarZeer's Multi_SSL (MIT licence).

    A name such as ``a180e19_a224e34_….wav`` gives each azimuth, up to 1° below the truth.
    """
    pattern = r"(?:a\d+e\d+_)+"
    return [
        Recording(
            path, tuple(5 * round(int(a) / 5) for a in re.findall(r"a(\d+)", name[0])), "speech"
        )
        for path, name in _files("respeaker4", "github.com/BrownsugarZeer/Multi_SSL", pattern)
    ]


def _files(name: str, source: str, pattern: str) -> list[tuple[Path, re.Match[str]]]:
    folder = benchmark_folder(name, source=source)
    paths = sorted(folder.rglob("*.wav"))
    found = [(path, match) for path in paths if (match := re.search(pattern, path.stem))]
    if not found:
        raise MissingDataError(f"{folder} holds none of the WAV files of {source}.")
    return found
