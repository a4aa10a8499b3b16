"""The steps of grading a class, in order."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from bplab.grading.assignment import assign_submissions
from bplab.grading.autograder.marking import Autograder
from bplab.grading.autograder.process import Limits
from bplab.grading.collection import Collector
from bplab.grading.gradebook import Gradebook
from bplab.grading.intake import mark_submissions, store_submissions
from bplab.grading.migration import migrate_sheet
from bplab.grading.pages import ClassSummary, render_pages, write_pages
from bplab.grading.revisions import SheetImporter, record_revision
from bplab.grading.roster import read_roster
from bplab.grading.rubric import Rubric
from bplab.grading.selection import select_submissions
from bplab.grading.sheet import LEADING_COLUMNS, check_sheet_is_closed, write_sheet
from bplab.i18n import _


@dataclass
class GradingRun:
    """One run of `bplab grade`. `settings` has the options that were given, of those that are remembered."""

    sheet_path: Path
    paths: list[Path] = field(default_factory=list)
    roster_path: Path | None = None
    settings: dict[str, object] = field(default_factory=dict)
    update: bool = True
    force: bool = False

    def __post_init__(self) -> None:
        self.feedback_directory = self.sheet_path.with_name(f"{self.sheet_path.stem}-feedback")
        self.summary_path = self.sheet_path.with_name(f"{self.sheet_path.stem}-summary.html")
        self.notebook_path = self.sheet_path.with_name(f"{self.sheet_path.stem}-marking.ipynb")
        self.notices: dict[str, list[str]] = {}  # the names to print, by title

    def execute(self) -> ClassSummary:
        """Update the gradebook in one transaction, then export it."""
        check_sheet_is_closed(self.sheet_path)
        with closing(Gradebook(self.sheet_path)) as gradebook, gradebook.transaction(erase=self.force):
            rubric = self._open_gradebook(gradebook)
            replaced_entries = self._import_sheets(gradebook)
            other_files = self._collect_submissions(gradebook, rubric) if self.paths else []
            autograder = Autograder(rubric, Limits(gradebook.settings.seconds, gradebook.settings.megabytes))
            marked = mark_submissions(gradebook, autograder)
            replaced_entries += self._import_sheets(gradebook)  # it may have been saved meanwhile
            self.notices[_("Superseded by a resubmission")] = assign_submissions(gradebook)
            marked += mark_submissions(gradebook, autograder)  # those that have just got an id
            self.marked_count, self.confinement_levels = len(set(marked)), autograder.confinement_levels
            self.notices[_("Entries that the sheet replaced")] = replaced_entries
            summary = ClassSummary(gradebook, rubric, other_files)
            pages = render_pages(summary, self.summary_path, self.feedback_directory)
            table = record_revision(gradebook, summary.rows)
            gradebook.settings.sheet_names = list({*gradebook.settings.sheet_names, self.sheet_path.name})
        text_columns = [*LEADING_COLUMNS, *next(iter(gradebook.settings.roster.values()), {})]
        entries = {text for student in gradebook.students for text in student.entries.values()}
        write_sheet(self.sheet_path, table, text_columns, entries)
        write_pages(pages, self.feedback_directory)
        return summary

    def _open_gradebook(self, gradebook: Gradebook) -> Rubric:
        """Apply the options, and migrate a sheet that has no gradebook."""
        settings = gradebook.settings
        is_new = not settings.points
        if not (self.update or self.force) and (self.sheet_path.exists() or not is_new):
            message = _("{path} exists: add --update to keep your entries, or --force to start afresh.")
            raise FileExistsError(message.format(path=self.sheet_path if is_new else gradebook.path))
        vars(settings).update(self.settings)
        if Path(settings.source_path).is_file():
            settings.source_digest = gradebook.store_file(Path(settings.source_path).read_bytes())
        rubric = load_rubric(gradebook)
        settings.points = {item.id: item.points for item in rubric.items}
        old_sheet = self.sheet_path if self.sheet_path.exists() else self.sheet_path.with_suffix(".csv")
        if is_new and self.update and old_sheet.exists():
            migrate_sheet(gradebook, old_sheet, rubric)
        elif is_new and not self.paths:
            message = _("{path} has no gradebook yet: give the submissions.")
            raise ValueError(message.format(path=self.sheet_path))
        elif not is_new:
            settings.sheet_names.append(self.sheet_path.name)
        if self.roster_path:
            settings.roster, skipped_rows = read_roster(self.roster_path)
            self.notices[_("Rows of the roster without an id, so not read")] = skipped_rows
        return rubric

    def _import_sheets(self, gradebook: Gradebook) -> list[str]:
        """Import the .csv and the .xlsx, if the gradebook was exported to both."""
        paths = filter(Path.exists, map(self.sheet_path.with_name, set(gradebook.settings.sheet_names)))
        return [entry for path in paths for entry in SheetImporter(gradebook, path).import_rows()]

    def _collect_submissions(self, gradebook: Gradebook, rubric: Rubric) -> list[str]:
        """Store the submissions. Return the other files."""
        own_paths = [self.sheet_path, self.roster_path, gradebook.settings.source_path, gradebook.path]
        own_paths += [self.feedback_directory, self.summary_path, self.notebook_path]
        own_locations = tuple(Path(path).resolve().as_posix() for path in own_paths if path)
        with tempfile.TemporaryDirectory(prefix="bplab-") as directory:
            collector = Collector(Path(directory))
            files = collector.collect_files(self.paths)
            files = [file for file in files if file.is_named or not file.location.startswith(own_locations)]
            selected = select_submissions(files, rubric)
            if not selected:
                raise ValueError(_("Found no exercise notebooks or lab reports in the given paths."))
            repeated_files = store_submissions(gradebook, selected)
        used_files = {file for members in selected.values() for file in members.values()}
        other_files = [file.file for file in files if file not in used_files or file.error]
        self.notices[_("Handed in before, so not used again")] = repeated_files
        self.notices[_("Links and unreadable directories, skipped")] = collector.skipped_paths
        self.notices[_("Not submissions, so not marked")] = other_files
        return other_files


def load_rubric(gradebook: Gradebook) -> Rubric:
    """Return the rubric of the stored --exercises, or else the published one."""
    settings = gradebook.settings
    if not settings.source_path:
        return Rubric()
    with tempfile.TemporaryDirectory(prefix="bplab-") as directory:
        path = Path(directory, Path(settings.source_path).name)
        path.write_bytes(gradebook.read_file(settings.source_digest))
        return Rubric(path)
