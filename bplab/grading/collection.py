"""Find the files that were handed in: in directories, through wildcards, and inside zip archives."""

import lzma
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path

from bplab.i18n import _
from bplab.utils.files import expand_pattern
from bplab.utils.text import decode_text

MAX_ARCHIVE_DEPTH = 5
MAX_ARCHIVE_MEMBERS = 200_000  # in all archives together
MAX_EXTRACTED_BYTES = 5_000_000_000
UNSUPPORTED_ARCHIVE = re.compile(r"\.(rar|7z|tar(?:\.\w+)?|tgz|gz|bz2|xz|zst|zipx)$", re.IGNORECASE)
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, ValueError)
INVALID_CHARACTER = re.compile(r'[\x00-\x1f<>:"|?*]')  # in a file name on Windows
UTF8_NAME_FLAG = 0x800


@dataclass(frozen=True)
class CollectedFile:
    file: str  # the path as the grade sheet shows it
    location: str  # the absolute path, through any archives
    path: Path  # where it can be read, unless there is an error
    error: str = ""
    is_named: bool = False  # given on the command line

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2]


class Collector:
    """Lists files. Archive members are extracted under serial numbers, so their names decide no path."""

    def __init__(self, scratch_directory: Path):
        self.paths = (scratch_directory / f"member-{index}" for index in count())
        self.members_left, self.bytes_left = MAX_ARCHIVE_MEMBERS, MAX_EXTRACTED_BYTES
        self.skipped_paths: list[str] = []  # links that lead elsewhere, and directories that cannot be read

    def collect_files(self, patterns: list[Path]) -> list[CollectedFile]:
        paths = {
            Path(os.path.abspath(path)): path.name == pattern.name
            for pattern in patterns
            for path in expand_pattern(pattern)
        }
        if len(paths) == len(patterns) == 1 and patterns[0].exists():  # a sole argument is the teacher's own
            paths = {patterns[0].resolve(): True}
        roots = [path if os.path.isdir(path) else path.parent for path in paths]
        root = Path(os.path.commonpath(roots)) if len({path.drive for path in roots}) == 1 else None
        files = []
        for path in sorted({file for argument in paths for file in self._list_files(argument, root)}):
            file = (path.relative_to(root) if root else path).as_posix()
            location = path.resolve().as_posix()
            found = self._open_file(CollectedFile(file, location, path, is_named=paths.get(path, False)))
            if found and found[0].is_named and found[0].error:
                raise ValueError(found[0].error)
            files += found
        return files

    def _list_files(self, path: Path, root: Path | None) -> Iterator[Path]:
        """Below `root`, a link is followed only to a file within the link's own directory."""
        try:
            for link in filter(Path.is_symlink, takewhile(lambda part: part != root, [path, *path.parents])):
                if not (link.is_file() and link.parent.resolve() in link.resolve().parents):
                    raise PermissionError
            if path.is_file():
                yield path
            for child in path.iterdir() if path.is_dir() else []:
                yield from [] if _is_hidden(child.name) else self._list_files(child, path)
        except OSError:
            self.skipped_paths.append(str(path))

    def _open_file(self, file: CollectedFile, depth: int = 0) -> list[CollectedFile]:
        """Return the file itself, or an archive's members."""
        try:
            if match := UNSUPPORTED_ARCHIVE.search(file.name):
                message = _(
                    "{name} is a {type} archive, which is not supported: unpack it, or repack it as zip."
                )
                raise ValueError(message.format(name=file.name, type=match[1].upper()))
            if file.error or not file.name.lower().endswith(".zip"):
                return [file]
            members = list(self._extract_members(file, depth))
        except ValueError as error:
            return [replace(file, error=str(error))]
        return [found for member in members for found in self._open_file(member, depth + 1)]

    def _extract_members(self, file: CollectedFile, depth: int) -> Iterator[CollectedFile]:
        try:
            archive = zipfile.ZipFile(file.path)
        except ZIP_ERRORS:
            message = _("{name} is corrupt or not a zip archive: unpack it, or repack it as zip.")
            raise ValueError(message.format(name=file.name)) from None
        with archive:
            members = _name_members(archive.infolist())
            size = sum(member.file_size for member in members.values())
            if depth == MAX_ARCHIVE_DEPTH or len(members) > self.members_left or size > self.bytes_left:
                message = _("{name} is nested too deeply, or the archives are too large in all: unpack it.")
                raise ValueError(message.format(name=file.name))
            self.members_left -= len(members)
            self.bytes_left -= size
            for name, member in sorted(members.items()):
                extracted = CollectedFile(f"{file.file}/{name}", f"{file.location}/{name}", next(self.paths))
                try:
                    with archive.open(member) as source, extracted.path.open("wb") as target:
                        shutil.copyfileobj(source, target)  # zipfile stops at the declared size
                except ZIP_ERRORS:
                    message = _(
                        "{name} is damaged, needs a password, or has an unsupported compression: unpack it."
                    )
                    extracted = replace(extracted, error=message.format(name=extracted.name))
                yield extracted


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__", "site-packages")


def _name_members(members: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    """Return the visible files by name. Windows writes names in its own code page, without saying which."""
    # In `filename`, Windows Python has turned GBK's byte 0x5C into a slash.
    unflagged_names = [member.orig_filename for member in members if not member.flag_bits & UTF8_NAME_FLAG]
    content = "\n".join(name.replace("\n", " ") for name in unflagged_names).encode("cp437")
    text = decode_text(content)
    if "\u0100" <= max(text, default="") < "\u0800":  # a few short GBK names can be valid two-byte UTF-8
        text = content.decode("gbk", "replace")
    decoded_names = iter(text.split("\n"))
    members_by_name: dict[str, zipfile.ZipInfo] = {}
    for index, member in enumerate(members):
        name = member.orig_filename if member.flag_bits & UTF8_NAME_FLAG else next(decoded_names, "")
        parts = [part for part in re.split(r"[/\\]", INVALID_CHARACTER.sub("_", name)) if part.strip(". ")]
        parts = [part.encode(errors="replace")[-200:].decode(errors="ignore") for part in parts]
        if parts and not name.endswith(("/", "\\")) and not any(map(_is_hidden, parts)):
            name = "/".join(parts)
            members_by_name[f"{index}/{name}" if name in members_by_name else name] = member
    return members_by_name
