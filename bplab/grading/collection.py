"""Find the files that were handed in: in directories, through wildcards, and inside zip archives."""

import glob
import lzma
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bplab.i18n import _
from bplab.utils.notebooks import MAX_NOTEBOOK_BYTES
from bplab.utils.text import decode_text

MAX_ARCHIVE_DEPTH = 5
MAX_ARCHIVE_MEMBERS = 200_000  # in all archives together
MAX_EXTRACTED_BYTES = 5_000_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
UNSUPPORTED_ARCHIVE = re.compile(r"\.(rar|7z|tar(?:\.\w+)?|tgz|gz|bz2|xz|zst|zipx)$", re.IGNORECASE)
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, ValueError)
UTF8_NAME_FLAG, ENCRYPTED_FLAG = 0x800, 0x1


@dataclass(frozen=True)
class Entry:
    file: str  # the path as the grade sheet shows it
    location: str  # the absolute path, through any archives
    path: Path | None = None  # where it can be read; None if it was not extracted
    error: str = ""  # why this notebook or archive cannot be read
    is_named: bool = False  # given on the command line

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def is_notebook(self) -> bool:
        return self.is_named or ".ipynb" in self.name.lower()


class Collector:
    """Lists files. Archive members are extracted under serial numbers, so their names decide no path."""

    def __init__(self, scratch_directory: Path):
        self.paths = (scratch_directory / f"member-{index}" for index in count())
        self.members_left, self.bytes_left = MAX_ARCHIVE_MEMBERS, MAX_EXTRACTED_BYTES

    def collect_entries(self, patterns: Iterable[Path]) -> list[Entry]:
        paths = {
            path.resolve(): is_named for pattern in patterns for path, is_named in _expand_pattern(pattern)
        }
        roots = [path if path.is_dir() else path.parent for path in paths]
        root = Path(os.path.commonpath(roots)) if len({path.drive for path in roots}) == 1 else None
        files = {file: False for path in paths if path.is_dir() for file in _list_files(path)}
        files |= {path: is_named for path, is_named in paths.items() if not path.is_dir()}
        entries = []
        for path, is_named in sorted(files.items()):
            file = (path.relative_to(root) if root else path).as_posix()
            found = self._open_entry(Entry(file, path.as_posix(), path, is_named=is_named), depth=0)
            if is_named and found and found[0].file == file and found[0].error:
                raise ValueError(found[0].error)
            entries += found
        return entries

    def _open_entry(self, entry: Entry, depth: int) -> list[Entry]:
        """Return the entry itself, or an archive's members."""
        try:
            if match := UNSUPPORTED_ARCHIVE.search(entry.name):
                message = _(
                    "{name} is a {type} archive, which is not supported: unpack it, or repack it as zip."
                )
                raise ValueError(message.format(name=entry.name, type=match[1].upper()))
            if entry.error or not entry.name.lower().endswith(".zip"):
                return [entry]
            if depth == MAX_ARCHIVE_DEPTH:
                message = _("{name} is inside {limit} other archives, which is the limit: unpack it.")
                raise ValueError(message.format(name=entry.name, limit=MAX_ARCHIVE_DEPTH))
            members = self._extract_members(entry)
        except ValueError as error:
            return [Entry(entry.file, entry.location, error=str(error))]
        return [found for member in members for found in self._open_entry(member, depth + 1)]

    def _extract_members(self, entry: Entry) -> list[Entry]:
        try:
            archive = zipfile.ZipFile(entry.path or "")
        except ZIP_ERRORS:
            message = _("{name} is corrupt or not a zip archive: unpack it, or repack it as zip.")
            raise ValueError(message.format(name=entry.name)) from None
        with archive:
            members = _name_members(archive.infolist())
            size = sum(member.file_size for name, member in members.items() if _is_needed(name, member))
            if len(members) > self.members_left or size > self.bytes_left:
                message = _("{name} takes the archives past {count:,} files or {size} GB: unpack it.")
                limits = {"count": MAX_ARCHIVE_MEMBERS, "size": MAX_EXTRACTED_BYTES // 10**9}
                raise ValueError(message.format(name=entry.name, **limits))
            self.members_left, self.bytes_left = self.members_left - len(members), self.bytes_left - size
            return [
                Entry(
                    f"{entry.file}/{name}",
                    f"{entry.location}/{name}",
                    *self._extract_member(archive, name, member),
                )
                for name, member in sorted(members.items())
            ]

    def _extract_member(
        self, archive: zipfile.ZipFile, name: str, member: zipfile.ZipInfo
    ) -> tuple[Path | None, str]:
        """Return the extracted file's path, or else an error if the member could have been a submission."""
        message = _("{name} is over {limit} MB: clear its outputs and save it again.")
        if _is_needed(name, member):
            path = next(self.paths)
            try:
                with archive.open(member) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)  # zipfile stops at the declared size
                return path, ""
            except ZIP_ERRORS:
                message = _("{name} is damaged, or compressed by an unsupported method: unpack its archive.")
            if member.flag_bits & ENCRYPTED_FLAG:
                message = _("{name} needs a password: unpack its archive.")
        is_submission = re.search(r"\.ipynb[^/]*$|\.zip$", name.lower())
        return None, message.format(
            name=name.rpartition("/")[2], limit=MAX_NOTEBOOK_BYTES // 10**6
        ) if is_submission else ""


def _expand_pattern(pattern: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each path, and whether it was named in full. Windows shells leave wildcards to the program."""
    pattern = pattern.expanduser()
    if pattern.exists():
        yield pattern, True
    elif matches := glob.glob(str(pattern).replace("[", "[[]"), recursive=True):
        yield from ((Path(match), False) for match in matches)
    else:
        raise FileNotFoundError(
            _("No file or directory matches {path}: check its name.").format(path=pattern)
        )


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "site-packages")


def _list_files(directory: Path) -> Iterator[Path]:
    for parent, directories, names in os.walk(directory):
        directories[:] = [name for name in directories if not _is_hidden(name)]
        yield from filter(Path.is_file, (Path(parent, name) for name in names if not _is_hidden(name)))


def _name_members(members: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    """Return the visible files by name. Windows writes names in its own code page, without saying which."""
    members_by_name: dict[str, zipfile.ZipInfo] = {}
    # In `filename`, Windows Python has turned GBK's byte 0x5C into a slash.
    unflagged = [member.orig_filename for member in members if not member.flag_bits & UTF8_NAME_FLAG]
    content = "//".join(unflagged).encode("cp437")
    text = decode_text(content)
    if "\u0100" <= max(text, default="") < "\u0800":  # short GBK names can be valid two-byte UTF-8
        text = content.decode("gbk", "replace")
    decoded_names = iter(text.split("//"))
    for index, member in enumerate(members):
        name = member.orig_filename if member.flag_bits & UTF8_NAME_FLAG else next(decoded_names)
        parts = [part for part in re.split(r"[/\\]", name) if part.strip(".")]
        if parts and not name.endswith(("/", "\\")) and not any(map(_is_hidden, parts)):
            name = "/".join(parts)
            members_by_name[f"{index}/{name}" if name in members_by_name else name] = member
    return members_by_name


def _is_needed(name: str, member: zipfile.ZipInfo) -> bool:
    name = name.lower().rpartition("/")[2]
    is_used = ".ipynb" in name or name.endswith((".py", *IMAGE_SUFFIXES))
    return name.endswith(".zip") or is_used and member.file_size <= MAX_NOTEBOOK_BYTES
