"""How a check reports that an answer is not right."""

from collections.abc import Sequence
from dataclasses import dataclass

from bplab.i18n import _


@dataclass(eq=False)
class IncorrectAnswerError(AssertionError):
    """An answer is missing or wrong. The gradebook stores these fields as the feedback.

    Parameters
    ----------
    reason : str
        One clause that says what is wrong.
    hints : sequence of str
        Sentences that lead toward the fix.
    later_mistakes : sequence of (str, str)
        The title and hint of each further mistake. The notebook shows one mistake at a time.
    example : str
        Failing inputs, as code.
    score : float
        The fraction of the points that the answer earns.
    """

    reason: str
    hints: Sequence[str] = ()
    later_mistakes: Sequence[tuple[str, str]] = ()
    example: str = ""
    score: float = 0

    def __str__(self) -> str:
        lines = [_("Not right yet: {reason}.").format(reason=self.reason), *self.hints, self.example]
        if count := len(self.later_mistakes):
            lines.append(_("Mistakes left after this one: {count}.").format(count=count))
        return "\n".join(filter(None, lines))

    @property
    def is_blank(self) -> bool:
        return self.reason == _("there is no answer")

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through the checker."""
        return f"✗ {self}".splitlines()


class CallError(Exception):
    """An answer raised an exception on some inputs. It may still return values on others."""
