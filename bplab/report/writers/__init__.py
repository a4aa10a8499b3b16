"""An encoder for each format, and the check that a report overwrites nothing but an unedited earlier one."""

import logging
import os
from collections.abc import Callable
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from bplab.i18n import _
from bplab.report.document import ReportDocument
from bplab.utils.files import check_file_is_writable

WRITER_MODULES = {".html": "html", ".htm": "html", ".docx": "word", ".pdf": "pdf"}
# Within the last 100 bytes of a Word or PDF file. Saving from an editor drops it, or appends to the file.
BINARY_SIGNATURE = b"%bplab report\n"


def load_encoder(path: Path) -> Callable[[ReportDocument], bytes]:
    """Return the function that encodes a report for `path`, if it can run and `path` can be written."""
    check_output_path(path)
    module_name = WRITER_MODULES[path.suffix.lower()]
    if module_name != "html":
        if not all(map(find_spec, ["pypandoc", "typst", "docx"])):
            raise ValueError(_('Word and PDF need more packages: pip install "bplab[export]"'))
        logging.getLogger("pypandoc").disabled = True  # it logs a traceback for each pandoc that it skips
        import_module("pypandoc").get_pandoc_path()  # it raises OSError if no pandoc starts
    return import_module(f"{__name__}.{module_name}").encode_report


def sign_html(content: bytes) -> bytes:
    """Append the digest of `content`, by which `check_output_path` detects an edit."""
    return content + f"<!-- bplab report {sha256(content).hexdigest()} -->".encode()


def check_output_path(path: Path) -> None:
    """Raise an error if a report cannot be written to `path`, or would destroy the user's work there."""
    if path.is_dir() or path.suffix.lower() not in WRITER_MODULES:
        raise ValueError(_("--out must be a .html, .docx or .pdf file, got {path}.").format(path=path))
    if not os.access(directory := path.resolve().parent, os.W_OK) or not directory.is_dir():
        message = _("Cannot write in {path}: create that directory, or choose another --out.")
        raise ValueError(message.format(path=path.parent))
    check_file_is_writable(path)
    content = path.read_bytes() if path.exists() else b""
    is_unedited = BINARY_SIGNATURE in content[-100:] or content == sign_html(content.rpartition(b"<!--")[0])
    if content and not is_unedited:
        message = _("{path} exists and is not an unedited bplab report: rename it, and export again.")
        raise FileExistsError(message.format(path=path))
