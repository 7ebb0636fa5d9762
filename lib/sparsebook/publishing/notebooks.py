"""A chapter's two files: the percent-format source and the notebook paired with it."""

from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

FOLDED_TAGS = {"hide-input", "remove-input", "solution"}

_METADATA = {
    "jupytext": {
        "formats": "ipynb,py:percent",
        "cell_metadata_filter": "tags,-all",
        "notebook_metadata_filter": "-jupytext.text_representation.jupytext_version",
    },
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def tags(cell: NotebookNode) -> set[str]:
    """The tags of a cell."""
    return set(cell.metadata.get("tags", ()))


def read_chapter(source: Path, *, student: bool = False) -> NotebookNode:
    """The notebook that a ``.py`` source stands for; for a `student`, without the solutions."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = [cell for cell in notebook.cells if not (student and "solution" in tags(cell))]
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"  # random ids would change at every pairing
        if cell.cell_type == "code" and tags(cell) & FOLDED_TAGS:
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def paired_files(source: Path, *, student: bool = False) -> dict[str, bytes]:
    """The contents of both files by ending. The source comes last: it must not look older."""
    notebook = read_chapter(source, student=student)
    return {
        ".ipynb": (jupytext.writes(notebook, "ipynb") + "\n").encode(),
        ".py": jupytext.writes(notebook, "py:percent").encode(),
    }
