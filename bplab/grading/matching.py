"""Decide which student's row each submission belongs to."""

from collections.abc import Callable

from bplab.grading.results import Result
from bplab.grading.rows import Row
from bplab.i18n import _


def match_results(results: list[Result], rows: list[Row]) -> list[Row | None]:
    """Return each result's row, or None if it is new. Raise ValueError if the match is ambiguous."""
    matches: list[Row | None] = [None] * len(results)
    free_rows = list(rows)
    for rule in RULES:
        candidates = {
            index: [row for row in free_rows if rule(result, row)]
            for index, result in enumerate(results)
            if matches[index] is None
        }
        for index, matching_rows in candidates.items():
            if not (matching_rows := [row for row in matching_rows if row in free_rows]):
                continue
            row = matching_rows[0]
            rivals = [results[other].file for other in candidates if row in candidates[other]]
            is_ambiguous = len(matching_rows) > 1 or len(rivals) > 1
            if is_ambiguous and any(other.typed for other in matching_rows):
                message = _(
                    "Cannot tell which of the files ({files}) belongs to which of the rows ({rows}) with id "
                    "{id}: keep one file and one row for each student. Nothing was written."
                )
                files, row_files = ", ".join(rivals), ", ".join(other.file for other in matching_rows)
                raise ValueError(message.format(files=files, rows=row_files, id=row.student_id))
            matches[index] = row
            free_rows.remove(row)
    for result, match in zip(results, matches, strict=True):
        for row in free_rows if match is None else []:
            if row.typed and _is_same_path(result, row) and not _has_other_name(result, row):
                message = _(
                    "{file} now has id {new_id!r}, and its row has {old_id!r}. If it is the same student, "
                    "type the new id into that row; if not, rename the file. Nothing was written."
                )
                raise ValueError(
                    message.format(file=result.file, new_id=result.student_id, old_id=row.student_id)
                )
    return matches


def _is_same_file(result: Result, row: Row) -> bool:
    is_same_content = row.result is not None and row.result.digest == result.digest
    return is_same_content and (row.file == result.file or _is_same_path(result, row))


def _is_renamed_file(result: Result, row: Row) -> bool:
    return row.result is not None and row.result.digest == result.digest and result.student_id != ""


def _has_same_id_and_path(result: Result, row: Row) -> bool:
    """The row's id may be one that the teacher typed over the notebook's."""
    ids = [row.student_id, row.result.student_id if row.result else None]
    if not row.result and "student_id is not filled in" in row.cells.get("notes", ""):
        ids.append("")
    is_anonymous = not result.student_id and not result.name
    is_moved = row.file == result.file and not is_anonymous and not _has_other_name(result, row)
    return result.student_id in ids and (_is_same_path(result, row) or is_moved)


def _has_same_id(result: Result, row: Row) -> bool:
    """An id under another student's name was mistyped or copied, so it takes no submitted row."""
    return row.student_id == result.student_id != "" and not (row.file and _has_other_name(result, row))


def _has_corrected_id(result: Result, row: Row) -> bool:
    """The same student's file, with an id that is now filled in or corrected."""
    if row.file != result.file:
        return False
    if not row.student_id:
        return _is_same_path(result, row) and not _has_other_name(result, row)
    is_personal_path = any(text and text in result.file for text in (result.name, result.student_id))
    has_same_name = row.result is not None and row.result.name == result.name != ""
    return has_same_name and (_is_same_path(result, row) or is_personal_path)


def _is_same_path(result: Result, row: Row) -> bool:
    """A row without a stored result knows only its relative path."""
    return row.result.location == result.location if row.result else row.file == result.file


def _has_other_name(result: Result, row: Row) -> bool:
    names = {"".join(name.split()).casefold() for name in (row.name, row.result.name if row.result else "")}
    return bool(result.name and names - {""}) and "".join(result.name.split()).casefold() not in names


# From the strongest evidence to the weakest. Each rule sees only what the earlier ones left.
RULES: list[Callable[[Result, Row], bool]] = [
    _is_same_file,
    _has_same_id_and_path,
    _is_renamed_file,
    _has_same_id,
    _has_corrected_id,
]
