from contextlib import nullcontext

import pytest

from bplab.grading.autograder.marking import Autograder
from bplab.grading.autograder.process import Limits
from bplab.grading.rubric import Rubric


@pytest.fixture(scope="session")
def shared_autograder():
    with Autograder(Rubric(), Limits(10, 1000)) as autograder:
        yield autograder


@pytest.fixture
def course_directory(tmp_path, monkeypatch, shared_autograder):
    """Work in an empty directory, where `bplab grade` reuses one autograder, which takes seconds to start."""
    monkeypatch.chdir(tmp_path)

    def get_autograder(rubric, limits):
        monkeypatch.setattr(shared_autograder, "rubric", rubric)
        return nullcontext(shared_autograder)

    monkeypatch.setattr("bplab.grading.pipeline.Autograder", get_autograder)
