"""Vectorized scans of delimited text. A mask has one bit for each byte, packed into 64-bit words."""

import numpy as np

from bplab.i18n import _
from bplab.tables.limits import MAX_LINES, check_limit

BLOCK_SIZE = 2**18  # bytes that are compared at a time, so that the temporary arrays stay in the cache


def find_line_offsets(content: bytes) -> np.ndarray:
    """Return 0, and the offset after each newline."""
    codes, offsets, line_count = np.frombuffer(content, np.uint8), [np.zeros(1, int)], 0
    unit = _("lines")
    for start in range(0, len(codes), BLOCK_SIZE):
        offsets.append(np.flatnonzero(codes[start : start + BLOCK_SIZE] == ord("\n")) + start + 1)
        line_count += len(offsets[-1])
        check_limit(line_count, MAX_LINES, unit)
    return np.concatenate(offsets)


def count_cells(content: bytes, offsets: np.ndarray, separator: str) -> np.ndarray:
    """Return each line's cell count, or -1 if its quotes are irregular. Spaces separate in runs."""
    if separator == " ":
        is_blank = _create_mask(content, " \r\n")
        is_cell_end = is_blank & _shift_mask(~is_blank)
    else:
        is_cell_end = _create_mask(content, separator + "\n")
    counts = _count_between(is_cell_end, offsets)
    if b'"' not in content:
        return counts
    is_quote = _create_mask(content, '"')
    is_irregular = _count_between(is_quote, offsets) % 2 == 1
    newlines = offsets[1:][is_irregular] - 1  # these close the quote, so that it affects no other line
    np.bitwise_or.at(is_quote.view(np.uint8), newlines // 8, (1 << newlines % 8).astype(np.uint8))
    is_quoted = _accumulate_parity(is_quote)
    quoted_counts = _count_between(is_cell_end & is_quoted, offsets)
    if quoted_counts.any():  # a quote inside a cell, as in 5" nail, protects no separator
        is_stray = is_quote & is_quoted & _shift_mask(~(_create_mask(content, separator + "\n") | is_quote))
        is_irregular |= (quoted_counts > 0) & (_count_between(is_stray, offsets) > 0)
    return np.where(is_irregular, -1, counts - quoted_counts)


def count_characters(content: bytes, character: str, start: int, end: int) -> int:
    """Return how often `character` occurs in `content[start:end]`, several times faster than bytes.count."""
    return int(_count_between(_create_mask(content, character), np.array([start, end]))[0])


def has_pair(content: bytes, first: str, second: str) -> bool:
    """Return whether a character of `first` directly precedes a character of `second`."""
    if not all(any(code in content for code in characters.encode()) for characters in (first, second)):
        return False
    return bool((_shift_mask(_create_mask(content, first)) & _create_mask(content, second)).any())


def _create_mask(content: bytes, characters: str) -> np.ndarray:
    """Return the mask of the bytes that are among the ASCII `characters`. It ends in at least one 0."""
    codes, mask = np.frombuffer(content, np.uint8), np.zeros(len(content) // 64 + 1, "<u8")
    for start in range(0, len(codes), BLOCK_SIZE):
        for code in characters.encode():
            bits = np.packbits(codes[start : start + BLOCK_SIZE] == code, bitorder="little")
            mask.view(np.uint8)[start // 8 :][: len(bits)] |= bits
    return mask


def _shift_mask(mask: np.ndarray) -> np.ndarray:
    """Return the mask of the bytes that follow those of `mask`."""
    shifted = mask << 1
    shifted[1:] |= mask[:-1] >> 63
    return shifted


def _accumulate_parity(mask: np.ndarray) -> np.ndarray:
    """Return the mask of the bytes up to which `mask` has an odd number of bits."""
    for shift in (1, 2, 4, 8, 16, 32):
        mask = mask ^ (mask << shift)
    mask[1:] ^= -np.bitwise_xor.accumulate(mask[:-1] >> 63)  # -1 has every bit set
    return mask


def _count_between(mask: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    word_indices, bit_indices = offsets // 64, (offsets % 64).astype(np.uint64)
    totals = np.bitwise_count(mask).cumsum(dtype=np.int32)
    return np.diff(totals[word_indices] - np.bitwise_count(mask[word_indices] >> bit_indices))
