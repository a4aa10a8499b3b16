"""Find answers that share unusual code or prose, by winnowed fingerprints of their tokens, as MOSS does."""

import builtins
import keyword
import re
import zlib
from collections import defaultdict
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from copydetect.utils import get_document_fingerprints

from bplab.exercises.source import read_published
from bplab.grading.records import REPORT, Student
from bplab.grading.reports import list_template_texts
from bplab.grading.rubric import Rubric

RESERVED_NAMES = {*keyword.kwlist, *dir(builtins)} - {"id", "input", "sum", "min", "max", "_"}
CODE_TOKEN = re.compile(r'''#.*|"""[\s\S]*?"""|"[^"\n]*"|'[^'\n]*'|\d[\d_.]*|\w+|\S''')
PROSE_TOKEN = re.compile(r"\$\$?[^$]+\$\$?|[a-z0-9]+|[\u4e00-\u9fff]")

Passages = dict[str, set[int]]  # fingerprints by text
# The passages of two students side by side. None stands for the published solutions.
SimilarPairs = dict[tuple[Student, Student | None], list[tuple[str, str]]]


class Thresholds(NamedTuple):
    gram_length: int  # tokens in one fingerprint
    window: int  # winnowing keeps about 2 / (window + 1) fingerprints for each token
    min_size: int  # a passage with fewer fingerprints is a short formula
    min_share: float  # of a passage's fingerprints, that the other submission must have
    min_evidence: float  # shared unusual fingerprints, in all such passages together
    min_published_share: float = 1
    min_published_evidence: float = 0


THRESHOLDS = {
    "code": Thresholds(15, 4, 18, 0.6, 20, 0.8, 60),
    "prose": Thresholds(6, 2, 8, 0.3, 10, 0.3, 10),
    REPORT: Thresholds(8, 2, 12, 0.5, 20),
}


@cache  # the marking view compares the class again after each decision
def compute_fingerprints(text: str, kind: str) -> set[int]:
    """Return hashes that ignore layout and, in code, comments, strings and the names of variables."""
    tokens = _tokenize_code(text) if kind == "code" else _tokenize_prose(text)
    # A tuple of integers, unlike a string, has the same hash in every process.
    document = tuple(zlib.crc32(token.encode(errors="replace")) for token in tokens)
    gram_length, window = THRESHOLDS[kind][:2]
    return set(map(int, get_document_fingerprints(document, gram_length, window)[0]))


def find_similar_pairs(students: list[Student], rubric: Rubric) -> SimilarPairs:
    """Return the submissions that are like each other, or like the published solutions."""
    pairs: SimilarPairs = {}
    for kind in THRESHOLDS:
        given_texts = list_template_texts() if kind == REPORT else rubric.known_texts
        given = set(chain(*(compute_fingerprints(text, kind) for text in given_texts)))
        passages = {student: _index_passages(student, kind, given) for student in students}
        matches = _find_matches(passages, kind, set(read_published().get(kind, [])) - given)
        for (student, other), texts in matches.items():
            if other and (other, student) in pairs:
                pairs[other, student] += [] if (other, student) in matches else [pair[::-1] for pair in texts]
            else:
                pairs.setdefault((student, other), []).extend(texts)
    return pairs


def _index_passages(student: Student, kind: str, given: set[int]) -> Passages:
    """Leave out a passage that is mostly the handout's, such as the repaired program."""
    texts = student.get_submission(kind).passages.get(kind, [])
    passages = {text: compute_fingerprints(text, kind) for text in texts}
    return {text: own for text, every in passages.items() if 2 * len(own := every - given) > len(every)}


def _find_matches(passages: dict[Student, Passages], kind: str, published: set[int]) -> SimilarPairs:
    thresholds = THRESHOLDS[kind]
    united = {student: set(chain(*passages[student].values())) for student in passages}
    owners = defaultdict(list)
    for student in passages:
        for fingerprint in united[student] - published:
            owners[fingerprint].append(student)
    # An exercise has usual answers, which half of a class may share. A report has none.
    author_count = sum(map(bool, passages.values()))
    max_owners = author_count if kind == REPORT else min(30, max(5, (author_count - 1) // 2))
    evidence: dict[tuple[Student, Student | None], float] = defaultdict(float)  # 1 is enough
    matches: SimilarPairs = defaultdict(list)
    for student in passages:
        for text, own in passages[student].items():
            if len(own) < thresholds.min_size:
                continue
            weights: dict[Student, float] = defaultdict(float)  # less, the more students share a fingerprint
            for sharers in map(owners.__getitem__, own):
                for other in sharers if 1 < len(sharers) <= max_owners else []:
                    weights[other] += (len(sharers) - 1) ** -0.5
            for other, weight in weights.items():
                if other is not student and len(own & united[other]) >= thresholds.min_share * len(own):
                    evidence[student, other] += weight / thresholds.min_evidence
                    counterpart, _ = max(passages[other].items(), key=lambda passage: len(own & passage[1]))
                    matches[student, other].append((text, counterpart))
            if len(own & published) >= thresholds.min_published_share * len(own):
                evidence[student, None] += len(own & published) / thresholds.min_published_evidence
                matches[student, None].append((text, ""))
    return {pair: texts for pair, texts in matches.items() if round(evidence[pair], 6) >= 1}


def _tokenize_code(text: str) -> list[str]:
    tokens = [token for token in CODE_TOKEN.findall(text) if not token.startswith(("#", '"""'))]
    normalized = []
    for previous, token in pairwise(["", *tokens]):
        is_variable = token.isidentifier() and previous != "." and token not in RESERVED_NAMES
        normalized.append("name" if is_variable else "string" if token[0] in "\"'" else token)
    return normalized


def _tokenize_prose(text: str) -> list[str]:
    """Return words, Chinese characters, and the sides of equations."""
    text = re.sub(r"!\[[^\]]*\]\([^)]*\)?", "", text.casefold())  # every pasted image has the same link
    return [side for token in PROSE_TOKEN.findall(text) for side in re.sub(r"[\s${}]", "", token).split("=")]
