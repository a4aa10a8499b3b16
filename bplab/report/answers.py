"""The answer cells of the report template and of the exercises. Nothing here runs a notebook's code."""

import re

from bplab.exercises.source import TEXT_STUB
from bplab.i18n import LANGUAGES
from bplab.i18n.notebook_translation import translate_markdown
from bplab.utils.notebooks import Json

ANSWER_PLACEHOLDER = "*Write your answer here.*"  # in each cell of notebook 7 that has the tag `answer`


def remove_placeholder(source: str) -> str:
    """Return an answer cell's `source` without the placeholder, in any language."""
    for language in LANGUAGES:
        source = source.replace(translate_markdown(ANSWER_PLACEHOLDER, language), "")
    return source.strip()


def list_unanswered_sections(notebook: Json) -> list[str]:
    """Return the heading above each empty answer cell. Text in a new cell below one counts as its answer."""
    heading = ""
    unanswered = []
    follows_empty_answer = False
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
        source = "".join(cell["source"]).strip()
        tags = cell["metadata"].get("tags") or []
        if "answer" in tags:
            if follows_empty_answer := not remove_placeholder(source):
                unanswered.append(heading)
        elif (cell["metadata"].get("nbgrader") or {}).get("solution") and source in ("", TEXT_STUB):
            unanswered.append(heading)
        elif source:
            if follows_empty_answer and "instruction" not in tags and not re.match("#{1,3} ", source):
                unanswered.pop()
            heading = [heading, *re.findall(r"(?m)^#+ +(.*)", source)][-1]
            follows_empty_answer = False
    return unanswered
