"""One student's row of the grade sheet: the grader's values, overridden by what the teacher typed."""

from collections import defaultdict
from dataclasses import dataclass, field

from bplab.grading import format1
from bplab.grading.results import Result
from bplab.grading.sheet import Cells, replace_unprintable
from bplab.i18n import _


@dataclass(eq=False)
class Row:
    cells: Cells = field(default_factory=dict)  # as last written
    typed: Cells = field(default_factory=dict)  # of `notes`, only the teacher's part
    generated_notes: list[str] = field(default_factory=list)
    result: Result | None = None  # None for an absentee, a row that the teacher added, or a format-1 row
    written_html: dict[str, str] = field(default_factory=dict)
    outdated_marks: list[str] = field(default_factory=list)  # typed before the answer last changed
    superseded_digests: list[str] = field(default_factory=list)

    @property
    def student_id(self) -> str:
        return self.get_value("student_id")

    @property
    def name(self) -> str:
        return self.get_value("name")

    @property
    def file(self) -> str:
        return self.result.file if self.result else self.cells.get("file", "")

    def get_value(self, column: str) -> str:
        """Return the id or name: the teacher's, else the notebook's, else the one last written."""
        if self.result:
            return self.typed.get(column) or getattr(self.result, column)
        return self.cells.get(column, "")

    def record_edits(self, cells: Cells) -> None:
        """Take each cell that differs from the last written one as typed. An emptied cell is the grader's."""
        changed = {column for column in cells if cells[column] != self.cells.get(column, "")}
        self.typed = {column: cells[column] for column in cells if column in changed or column in self.typed}
        self.typed["notes"] = remove_notes(cells.get("notes", ""), self.generated_notes)
        self.typed = {column: value for column, value in self.typed.items() if value and column != "total"}
        self.outdated_marks = [column for column in self.outdated_marks if column not in changed]
        self.cells = cells

    def set_result(self, result: Result) -> None:
        """Give the row a new or regraded submission."""
        if previous := self.result:
            if previous.digest != result.digest:
                self.superseded_digests.append(previous.digest)
            self.outdated_marks += [
                column
                for column in result.marks
                if column in self.typed
                and column not in self.outdated_marks
                and self.written_html.get(column) != result.written_html.get(column)
            ]
        elif self.file:  # no record of what was written, so a cell is typed if the grader would not write it
            generated = get_generated_cells(result) | {"file": self.file}
            typed = format1.remove_generated_cells(self.typed)
            self.typed = {column: value for column, value in typed.items() if value != generated.get(column)}
        self.result, self.written_html = result, result.written_html

    def update_cells(self, item_ids: list[str], flags: list[str]) -> None:
        """Recompute the cells. `flags` are the notes that depend on the rest of the class."""
        self.cells |= (get_generated_cells(self.result) if self.result else {}) | self.typed
        self.cells["total"] = f"{self.get_total(item_ids):g}"
        self.generated_notes = [replace_unprintable(note) for note in flags + self._list_result_notes()]
        typed_notes = remove_notes(self.typed.get("notes", ""), self.generated_notes)
        self.cells["notes"] = "; ".join(filter(None, [*self.generated_notes, typed_notes]))
        self.cells = {column: replace_unprintable(value).strip() for column, value in self.cells.items()}

    def get_total(self, item_ids: list[str]) -> float:
        return round(sum(float(self.cells.get(item_id) or 0) for item_id in item_ids), 6)

    def list_overridden_marks(self) -> list[str]:
        """Return the ids of the items whose typed mark differs from the grader's."""
        marks = self.result.marks if self.result else {}
        return [
            item_id
            for item_id, mark in marks.items()
            if mark is not None and float(self.typed.get(item_id, mark)) != mark
        ]

    def _list_result_notes(self) -> list[str]:
        if not self.result:
            return []
        item_ids_by_reason = defaultdict(list)
        for item_id, feedback in self.result.feedback.items():
            item_ids_by_reason[feedback.reason].append(item_id)
        item_ids_by_reason[_("your mark is kept, and the grader's differs")] = self.list_overridden_marks()
        item_ids_by_reason[_("the answer changed after you marked it")] = self.outdated_marks
        item_ids_by_reason[_("to be marked")] = [key for key in self.result.marks if not self.cells[key]]
        notes = [f"{', '.join(ids)}: {reason}" for reason, ids in item_ids_by_reason.items() if ids]
        return self.result.problems + notes


def get_generated_cells(result: Result) -> Cells:
    marks = {item_id: "" if mark is None else f"{mark:g}" for item_id, mark in result.marks.items()}
    return {"file": result.file, "student_id": result.student_id, "name": result.name, **marks}


def remove_notes(text: str, notes: list[str]) -> str:
    """Return what is left of a `notes` cell without the given notes."""
    for note in sorted(notes, key=len, reverse=True):
        text = text.replace(note, "", 1)
    return "; ".join(filter(str.strip, text.split("; "))).strip("; ")
