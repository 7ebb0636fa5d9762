"""The book's Sphinx extension: anchors on equations and claims, the reference and the search."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import unquote

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

from sparsebook.publishing.places import equation_anchor, equation_numbers
from sparsebook.publishing.reference import link_chapters, reference_page


class Anchors(SphinxTransform):
    """Let Markdown links name an equation or a claim. Sphinx then warns of each dead one."""

    default_priority = 500  # before MyST resolves links within the page

    def apply(self, **_: Any) -> None:
        known = self.env.metadata[self.env.docname].get("myst_slugs", {})
        for equation in self.document.findall(nodes.math_block):
            for number in equation_numbers(equation.astext()):
                if (anchor := equation_anchor(number)) not in known:
                    equation["ids"].append(anchor)
                    known[anchor] = (equation.line, anchor, f"equation ({number})")
        for html in self.document.findall(nodes.raw):
            for anchor in re.findall(r'<\w+ [^<>]*\bid="([\w-]+)"', html.astext()):
                known[anchor] = (html.line, anchor, anchor)


class WholeEquations(SphinxTransform):
    r"""Keep Sphinx from wrapping a broken equation in ``split``, where ``\tag`` is an error."""

    default_priority = 500

    def apply(self, **_: Any) -> None:
        for equation in self.document.findall(nodes.math_block):
            if r"\begin{" in (tex := equation.astext()) and not equation["nowrap"]:
                equation["nowrap"] = True
                equation[:] = [nodes.Text(rf"\[{tex}\]")]


class PictureNames(SphinxTransform):
    """Let Sphinx find ``my photo.png``, which MyST hands it as ``my%20photo.png``."""

    default_priority = 500

    def apply(self, **_: Any) -> None:
        for picture in self.document.findall(nodes.image):
            if ":" not in picture["uri"]:
                picture["uri"] = unquote(picture["uri"])


class AttributeFields(SphinxTransform):
    """Head a class's attributes as its docstring does. Sphinx calls them variables."""

    default_priority = 500

    def apply(self, **_: Any) -> None:
        for name in self.document.findall(nodes.field_name):
            if name.astext() == "Variables":
                name[:] = [nodes.Text("Attributes")]


class InheritedSources(SphinxTransform):
    """Point an inherited method's [source] at the class that defines it, or it would have none."""

    default_priority = 500  # before viewcode reads the page

    def apply(self, **_: Any) -> None:
        for entry in self.document.findall(addnodes.desc_signature):
            if entry.parent["objtype"] == "method":
                method = resolve_name(f"{entry['module']}:{entry['fullname']}")
                if method.__qualname__ != entry["fullname"]:
                    entry["module"], entry["fullname"] = method.__module__, method.__qualname__
                    way_back = f"{method.__module__}.{method.__qualname__}"
                    if self.document.ids.setdefault(way_back, entry) is entry:
                        entry["ids"].append(way_back)


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    for transform in (Anchors, WholeEquations, PictureNames, AttributeFields, InheritedSources):
        app.add_transform(transform)
    app.connect("source-read", _write_reference)
    app.connect("autodoc-process-docstring", _link_chapters)
    app.connect("html-page-context", _add_search)
    return {"parallel_read_safe": True}


def _write_reference(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("docs/api"):
        source[0] = reference_page(source[0], Path(app.srcdir))


def _link_chapters(app: Sphinx, *details: Any) -> None:
    lines = details[-1]
    lines[:] = link_chapters("\n".join(lines), Path(app.srcdir)).split("\n")


def _add_search(app: Sphinx, name: str, *_: Any) -> None:
    if name == "search":
        for script in (app.config.mathjax_path, "passages.js", "search.js"):
            app.add_js_file(script, loading_method="defer")
