"""The store: one SQLite file with the students, their files, the grader's marks and the teacher's entries."""

import hashlib
import json
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from bplab.exercises.errors import IncorrectAnswerError
from bplab.grading.autograder.marking import AutogradeResult
from bplab.grading.autograder.session import FileReaders
from bplab.grading.records import IGNORED_ID, REPORT, Assessment, GradebookSettings, Student, Submission
from bplab.grading.roster import get_id_key
from bplab.i18n import _

FORMAT = 3
REPORT_POINTS = 100
TABLES = ["settings", "students", "submissions", "exported_rows", "files"]  # each maps a key to a value


class Gradebook:
    """The store of a grade sheet. Read and change `settings` and `students` inside `transaction()`."""

    def __init__(self, sheet_path: Path):
        self.path = sheet_path.with_name(f"{sheet_path.stem}-gradebook.sqlite")
        self.connection = sqlite3.connect(self.path, timeout=1, isolation_level=None, check_same_thread=False)
        self.lock = threading.Lock()  # the marking threads read files
        self.loaded_version = None
        self.settings = GradebookSettings()
        self.students: list[Student] = []

    def close(self) -> None:
        self.connection.close()
        if not self.path.stat().st_size:
            self.path.unlink()  # its first transaction failed

    @contextmanager
    def transaction(self, erase: bool = False) -> Iterator[None]:
        """Bring the records up to date, and store all changes to them, or none after an exception."""
        try:
            self.connection.execute("BEGIN IMMEDIATE")
            [version] = self.connection.execute("PRAGMA data_version").fetchone()
            if version != self.loaded_version:
                self._load_records(erase)
            self.loaded_version = None
            yield
            self.connection.execute("DELETE FROM students")
            for student in self.students:
                keys = [submission.key for submission in student.submissions]
                self.write_record("students", student.key, vars(student) | {"submissions": keys})
            self.write_record("settings", "settings", self.settings)
            self.connection.commit()
            self.loaded_version = version
        except sqlite3.Error as error:
            message = _("{path} cannot be used ({error}). If another bplab command is running, wait for it.")
            raise OSError(message.format(path=self.path, error=error)) from None
        finally:
            self.connection.rollback()

    def _load_records(self, erase: bool) -> None:
        if self.connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise ValueError(_("{path} comes from a newer bplab: upgrade bplab.").format(path=self.path))
        self.connection.execute(f"PRAGMA user_version = {FORMAT}")
        for table in TABLES:
            self.connection.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value)")
            if erase:
                self.connection.execute(f"DELETE FROM {table}")
        self.settings = GradebookSettings(**self.read_record("settings", "settings") or {})
        rows = self.connection.execute("SELECT value FROM students ORDER BY rowid").fetchall()
        self.students = [self._parse_student(json.loads(value)) for [value] in rows]

    def _parse_student(self, fields: dict[str, Any]) -> Student:
        submissions = [self.read_record("submissions", key) for key in fields["submissions"]]
        for submission in submissions:
            errors = {key: IncorrectAnswerError(**e) for key, e in submission["result"]["feedback"].items()}
            submission["result"] = AutogradeResult(**submission["result"] | {"feedback": errors})
        fields["submissions"] = [Submission(**submission) for submission in submissions]
        fields["assessments"] = {key: Assessment(**value) for key, value in fields["assessments"].items()}
        return Student(**fields)

    def read_record(self, table: str, key: str) -> Any:
        row = self.connection.execute(f"SELECT value FROM {table} WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def write_record(self, table: str, key: str, record: object) -> None:
        self.connection.execute(
            f"REPLACE INTO {table} VALUES (?, ?)", [key, json.dumps(record, default=vars)]
        )

    def read_file(self, digest: str) -> bytes:
        with self.lock:
            return self.connection.execute("SELECT value FROM files WHERE key = ?", [digest]).fetchone()[0]

    def get_file_readers(self, submission: Submission) -> FileReaders:
        return {name: partial(self.read_file, digest) for name, digest in submission.directory.items()}

    def store_file(self, content: bytes) -> str:
        """Return the digest under which `content` is now stored."""
        digest = hashlib.sha256(content).hexdigest()
        self.connection.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", [digest, content])
        return digest

    def add_student(self, student_id: str = "") -> Student:
        """Return the student with this id, who is created if there is none or the id is empty."""
        key = get_id_key(student_id)
        if not (student := next((s for s in self.students if key and get_id_key(s.student_id) == key), None)):
            self.students.append(student := Student(student_id))
        return student

    def get_max_points(self, column: str) -> float | None:
        """Return None if the column holds no marks."""
        points = self.settings.points
        return (points | {"total": sum(points.values()), REPORT: REPORT_POINTS, "overall": 100}).get(column)

    def set_entry(self, student: Student, column: str, text: str, answer_digest: str = "") -> None:
        """Record what the teacher entered, in the sheet or the marking view. "" gives the cell back."""
        if (max_points := self.get_max_points(column)) is not None:
            mark = normalize_number(text)
            if mark and not (re.fullmatch(r"\d*\.?\d+", mark) and float(mark) <= max_points):
                message = _("{column} cannot be {mark!r}: give 0 to {points:g}.")
                raise ValueError(message.format(column=column, mark=text, points=max_points))
            text = mark
            assessment = student.assessments.setdefault(column, Assessment())
            assessment.shares = {}
            assessment.answer_digest = answer_digest or student.get_answer_digest(column)
        student.entries = {key: value for key, value in (student.entries | {column: text}).items() if value}

    def set_ids(self, ids: dict[Student, str], is_teacher: bool = True) -> None:
        """Give rows these ids, all at once. A row then joins any other row that has its id."""
        for student, student_id in ids.items():
            student.student_id = student_id
            for submission in [file for file in student.submissions if is_teacher or not file.claimed_id]:
                submission.assigned_id = student_id
                self.write_record("submissions", submission.key, submission)
        for student, student_id in ids.items():
            self.students.remove(student)
            self.students.append(student)  # so that an earlier row with this id is the one that stays
            if student_id != IGNORED_ID and (owner := self.add_student(student_id)) is not student:
                self._merge_students(student, owner)

    def _merge_students(self, source: Student, target: Student) -> None:
        for column, text in source.entries.items():
            if target.entries.get(column, text) != text:
                message = _("Two rows would have the id {id}, and they differ in {column}: clear one cell.")
                raise ValueError(message.format(id=target.student_id, column=column))
        for item_id, assessment in source.assessments.items():
            other = target.assessments.get(item_id, Assessment())
            kept = target.assessments[item_id] = other if item_id in target.entries else assessment
            kept.comment = "\n".join(filter(None, [other.comment, assessment.comment]))
        target.entries |= source.entries
        target.submissions += source.submissions
        self.students.remove(source)
        self.connection.execute(
            "UPDATE exported_rows SET value = json_set(value, '$.student', ?) "
            "WHERE json_extract(value, '$.student') = ?",
            [target.key, source.key],
        )


def normalize_number(text: str) -> str:
    """Write a number as the grader does, whatever its decimal mark, digit width or trailing zeros."""
    number = unicodedata.normalize("NFKC", text).replace(",", ".").strip()
    return f"{Decimal(number).normalize():f}" if re.fullmatch(r"\d*\.?\d+", number) else text
