"""The grade sheet with its state file, which records what was written and so reveals what was typed."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bplab.grading.matching import match_results
from bplab.grading.results import Feedback, Result
from bplab.grading.rows import Row
from bplab.grading.sheet import LEADING_COLUMNS, TRAILING_COLUMNS, Cells, read_sheet, write_sheet
from bplab.i18n import _
from bplab.utils.files import write_atomically

FORMAT = 2
STATE_PREFIX = '{"bplab_grade_sheet": '


@dataclass
class Gradebook:
    path: Path
    points: dict[str, float]  # by item id
    source_name: str = ""  # the file given as --exercises
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    roster: dict[str, str] = field(default_factory=dict)  # names by id

    @property
    def state_path(self) -> Path:
        return self.path.with_name(f"{self.path.stem}-state.json")

    @property
    def standard_columns(self) -> list[str]:
        return [*LEADING_COLUMNS, *self.points, *TRAILING_COLUMNS]

    def load(self) -> None:
        """Read the sheet as the teacher saved it. Raise ValueError for an edit that is ambiguous."""
        saved = self._read_state()
        self.columns, lines = read_sheet(self.path)
        self._validate_columns(saved)
        self.roster = saved.roster
        self.rows = []
        rows_by_number = _match_lines(lines, saved.rows, self.path)
        for row_number, cells in lines.items():
            row = rows_by_number.get(row_number, Row())
            last_total = row.cells.get("total")
            for item_id in self.points:
                cells[item_id] = self._parse_mark(cells.get(item_id, ""), item_id, row_number)
            row.record_edits(cells)
            total = _normalize_number(cells.get("total", ""))
            if last_total and total not in ("", last_total, f"{row.get_total(list(self.points)):g}"):
                message = _(
                    "Row {row} of {path} has the typed total {total}, but totals are recomputed: "
                    "move it to a column of your own. Nothing was written."
                )
                raise ValueError(message.format(row=row_number, path=self.path, total=total))
            self.rows.append(row)

    def add_results(self, results: list[Result]) -> list[str]:
        """Put each result in its student's row. Return the files that a resubmission has superseded."""
        superseded = [
            result
            for result in results
            for row in self.rows
            if row.result and result.student_id and result.digest in row.superseded_digests
            if result.digest != row.result.digest and result.location != row.result.location
        ]
        results = [result for result in results if result not in superseded]
        for result, match in zip(results, match_results(results, self.rows), strict=True):
            row = match or Row()
            row.set_result(result)
            self.rows += [] if match else [row]
        keys = Counter((row.file, row.student_id, row.name) for row in self.rows)
        for row in self.rows:  # the next update has to tell the rows apart
            if row.result and keys[row.file, row.student_id, row.name] > 1:
                row.result.file = row.result.location
        return [result.file for result in superseded]

    def list_duplicate_id_flags(self) -> dict[Row, list[str]]:
        rows_by_id = defaultdict(list)
        for row in self.rows:
            if row.student_id and row.file:
                rows_by_id[row.student_id].append(row)
        return {
            row: [_("same id as {file}").format(file=other.file) for other in rows[:4] if other is not row]
            for rows in rows_by_id.values()
            for row in rows
        }

    def save(self) -> None:
        self.columns = list(dict.fromkeys([*self.columns, *self.standard_columns]))
        write_sheet(self.path, self.columns, [row.cells for row in self.rows])
        state = {
            "bplab_grade_sheet": FORMAT,
            "points": self.points,
            "source_name": self.source_name,
            "columns": self.columns,
            "roster": self.roster,
            "rows": list(map(asdict, self.rows)),
        }
        write_atomically(self.state_path, json.dumps(state))

    def _read_state(self) -> "Gradebook":
        """Return the gradebook as it was last saved. Without a state file, it has no rows."""
        if not self.state_path.exists():
            return Gradebook(self.path, self.points, columns=self.standard_columns)
        try:
            state = json.loads(self.state_path.read_bytes())
            if state.pop("bplab_grade_sheet") <= FORMAT:
                return Gradebook(self.path, **state | {"rows": list(map(_parse_row, state["rows"]))})
        except (ValueError, LookupError, TypeError, AttributeError):
            message = _("{path} is corrupt: delete it. The marks in the grade sheet are then all kept.")
            raise ValueError(message.format(path=self.state_path)) from None
        raise ValueError(_("{path} comes from a newer bplab: upgrade bplab.").format(path=self.state_path))

    def _validate_columns(self, saved: "Gradebook") -> None:
        if saved.source_name and not self.source_name:
            message = _("{path} was graded with --exercises {name}: give that option again.")
            raise ValueError(message.format(path=self.path, name=saved.source_name))
        added = [column for column in self.columns if column not in saved.columns + self.standard_columns]
        for column in self.standard_columns:
            holds_marks = column in self.points or column == "student_id"
            if column in saved.columns and column not in self.columns and (holds_marks or added):
                message = _(
                    "{path} has no column {column} (unknown headings: {headings}): restore that heading. "
                    "Nothing was written."
                )
                raise ValueError(
                    message.format(path=self.path, column=column, headings=", ".join(added) or "-")
                )
        for item_id in saved.points.keys() & set(self.columns) - self.points.keys():
            message = _("The exercises no longer include {column}: rename or delete that column of {path}.")
            raise ValueError(message.format(column=item_id, path=self.path))

    def _parse_mark(self, text: str, item_id: str, row_number: int) -> str:
        mark = _normalize_number(text)
        if mark and not (re.fullmatch(r"\d*\.?\d+", mark) and float(mark) <= self.points[item_id]):
            message = _("Row {row} of {path} has {mark!r} for {column}: give 0 to {points:g}.")
            values = {"mark": text, "column": item_id, "points": self.points[item_id]}
            raise ValueError(message.format(row=row_number, path=self.path, **values))
        return mark


