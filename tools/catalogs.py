"""Maintain the gettext catalogs in bplab/locale/zh. docs/development.md describes the workflow.

update NAME   bring a catalog in line with its sources, and print what is left to translate
fill NAME     read translations from standard input, each as "[key] text"
check [NAME]  print each missing, stale or inconsistent entry
"""

import argparse
import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import jinja2
import polib

from bplab.i18n.notebook_translation import CODE_MESSAGE, list_markdown_messages

ROOT = Path(__file__).parents[1]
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
BOLD = re.compile(r"(.?)\*\*(.+?)\*\*(?=(.?))")


@dataclass
class Catalog:
    """A .po file and the source files whose messages it holds."""

    path: Path
    sources: list[Path]

    @cached_property
    def messages(self) -> dict[str, bool]:
        """Return {message: whether it must be translated}, in the order of the sources."""
        messages: dict[str, bool] = {}
        for source in self.sources:
            for message, is_required in extract_messages(source):
                messages[message] = is_required or messages.get(message, False)
        return messages

    def read_entries(self) -> dict[str, polib.POEntry]:
        entries = polib.pofile(str(self.path), encoding="utf-8") if self.path.exists() else []
        return {entry.msgid: entry for entry in entries}

    def read_translations(self) -> dict[str, str]:
        return {message: entry.msgstr for message, entry in self.read_entries().items() if entry.translated()}

    def update(self, translations: dict[str, str]) -> None:
        """Add new messages and drop stale ones. An edited message keeps its translation, marked fuzzy."""
        entries = self.read_entries()
        stale = {message: entry.msgstr for message, entry in entries.items() if message not in self.messages}
        file = polib.POFile(wrapwidth=0)
        file.metadata = HEADER
        for message, is_required in self.messages.items():
            if message in translations:
                file.append(polib.POEntry(msgid=message, msgstr=translations[message]))
            elif message in entries:
                file.append(entries[message])
            elif is_required:
                previous = "".join(stale[match] for match in get_close_matches(message, stale, n=1))
                file.append(polib.POEntry(msgid=message, msgstr=previous, flags=["fuzzy"] * bool(previous)))
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(str(file), encoding="utf-8", newline="\n")

    def find_errors(self, sibling_translations: dict[str, str]) -> Iterator[str]:
        """Yield a line for each fault. A message that siblings share must have one translation."""
        translations = self.read_translations()
        for message in self.read_entries().keys() - self.messages.keys():
            yield f"[{get_key(message)}] stale: {message[:60]!r}"
        for message, is_required in self.messages.items():
            if message not in translations:
                errors = ["missing"] * is_required
            else:
                errors = compare_translation(message, translations[message])
                if sibling_translations.get(message, translations[message]) != translations[message]:
                    errors.append(f"another catalog has {sibling_translations[message]!r}")
            yield from (f"[{get_key(message)}] {error}: {message[:60]!r}" for error in errors)


def find_catalogs(root: Path = ROOT) -> dict[str, Catalog]:
    """Return the catalogs by name: one for each package and notebook, and each module that has a .po file."""
    directory, package = root / "bplab" / "locale" / "zh", root / "bplab"
    catalogs: dict[str, Catalog] = {}
    for source in sorted(path for suffix in ("py", "html", "j2") for path in package.rglob(f"*.{suffix}")):
        parts = source.relative_to(package).with_suffix("").parts
        name = ".".join(parts) if (directory / f"{'.'.join(parts)}.po").exists() else parts[0]
        catalogs.setdefault(name, Catalog(directory / f"{name}.po", [])).sources.append(source)
    for pattern in ("notebooks/*.ipynb", "teacher/*.ipynb"):
        for source in sorted(set(root.glob(pattern)) - set(root.glob("teacher/*.zh.ipynb"))):
            name = f"teacher-{source.stem}" if source.parent.name == "teacher" else source.stem
            catalogs[name] = Catalog(directory / "notebooks" / f"{name}.po", [source])
    return catalogs


def read_sibling_translations(catalog: Catalog) -> dict[str, str]:
    """Return the translations of the other catalogs in the same directory, which are searched together."""
    siblings = [
        Catalog(path, []) for path in sorted(catalog.path.parent.glob("*.po")) if path != catalog.path
    ]
    return {message: text for sibling in siblings for message, text in sibling.read_translations().items()}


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

    errors = []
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
    by_key = {get_key(message): message for message in catalog.messages}
    by_key |= {f"={message}": message for message in catalog.messages}
    parts = re.split(r"^\[([0-9a-f]{5}|=.+?)\] ", text, flags=re.MULTILINE)
    if unknown := [key for key in parts[1::2] if key not in by_key]:
        print(f"Skipped, since the sources have no such message: {unknown}", file=sys.stderr)
    translations = {}
    for key, translation in zip(parts[1::2], parts[2::2], strict=True):
        if key in by_key:
            message = by_key[key]
            translations[message] = translation.strip("\n") + "\n" * message.endswith("\n")
    return translations


def main() -> int:
    catalogs = find_catalogs()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["update", "fill", "check"])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(catalogs))
    args = parser.parse_args()
    if set(args.names) - set(catalogs) or (args.action == "fill" and len(args.names) != 1):
        parser.error(f"NAME must be one of {', '.join(catalogs)}")
    error_count = 0
    for name in args.names or catalogs:
        catalog = catalogs[name]
        shared = read_sibling_translations(catalog)
        if args.action != "check" and (catalog.messages or catalog.path.exists()):
            translations = {
                message: text for message, text in shared.items() if catalog.messages.get(message)
            }
            translations |= catalog.read_translations()
            if args.action == "fill":
                translations |= parse_translations(sys.stdin.buffer.read().decode(), catalog)
            catalog.update(translations)
        if args.action == "update":
            for message, entry in catalog.read_entries().items():
                if not entry.translated():
                    print(f"[{get_key(message)}] {message}" + f"\n    (was: {entry.msgstr})" * entry.fuzzy)
        else:
            for error in catalog.find_errors(shared):
                print(f"{name}: {error}")
                error_count += 1
    return int(error_count > 0)


if __name__ == "__main__":
    sys.exit(main())
