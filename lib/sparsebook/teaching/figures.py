"""The book's figure style, and figures as captioned pictures."""

import hashlib
from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from sparsebook.storage import atomic_write
from sparsebook.teaching.page import frames_folder, show_html

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = {
    "blue": "#0072B2",
    "red": "#D55E00",
    "green": "#009E73",
    "orange": "#E69F00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#777777",
    "yellow": "#F0E442",
    "black": "#000000",
}

_WIDTH_INCHES = 7.0
_DOTS_PER_INCH = 130

matplotlib.style.use(
    {
        "axes.prop_cycle": cycler(color=list(PALETTE.values())),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.h_pad": 0.07,
        "font.size": 10.5,
        "image.cmap": "gray",
        "legend.fontsize": 9.5,
        "legend.frameon": False,
        "lines.linewidth": 1.8,
    }
)


def subplots(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure as wide as the page and its axes, as from ``matplotlib.pyplot.subplots``."""
    figure = Figure(
        (_WIDTH_INCHES, height), _DOTS_PER_INCH, facecolor="white", layout="constrained"
    )
    return figure, figure.subplots(rows, columns, **options)


def show(figure: Figure, *, caption: str, alt: str) -> None:
    """Show a figure. The `caption` says what to notice and `alt` what is drawn, in plain text."""
    show_html(captioned(image_tag(picture_address(figure), figure, alt), caption))


def picture_address(figure: Figure) -> str:
    """Render `figure` for an ``img`` tag: inline when live, as a file for the site."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())  # type: ignore[arg-type]
    encoded = BytesIO()
    pixels.convert("RGB").save(encoded, "webp", quality=85, method=1)
    picture = encoded.getvalue()
    folder = frames_folder()
    if folder is None:
        return f"data:image/webp;base64,{b64encode(picture).decode()}"
    name = f"{hashlib.sha256(picture).hexdigest()[:16]}.webp"
    with atomic_write(folder / name) as file:
        file.write(picture)
    return f"{folder.name}/{name}"


def image_tag(address: str, figure: Figure, alt: str) -> str:
    """An ``img`` that keeps the figure's place on the page while it loads."""
    width, height = (round(side * 105) for side in figure.get_size_inches())
    return (
        f'<img src="{address}" alt="{escape(alt)}" width="{width}" height="{height}" '
        'loading="lazy" style="max-width:100%;height:auto">'
    )


def captioned(content: str, caption: str) -> str:
    """HTML `content` as a figure with a plain-text caption."""
    return (
        f'<figure class="sb-figure" style="margin:0;max-width:735px">{content}'
        f'<figcaption style="line-height:1.45;font-style:italic">{escape(caption)}</figcaption>'
        "</figure>"
    )
