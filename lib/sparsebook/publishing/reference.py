"""The reference pages: a summary table, then each docstring, for all that the book calls."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import nbformat

_MARK = re.compile(r"<!-- reference: ([\w. ]+?)( and the rest)? -->")
_TAUGHT = re.compile(r"\bChapters?(?:\s+(?:\d+,?|and|to))+\s+teach")


def reference_page(page: str, course: Path) -> str:
    """Replace ``<!-- reference: MODULE ... -->`` in `page` by the reference of those modules.

    It holds their public names, and whatever else the chapters in `course` take from under them.
    A mark that ends with ``and the rest`` also takes what belongs to no other page.
    """
    if not (mark := _MARK.search(page)):
        return page
    modules, used = mark[1].split(), names_in_chapters(course)
    names = _under(modules, used)
    if mark[2]:
        pages = [path.read_text(encoding="utf-8") for path in course.glob("docs/api*.md")]
        marked = [module for other, _ in _MARK.findall("".join(pages)) for module in other.split()]
        names |= used - _under(marked, used)
    return page.replace(mark[0], _reference(modules, names))


def link_chapters(docstring: str, course: Path) -> str:
    """A `docstring` with links in "Chapter 4 teaches" and "Chapters 5 and 6 teach"."""

    def link(mention: re.Match[str]) -> str:
        found = list(course.glob(f"notebooks/{mention[1]:0>2}_*.ipynb"))
        return f":doc:`{mention[0]} </notebooks/{found[0].stem}>`" if found else mention[0]

    return _TAUGHT.sub(lambda said: re.sub(r"(?:Chapters? )?(\d+)", link, said[0]), docstring)


def _under(modules: list[str], names: set[str]) -> set[str]:
    return {name for name in names if name.startswith(tuple(f"{module}." for module in modules))}


def _reference(modules: list[str], used: set[str]) -> str:
    listed = {module: _public_names(module) for module in modules}
    shown = [resolve_name(f"{module}:{name}") for module in modules for name in listed[module]]
    for path in sorted(used):
        module, _, name = path.rpartition(".")
        if not any(resolve_name(f"{module}:{name}") is thing for thing in shown):
            listed.setdefault(module, []).append(name)
    listed = {module: names for module, names in sorted(listed.items()) if names}
    rows = [_row(module, name) for module in listed for name in listed[module]]
    parts = [_rst(".. list-table::\n   :class: sb-summary\n", *rows)]
    for module, names in listed.items():
        entries = [_entry(module, name) for name in names]
        parts += [f"## {module}", _rst(f".. automodule:: {module}\n", *entries)]
    return "\n\n".join(parts)


def _rst(*lines: str) -> str:
    return "\n".join(["```{eval-rst}", *lines, "```"])


def _row(module: str, name: str) -> str:
    thing, short = resolve_name(f"{module}:{name}"), module.removeprefix("sparsebook.")
    opening = (inspect.getdoc(thing) or "").split("\n\n")[0] if callable(thing) else "A constant."
    return f"   * - :py:obj:`{short}.{name} <{module}.{name}>`\n     - {' '.join(opening.split())}"


def _entry(module: str, name: str) -> str:
    thing = resolve_name(f"{module}:{name}")
    if inspect.isclass(thing):
        methods = ", ".join(_methods(thing))
        return f".. autoclass:: {name}\n" + (f"   :members: {methods}\n" if methods else "")
    if callable(thing):
        return f".. autofunction:: {name}\n"
    if isinstance(thing, Mapping):
        return f".. data:: {name}\n\n   Its keys are ``{list(thing)}``.\n"
    return f".. data:: {name}\n\n   ``{' '.join(repr(thing).split())}``\n"


def _methods(kind: type) -> list[str]:
    """The public methods and properties that we wrote, inherited ones among them."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sparsebook")]
    members = {name: member for base in reversed(ours) for name, member in vars(base).items()}
    return [
        name
        for name, member in members.items()
        if not re.fullmatch(r"_.*|set_\w+_request", name)  # scikit-learn adds the latter
        and (inspect.isroutine(member) or isinstance(member, property))
    ]


def _public_names(module: str) -> list[str]:
    members = vars(resolve_name(module))
    own = [name for name, thing in members.items() if getattr(thing, "__module__", "") == module]
    return sorted(members.get("__all__", [])) or [name for name in own if not name.startswith("_")]


@cache
def names_in_chapters(course: Path) -> set[str]:
    """The full names of the library's functions and classes that the chapters use."""
    names = set()
    for path in course.glob("notebooks/*.ipynb"):
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        nodes = [node for cell in cells for node in _nodes(cell.source)]
        imported = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in nodes
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("sparsebook")
            for alias in node.names
        }
        names |= set(imported.values())
        for node in nodes:
            if isinstance(node, ast.Attribute):
                first, _, rest = ast.unparse(node).partition(".")
                names |= {f"{imported[first]}.{rest}"} if first in imported else set()
    return set(filter(_is_callable_of_module, names))


def _nodes(code: str) -> Iterator[ast.AST]:
    with suppress(SyntaxError):  # such as IPython's magics
        yield from ast.walk(ast.parse(code))


def _is_callable_of_module(path: str) -> bool:
    try:
        thing, owner = resolve_name(path), resolve_name(path.rpartition(".")[0])
    except (AttributeError, ImportError, ValueError):
        return False
    return callable(thing) and inspect.ismodule(owner)
