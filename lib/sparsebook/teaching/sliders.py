"""One slider helper: live widgets under a kernel, precomputed frames on the static site."""

import json
import os
from collections.abc import Callable, Iterable
from html import escape
from itertools import product
from numbers import Real
from statistics import median
from time import perf_counter
from types import FunctionType
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from sparsebook.teaching.figures import captioned, image_tag, picture_address
from sparsebook.teaching.page import frames_folder, show_html

VISIT_ENDS_VARIABLE = "SPARSEBOOK_VISIT_SLIDER_ENDS"


class Slider:
    """A control: its `label`, its `values` (numbers or names), the `start` value and a `unit`."""

    def __init__(self, label: str, values: Iterable[Any], *, start: Any, unit: str = "") -> None:
        self.label = label
        self.values = list(values)
        self.readouts = [_readout(value, unit) for value in self.values]
        if len(set(self.readouts)) < max(2, len(self.values)):
            raise ValueError(f"Slider '{label}' needs two or more distinct values.")
        if _readout(start, unit) not in self.readouts:
            raise ValueError(f"Slider '{label}' starts at {start}, which is not among its values.")
        self.start = self.readouts.index(_readout(start, unit))


def explore(draw: Callable[..., Figure], *, caption: str, alt: str, **sliders: Slider) -> None:
    """Show ``draw(**values)`` under one slider for each keyword.

    The site holds a frame for every combination of values, so keep them to about sixty.
    """
    frames = _Frames(draw, sliders, alt)
    if frames_folder() is None:
        display(_live(frames, caption))
    else:
        _static(frames, caption)


def _readout(value: Any, unit: str) -> str:
    text = f"{float(value):.4g}".replace("-", "−") if isinstance(value, Real) else str(value)
    return f"{text}{unit}" if unit in ("", "°", "%", "×") else f"{text} {unit}"


class _Frames:
    """The pictures of one figure, drawn on demand from slider positions."""

    def __init__(self, draw: Callable[..., Figure], sliders: dict[str, Slider], alt: str) -> None:
        self.draw = _with_own_globals(draw)
        self.sliders = sliders
        self.alt = alt
        self.start = tuple(slider.start for slider in sliders.values())
        self.first = self._figure(self.start)
        self.addresses = {self.start: picture_address(self.first)}

    def address(self, positions: tuple[int, ...]) -> str:
        if positions not in self.addresses:
            figure = self._figure(positions)
            # Reusing the first layout halves the drawing time, and the axes hold still.
            if len(figure.axes) == len(self.first.axes):
                figure.set_layout_engine("none")
                for axes, model in zip(figure.axes, self.first.axes, strict=True):
                    axes.set_position(model.get_position(original=True))
                    axes.set_anchor(model.get_anchor())
            self.addresses[positions] = picture_address(figure)
        return self.addresses[positions]

    def image(self, positions: tuple[int, ...]) -> str:
        return image_tag(self.address(positions), self.first, self.alt)

    def _figure(self, positions: tuple[int, ...]) -> Figure:
        chosen = zip(self.sliders.items(), positions, strict=True)
        return self.draw(**{name: slider.values[index] for (name, slider), index in chosen})


def _with_own_globals(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """A later cell that reuses a variable's name must not change this figure."""
    if not isinstance(draw, FunctionType):
        return draw
    snapshot = dict(draw.__globals__)
    for name, value in snapshot.items():
        if isinstance(value, FunctionType) and value.__globals__ is draw.__globals__:
            snapshot[name] = _rebound(value, snapshot)
    return _rebound(draw, snapshot)


def _rebound(function: FunctionType, names: dict[str, Any]) -> FunctionType:
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _live(frames: _Frames, caption: str) -> ipywidgets.Widget:
    controls = [
        ipywidgets.SelectionSlider(
            options=slider.readouts,
            index=slider.start,
            description=slider.label,
            readout=False,  # the built-in one cuts long names short
            style={"description_width": "initial"},
            layout={"width": "28em", "max_width": "70%"},
        )
        for slider in frames.sliders.values()
    ]
    picture = ipywidgets.HTML()

    def redraw(_: object = None) -> None:
        picture.value = captioned(frames.image(tuple(c.index for c in controls)), caption)

    rows = []
    for control in controls:
        readout = ipywidgets.Label()
        ipywidgets.dlink((control, "value"), (readout, "value"))
        control.observe(redraw, "index")
        rows.append(ipywidgets.HBox([control, readout]))
    redraw()
    if os.environ.get(VISIT_ENDS_VARIABLE):
        for corner in product(*((0, len(s.values) - 1) for s in frames.sliders.values())):
            frames.address(corner)
    return ipywidgets.VBox([*rows, picture]).add_class("sb-live")


def _static(frames: _Frames, caption: str) -> None:
    sliders = frames.sliders.values()
    addresses, seconds = [], []
    for positions in product(*(range(len(slider.values)) for slider in sliders)):
        started = perf_counter()
        addresses.append(frames.address(positions))
        seconds.append(perf_counter() - started)
    controls = "".join(
        f'<label><span>{escape(slider.label)}</span><input type="range" min="0" '
        f'max="{len(slider.values) - 1}" value="{slider.start}" autocomplete="off" disabled '
        f'aria-label="{escape(slider.label)}" '
        f'data-readouts="{escape(json.dumps(slider.readouts))}">'
        f"<output>{escape(slider.readouts[slider.start])}</output></label>"
        for slider in sliders
    )
    panel = (
        f'<div class="sb-controls" data-frames="{escape(json.dumps(addresses))}">{controls}</div>'
    )
    show_html(captioned(panel + frames.image(frames.start), caption), redraw=median(seconds))
