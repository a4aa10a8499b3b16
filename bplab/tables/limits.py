"""Size limits of a table's file, which bound the reader's time and memory."""

from bplab.i18n import _

MAX_BYTES = 100_000_000
MAX_FILE_CELLS = 20_000_000
MAX_COLUMNS = 2_000
MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 1_000_000


def check_limit(size: int, limit: int, unit: str) -> None:
    """Raise ValueError if `size` exceeds `limit`. `unit` is a translated plural noun."""
    if size > limit:
        message = _("The file exceeds the limit of {limit:,} {unit}: use a part of the table.")
        raise ValueError(message.format(limit=limit, unit=unit))
