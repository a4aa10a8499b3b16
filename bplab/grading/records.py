"""What the gradebook stores."""

import secrets
from dataclasses import dataclass, field

from bplab.grading.autograder.marking import AutogradeResult

EXERCISES = "exercises"  # the kind of an exercise notebook; a report's kind is its suffix
REPORT = "report"  # the id of the lab report among the items
REPORT_KINDS = [".ipynb", ".docx", ".pdf"]  # of those handed in together, the last is marked
IGNORED_ID = "-"  # the id of a row that the teacher has set aside

Cells = dict[str, str]  # by column


def create_key() -> str:
    return f"k{secrets.token_hex(4)}"  # the letter keeps a spreadsheet from reading a number


@dataclass(eq=False)
class Submission:
    file: str  # the path as the grade sheet shows it
    location: str = ""  # the absolute path, through any archives
    digest: str = ""
    kind: str = EXERCISES
    batch: int = 0  # the number of the command that brought it
    directory: dict[str, str] = field(default_factory=dict)  # the student's files: digests by relative path
    relative_path: str = ""  # of this file in `directory`
    claimed_id: str = ""  # as written in the file
    claimed_name: str = ""
    assigned_id: str = ""  # from the teacher, or from the path
    marked_with: str = ""  # the settings that `result` depends on
    error: str = ""  # why it cannot be read
    result: AutogradeResult = field(default_factory=AutogradeResult)
    written_html: dict[str, str] = field(default_factory=dict)  # sanitized; "" holds the unattributed prose
    answer_digests: dict[str, str] = field(default_factory=dict)  # by item id
    passages: dict[str, list[str]] = field(default_factory=dict)  # by kind, for the similarity check
    key: str = field(default_factory=create_key)

    @property
    def has_work(self) -> bool:
        """False for an untouched handout or template, and for an unreadable file."""
        return bool(self.claimed_id or any(self.passages.values()))


@dataclass
class Assessment:
    """What goes with a teacher's mark for one item."""

    answer_digest: str = ""  # of the answer that was marked
    shares: dict[str, float] = field(default_factory=dict)  # of each criterion's points, by its index
    comment: str = ""


@dataclass(eq=False)
class Student:
    """One row of the sheet. A row with a file and no id waits for the teacher to assign it."""

    student_id: str = ""
    entries: Cells = field(default_factory=dict)  # the teacher's; of `notes`, only the teacher's part
    assessments: dict[str, Assessment] = field(default_factory=dict)  # by item id
    submissions: list[Submission] = field(default_factory=list)  # superseded ones too
    key: str = field(default_factory=create_key)

    @property
    def is_unassigned(self) -> bool:
        return bool(self.submissions) and not self.student_id

    def list_current_submissions(self) -> list[Submission]:
        """Return the latest submission of each kind: the exercises, then the reports, newest first."""
        latest = {file.kind: file for file in sorted(self.submissions, key=lambda f: (f.has_work, f.batch))}
        reports = [latest[kind] for kind in reversed(REPORT_KINDS) if kind in latest]
        exercises = [latest[EXERCISES]] if EXERCISES in latest else []
        return exercises + sorted(reports, key=lambda file: -file.batch)

    def get_submission(self, item_id: str = "") -> Submission:
        """Return the submission that answers the item, or an empty one."""
        for submission in self.list_current_submissions():
            if (submission.kind != EXERCISES) == (item_id == REPORT):
                return submission
        return Submission("", key="")

    def get_mark(self, item_id: str) -> str:
        """Return the teacher's mark, or else the grader's, or "" if there is neither."""
        mark = self.get_submission(item_id).result.marks.get(item_id)
        return self.entries.get(item_id, "" if mark is None else f"{mark:g}")

    def get_answer_digest(self, item_id: str) -> str:
        return self.get_submission(item_id).answer_digests.get(item_id, "")

    def get_assessment(self, item_id: str) -> Assessment:
        return self.assessments.get(item_id, Assessment())

    def needs_mark(self, item_id: str) -> bool:
        return (
            not self.get_mark(item_id)
            or self.has_outdated_mark(item_id)
            or bool(self.get_review_reason(item_id))
        )

    def has_outdated_mark(self, item_id: str) -> bool:
        marked_digest = self.get_assessment(item_id).answer_digest
        return item_id in self.entries and marked_digest not in ("", self.get_answer_digest(item_id))

    def get_review_reason(self, item_id: str) -> str:
        """Return why the grader's mark is in doubt, until the teacher gives one."""
        return "" if item_id in self.entries else self.get_submission().result.review_reasons.get(item_id, "")


@dataclass
class GradebookSettings:
    source_path: str = ""  # given as --exercises
    source_digest: str = ""
    seconds: float = 10
    megabytes: float = 1000
    report_weight: float = 0.5
    batch: int = 0
    points: dict[str, float] = field(default_factory=dict)  # by item id, in order
    criteria: dict[str, list[tuple[str, float]]] = field(default_factory=dict)  # text and points, by item id
    roster: dict[str, Cells] = field(default_factory=dict)  # by id key; each has `student_id` and `name`
    columns: list[str] = field(default_factory=list)  # of the sheet, in the teacher's order
    sheet_names: list[str] = field(default_factory=list)  # those that were exported
