"""Tell exercise notebooks and lab reports from the other files, and find each student's own directory."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from bplab.exercises.source import CHECK_CALL, get_grade_id, read_notebook
from bplab.grading.collection import CollectedFile
from bplab.grading.records import EXERCISES, REPORT_KINDS, Submission
from bplab.grading.reports import find_identity, read_report
from bplab.grading.rubric import Rubric

HANDOUT_NAME = "5-exercises.ipynb"

StudentFiles = dict[str, CollectedFile]  # by their paths in the student's directory


def select_submissions(files: list[CollectedFile], rubric: Rubric) -> dict[Submission, StudentFiles]:
    submissions = {file: submission for file in files if (submission := _classify_file(file, rubric))}
    contents = defaultdict(list)
    authors: dict[PurePosixPath, dict[bool, set]] = defaultdict(lambda: defaultdict(set))
    for file in files:
        path, submission = PurePosixPath(file.file), submissions.get(file)
        for parent in [path.with_suffix(""), *path.parents]:
            contents[parent].append(file)
            if submission and submission.has_work:  # those of exercises and of reports are counted apart
                authors[parent][submission.kind == EXERCISES].add(submission.claimed_id or file)
    selected = {}
    for file, submission in submissions.items():
        path = PurePosixPath(file.file)
        personal = [parent for parent in path.parents if set(map(len, authors[parent].values())) == {1}]
        if file.error and personal and personal[0].name and True in authors[personal[0]]:
            continue  # an archive beside the student's exercises, such as a data set
        # The outermost directory with one student's work in it; else the files that share this one's stem.
        directory = personal[-1] if personal else path.parent
        members = contents[directory if personal else path.with_suffix("")]
        selected[submission] = {str(PurePosixPath(one.file).relative_to(directory)): one for one in members}
        submission.relative_path = str(path.relative_to(directory))
    return selected


def _classify_file(file: CollectedFile, rubric: Rubric) -> Submission | None:
    """Students often hand in their whole directory, with the lab's other notebooks in it."""
    submission = Submission(file.file, file.location, error=file.error)
    suffix = ".ipynb" if ".ipynb" in file.name.lower() else PurePosixPath(file.name).suffix.lower()
    if file.error:
        return submission
    if suffix in REPORT_KINDS and read_report(file.path, suffix, submission):
        return submission if submission.has_work else None
    if suffix != ".ipynb" and (suffix in REPORT_KINDS or not file.is_named):
        return None
    try:
        cells = read_notebook(file.path, file.name)["cells"]
    except (ValueError, OSError) as error:
        submission.error = str(error)
        return submission
    sources = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    code = "\n".join(sources)
    submission.claimed_id = find_identity(code)[0]  # until the notebook has run
    submission.passages["code"] = [source for source in sources if source.strip() not in rubric.known_texts]
    if file.name == HANDOUT_NAME and not (submission.has_work or file.is_named):
        return None  # untouched, as `bplab start` leaves it in every student's directory
    names = {name for item in rubric.items for name in item.check_names}
    used_names = {call["name"] for call in CHECK_CALL.finditer(code)} | set(re.findall(r"def (\w+)", code))
    has_checks = len(used_names & names) > (0 if "student_id" in code and "student_name" in code else 2)
    grade_ids = rubric.answer_ids | {item.id for item in rubric.items}
    has_grade_id = any(get_grade_id(cell) in grade_ids for cell in cells)
    return submission if file.is_named or has_checks or has_grade_id else None
