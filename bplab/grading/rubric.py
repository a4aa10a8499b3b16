"""What the teacher's source notebook asks for: the exercises, their points, checks and solutions."""

import re
from dataclasses import dataclass
from itertools import product, takewhile
from pathlib import Path
from types import CodeType

from bplab.exercises import source
from bplab.exercises.source import get_grade_id, get_nbgrader_metadata, is_check_cell, is_demo_cell
from bplab.grading.sheet import list_standard_columns
from bplab.i18n import LANGUAGES, N_, _, get_language
from bplab.i18n.notebook_translation import translate_cells, translate_markdown

VARIANT_TAG = "variant"  # marks a written answer that depends on the student's activation
CRITERION = re.compile(r"(?m)^(.+?) *[(（]([\d.]+) *(?:points?|分)[)）]$")  # a paragraph of a model answer
REPORT_CRITERIA = {
    N_("Aim and theory: formula 5.13 is derived"): 25,
    N_("Method: the steps and the settings are explained"): 15,
    N_("Results: both experiments, with figures and tables"): 15,
    N_("Analysis: the student's own numbers are explained"): 35,
    N_("Conclusion, and clear writing"): 10,
}


@dataclass(frozen=True)
class Item:
    """A cell that carries points."""

    id: str
    points: float
    check_code: CodeType | None  # None if the teacher marks it
    check_names: frozenset[str]  # what its calls of `check` name
    uses_variant: bool
    question: str
    model_answer: str

    @property
    def is_automatic(self) -> bool:
        return self.check_code is not None


class Rubric:
    def __init__(self, path: Path | None = None):
        path = path or source.find_default_source()
        self.cells = source.read_notebook(path)["cells"]
        self.items = [
            self._create_item(index)
            for index, metadata in enumerate(map(get_nbgrader_metadata, self.cells))
            if metadata.get("grade") or metadata.get("task")
        ]
        columns = list_standard_columns(item.id for item in self.items)
        if not self.items or len(set(columns)) < len(columns) or "" in columns:
            message = _("{name} needs cells with points, each with a grade_id of its own.")
            raise ValueError(message.format(name=path.name))
        self.total_points = sum(item.points for item in self.items)
        self.written_ids = {item.id for item in self.items if not item.is_automatic}
        self.solutions = source.load_solutions(self.cells)

        code_cells = [cell for cell in self.cells if cell["cell_type"] == "code"]
        answer_cells = [cell for cell in code_cells if get_nbgrader_metadata(cell).get("solution")]
        self.answer_ids = set(map(get_grade_id, answer_cells))
        self.given_code = [  # such as the imports
            cell["source"].strip()
            for cell in takewhile(lambda cell: not is_check_cell(cell), code_cells)
            if get_grade_id(cell) not in self.answer_ids and not is_demo_cell(cell)
        ]
        self.known_texts: set[str] = set()
        self.item_ids_by_question: dict[str, str] = {}  # by the question's last line
        # A student may have been handed an earlier release's handout, or this one in either language.
        handout_paths = source.DATA_DIRECTORY.glob("handout*.json")
        handouts = [source.read_notebook(handout_path)["cells"] for handout_path in handout_paths]
        handouts.append([cell | {"source": source.remove_solutions(cell)} for cell in self.cells])
        for language, cells in product(LANGUAGES, handouts):  # English comes first
            translate_cells(cells, language)
            self._add_known_texts(cells)
        self.known_lines = {line.strip() for text in self.known_texts for line in text.splitlines()} - {""}

    def list_default_criteria(self) -> dict[str, list[tuple[str, float]]]:
        """Return the text and points of each criterion, by item id."""
        criteria = {"report": [(_(text), float(points)) for text, points in REPORT_CRITERIA.items()]}
        for item in self.items:
            paragraphs = [(text, float(points)) for text, points in CRITERION.findall(item.model_answer)]
            criteria[item.id] = paragraphs or [(_("Entirely right"), item.points)]
        return criteria

    def _create_item(self, index: int) -> Item:
        cell, metadata = self.cells[index], get_nbgrader_metadata(self.cells[index])
        if not isinstance(metadata.get("points"), int | float):
            message = _("Cell {number} of the source notebook is graded: give it a number of points.")
            raise ValueError(message.format(number=index + 1))
        try:
            code = compile(cell["source"], "<check>", "exec") if is_check_cell(cell) else None
        except SyntaxError as error:
            message = _("Cell {number} of the source notebook has a syntax error: {error}.")
            raise ValueError(message.format(number=index + 1, error=error.msg)) from None
        calls = list(source.CHECK_CALL.finditer(cell["source"])) if code else []
        question = source.remove_solutions(self.cells[index - 1] if metadata.get("solution") else cell)
        editions = cell["source"].split("\n---\n")  # a model answer may have one for each language
        model_answer = dict(zip(LANGUAGES, editions, strict=False)).get(get_language(), editions[0])
        return Item(
            id=get_grade_id(cell),
            points=metadata["points"],
            check_code=code,
            check_names=frozenset(call["name"] for call in calls),
            uses_variant=any(call["id"] for call in calls) or VARIANT_TAG in cell["metadata"].get("tags", []),
            question=translate_markdown(question, get_language()),
            model_answer="" if cell["source"] == source.TEXT_STUB else model_answer,
        )

    def _add_known_texts(self, cells: list[source.Json]) -> None:
        for index, cell in enumerate(cells):
            self.known_texts.add(cell["source"].strip())
            if get_grade_id(cell) in self.written_ids:
                question = cells[index - 1] if get_nbgrader_metadata(cell).get("solution") else cell
                last_line = question["source"].strip().rpartition("\n")[2].strip()
                self.item_ids_by_question[last_line] = get_grade_id(cell)
