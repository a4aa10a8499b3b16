"""Locate the written answers in an exercise notebook, wherever the student typed them."""

import hashlib
import re
from collections import defaultdict

from bplab.exercises.source import TEXT_STUB, Json, get_grade_id
from bplab.grading.autograder.session import FileReaders
from bplab.grading.records import Submission
from bplab.grading.rendering import DOCUMENT_SUFFIXES, MAX_TEXT_LENGTH, render_cell
from bplab.grading.rubric import Rubric
from bplab.i18n import LANGUAGES
from bplab.i18n.notebook_translation import translate_markdown

UNATTRIBUTED = ""  # the key of prose that stands under no written question
MIN_HANDOUT_LINE_LENGTH = 20  # a shorter line may be the student's own by chance


def add_written_answers(
    submission: Submission, cells: list[Json], rubric: Rubric, files: FileReaders
) -> None:
    """An answer gets 0 only if the student wrote nothing anywhere, since any text or file may hold it."""
    answers = locate_answers(cells, rubric)
    submission.written_html = {
        key: "".join(render_cell(cell, files) for cell in answers[key]) for key in answers
    }
    submission.answer_digests = compute_answer_digests(submission.written_html, rubric)
    submission.passages["prose"] = [
        cell["source"][:MAX_TEXT_LENGTH] for key in answers if key for cell in answers[key]
    ]
    if not answers and not any(name.lower().endswith(DOCUMENT_SUFFIXES) for name in files):
        submission.result.marks |= dict.fromkeys(rubric.written_ids & set(map(get_grade_id, cells)), 0)


def compute_answer_digests(written_html: dict[str, str], rubric: Rubric) -> dict[str, str]:
    texts = {item_id: written_html.get(item_id, "") for item_id in rubric.written_ids}
    return {
        key: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] for key, text in texts.items()
    }


def locate_answers(cells: list[Json], rubric: Rubric) -> dict[str, list[Json]]:
    """Return the student's text as Markdown cells, by item id: all that is new from a question on."""
    stubs = {translate_markdown(TEXT_STUB, language) for language in LANGUAGES}
    answers = defaultdict(list)
    item_id = UNATTRIBUTED
    for cell in cells:
        text, grade_id = cell["source"].strip(), get_grade_id(cell)
        lines = [line.strip() for line in text.splitlines()]
        question_ids = list(filter(None, map(rubric.item_ids_by_question.get, lines)))
        is_from_handout = text in rubric.known_texts - stubs or any(
            len(line) >= MIN_HANDOUT_LINE_LENGTH and line in rubric.known_lines for line in lines
        )
        if grade_id in rubric.written_ids:
            item_id = grade_id
        elif question_ids or is_from_handout:
            item_id = question_ids[-1] if question_ids else UNATTRIBUTED
        if is_from_handout:
            text = "\n".join(line for line in text.splitlines() if line.strip() not in rubric.known_lines)
        text = re.sub("|".join(stubs), "", text).strip()
        if (
            grade_id in rubric.answer_ids
            or cell["cell_type"] == "code"
            and grade_id not in rubric.written_ids
        ):
            text = f"````\n{text}\n````" if text and item_id else ""
        if text:
            answers[item_id].append(cell | {"source": text, "cell_type": "markdown"})
    return answers
