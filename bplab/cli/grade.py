"""Mark students' exercise notebooks: write a grade sheet, feedback pages and a summary of the class."""

import argparse
from pathlib import Path
from statistics import fmean

from bplab.i18n import N_, _

MAX_LISTED = 10
CONFINEMENT_DESCRIPTIONS = {
    "landlock": N_("Confinement: Landlock kept submissions from your files and from TCP connections."),
    "landlock-files": N_("Confinement: Landlock for files, and only Python's audit hook for the network."),
    "seatbelt": N_("Confinement: the macOS sandbox kept submissions from your files and the network."),
    "audit-hook": N_("Confinement: Python's audit hook only, which does not stop native code."),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help=_("submissions, or directories or zips of them"))
    add("--out", type=Path, default="grades.csv", help=_("the sheet, .xlsx or .csv (default: %(default)s)"))
    add("--roster", type=Path, metavar="TABLE", help=_("the class list, with ids and names"))
    add("--exercises", type=Path, metavar="NOTEBOOK", help=_("your own copy of the source notebook"))
    add("--report-weight", type=float, metavar="W", help=_("the report's share of overall (default: 0.5)"))
    add("--seconds", type=float, help=_("CPU time for each exercise or statement (default: 10)"))
    add("--megabytes", type=float, help=_("memory for each submission (default: 1000)"))
    add = parser.add_mutually_exclusive_group().add_argument
    add("--update", action="store_true", help=_("keep your entries and options, and renew the rest"))
    add("--force", action="store_true", help=_("start afresh, losing your entries"))


def run(args: argparse.Namespace) -> None:
    from bplab.grading.pipeline import GradingRun

    if args.out.suffix.lower() not in (".csv", ".xlsx") or not args.out.parent.is_dir():
        message = _("--out must be a .xlsx or .csv file in a directory that exists, got {path}.")
        raise ValueError(message.format(path=args.out))
    if not all(limit is None or limit > 0 for limit in (args.seconds, args.megabytes)):
        raise ValueError(_("--seconds and --megabytes must be above 0."))
    if not 0 <= (args.report_weight or 0) <= 1:
        raise ValueError(_("--report-weight must be from 0 to 1."))
    settings = {name: getattr(args, name) for name in ("seconds", "megabytes", "report_weight")}
    settings["source_path"] = args.exercises and str(args.exercises.resolve(strict=True))
    settings = {name: value for name, value in settings.items() if value is not None}
    grading = GradingRun(args.out, args.paths, args.roster, settings, args.update, args.force)
    summary = grading.execute()

    message = _("Notebooks marked: {count}. The mean total is {mean:.1f} of {points:g}.")
    mean = fmean(summary.totals or [0])
    print(message.format(count=grading.marked_count, mean=mean, points=summary.rubric.total_points))
    for level in sorted(grading.confinement_levels):
        print(_(CONFINEMENT_DESCRIPTIONS[level]))
    print(_("Grades: {path}").format(path=args.out))
    print(_("Feedback pages: {path}").format(path=grading.feedback_directory))
    print(_("Summary: {path}").format(path=grading.summary_path))
    print(_('Mark the written answers and reports with: bplab mark "{path}"').format(path=args.out))
    notices = {
        _("Not submitted"): [f"{row.label} {row.cells['name']}" for row in summary.rows if row.is_absent],
        _("Check the id or file"): [row.cells["file"] for row in summary.rows if row.warnings],
        _("Similar answers"): [row.label for row in summary.similar_labels],
        _("Your marks differ from the grader's"): [r.label for r in summary.rows if r.overridden_columns],
    }
    for title, names in (notices | grading.notices).items():
        if names:
            listed = ", ".join(names[:MAX_LISTED] + (["…"] if names[MAX_LISTED:] else []))
            print(_("{title} ({count}): {names}").format(title=title, count=len(names), names=listed))
    if mistakes := summary.list_common_mistakes()[:MAX_LISTED]:
        print("\n" + _("The commonest mistakes:"))
        for item_id, finding, labels in mistakes:
            print(f"{len(labels):5}  {item_id}: {finding}")
