"""Copying the course into a folder of the reader's own."""

from collections.abc import Iterator
from pathlib import Path

from sparsebook.publishing.notebooks import paired_files
from sparsebook.storage import atomic_write, course_folder


def copy_course(folder: Path, *, student: bool = False) -> list[Path]:
    """Write the course's missing files into `folder`; return those that differ and were kept."""
    kept = []
    for group in _course_files(student):
        targets = {folder / name: content for name, content in group.items()}
        changed = [path for path in targets if path.exists() and path.read_bytes() != targets[path]]
        kept += changed
        # A fresh source beside a changed notebook would replace its cells when next opened.
        for path, content in targets.items():
            if not changed and not path.exists():
                with atomic_write(path) as file:
                    file.write(content)
    return kept


def _course_files(student: bool) -> Iterator[dict[Path, bytes]]:
    """Files by relative path, in groups that belong together."""
    course = course_folder()
    for path in [course / "book.yml", *sorted(course.glob("docs/**/[!.]*.*"))]:
        yield {path.relative_to(course): path.read_bytes()}
    for source in sorted(course.glob("notebooks/*.py")):
        name = source.relative_to(course)
        pair = paired_files(source, student=student)
        yield {name.with_suffix(ending): content for ending, content in pair.items()}
