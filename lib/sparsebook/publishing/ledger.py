"""The page that lists every claim, made from the executed chapters."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from nbformat import NotebookNode

from sparsebook.teaching.claims import PAPERS, VERDICT_COLOURS, Claim
from sparsebook.teaching.page import METADATA_KEY


def notes(notebook: NotebookNode, kind: str) -> list[Any]:
    """The notes of one kind that travel with an executed notebook's outputs."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    found = [output.get("metadata", {}).get(METADATA_KEY, {}) for output in outputs]
    return [note[kind] for note in found if kind in note]


def ledger_markdown(chapters: Mapping[str, NotebookNode]) -> str:
    """A count of the verdicts, then each chapter's claims. Keys are the chapters' paths."""
    claims = {name: [Claim(**c) for c in notes(book, "claim")] for name, book in chapters.items()}
    counts = Counter((c.paper, c.verdict) for found in claims.values() for c in found)
    lines = ["| Verdict | " + " | ".join(PAPERS.values()) + " |", "|---" * (len(PAPERS) + 1) + "|"]
    for verdict in VERDICT_COLOURS:
        cells = " | ".join(str(counts[paper, verdict]) for paper in PAPERS.values())
        lines.append(f"| {verdict} | {cells} |")
    for name, found in claims.items():
        if found:
            title = chapters[name].cells[0].source.splitlines()[0].lstrip("# ")
            lines += [f"\n## {title}\n", f"[Read the chapter](../{name}.ipynb)"]
            lines += [f"\n{entry.html()}" for entry in found]
    return "\n".join(lines) + "\n"
