"""``sparsebook locate``: the directions of the sounds in a recording."""

from argparse import Namespace
from pathlib import Path
from typing import Any

_PLOT_ENDINGS = (".png", ".pdf", ".svg", ".jpg")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "locate",
        help="find the directions of the sounds in a recording",
        description="Print the azimuth of each source in degrees, counter-clockwise from +x.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a multichannel WAV or FLAC file")
    parser.add_argument(
        "--geometry",
        type=Path,
        required=True,
        metavar="CSV",
        help="the header x,y or x,y,z, then a row in metres for each channel, in order",
    )
    parser.add_argument("--sources", type=int, metavar="N", help="default: count them")
    parser.add_argument("--plot", type=Path, metavar="IMAGE", help="save a polar plot")
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from sparsebook.datasets.microphones import read_geometry
    from sparsebook.doa import locate_recording

    plot = arguments.plot
    if plot is not None and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise ValueError(f"The name after --plot must end in one of {', '.join(_PLOT_ENDINGS)}.")
    positions = read_geometry(arguments.geometry)
    estimate = locate_recording(arguments.file, positions, arguments.sources)
    lines = [f"azimuth {round(angle, 1) % 360:.1f} degrees" for angle in estimate.angles]
    print("\n".join(lines) or "No sources found.")
    if plot is not None:
        from sparsebook.storage import atomic_write
        from sparsebook.teaching.directions import polar_figure

        with atomic_write(plot) as file:
            polar_figure(estimate, positions).savefig(file, format=plot.suffix[1:])
