"""Run notebooks afresh, and write them as one report in HTML, Word or PDF."""

import argparse
from pathlib import Path

from bplab.i18n import LANGUAGES, _


def add_arguments(parser: argparse.ArgumentParser) -> None:
    notebooks_help = _(
        "notebooks, or a directory from `bplab start` (default: 1 to 4, your copies if they are here)"
    )
    parser.add_argument("notebooks", nargs="*", type=Path, metavar="NOTEBOOK", help=notebooks_help)
    out_help = _("a .html, .docx or .pdf file; repeat it for several (default: report.html)")
    parser.add_argument("--out", type=Path, action="append", help=out_help)
    parser.add_argument("--title", help=_("the report's title"))
    parser.add_argument("--author", help=_("your name (default: the notebook's student_name)"))
    parser.add_argument("--student-id", metavar="ID", help=_("your id (default: the notebook's student_id)"))
    class_help = _("your class (default: the notebook's student_class)")
    parser.add_argument("--class", dest="student_class", metavar="CLASS", help=class_help)
    parser.add_argument("--course", help=_("the course (default: the notebook's course_name)"))
    parser.add_argument("--teacher", help=_("your teacher (default: the notebook's teacher_name)"))
    code_help = _("omit the code cells, and keep their results")
    parser.add_argument("--no-code", dest="code", action="store_false", help=code_help)
    language_help = _("English or Chinese (default: the notebooks' language)")
    parser.add_argument("--language", choices=LANGUAGES, help=language_help)


def run(args: argparse.Namespace) -> None:
    from bplab.report import export
    from bplab.report.sources import COVER_FIELDS

    options = {name: getattr(args, name) for name in ["title", "code", "language", *COVER_FIELDS]}
    export(args.notebooks, args.out or "report.html", **options)
