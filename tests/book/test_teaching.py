import json
import re
from html import unescape

import numpy as np
import pytest

from sparsebook.teaching import (
    Exercise,
    Slider,
    claim,
    explore,
    page,
    sliders,
    subplots,
    table,
    upload,
    uploads,
)

HEIGHT = 1.0


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    for module in (page, sliders, uploads):
        monkeypatch.setattr(module, "display", lambda output, **_: outputs.append(output))
    return outputs


def draw(a, b=0):
    figure, axes = subplots(height=1)
    axes.bar([0, 1, 2], [a, b, HEIGHT])
    return figure


def test_the_site_gets_one_frame_for_each_combination_last_slider_fastest(
    shown, monkeypatch, tmp_path
):
    monkeypatch.setenv(page.FRAMES_VARIABLE, str(tmp_path))
    a, b = Slider("<A>", [1, 2], start=2), Slider("B", [3, 4, 5], start=3, unit="dB")
    explore(draw, a=a, b=b, caption="x < y", alt='a "bar"')
    html = shown[0]["text/html"]
    frames = json.loads(unescape(re.search('data-frames="(.*?)"', html)[1]))
    assert len(set(frames)) == len(list(tmp_path.iterdir())) == 6
    assert f'src="{frames[3]}"' in html
    assert all(text in html for text in ("&lt;A&gt;", "3 dB", "x &lt; y", "&quot;bar&quot;"))


def test_a_live_slider_redraws_and_ignores_later_cells(shown, monkeypatch):
    monkeypatch.delenv(sliders.VISIT_ENDS_VARIABLE)
    for _ in range(2):
        explore(draw, a=Slider("A", [1, 2], start=1), caption="", alt="")
    first, second = ((box.children[0].children[0], box.children[-1]) for box in shown)
    start = first[1].value
    first[0].index = 1
    monkeypatch.setitem(globals(), "HEIGHT", 9.0)
    second[0].index = 1
    assert start != first[1].value == second[1].value


def test_a_fault_at_a_sliders_end_fails_the_notebook(shown):
    with pytest.raises(ZeroDivisionError):
        explore(lambda a: draw(1 / a), a=Slider("A", [0, 1, 2], start=1), caption="", alt="")


@pytest.mark.parametrize(
    ("holds", "partly", "verdict"),
    [
        (True, False, "reproduced"),
        (np.False_, True, "partly"),
        (False, False, "not reproduced"),
        (None, False, "not testable here"),
    ],
)
def test_the_verdict_is_computed_and_a_changed_one_fails(shown, holds, partly, verdict):
    entry = {"reported": "r", "measured": "m", "setup": "s", "holds": holds, "partly": partly}
    claim("yang", "§I", **entry, expect=verdict)
    assert f"§I: {verdict}" in shown[0]["text/html"]
    with pytest.raises(AssertionError, match="verdict is now"):
        claim("yang", "§I", **entry, expect="partly" if holds else "reproduced")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda x: 2 * x, "Correct"),
        (lambda x: ..., "Not attempted"),
        (lambda x: x, "Hint: double"),
        (lambda x: 2.0, "shape"),
        (lambda x: None, "return missing"),
        (lambda x: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_check_tells_right_from_wrong_without_stopping(shown, answer, message):
    Exercise(given=(np.ones(2),), expected=[2, 2], hint="double").check(answer)
    assert message in shown[0]["text/html"]


def test_a_wrong_solution_fails_the_notebook(shown):
    with pytest.raises(AssertionError):
        Exercise(accept=lambda value: value > 1, hint="").confirm(0)


def test_an_upload_draws_a_named_file_and_shows_errors_as_text(shown, tmp_path):
    upload(lambda number: draw(float(number.read())), alt="A bar", number=".txt")
    row, button, result = shown[0].children
    button.click()
    assert "Upload or name the number" in result.value
    for text, expected in (("3", "<img"), ("<b>", "&lt;b&gt;")):
        (tmp_path / "n.txt").write_text(text)
        row.children[1].value = str(tmp_path / "n.txt")
        button.click()
        assert expected in result.value


def test_table_cells_stay_text(shown):
    table(["<i>"], [["<script>"]])
    assert "<script>" not in shown[0]["text/html"]
