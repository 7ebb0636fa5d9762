"""``sparsebook locate``: the directions of the sounds in a recording."""

import math
import sys
import warnings
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsebook.doa import Estimate, Track

_PLOT_ENDINGS = (".png", ".pdf", ".svg", ".jpg")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "locate",
        help="find the directions of the sounds in a recording",
        description="Print each source's azimuth in degrees, counter-clockwise from +x, and its "
        "elevation unless the microphones form a line.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a multichannel WAV or FLAC file")
    parser.add_argument(
        "--geometry",
        type=Path,
        required=True,
        metavar="CSV",
        help="the header x,y or x,y,z, then a row in metres for each microphone, in order",
    )
    parser.add_argument("--sources", type=int, metavar="N", help="default: count them")
    parser.add_argument(
        "--channels",
        nargs="+",
        metavar="N",
        help="the channel of each microphone, counted from 0, as in 1,2,3,4 (default: all)",
    )
    parser.add_argument(
        "--facing",
        nargs="+",
        metavar="DEGREES",
        help="the side of a line or plane that the sources are on: an azimuth, or X Y Z",
    )
    parser.add_argument(
        "--every",
        type=float,
        metavar="SECONDS",
        help="follow moving sources: print a CSV table of directions for blocks this long",
    )
    parser.add_argument("--plot", type=Path, metavar="IMAGE", help="save a plot")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from sparsebook.storage import command_output

    plot = arguments.plot
    if plot is not None and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise ValueError(f"The name after --plot must end in one of {', '.join(_PLOT_ENDINGS)}.")
    with command_output(plot, "locate") if plot else nullcontext() as picture:
        found, positions, channels = _find(arguments)
        print(_sources(found) if arguments.every is None else _table(found))
        if picture is not None:
            from sparsebook.teaching.directions import polar_figure, track_figure

            still = arguments.every is None
            figure = polar_figure(found, positions, channels) if still else track_figure(found)
            figure.savefig(picture, format=plot.suffix[1:])


def _find(arguments: Namespace) -> tuple[Any, Any, list[int] | None]:
    """The estimate or track, the positions and their channels. Remarks go to standard error."""
    from sparsebook import doa
    from sparsebook.datasets.microphones import read_geometry

    positions = read_geometry(arguments.geometry)
    channels = _listed(arguments.channels, int, "--channels takes whole numbers, as in 1,2,3,4.")
    facing = _listed(arguments.facing, float, "--facing takes degrees, or a vector: 0 0 -1.")
    given = arguments.file, positions, arguments.sources
    options: dict[str, Any] = {
        "channels": channels,
        "facing": facing[0] if facing and len(facing) == 1 else facing,
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found: Any
        if arguments.every is None:
            found = doa.locate_recording(*given, **options)
        else:
            found = doa.track_recording(*given, every=arguments.every, **options)
    for warning in caught:
        print(f"sparsebook: {warning.message}", file=sys.stderr)
    return found, positions, channels


def _listed(words: list[str] | None, kind: type, advice: str) -> list[Any] | None:
    """The numbers in `words`, apart by spaces or commas."""
    try:
        return words and [kind(word) for word in " ".join(words).replace(",", " ").split()]
    except ValueError:
        raise ValueError(advice) from None


def _sources(estimate: "Estimate") -> str:
    from sparsebook.doa.sound.wideband import OVERHEAD

    lines = [f"azimuth {round(angle, 1) % 360:.1f} degrees" for angle in estimate.angles]
    if estimate.elevations is not None:
        for index, elevation in enumerate(estimate.elevations):
            lines[index] += f", elevation {elevation:z.1f} degrees"
            lines[index] += " (so steep that the azimuth means little)" * int(
                abs(elevation) >= OVERHEAD
            )
    return (
        "\n".join(line + " (unreliable)" * (not estimate.reliable) for line in lines)
        or "No sources found."
    )


def _table(track: "Track") -> str:
    lines = ["time,azimuth,elevation,reliable"]
    rows = zip(track.times, track.angles, track.elevations, track.reliable, strict=True)
    for time, angle, elevation, reliable in rows:
        above = "" if math.isnan(elevation) else f"{elevation:z.1f}"
        lines.append(
            f"{time:.3f},{round(angle, 1) % 360:.1f},{above},{'yes' if reliable else 'no'}"
        )
    return "\n".join(lines)
