"""How a check reports that an answer is not right."""

from collections.abc import Sequence

from bplab.i18n import _


class IncorrectAnswerError(AssertionError):
    """An answer is missing or wrong.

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

    def __init__(
        self,
        reason: str,
        hints: Sequence[str] = (),
        later_mistakes: Sequence[tuple[str, str]] = (),
        example: str = "",
        score: float = 0,
    ):
        self.reason = reason
        self.hints = list(hints)
        self.later_mistakes = list(later_mistakes)
        self.example = example
        self.score = score
        lines = [_("Not right yet: {reason}.").format(reason=reason), *hints, example]
        if later_mistakes:
            lines.append(_("Mistakes left after this one: {count}.").format(count=len(later_mistakes)))
        super().__init__("\n".join(filter(None, lines)))

    @property
    def is_blank(self) -> bool:
        return self.reason == _("there is no answer")

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through the checker."""
        return f"✗ {self}".splitlines()


class CallError(Exception):
    """An answer raised an exception on some inputs. It may still return values on others."""
