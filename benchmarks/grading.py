"""Grade one made-up class with `bplab grade` and with nbgrader, and compare their times and their marks.

    uv run python benchmarks/grading.py [--students 100]
    uv run python benchmarks/grading.py --students 120 --marking-view    # times `bplab mark` in Chromium

nbgrader adds its own menus to JupyterLab, so it gets an environment of its own, in a temporary directory.
It is given the source notebook unchanged, and its default settings. The students answer its handout.
"""

import argparse
import base64
import csv
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests" / "browser")]

from jupyterlab_driver import launch_browser, start_jupyterlab  # noqa: E402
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
from bplab.exercises.source import CODE_STUB, TEACHER_SOURCE, get_nbgrader_metadata, read_notebook  # noqa: E402

# Prints what nbgrader's own database holds: each student's points for each check cell.
MARKS = """
import io
import json
from nbgrader.api import Gradebook
with Gradebook("sqlite:///gradebook.db") as book:
    lab = book.find_assignment("bp")
    marks = {s.student_id: {g.name: g.score for g in s.notebooks[0].grades} for s in lab.submissions}
    print(json.dumps([lab.max_score, marks]))
"""

# Presses "n", and returns the milliseconds until the frame after the next answer has appeared.
TIME_NEXT_ANSWER = """host => new Promise(resolve => {
    const start = performance.now();
    const stop = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    const answer = host.shadowRoot.querySelector(".answer-pane").shadowRoot;
    new MutationObserver(stop).observe(answer, {childList: true});
    host.dispatchEvent(new KeyboardEvent("keydown", {key: "n"}));
})"""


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
    expected = list_sources(json.loads(handout()))
    expected[1] += f"\n{CODE_STUB}"  # nbgrader also puts a stub in the cell with the student's id
    assert list_sources(released) == expected, "The two handouts differ."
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


def time_marking_view(home, size):
    """Each answer has four formulas and a pasted image of 250 KB."""
    Image.effect_noise((900, 300), 30).save(photo := io.BytesIO(), "PNG")
    image = f"![](data:image/png;base64,{base64.b64encode(photo.getvalue()).decode()})"
    formulas = r"$$e_h = f'(\alpha_h - \gamma_h) \sum_j w_{hj} \frac{\partial E_k}{\partial \beta_j}$$ " * 4
    with launch_browser() as browser, start_jupyterlab(browser, home) as lab:
        for number in range(size):
            notebook = answer_handout(f"student-{number:03}", **{"10a-derivation": formulas + image})
            save_notebook(notebook, home / "class" / f"{number}.ipynb")
        options = {"cwd": lab.directory, "env": os.environ | {"JUPYTER_SERVER_URL": lab.url}}
        for arguments in (["grade", home / "class"], ["grade", "--update"], ["mark", "grades.csv"]):
            seconds, _ = time_command(sys.executable, "-m", "bplab", *arguments, **options)
            print(f"bplab {arguments[0]} {Path(arguments[1]).name}: {seconds:.1f} s")
        page = lab.open_notebook("grades-marking.ipynb")
        lab.run_cell(page, 0)
        page.locator(".answer-pane img").wait_for()
        times = [page.locator(".bplab-marking").evaluate(TIME_NEXT_ANSWER) for _ in range(size)]
    print(f"next answer: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=100, help="the size of the class, 2 or more")
    parser.add_argument("--marking-view", action="store_true", help="time the marking view instead")
    args = parser.parse_args()
    run_benchmark = time_marking_view if args.marking_view else compare_graders
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(run_benchmark(Path(directory), max(args.students, 2)))
