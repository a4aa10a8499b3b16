"""A state machine of a term's events. After each, every entry of the teacher's is with its student."""

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from students import create_cell
from teacher_actions import read_rows, write_roster, write_rows

from bplab.grading.autograder.marking import AutogradeResult
from bplab.grading.marking_view import MarkingView
from bplab.grading.pipeline import GradingRun
from bplab.grading.rubric import Rubric

NAMES = {"1001": "学生甲", "1002": "学生乙", "1003": "学生丙"}  # as on the roster
ENCODINGS = ["utf-8-sig", "gbk", "cp1252"]
student_ids = st.sampled_from(sorted(NAMES))


class LiteralAutograder:
    """Takes the id and the mark from the notebook's text, since running it would take a second a step."""

    limits = None
    confinement_levels = frozenset()

    def __init__(self, rubric):
        self.rubric = rubric

    def mark_notebook(self, notebook, path, files, student_id):
        own_id, mark = re.search(r"student_id = '(\d+)'.*mark = (\d)", files[path]().decode()).groups()
        return AutogradeResult(own_id, NAMES[own_id], marks={"1-slope": int(mark)}, problems=["η½ 提示"])


class TermMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        os.chdir(tempfile.mkdtemp(dir=self.root))
        self.automatic_marks = {}  # by student id
        self.entries = {}  # by student id and column
        self.saved_entries = {}  # in the sheet on disk, and not yet imported
        self.submission_count = 0

    @initialize()
    def start_term(self):
        write_roster()
        self.write_submission("1001", 6)
        GradingRun(Path("grades.csv"), [Path("1.ipynb")], Path("roster.csv")).execute()
        self.open_sheet()

    def write_submission(self, student_id, mark):
        self.submission_count += 1
        cell = create_cell(f"student_id = '{student_id}'; mark = {mark}; attempt = {self.submission_count}")
        path = Path(f"{self.submission_count}.ipynb")
        path.write_text(json.dumps({"cells": [cell]}), encoding="utf-8")
        self.automatic_marks[student_id] = str(mark)
        return path

    def run_update(self, *paths):
        self.entries |= self.saved_entries
        self.saved_entries = {}
        GradingRun(Path("grades.csv"), list(paths)).execute()
        rows = read_rows()
        assert [(row["学号"], row["姓名"], row["name"]) for row in rows] == [
            (k, v, v) for k, v in NAMES.items()
        ]
        for row in rows:
            expected = {
                "1-slope": self.automatic_marks.get(row["学号"], ""),
                "10a-derivation": "",
                "comment": "",
            }
            expected |= {column: text for (key, column), text in self.entries.items() if key == row["学号"]}
            assert {column: row[column] for column in expected} == expected
            assert "?" not in row["notes"] and row["notes"].count("提示") <= 1

    @precondition(lambda self: not self.saved_entries)
    @rule()
    def open_sheet(self):
        """The open copy grows stale with every later update."""
        self.run_update()
        self.open_rows = read_rows()
        self.typed = {}
        self.written_texts = {
            (row["学号"], column, text) for row in self.open_rows for column, text in row.items()
        }
        self.used_texts = set(self.written_texts)

    @rule(student_id=student_ids, mark=st.integers(0, 6))
    def hand_in(self, student_id, mark):
        self.run_update(self.write_submission(student_id, mark))

    @rule(
        student_id=student_ids,
        column=st.sampled_from(["1-slope", "10a-derivation", "comment"]),
        data=st.data(),
    )
    def type_cell(self, student_id, column, data):
        text = data.draw(
            st.sampled_from(["good", "η½ 很好", "Très bien"] if column == "comment" else "0123456")
        )
        if (student_id, column, text) not in self.used_texts:  # retyping a value leaves no trace in a file
            self.used_texts.add((student_id, column, text))
            next(row for row in self.open_rows if row["学号"] == student_id)[column] = text
            self.typed[student_id, column] = text

    @rule(column=st.sampled_from(["total", "name", "comment"]))
    def sort_rows(self, column):
        self.open_rows.sort(key=lambda row: row[column], reverse=True)

    @rule(encoding=st.sampled_from(ENCODINGS), delimiter=st.sampled_from(",;"))
    def save_sheet(self, encoding, delimiter):
        typed = "".join(text for _student_id, _column, text in self.used_texts - self.written_texts)
        if typed.encode(encoding, "replace").decode(encoding) == typed:  # else the program itself loses it
            write_rows(self.open_rows, encoding, delimiter)
            self.saved_entries |= self.typed
            self.typed = {}

    @rule(student_id=student_ids, mark=st.sampled_from("0123456"))
    def mark_in_view(self, student_id, mark):
        view = MarkingView("grades.csv")
        [key] = [student.key for student in view.gradebook.students if student.student_id == student_id]
        assert "error" not in view.handle_event("mark", key, value=mark)
        view.gradebook.close()
        self.entries[student_id, "10a-derivation"] = mark

    @rule(step=st.sampled_from(["render_pages", "write_sheet", "write_pages"]))
    def fail_write(self, step):
        with patch(f"bplab.grading.pipeline.{step}", side_effect=OSError("disk full")), suppress(OSError):
            GradingRun(Path("grades.csv")).execute()
        if step != "render_pages":  # the one before the commit
            self.entries |= self.saved_entries
            self.saved_entries = {}

    @rule()
    def update(self):
        self.run_update()

    def teardown(self):
        if self.submission_count:
            self.run_update()


@pytest.mark.slow
def test_gradebook_never_loses_or_moves_an_entry(tmp_path, monkeypatch):
    rubric = Rubric()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TermMachine, "root", tmp_path, raising=False)
    monkeypatch.setattr("bplab.grading.pipeline.Rubric", lambda: rubric)
    monkeypatch.setattr("bplab.grading.pages.find_similar_pairs", lambda students, rubric: {})
    monkeypatch.setattr("bplab.grading.pipeline.Autograder", lambda *_: LiteralAutograder(rubric))
    options = settings(
        max_examples=20, stateful_step_count=20, deadline=None, derandomize=True, database=None
    )
    run_state_machine_as_test(TermMachine, settings=options)
