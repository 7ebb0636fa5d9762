"""Building the static site: run the chapters, write the ledger, call Jupyter Book."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import nbformat
import yaml
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from sparsebook.compute import parallel_map
from sparsebook.publishing.ledger import ledger_markdown, notes
from sparsebook.publishing.notebooks import paired_files, read_chapter, tags
from sparsebook.teaching.page import FRAMES_VARIABLE

_LEDGER = "docs/claims.md"
_SITE_MARK = ".buildinfo"
# Chapters run side by side, one to a core.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("NUMBA", "OMP", "OPENBLAS", "MKL")}


def build_site(course: Path, output: Path, *, only: Sequence[str] = ()) -> None:
    """Build `course` into the folder `output`. Any warning fails the build.

    With `only`, just the chapters whose names start with one of those prefixes are run.
    """
    if output.exists() and any(output.iterdir()) and not (output / _SITE_MARK).exists():
        raise ValueError(f"{output} holds other files than a built site. Choose another folder.")
    settings = yaml.safe_load((course / "book.yml").read_text(encoding="utf-8"))
    contents = settings.pop("contents")
    with TemporaryDirectory() as scratch:
        stage, frames = Path(scratch, "book"), Path(scratch, "frames")
        shutil.copytree(course / "docs", stage / "docs")
        shutil.copytree(Path(__file__).with_name("static"), stage / "_static")
        (stage / "notebooks").mkdir()
        frames.mkdir()
        (stage / "_config.yml").write_text(yaml.safe_dump(settings))
        (stage / "_toc.yml").write_text(yaml.safe_dump(contents))

        sources = {name: course / f"{name}.py" for name in _chapter_names(contents)}
        chapters = {name: read_chapter(source) for name, source in sources.items()}
        chosen = [name for name in chapters if Path(name).name.startswith(tuple(only) or "")]
        parallel_map(lambda name: _execute(chapters[name], sources[name], frames), chosen)
        for name, notebook in chapters.items():
            nbformat.write(_fold_for_site(notebook), stage / f"{name}.ipynb")
        with (stage / _LEDGER).open("a", encoding="utf-8") as page:
            page.write("\n" + ledger_markdown(chapters))

        site = _run_jupyter_book(stage, strict=not only)
        # The theme's icons also come as a font, which saves 1.5 MB on every page.
        for script in site.glob("_static/scripts/fontawesome.js"):
            script.write_text("")
        shutil.move(frames, site / "notebooks")
        for name, source in sources.items():  # the download is the notebook as it is taught
            (site / f"_sources/{name}.ipynb").write_bytes(paired_files(source)[".ipynb"])
        shutil.rmtree(output, ignore_errors=True)
        shutil.copytree(site, output)


def _chapter_names(contents: dict[str, Any]) -> list[str]:
    pages = [page["file"] for part in contents["parts"] for page in part["chapters"]]
    return [name for name in [contents["root"], *pages] if name.startswith("notebooks/")]


def _execute(notebook: NotebookNode, source: Path, frames: Path) -> None:
    started = perf_counter()
    client = NotebookClient(
        notebook, record_timing=False, startup_timeout=180, extra_arguments=["--log-level=ERROR"]
    )
    try:
        client.execute(
            cwd=source.parent, env=os.environ | _ONE_THREAD | {FRAMES_VARIABLE: str(frames)}
        )
    except CellExecutionError as error:
        raise ValueError(f"{source} failed.\n{error}") from error
    redraws = ", ".join(f"{seconds * 1000:.0f}" for seconds in notes(notebook, "redraw"))
    print(f"{source.stem}: {perf_counter() - started:.0f} s; redraws (ms): {redraws}", flush=True)


def _fold_for_site(notebook: NotebookNode) -> NotebookNode:
    """Fold the solutions, and the set-up cell, which would bury the chapter's opening."""
    for number, cell in enumerate(cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.metadata.pop("jupyter", None)
        if "solution" in tags(cell):
            _fold(cell, "hide-cell", "the solution's code")
        elif number == 0 and not tags(cell):
            _fold(cell, "hide-input", "the imports and set-up")
    return notebook


def _fold(cell: NotebookNode, tag: str, what: str) -> None:
    prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
    cell.metadata.update(tags=[tag], mystnb=prompts)


def _run_jupyter_book(stage: Path, *, strict: bool) -> Path:
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--quiet", *(["--warningiserror", "--keep-going"] if strict else [])]
    # Its closing banner points into the temporary folder; warnings go to standard error.
    if subprocess.run([*command, str(stage), *options], stdout=subprocess.DEVNULL).returncode:
        raise ValueError("Jupyter Book failed; its messages are above.")
    return stage / "_build/html"
