"""Run notebooks afresh, and write them as one report in HTML, Word or PDF."""

import argparse
from pathlib import Path

from bplab.i18n import LANGUAGES, _


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "notebooks",
        nargs="*",
        type=Path,
        metavar="NOTEBOOK",
        help=_(
            "notebooks, or a directory from `bplab start` (default: 1 to 4, your copies if they are here)"
        ),
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="report.html",
        help=_("a .html, .docx or .pdf file (default: report.html)"),
    )
    parser.add_argument("--title", help=_("the report's title"))
    parser.add_argument("--author", help=_("your name (default: the notebook's student_name)"))
    parser.add_argument("--student-id", metavar="ID", help=_("your id (default: the notebook's student_id)"))
    parser.add_argument(
        "--no-code", action="store_true", help=_("omit the code cells, and keep their results")
    )
    parser.add_argument(
        "--language", choices=LANGUAGES, help=_("English or Chinese (default: the notebooks' language)")
    )


def run(args: argparse.Namespace) -> None:
    from bplab.report import export

    export(
        args.notebooks,
        args.out,
        title=args.title,
        author=args.author,
        student_id=args.student_id,
        code=not args.no_code,
        language=args.language,
    )
