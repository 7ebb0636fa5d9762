"""The ``sparsebook`` command."""

import atexit
import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from sparsebook import commands


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return the exit status. Bad input gives a message, not a traceback."""
    parser = ArgumentParser(prog="sparsebook", description="The book and its library.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(subparsers)
    arguments = parser.parse_args(argv)
    atexit.register(gc.freeze)  # sweeping up numba's objects at exit takes a tenth of a second
    try:
        return arguments.run(arguments) or 0
    except (ValueError, OSError) as error:
        print(f"sparsebook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