def _normalize_number(text: str) -> str:
    """Write a number as the grader does, whatever its decimal mark, digit width or trailing zeros."""
    number = unicodedata.normalize("NFKC", text).replace(",", ".")
    return f"{float(number):g}" if re.fullmatch(r"\d*\.?\d+", number) else text


def _parse_row(fields: dict) -> Row:
    row = Row(**fields)
    if result := fields["result"]:
        feedback = {item_id: Feedback(**values) for item_id, values in result["feedback"].items()}
        row.result = Result(**result | {"feedback": feedback})
    return row


def _match_lines(lines: dict[int, Cells], saved_rows: list[Row], path: Path) -> dict[int, Row]:
    """Find the saved row of each line of a sheet that may have been sorted, and its ids or names retyped."""
    matches: dict[int, Row] = {}
    key_columns = [
        *(["file", "student_id", "name"], ["file", "student_id"], ["file", "name"]),
        *(["file"], ["student_id"]),
    ]
    for columns in key_columns:
        groups: dict[tuple[str, ...], tuple[list[int], list[Row]]] = defaultdict(lambda: ([], []))
        for row_number in lines.keys() - matches.keys():
            groups[tuple(lines[row_number].get(column, "") for column in columns)][0].append(row_number)
        for row in set(saved_rows) - set(matches.values()):
            groups[tuple(row.cells.get(column, "") for column in columns)][1].append(row)
        for key, (row_numbers, rows) in groups.items():
            if not (any(key) and row_numbers and rows):
                continue
            if len(row_numbers) == len(rows) == 1:
                matches[row_numbers[0]] = rows[0]
            elif columns == ["file"]:
                message = _(
                    "Cannot tell which submission each of rows {rows} of {path} belongs to: give each its "
                    "own id or name, changing one row between updates. Nothing was written."
                )
                raise ValueError(message.format(rows=", ".join(map(str, sorted(row_numbers))), path=path))
    return matches
