import inspect
import re

import pytest

from sparsebook import detection, doa, pyramid, spd
from sparsebook.cli import main
from sparsebook.storage import course_folder

PAGE = (course_folder() / "docs/benchmarks.md").read_text(encoding="utf-8")
TIMED = set(re.findall(r"\w+", " ".join(re.findall(r"^\| (.*?) \|", PAGE, re.M))))


@pytest.mark.parametrize("library", [spd, doa, pyramid, detection])
def test_every_public_function_and_estimator_has_a_row(library):
    members = {name: getattr(library, name) for name in library.__all__}
    calls = {name for name, x in members.items() if inspect.isfunction(x) or hasattr(x, "predict")}
    assert calls and calls <= TIMED


def test_every_command_has_a_row(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = set(re.findall(r"^    (\w+) ", capsys.readouterr().out, re.M))
    assert "detect" in commands and commands <= TIMED
