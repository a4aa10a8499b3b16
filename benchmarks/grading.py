"""Grade one made-up class with `bplab grade` and with nbgrader, and compare their times and their marks.

    uv run python benchmarks/grading.py [--students 100]

nbgrader adds its own menus to JupyterLab, so it gets an environment of its own, in a temporary directory.
It is given the source notebook unchanged, and its default settings. The students answer its handout.
"""

import argparse
import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from students import (  # noqa: E402
    EXPERIMENT,
    MISTAKES,
    REPAIRS,
    answer_handout,
    edit_answer,
    list_sources,
    repair_program,
    save_notebook,
)

from bplab.exercises import handout  # noqa: E402
from bplab.exercises.source import TEACHER_SOURCE, get_nbgrader_metadata, read_notebook  # noqa: E402

# Prints what nbgrader's own database holds: each student's points for each check cell.
MARKS = """
import json
from nbgrader.api import Gradebook
with Gradebook("sqlite:///gradebook.db") as book:
    lab = book.find_assignment("bp")
    marks = {s.student_id: {g.name: g.score for g in s.notebooks[0].grades} for s in lab.submissions}
    print(json.dumps([lab.max_score, marks]))
"""


def create_submission(number, released):
    """The first has the solutions and the second a blank. The rest make up to three mistakes each."""
    if number < 2:
        return released if number else read_notebook(TEACHER_SOURCE)
    rng = random.Random(number)
    changes = {
        name: edit_answer(name, old, new) for name, old, new, _ in rng.sample(MISTAKES, rng.randrange(4))
    }
    changes["pick_melons"] = repair_program(list(REPAIRS)[: rng.choice([3, 5, 5])])
    notebook = answer_handout(f"student-{number:03}", my_epochs=EXPERIMENT, **changes)
    cells = [
        {**cell, "source": text} for cell, text in zip(released["cells"], list_sources(notebook), strict=True)
    ]
    return {**released, "cells": cells}


def time_command(*command, **options):
    """Returns the seconds that the command took, and what it printed."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **options)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def compare_graders(course, size):
    tools = course / "venv" / ("Scripts" if os.name == "nt" else "bin")
    env = {**os.environ, "UV_PROJECT_ENVIRONMENT": str(tools.parent)}
    install = "uv sync --frozen --no-dev --group nbgrader --compile-bytecode --python"
    time_command(*install.split(), sys.executable, cwd=ROOT, env=env)
    options = {"cwd": course, "env": {**env, "PATH": f"{tools}{os.pathsep}{env['PATH']}"}}

    (course / "source" / "bp").mkdir(parents=True)
    shutil.copy(TEACHER_SOURCE, course / "source" / "bp")
    time_command(tools / "nbgrader", "generate_assignment", "bp", **options)
    released = read_notebook(course / "release" / "bp" / TEACHER_SOURCE.name)
    assert list_sources(released) == list_sources(json.loads(handout())), "The two handouts differ."
    for n in range(size):
        save_notebook(
            create_submission(n, released),
            course / "submitted" / f"student-{n:03}" / "bp" / TEACHER_SOURCE.name,
        )

    grade = tools / "bplab", "grade", "--force"
    # Both graders start with the engine compiled and the fonts listed.
    time_command(*grade, "source", **options)
    time_command(tools / "python", "-c", "import matplotlib.pyplot", **options)
    bplab_seconds, _ = time_command(*grade, "submitted", **options)
    nbgrader_seconds, _ = time_command(tools / "nbgrader", "autograde", "bp", **options)

    points, marks = json.loads(time_command(tools / "python", "-c", MARKS, **options)[1])
    metadata = map(get_nbgrader_metadata, released["cells"])
    checks = {
        meta["grade_id"]: meta["points"] for meta in metadata if meta.get("grade") and not meta["solution"]
    }
    with (course / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = {row["file"].split("/")[0]: row for row in csv.DictReader(file)}
    # nbgrader gives no partial credit, so compare which answers pass.
    differing = [
        (who, name)
        for who in rows
        for name in checks
        if (float(rows[who][name]) == checks[name]) != (marks[who][name] > 0)
    ]
    solutions, blank = (sum(marks[f"student-{n:03}"].values()) for n in (0, 1))
    print(f"nbgrader makes the same handout. Of {points:g} points: solutions {solutions:g}, blank {blank:g}.")
    print(f"The graders differ on {len(differing)} of {size * len(checks)} verdicts.", *differing)
    print(f"{size} submissions: bplab {bplab_seconds:.1f} s, nbgrader {nbgrader_seconds:.1f} s")
    print(f"ratio {bplab_seconds / nbgrader_seconds:.2f}")
    return bool(differing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=100, help="the size of the class, 2 or more")
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(compare_graders(Path(directory), max(parser.parse_args().students, 2)))
