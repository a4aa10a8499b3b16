"""What the teacher's source notebook asks for: the exercises, their points, checks and solutions."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import CodeType

from bplab.exercises import source
from bplab.exercises.source import get_grade_id, get_nbgrader_metadata, is_check_cell, is_demo_cell
from bplab.grading.sheet import LEADING_COLUMNS, TRAILING_COLUMNS
from bplab.i18n import LANGUAGES, _, get_language
from bplab.i18n.notebook_translation import translate_markdown

VARIANT_TAG = "variant"  # marks a written answer that depends on the student's activation


@dataclass(frozen=True)
class Item:
    """A cell that carries points."""

    id: str
    points: float
    check_code: CodeType | None  # None if the teacher marks it
    check_names: frozenset[str]  # what its calls of `check` name
    uses_variant: bool
    handout_text: str
    question: str
    model_answer: str

    @property
    def is_automatic(self) -> bool:
        return self.check_code is not None


class Rubric:
    def __init__(self, path: Path | None = None):
        path = path or source.find_default_source()
        self.cells = source.read_notebook(path)["cells"]
        self.handout_texts = list(map(source.remove_solutions, self.cells))
        self.items = [
            self._create_item(index)
            for index, metadata in enumerate(map(get_nbgrader_metadata, self.cells))
            if metadata.get("grade") or metadata.get("task")
        ]
        columns = [*LEADING_COLUMNS, *TRAILING_COLUMNS, *(item.id for item in self.items)]
        if not self.items or len(set(columns)) < len(columns) or "" in columns:
            message = _("{name} needs cells with points, each with a grade_id of its own.")
            raise ValueError(message.format(name=path.name))
        self.total_points = sum(item.points for item in self.items)
        self.solutions = source.load_solutions(self.cells)

        code_cells = [cell for cell in self.cells if cell["cell_type"] == "code"]
        self.answer_ids = {
            get_grade_id(cell) for cell in code_cells if get_nbgrader_metadata(cell).get("solution")
        }
        self.given_code = [  # such as the imports
            cell["source"].strip()
            for cell in takewhile(lambda cell: not is_check_cell(cell), code_cells)
            if get_grade_id(cell) not in self.answer_ids and not is_demo_cell(cell)
        ]
        # What a student may have been handed: this handout or the format-1 one, in either language.
        self.known_texts: set[str] = set()
        self.demo_texts: set[str] = set()
        self.item_ids_by_question: dict[str, str] = {}  # by the question's last line
        for cells in (source.read_notebook(source.DATA_DIRECTORY / "handout-1.json")["cells"], self.cells):
            self._add_known_texts(cells)
        self.known_lines = {line.strip() for text in self.known_texts for line in text.splitlines()} - {""}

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
        question = self.handout_texts[index - 1 if metadata.get("solution") else index]
        return Item(
            id=get_grade_id(cell),
            points=metadata["points"],
            check_code=code,
            check_names=frozenset(call["name"] for call in calls),
            uses_variant=any(call["id"] for call in calls) or VARIANT_TAG in cell["metadata"].get("tags", []),
            handout_text=self.handout_texts[index],
            question=translate_markdown(question, get_language()),
            model_answer="" if cell["source"] == source.TEXT_STUB else cell["source"],
        )

    def _add_known_texts(self, cells: list[source.Json]) -> None:
        written_ids = {item.id for item in self.items if not item.is_automatic}
        for index, cell in enumerate(cells):
            editions = _list_editions(source.remove_solutions(cell))
            self.known_texts |= editions
            self.demo_texts |= editions if is_demo_cell(cell) else set()
            if get_grade_id(cell) in written_ids:
                question = cells[index - 1] if get_nbgrader_metadata(cell).get("solution") else cell
                for text in _list_editions(source.remove_solutions(question)):
                    self.item_ids_by_question[text.rpartition("\n")[2].strip()] = get_grade_id(cell)


def _list_editions(text: str) -> set[str]:
    return {translate_markdown(text, language).strip() for language in LANGUAGES}
