"""Store the files that were handed in, and mark the stored exercise notebooks."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from joblib import cpu_count

from bplab import __version__
from bplab.grading.assignment import find_path_owners
from bplab.grading.autograder.marking import Autograder
from bplab.grading.gradebook import Gradebook
from bplab.grading.records import REPORT, Student, Submission
from bplab.grading.selection import StudentFiles
from bplab.grading.written import add_written_answers
from bplab.i18n import _, get_language, use_language
from bplab.utils.notebooks import parse_notebook
from bplab.utils.progress import create_progress_bar

MAX_WORKERS = 8
MAX_DIRECTORY_BYTES = 200_000_000  # of one student's files; the largest are left out


def store_submissions(gradebook: Gradebook, selected: dict[Submission, StudentFiles]) -> list[str]:
    """Give each new file a row of its own. Return the files that were handed in before at another path."""
    gradebook.settings.batch += 1
    stored = [file for student in gradebook.students for file in student.submissions]
    latest_by_location = {file.location: file for file in sorted(stored, key=lambda file: file.batch)}
    ids_by_digest = {file.digest: file.assigned_id or file.claimed_id for file in stored if file.claimed_id}
    repeated_files = []
    for submission, files in selected.items():
        _store_directory(gradebook, submission, files)
        previous = latest_by_location.get(submission.location, Submission(""))
        owners = find_path_owners(submission.file, gradebook.settings.roster, use_names=False)
        known_id = ids_by_digest.get(submission.digest)
        if previous.file and previous.digest == submission.digest:
            previous.directory, previous.relative_path = submission.directory, submission.relative_path
            previous.marked_with = ""
        elif known_id and owners in ([], [known_id]) and not previous.file:
            repeated_files.append(submission.file)
        else:
            if submission.claimed_id and submission.claimed_id == previous.claimed_id:
                submission.assigned_id = previous.assigned_id  # the teacher's correction still applies
            # An untouched handout that waited gives its row to the answered one.
            rows = [s for s in gradebook.students if s.is_unassigned and s.submissions == [previous]]
            student = rows[0] if rows and not previous.has_work else gradebook.add_student()
            student.submissions = [submission]
            submission.batch = gradebook.settings.batch
            submission.answer_digests = {REPORT: submission.digest}
            gradebook.write_record("submissions", submission.key, submission)
    return repeated_files


def _store_directory(gradebook: Gradebook, submission: Submission, files: StudentFiles) -> None:
    sizes = {name: file.path.stat().st_size for name, file in files.items() if not file.error}
    bytes_left = MAX_DIRECTORY_BYTES
    for name in sorted(sizes, key=lambda name: (name != submission.relative_path, sizes[name])):
        if (bytes_left := bytes_left - sizes[name]) >= 0:
            with suppress(PermissionError):
                submission.directory[name] = gradebook.store_file(files[name].path.read_bytes())
    submission.digest = submission.directory.get(submission.relative_path, "")


def mark_submissions(gradebook: Gradebook, autograder: Autograder) -> list[Submission]:
    """Mark and return each current notebook that is new, or was marked with other settings or id."""
    language = get_language()
    rubric = autograder.rubric
    inputs = f"{__version__} {language} {gradebook.settings.source_digest} {autograder.limits} "
    files = [file for file in map(Student.get_submission, gradebook.students) if not file.error]
    submissions = [file for file in files if file.directory and file.marked_with != inputs + file.assigned_id]

    def mark_submission(submission: Submission) -> Submission:
        path = submission.relative_path
        readers = gradebook.get_file_readers(submission)
        with use_language(language):
            try:
                notebook = parse_notebook(readers[path](), path)
                submission.result = autograder.mark_notebook(notebook, path, readers, submission.assigned_id)
            except ValueError as error:
                submission.error = str(error)
                return submission
            add_written_answers(submission, notebook["cells"], rubric, readers)
        if not submission.result.has_own_variant and any(item.uses_variant for item in rubric.items):
            submission.result.problems.append(_("common variant (tanh), from a format-1 handout"))
        submission.claimed_name = submission.result.name
        if not submission.assigned_id:
            submission.claimed_id = submission.result.student_id
        return submission

    with (
        ThreadPoolExecutor(min(cpu_count(), MAX_WORKERS)) as pool,
        create_progress_bar(_("Grading"), len(submissions)) as bar,
    ):
        try:
            for submission in pool.map(mark_submission, submissions):
                submission.marked_with = inputs + submission.assigned_id
                with gradebook.lock:
                    gradebook.write_record("submissions", submission.key, submission)
                bar.update()
        except BaseException:
            autograder.interrupt_event.set()
            pool.shutdown(cancel_futures=True)
            raise
    return submissions
