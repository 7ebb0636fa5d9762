"""Facts about the chapters' files, checked without running them."""

import os
import re

import jupytext
import pytest
import yaml

from sparsebook.publishing.notebooks import read_chapter, tags
from sparsebook.storage import course_folder

COURSE = course_folder()
SOURCES = sorted(COURSE.glob("notebooks/*.py"))
CHAPTERS = [source for source in SOURCES if source.name[0].isdigit()]


def content(path):
    return [(cell.cell_type, cell.source, tags(cell)) for cell in jupytext.read(path).cells]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_notebook_matches_its_source(source):
    assert content(source.with_suffix(".ipynb")) == content(source), "run `make pairs`"


@pytest.mark.skipif(not os.environ.get("CI"), reason="JupyterLab saves a reader's outputs")
def test_notebooks_store_no_outputs():
    for source in SOURCES:
        assert not any(c.get("outputs") for c in jupytext.read(source.with_suffix(".ipynb")).cells)


def test_the_contents_list_every_page_and_notebook():
    contents = yaml.safe_load((COURSE / "book.yml").read_text(encoding="utf-8"))["contents"]
    listed = {page["file"] for part in contents["parts"] for page in part["chapters"]}
    files = [*COURSE.glob("notebooks/*.ipynb"), *SOURCES, *COURSE.glob("docs/*.md")]
    assert listed | {contents["root"]} == {f"{file.parent.name}/{file.stem}" for file in files}


@pytest.mark.parametrize("source", CHAPTERS, ids=lambda path: path.stem)
def test_chapter_has_sliders_and_three_solved_exercises(source):
    full, student = (
        "\n".join(cell.source for cell in read_chapter(source, student=edition).cells)
        for edition in (False, True)
    )
    assert "explore(" in student
    assert set(re.findall(r"### Exercise \d \((\w+)\)", student)) >= {
        "derive",
        "implement",
        "explore",
    }
    assert full.count(".confirm(") >= 3 and student.count(".check(") >= 3
    assert ".confirm(" not in student and "<summary>Solution" not in student


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_markdown_keeps_to_what_jupyterlab_renders(source):
    prose = "\n".join(c.source for c in read_chapter(source).cells if c.cell_type == "markdown")
    assert not re.search(r"^(```|:::)\{|\{(ref|doc|eq|cite|numref)\}`", prose, re.MULTILINE)
    for target in re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[#)]", prose):
        assert (source.parent / target).exists(), target
