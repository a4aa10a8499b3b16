"""Decoding of users' text files."""

import logging
from typing import NamedTuple

from bs4 import UnicodeDammit

from bplab.i18n import _

# The first encoding that fits every byte wins, after a byte order mark. Statistical detectors misread short
# GBK files, and long ones that repeat a few labels. GBK precedes Windows-1252, which fits almost any bytes.
# GB2312 is the common characters of GBK. Text that needs the rest may be Windows-1252, as M黮ler is.
ENCODINGS = {"utf-8": "UTF-8", "gb2312": "GBK", "gb18030": "GBK", "cp1252": "Windows-1252"}
ENCODING_NAMES = ENCODINGS | {"utf-16le": "UTF-16", "utf-16be": "UTF-16"}

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # a failure is raised, not logged


class DecodedText(NamedTuple):
    text: str
    encoding: str  # a value of ENCODING_NAMES
    is_ambiguous: bool  # it was read as GBK, but may be Windows-1252


def decode_bytes(content: bytes) -> DecodedText:
    """Decode a file in UTF-8, UTF-16, GBK or Windows-1252. The text has no byte order mark."""
    result = UnicodeDammit(content, user_encodings=ENCODINGS)
    text, codec = result.unicode_markup or "", result.original_encoding or ""
    if text and (result.contains_replacement_characters or codec not in ENCODING_NAMES):
        raise ValueError(_("The file is not text in UTF-8, UTF-16, GBK or Windows-1252: save it as UTF-8."))
    if codec == "gb2312":  # Python's codec differs from GBK in the middle dot and the dash alone
        text = text.replace("\u30fb", "\xb7").replace("\u2015", "\u2014")
    return DecodedText(text, ENCODING_NAMES.get(codec, "UTF-8"), codec == "gb18030")


def decode_text(content: bytes) -> str:
    """Return the text that `decode_bytes` finds."""
    return decode_bytes(content).text
