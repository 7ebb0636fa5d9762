"""Checks that a student can run on an answer."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from sparsebook.teaching.figures import PALETTE
from sparsebook.teaching.page import box, frames_folder, show_html


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """The check of one exercise. An answer of ``...`` counts as not yet attempted.

    The answer is a value or, when `given` holds arguments, a function to call on them. The
    value must be close to `expected`, or else satisfy `accept`.
    """

    hint: str
    expected: Any = None
    accept: Callable[[Any], Any] | None = None
    given: tuple[Any, ...] | None = None
    rtol: float = 1e-6
    atol: float = 1e-9

    def check(self, answer: Any) -> None:
        """Say whether `answer` is right. A wrong one gets a hint, and never stops the notebook."""
        try:
            value = self._value(answer)
            fault = None if value is ... else self._fault(value)
        except Exception as error:
            value, fault = None, f"Your answer raised {type(error).__name__}: {error}."
        if value is ...:
            if frames_folder() is None:
                _report("Not attempted yet: replace the three dots and run the cell.", "grey")
        elif fault:
            _report(f"✗ {fault} Hint: {self.hint}", "red")
        else:
            _report("✓ Correct.", "green")

    def confirm(self, solution: Any) -> None:
        """Run the check on the book's own solution, and fail the notebook if it does not pass."""
        if fault := self._fault(self._value(solution)):
            raise AssertionError(f"The solution fails its own check. {fault}")
        _report("✓ The book's solution passes the check.", "green")

    def _value(self, answer: Any) -> Any:
        if self.given is None or answer is ...:
            return answer
        return answer(*deepcopy(self.given))

    def _fault(self, value: Any) -> str | None:
        if value is None:
            return "The answer is None. Is a return missing?"
        if self.accept is not None:
            right = self.accept(value)
        elif isinstance(self.expected, str):
            right = value == self.expected
        elif np.shape(value) != np.shape(self.expected):
            return f"The answer has shape {np.shape(value)}, not {np.shape(self.expected)}."
        else:
            right = np.allclose(value, self.expected, rtol=self.rtol, atol=self.atol)
        return None if right else "Not yet."


def _report(text: str, colour: str) -> None:
    show_html(box(escape(text), PALETTE[colour]))
