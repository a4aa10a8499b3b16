from dataclasses import replace

import pytest

from bplab.exercises.source import compute_code_digest
from bplab.grading.autograder.marking import Autograder
from bplab.i18n import get_language


class CachingAutograder(Autograder):
    """Runs each distinct code once in a test session, since a worker takes over a second to start."""

    results = {}

    def mark_notebook(self, notebook, path, files, student_id):
        key = (compute_code_digest(notebook["cells"]), str(self.rubric.cells), student_id, get_language())
        if key not in self.results:
            self.results[key] = super().mark_notebook(notebook, path, files, student_id)
        result = self.results[key]
        return replace(result, marks=dict(result.marks), problems=list(result.problems))


@pytest.fixture
def course_directory(tmp_path, monkeypatch):
    """Work in an empty directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bplab.grading.pipeline.Autograder", CachingAutograder)
