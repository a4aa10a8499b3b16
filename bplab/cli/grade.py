"""Mark students' exercise notebooks: write a grade sheet, feedback pages and a summary of the class."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from bplab.i18n import N_, _

if TYPE_CHECKING:
    from bplab.grading.pipeline import Outcome

MAX_LISTED = 10
CONFINEMENT_DESCRIPTIONS = {
    "landlock": N_(
        "Confinement: Landlock. The kernel kept submissions from your files and from TCP connections."
    ),
    "landlock-files": N_("Confinement: Landlock for files, and only Python's audit hook for the network."),
    "seatbelt": N_(
        "Confinement: the macOS sandbox. The kernel kept submissions from your files and the network."
    ),
    "audit-hook": N_(
        "Confinement: Python's audit hook only. It stops file and network access, but not by native code."
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help=_("notebooks, or directories or zips of them"))
    add("--out", type=Path, default=Path("grades.csv"), help=_("the grade sheet (default: %(default)s)"))
    add(
        "--roster",
        type=Path,
        metavar="TABLE",
        help=_("the class list, with a column of ids and one of names"),
    )
    add("--exercises", type=Path, metavar="NOTEBOOK", help=_("your own copy of the source notebook"))
    add(
        "--seconds",
        type=float,
        default=10,
        help=_("CPU time for each exercise or statement (default: %(default)s)"),
    )
    add("--megabytes", type=float, default=1000, help=_("memory for each submission (default: %(default)s)"))
    add = parser.add_mutually_exclusive_group().add_argument
    add("--update", action="store_true", help=_("keep what you typed in the grade sheet, and renew the rest"))
    add("--force", action="store_true", help=_("replace the grade sheet, losing what you typed in it"))


def run(args: argparse.Namespace) -> None:
    from bplab.grading.pipeline import GradingOptions, grade_class
    from bplab.grading.process import Limits

    if args.out.suffix.lower() != ".csv" or not args.out.parent.is_dir():
        raise ValueError(
            _("--out must be a .csv file in a directory that exists, got {path}.").format(path=args.out)
        )
    if not (args.seconds > 0 and args.megabytes > 0):
        raise ValueError(_("--seconds and --megabytes must be above 0."))
    limits = Limits(args.seconds, args.megabytes)
    print_outcome(
        grade_class(
            GradingOptions(args.paths, args.out, limits, args.exercises, args.roster, args.update, args.force)
        )
    )


def print_outcome(outcome: "Outcome") -> None:
    summary, pages = outcome.summary, outcome.pages
    message = _("Submissions marked: {count}. The mean total is {mean:.1f} of {points:g}.")
    print(message.format(count=outcome.marked_count, mean=summary.mean, points=summary.rubric.total_points))
    for level in sorted(outcome.confinement_levels):
        print(_(CONFINEMENT_DESCRIPTIONS[level]))
    print(_("Grades: {path}").format(path=pages.gradebook.path))
    print(_("Feedback pages: {path}").format(path=pages.feedback_directory))
    print(_("Written answers to mark: {path}").format(path=pages.written_path))
    print(_("Summary: {path}").format(path=pages.summary_path))
    similar_rows = [row for pair in summary.similar_pairs for row in (pair.first, pair.second) if row]
    for message, names in {
        _("Not submitted ({count}): {names}"): [
            f"{row.student_id} {row.name}".strip() for row in summary.absentees
        ],
        _("Check the id or file ({count}): {names}"): [row.file for row in summary.flags],
        _("Similar answers ({count}): {names}"): [
            row.student_id or row.file for row in dict.fromkeys(similar_rows)
        ],
        _("Your marks differ from the grader's ({count}): {names}"): [
            row.file for row in summary.rows if row.list_overridden_marks()
        ],
        _("Superseded by a resubmission, so not used ({count}): {names}"): outcome.superseded_files,
        _("Not exercise notebooks, so not marked ({count}): {names}"): outcome.ignored_files,
    }.items():
        if names:
            print(
                message.format(
                    count=len(names), names=", ".join(names[:MAX_LISTED]) + ", …" * (len(names) > MAX_LISTED)
                )
            )
    if mistakes := summary.list_common_mistakes()[:MAX_LISTED]:
        print("\n" + _("The commonest mistakes:"))
        for item_id, finding, rows in mistakes:
            print(f"{len(rows):5}  {item_id}: {finding}")
