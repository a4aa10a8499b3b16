"""Decoding of users' text files, and the characters that no output can hold."""

import logging
import re

from bs4 import UnicodeDammit

from bplab.i18n import _

# The first encoding that fits every byte wins, after a byte order mark. Statistical detectors misread short
# GBK files, and long ones that repeat a few labels. GBK precedes Windows-1252, which fits almost any bytes.
ENCODINGS = {"utf-8": "UTF-8", "gb18030": "GBK", "cp1252": "Windows-1252"}
ENCODING_NAMES = ENCODINGS | {"utf-16le": "UTF-16", "utf-16be": "UTF-16"}
# The XML of a Word file or a workbook cannot hold these.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # a failure is raised, not logged


def decode_bytes(content: bytes) -> tuple[str, str]:
    """Return a file's text without a byte order mark, and its encoding: a value of ENCODING_NAMES."""
    result = UnicodeDammit(content, user_encodings=ENCODINGS)
    text = result.unicode_markup or ""
    codec = result.original_encoding or ""
    if text and (result.contains_replacement_characters or codec not in ENCODING_NAMES):
        raise ValueError(_("The file is not text in UTF-8, UTF-16, GBK or Windows-1252: save it as UTF-8."))
    return text, ENCODING_NAMES.get(codec, "UTF-8")


def decode_text(content: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16, GBK or Windows-1252."""
    return decode_bytes(content)[0]
