"""``python benchmarks [NAME...] [--save]``: run the benchmarks, each in a process of its own."""

import os
import platform
import re
import subprocess
import sys
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def print_section(name: str) -> None:
    module = import_module(f"bench_{name}")
    versions = ", ".join(f"{package} {version(package)}" for package in ("numpy", "numba"))
    print(module.__doc__.strip(), end="\n\n")
    print(f"Measured on {processor()}, {os.cpu_count()} cores; {versions}.\n")
    for index, row in enumerate(module.run()):
        header = [row.HEADER, ["---"] * len(row.HEADER)] if index == 0 else []
        for cells in (*header, row.cells()):
            print(f"| {' | '.join(cells)} |", flush=True)


def processor() -> str:
    details = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"model name\s*: (.*)", details)
    return (name[1] if name else platform.machine()) + " with AVX-512" * ("avx512f" in details)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--save", action="store_true", help=f"rewrite the sections of {PAGE.name}")
    parser.add_argument("--child", action="store_true", help=SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.names:
        if arguments.child:
            print_section(name)
            continue
        command = [sys.executable, __file__, "--child", name]
        one_blas_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        section = subprocess.check_output(command, text=True, env=one_blas_thread)
        print(section, flush=True)
        if arguments.save:
            before, _, after = re.split(f"<!-- {name} -->", PAGE.read_text(encoding="utf-8"))
            PAGE.write_text(
                f"{before}<!-- {name} -->\n\n{section}\n<!-- {name} -->{after}", "utf-8"
            )


main()
