"""``sparsebook reproduce``: rerun a full-size experiment."""

from argparse import Namespace
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser("reproduce", help="rerun a full-size experiment")
    parser.add_argument("name", nargs="?", help="the experiment; leave it out to list them")
    parser.add_argument(
        "--output", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    from sparsebook import experiments

    if arguments.name is None:
        for name, experiment in experiments.available().items():
            print(f"{name:20} {(experiment.__doc__ or '').splitlines()[0]}")
    else:
        print(f"Wrote {experiments.reproduce(arguments.name, arguments.output)}")
