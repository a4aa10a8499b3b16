"""Maintain the gettext catalog, bplab/locale/zh/bplab.po. docs/development.md describes the workflow.

update   bring the catalog in line with the sources, and print what is left to translate
fill     read translations from standard input, each as "[key] text"
check    print each missing, stale or inconsistent entry
"""

import argparse
import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

import jinja2
import polib

from bplab.i18n.notebook_translation import CODE_MESSAGE, list_markdown_messages

ROOT = Path(__file__).parents[1]
SOURCE_PATTERNS = [
    *(f"bplab/**/*.{suffix}" for suffix in ("py", "html", "j2")),
    "notebooks/*.ipynb",
    "teacher/exercises.ipynb",
]
MARKER_FUNCTIONS = {"_", "N_", "tr"}
HEADER = {"Language": "zh", "MIME-Version": "1.0", "Content-Type": "text/plain; charset=UTF-8"}

FORMULA = re.compile(r"\$\$.+?\$\$|\$[^$]+\$", re.DOTALL)
# What a translation must keep. Each pattern's matches are removed before the next one is applied.
INVARIANTS = {
    "code spans": re.compile(r"`[^`]+`"),
    "formulas": FORMULA,
    "link targets": re.compile(r"\]\([^)]+\)"),
    "placeholders": re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[srd]\b"),
    "numbers": re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?"),
}
ITALIC_CHINESE = re.compile(r"(?<![*\\A-Za-z)])\*[^*\s]*[\u4e00-\u9fff][^*\n]*\*(?!\*)")
PREFERRED_TERMS = {
    "平台期": "平坦区",
    "前向计算": "前向传播",
    "初始连接权": "初始权值",
    "判决阈值": "判别阈值",
}
BOLD = re.compile(r"(.?)\*\*(.+?)\*\*(?=(.?))")


class Catalog:
    """The .po file of the project at `root`, and the messages of its code, templates and notebooks."""

    def __init__(self, root: Path = ROOT):
        self.path = root / "bplab" / "locale" / "zh" / "bplab.po"
        entries = polib.pofile(str(self.path), encoding="utf-8") if self.path.exists() else []
        self.entries = {entry.msgid: entry for entry in entries}
        self.sources: dict[str, str] = {}  # each message's first file
        self.required: set[str] = set()
        for pattern in SOURCE_PATTERNS:
            for source in sorted(root.glob(pattern)):
                for message, is_required in extract_messages(source):
                    self.sources.setdefault(message, source.relative_to(root).as_posix())
                    if is_required:
                        self.required.add(message)

    def update(self, translations: dict[str, str]) -> None:
        """Add new messages and drop stale ones. An edited message keeps its translation, marked fuzzy."""
        stale = {
            message: entry.msgstr for message, entry in self.entries.items() if message not in self.sources
        }
        file = polib.POFile(wrapwidth=0)
        file.metadata = HEADER
        for message, source in self.sources.items():
            if message in translations:
                entry = polib.POEntry(msgid=message, msgstr=translations[message])
            elif message in self.entries:
                entry = self.entries[message]
            elif message in self.required:
                previous = "".join(stale[match] for match in get_close_matches(message, stale, n=1))
                entry = polib.POEntry(msgid=message, msgstr=previous, flags=["fuzzy"] if previous else [])
            else:
                continue
            entry.occurrences = [(source, "")]
            file.append(entry)
        self.entries = {entry.msgid: entry for entry in file}
        self.path.write_text(str(file), encoding="utf-8", newline="\n")

    def find_errors(self) -> Iterator[str]:
        """Yield a line for each fault."""
        for message in self.entries.keys() - self.sources.keys():
            yield f"[{get_key(message)}] stale: {message[:60]!r}"
        for message in self.sources:
            if message in self.entries and self.entries[message].translated():
                errors = compare_translation(message, self.entries[message].msgstr)
            else:
                errors = ["missing"] if message in self.required else []
            yield from (f"[{get_key(message)}] {error}: {message[:60]!r}" for error in errors)


def extract_messages(source: Path) -> Iterator[tuple[str, bool]]:
    """Yield (message, whether it must be translated) for a module, a Jinja template or a notebook."""
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".ipynb":
        yield from _extract_notebook_messages(json.loads(text))
    elif source.suffix == ".py":
        tree = ast.parse(text)
        if any(getattr(node, "name", "") == "add_arguments" for node in tree.body):
            yield ast.get_docstring(tree, clean=False) or "", True  # a subcommand's help
        yield from ((message, True) for message in _extract_marked_strings(tree))
    else:
        for call in jinja2.Environment().parse(text).find_all(jinja2.nodes.Call):
            if getattr(call.node, "name", "") == "_" and isinstance(call.args[0], jinja2.nodes.Const):
                yield call.args[0].value, True


