"""Computed text on the page, which is either a live notebook or the static site."""

import os
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from textwrap import dedent
from typing import Any

from IPython import get_ipython
from IPython.display import Markdown, display
from numba.core import event

FRAMES_VARIABLE = "SPARSEBOOK_FRAMES"
METADATA_KEY = "sparsebook"


def frames_folder() -> Path | None:
    """Where pictures go while the site is being built; None in a live notebook."""
    folder = os.environ.get(FRAMES_VARIABLE)
    return Path(folder) if folder else None


def say(text: str) -> None:
    """Show Markdown, so that prose can quote the numbers just computed."""
    display(Markdown(dedent(text).strip()))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Show a table of plain text."""

    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    show_html(
        '<div class="sb-table" style="overflow-x:auto"><table class="table">'
        f"<thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table></div>"
    )


def show_html(html: str, **notes: Any) -> None:
    """Show `html`. The `notes` travel with the output, for the site's build to collect."""
    display({"text/html": html}, raw=True, metadata={METADATA_KEY: notes})


def box(content: str, colour: str) -> str:
    """HTML `content` beside a coloured rule, styled inline so that JupyterLab shows it too."""
    return (
        f'<div class="sb-box" style="border-left:5px solid {colour};background:{colour}18;'
        f'padding:.5em .9em;margin:.4em 0;max-width:50em;line-height:1.5">{content}</div>'
    )


class _CompilationNotice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print("Compiling the library for this computer. This takes a few seconds, once.")

    def on_end(self, _: event.Event) -> None:
        pass


def announce_compilation() -> None:
    """Make a live notebook explain the pause when a kernel is not yet in numba's cache."""
    if get_ipython() is not None and frames_folder() is None:
        event.register("numba:compile", _CompilationNotice())
