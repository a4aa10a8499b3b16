"""The steps of grading a class, in order."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from bplab.grading.collection import Collector, Entry
from bplab.grading.gradebook import Gradebook
from bplab.grading.marking import mark_submission
from bplab.grading.pages import Pages
from bplab.grading.process import Launcher, Limits
from bplab.grading.results import Result
from bplab.grading.roster import Roster, RosterCheck, read_roster
from bplab.grading.rubric import Rubric
from bplab.grading.similarity import find_similar_pairs, get_label, list_similarity_flags
from bplab.grading.submission import read_submission, select_submissions
from bplab.grading.summary import Summary
from bplab.i18n import _, get_language, use_language
from bplab.utils.progress import create_progress_bar

MAX_WORKERS = 8


@dataclass(frozen=True)
class GradingOptions:
    paths: list[Path]
    sheet_path: Path
    limits: Limits
    source_path: Path | None = None
    roster_path: Path | None = None
    update: bool = False
    force: bool = False


@dataclass(frozen=True)
class Outcome:
    pages: Pages
    summary: Summary
    marked_count: int
    ignored_files: list[str]
    superseded_files: list[str]
    confinement_levels: set[str]


def grade_class(options: GradingOptions) -> Outcome:
    """Mark the submissions, and write the grade sheet and its pages. A ValueError writes nothing."""
    rubric = Rubric(options.source_path)
    roster = read_roster(options.roster_path) if options.roster_path else {}
    own_paths = _list_own_paths(
        open_gradebook(options, rubric), options
    )  # a bad sheet fails before the slow part
    with (
        tempfile.TemporaryDirectory(prefix="bplab-", ignore_cleanup_errors=True) as directory,
        closing(Launcher(Path(directory))) as launcher,
    ):
        entries = Collector(Path(directory)).collect_entries(options.paths)
        entries = [entry for entry in entries if entry.is_named or not entry.location.startswith(own_paths)]
        submissions, others = select_submissions(entries, rubric)
        if not any(entry.path for entry in submissions):
            message = _(
                "Found no exercise notebooks to mark: give .ipynb files, or directories or zips of them."
            )
            raise ValueError(next((entry.error for entry in submissions), message))
        results = mark_submissions(submissions, rubric, launcher, options.limits)

    pages = open_gradebook(options, rubric)  # the teacher may have saved the sheet meanwhile
    ignored_files = [entry.file for entry in others]
    superseded_files, summary = update_gradebook(pages.gradebook, results, roster, rubric, ignored_files)
    pages.validate_paths()
    pages.import_written_answers()
    pages.gradebook.save()
    pages.write_feedback()
    pages.write_written_answers()
    pages.write_page(pages.summary_path, "summary.html", summary=summary, get_label=get_label)
    return Outcome(pages, summary, len(results), ignored_files, superseded_files, launcher.confinement_levels)


def open_gradebook(options: GradingOptions, rubric: Rubric) -> Pages:
    source_name = options.source_path.name if options.source_path else ""
    gradebook = Gradebook(options.sheet_path, {item.id: item.points for item in rubric.items}, source_name)
    if gradebook.path.exists() and not options.force:
        if not options.update:
            message = _("{path} exists: add --update to keep what you typed in it, or --force to replace it.")
            raise FileExistsError(message.format(path=gradebook.path))
        gradebook.load()
    pages = Pages(gradebook, rubric)
    pages.validate_paths()
    return pages


def mark_submissions(
    submissions: dict[Entry, list[Entry]], rubric: Rubric, launcher: Launcher, limits: Limits
) -> list[Result]:
    language = get_language()

    def mark_entry(entry: Entry) -> Result:
        with use_language(language):
            return mark_submission(
                read_submission(entry, submissions[entry], rubric), rubric, launcher, limits
            )

    with (
        ThreadPoolExecutor(min(cpu_count(), MAX_WORKERS)) as pool,
        create_progress_bar(_("Grading"), len(submissions), delay=0) as bar,
    ):
        try:
            futures = [pool.submit(mark_entry, entry) for entry in submissions]
            for future in as_completed(futures):
                future.result()
                bar.update()
        except BaseException:
            limits.interrupt.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def update_gradebook(
    gradebook: Gradebook, results: list[Result], roster: Roster, rubric: Rubric, ignored_files: list[str]
) -> tuple[list[str], Summary]:
    """Bring the rows up to date in memory. Return the superseded files, and the summary of the class."""
    is_new = not gradebook.rows
    gradebook.roster = roster or gradebook.roster
    files = {result.file for result in results} | {row.file for row in gradebook.rows if row.file}
    roster_check = RosterCheck(gradebook.roster, list(files))
    for result in results:
        roster_check.fill_identity(result)
    superseded_files = gradebook.add_results(results)
    rows = roster_check.add_absentees(gradebook.rows)
    rows = gradebook.rows = roster_check.sort_rows(rows) if is_new else rows

    duplicate_flags, roster_flags = (
        gradebook.list_duplicate_id_flags(),
        roster_check.list_flags(rows, ignored_files),
    )
    flags = {row: duplicate_flags.get(row, []) + roster_flags.get(row, []) for row in rows}
    similar_pairs = find_similar_pairs(rows, rubric)
    similarity_flags = list_similarity_flags(similar_pairs)
    for row in rows:
        row.update_cells(list(gradebook.points), flags[row] + similarity_flags.get(row, []))
        if row.result and not (row.result.is_readable and row.student_id):
            flags[row] = flags[row] + row.result.problems
    submitted, absentees = [row for row in rows if row.file], list(filter(roster_check.is_absent, rows))
    return superseded_files, Summary(
        rubric, submitted, absentees, {row: flags[row] for row in submitted if flags[row]}, similar_pairs
    )


def _list_own_paths(pages: Pages, options: GradingOptions) -> tuple[str, ...]:
    """Return the teacher's files and the grader's outputs, which may lie among the submissions."""
    paths = [pages.feedback_directory, pages.written_path, pages.summary_path, pages.gradebook.state_path]
    paths += filter(None, [options.sheet_path, options.source_path, options.roster_path])
    return tuple(path.resolve().as_posix() for path in paths)