def _extract_marked_strings(tree: ast.AST) -> Iterator[str]:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if getattr(call.func, "id", getattr(call.func, "attr", "")) in MARKER_FUNCTIONS:
            if isinstance(call.args[0], ast.JoinedStr):
                raise ValueError(f"{ast.unparse(call)} translates an f-string: use .format on the result.")
            if isinstance(call.args[0], ast.Constant):
                yield str(call.args[0].value)


def _extract_notebook_messages(notebook: dict) -> Iterator[tuple[str, bool]]:
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            is_model_answer = (
                cell.get("metadata", {}).get("nbgrader", {}).get("solution")
            )  # catalogs are installed
            for message in [] if is_model_answer else list_markdown_messages(source):
                yield (
                    message,
                    bool(re.search(r"[A-Za-z]{2}", FORMULA.sub("", message)) or r"\text{" in message),
                )
        elif cell["cell_type"] == "code":
            if "nbgrader" in cell.get("metadata", {}) or "demo" in cell.get("metadata", {}).get("tags", []):
                yield from ((message, True) for message in CODE_MESSAGE.findall(source))  # the handout's
            tree = ast.parse(re.sub(r"^%.*", "", source, flags=re.MULTILINE))
            yield from ((message, True) for message in _extract_marked_strings(tree))
            for node in ast.walk(tree):  # any string or keyword may become a label of a table or a plot
                label = node.value if isinstance(node, ast.Constant) else getattr(node, "arg", None)
                if isinstance(label, str) and label:
                    yield label, False


def compare_translation(message: str, translation: str) -> list[str]:
    """Return each way in which `translation` breaks the markup or the `INVARIANTS` of `message`."""

    def normalize(text: str, kind: str) -> str:
        text = re.sub(r"\\text\{[^}]*\}|\s", "", text)
        return text.replace(",", "") if kind == "numbers" else text

    errors = [f"write {new} for {old}" for old, new in PREFERRED_TERMS.items() if old in translation]
    if ITALIC_CHINESE.search(re.sub(r"`[^`]*`|\$[^$]*\$|\*\*", "", translation)):
        errors.append("Chinese has no italics: use bold")
    for before, text, after in BOLD.findall(translation):
        # CommonMark, and so JupyterLab, shows asterisks that have punctuation inside and a letter outside.
        if any(out.isalnum() and not edge.isalnum() for edge, out in [(text[0], before), (text[-1], after)]):
            errors.append(f"**{text}** needs a space outside its asterisks")
    for kind, pattern in INVARIANTS.items():
        expected, actual = ({normalize(m, kind) for m in pattern.findall(t)} for t in (message, translation))
        if expected != actual:
            errors.append(
                f"{kind} differ, lost {sorted(expected - actual)}, added {sorted(actual - expected)}"
            )
        message, translation = pattern.sub(" ", message), pattern.sub(" ", translation)
    return errors


def get_key(message: str) -> str:
    """Return a short, stable name for `message`, so that a translator need not retype it."""
    return hashlib.sha256(message.encode()).hexdigest()[:5]


def parse_translations(text: str, catalog: Catalog) -> dict[str, str]:
    """Parse entries that start a line with "[key] ", or with "[=message] " for a message typed in full."""
    by_key = {get_key(message): message for message in catalog.sources}
    by_key |= {f"={message}": message for message in catalog.sources}
    parts = re.split(r"^\[([0-9a-f]{5}|=.+?)\] ", text, flags=re.MULTILINE)
    if unknown := [key for key in parts[1::2] if key not in by_key]:
        print(f"Skipped, since the sources have no such message: {unknown}", file=sys.stderr)
    translations = {}
    for key, translation in zip(parts[1::2], parts[2::2], strict=True):
        if key in by_key:
            message = by_key[key]
            translations[message] = translation.strip("\n") + ("\n" if message.endswith("\n") else "")
    return translations


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["update", "fill", "check"])
    action = parser.parse_args().action
    catalog = Catalog()
    if action != "check":
        catalog.update(
            parse_translations(sys.stdin.buffer.read().decode(), catalog) if action == "fill" else {}
        )
    if action == "update":
        for message, entry in catalog.entries.items():
            if not entry.translated():
                print(
                    f"[{get_key(message)}] {message}"
                    + (f"\n    (was: {entry.msgstr})" if entry.fuzzy else "")
                )
        return 0
    errors = list(catalog.find_errors())
    print("\n".join(errors) or "The catalog is complete.")
    return int(bool(errors))


if __name__ == "__main__":
    sys.exit(main())
