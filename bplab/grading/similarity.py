"""Find answers that share unusual code or prose, by winnowed fingerprints of their tokens, as MOSS does."""

import builtins
import keyword
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, pairwise

from copydetect.utils import get_document_fingerprints

from bplab.exercises.source import read_published
from bplab.grading.rows import Row
from bplab.grading.rubric import Rubric
from bplab.i18n import _

MAX_SHARERS = 30  # a fingerprint is usual if more students have it, or half of the class
MAX_NAMED_ROWS = 5  # in one row's notes
RESERVED_NAMES = {*keyword.kwlist, *dir(builtins)} - {"id", "input", "sum", "min", "max", "_"}
CODE_TOKEN = re.compile(r'''#.*|"""[\s\S]*?"""|"[^"\n]*"|'[^'\n]*'|\d[\d_.]*|\w+|\S''')
PROSE_TOKEN = re.compile(r"\$\$?[^$]+\$\$?|[a-z0-9]+|[\u4e00-\u9fff]")


@dataclass(frozen=True)
class Thresholds:
    """Winnowing keeps about 2 / (window + 1) fingerprints for each token."""

    gram_length: int  # tokens in one fingerprint
    window: int
    min_size: int  # a passage with fewer fingerprints is a short formula
    min_share: float  # of a passage's fingerprints, that the other submission must have
    min_evidence: float  # shared unusual fingerprints, in all such passages together
    min_published_share: float
    min_published_evidence: float


THRESHOLDS = {"code": Thresholds(15, 4, 18, 0.6, 20, 0.8, 60), "prose": Thresholds(6, 2, 8, 0.3, 10, 0.3, 10)}


@dataclass
class SimilarPair:
    first: Row
    second: Row | None  # None: the published solutions
    passages: list[tuple[str, str]] = field(default_factory=list)  # side by side


def compute_fingerprints(text: str, kind: str) -> set[int]:
    """Return hashes that ignore layout and, in code, comments, strings and the names of variables."""
    tokens = _tokenize_code(text) if kind == "code" else _tokenize_prose(text)
    # A tuple of integers, unlike a string, has the same hash in every process.
    document, thresholds = (
        tuple(zlib.crc32(token.encode(errors="replace")) for token in tokens),
        THRESHOLDS[kind],
    )
    return set(map(int, get_document_fingerprints(document, thresholds.gram_length, thresholds.window)[0]))


def find_similar_pairs(rows: list[Row], rubric: Rubric) -> list[SimilarPair]:
    """Return the submissions that are like each other, or like the published solutions."""
    pairs: dict[tuple[Row, Row | None], SimilarPair] = {}
    for kind in THRESHOLDS:
        index = FingerprintIndex(kind, rows, rubric)
        for row in index.passages:
            for other, passages in index.find_matches(row).items():
                if other is None or (other, row) not in pairs:
                    pairs.setdefault((row, other), SimilarPair(row, other)).passages += passages
                elif not {text for pair in passages for text in pair} & set(
                    chain(*pairs[other, row].passages)
                ):
                    pairs[other, row].passages += [(theirs, own) for own, theirs in passages]
    return list(pairs.values())


def list_similarity_flags(pairs: list[SimilarPair]) -> dict[Row, list[str]]:
    labels = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: (pair.second is not None, -len(pair.passages))):
        labels[pair.first].append(get_label(pair.second))
        if pair.second:
            labels[pair.second].append(get_label(pair.first))
    return {
        row: [_("similar to {id}").format(id=label) for label in labels[row][:MAX_NAMED_ROWS]]
        for row in labels
    }


def get_label(row: Row | None) -> str:
    return (row.student_id or row.file) if row else _("the published solutions")


class FingerprintIndex:
    """The fingerprints of one kind of passage in a class, without those of the handout."""

    def __init__(self, kind: str, rows: list[Row], rubric: Rubric):
        self.kind, self.thresholds = kind, THRESHOLDS[kind]
        self.handout = _unite(compute_fingerprints(text, kind) for text in rubric.known_texts)
        solutions = [
            cell["source"] for cell in rubric.cells if cell["source"].strip() not in rubric.known_texts
        ]
        self.solution_passages = self._index_passages(solutions)  # none in an installed bplab
        self.published = set(read_published()[kind]) - self.handout
        self.passages = {row: self._index_passages(getattr(row.result, kind)) for row in rows if row.result}
        self.fingerprints = {row: _unite(passages.values()) for row, passages in self.passages.items()}
        self.owners: dict[int, list[Row]] = defaultdict(list)
        for row, fingerprints in self.fingerprints.items():
            for fingerprint in fingerprints - self.published:
                self.owners[fingerprint].append(row)
        self.max_sharers = min(MAX_SHARERS, max(2, (len(self.passages) - 1) // 2))

    def find_matches(self, row: Row) -> dict[Row | None, list[tuple[str, str]]]:
        """Return, for each source with enough evidence, the row's passages beside their counterparts."""
        evidence: dict[Row | None, float] = defaultdict(float)
        texts = defaultdict(list)
        for text, fingerprints in self.passages[row].items():
            if len(fingerprints) >= self.thresholds.min_size:
                for other, weight in self._weigh_passage(row, fingerprints).items():
                    evidence[other] += weight
                    texts[other].append(text)
        return {
            other: [(text, self._find_counterpart(self.passages[row][text], other)) for text in texts[other]]
            for other, weight in evidence.items()
            if weight >= (self.thresholds.min_evidence if other else self.thresholds.min_published_evidence)
        }

    def _weigh_passage(self, row: Row, fingerprints: set[int]) -> dict[Row | None, float]:
        """A fingerprint counts for less the more students have it."""
        weights: dict[Row, float] = defaultdict(float)
        for owners in filter(None, map(self.owners.get, fingerprints)):
            for other in owners if len(owners) <= self.max_sharers else []:
                if other is not row and not other.student_id == row.student_id != "":
                    weights[other] += (len(owners) - 1) ** -0.5
        matches: dict[Row | None, float] = {
            other: weight
            for other, weight in weights.items()
            if len(fingerprints & self.fingerprints[other]) >= self.thresholds.min_share * len(fingerprints)
        }
        if len(shared := fingerprints & self.published) >= self.thresholds.min_published_share * len(
            fingerprints
        ):
            matches[None] = len(shared)
        return matches

    def _find_counterpart(self, fingerprints: set[int], other: Row | None) -> str:
        passages = self.passages[other] if other else self.solution_passages
        overlaps = Counter({text: len(fingerprints & theirs) for text, theirs in passages.items()})
        return next((text for text, overlap in overlaps.most_common(1) if overlap), "")

    def _index_passages(self, texts: list[str]) -> dict[str, set[int]]:
        """Leave out a passage that is mostly the handout's, such as the repaired program."""
        passages = {text: compute_fingerprints(text, self.kind) for text in texts}
        return {
            text: own for text, every in passages.items() if 2 * len(own := every - self.handout) > len(every)
        }


def _unite(sets: Iterable[set[int]]) -> set[int]:
    return set().union(*sets)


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
