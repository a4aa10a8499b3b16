"""Copy the lab's notebooks into a directory of your own. Existing files are kept."""

import argparse
from pathlib import Path

from bplab.i18n import LANGUAGE_FILE, LANGUAGES, _, find_language, get_language, use_language
from bplab.utils.files import NOTEBOOKS

HANDOUT_NAME = "5-exercises.ipynb"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory", type=Path, metavar="DIR", help=_("the directory; created if it is missing")
    )
    parser.add_argument(
        "--language", choices=LANGUAGES, help=_("English or Chinese (default: the system's language)")
    )
    parser.add_argument(
        "--exercises",
        type=Path,
        metavar="NOTEBOOK",
        help=_("a teacher's own source for the exercise notebook"),
    )


def run(args: argparse.Namespace) -> None:
    directory = args.directory.expanduser()
    with use_language(args.language or find_language(directory) or get_language()):
        write_lab(directory, args.exercises)


def write_lab(directory: Path, exercise_source: Path | None) -> None:
    """Write the notebooks in the current language, and record that language in `directory`."""
    from bplab.exercises import handout
    from bplab.i18n.notebook_translation import translate_notebook

    if directory.exists() and not directory.is_dir():
        raise ValueError(_("{path} is a file: name a directory.").format(path=directory))
    notebooks = {
        path.name: translate_notebook(path.read_text(encoding="utf-8"), get_language()).encode()
        for path in NOTEBOOKS.glob("[1-9]-*.ipynb")
    }
    notebooks[HANDOUT_NAME] = handout(exercise_source).encode()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / LANGUAGE_FILE).write_text(f"{get_language()}\n", encoding="utf-8")
    for name, content in sorted(notebooks.items()):
        try:
            with (directory / name).open("xb") as file:
                file.write(content)
            print(_("wrote {path}").format(path=directory / name))
        except FileExistsError:
            print(_("kept  {path} (there already)").format(path=directory / name))
    if exercise_source and (directory / HANDOUT_NAME).read_bytes() != notebooks[HANDOUT_NAME]:
        message = _("{path} is an older handout, not that of {source}: move it away, and run this again.")
        print(message.format(path=directory / HANDOUT_NAME, source=exercise_source))
    print(_('Open them with: jupyter lab "{path}"').format(path=directory))
