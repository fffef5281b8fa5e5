"""From a reading to an explanation. No model runs."""

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import regex

from memreattn.explain.explanation import ExplainedHit, Explanation, Stretch, Word
from memreattn.types import Chunk, Hit, spell_day

if TYPE_CHECKING:
    from memreattn.retrieval import SearchReading

_STRETCHES = 50
# Unicode's word boundaries, which part Chinese into characters, and never cut an emoji or an Arabic word.
_WORD_BOUNDARY = regex.compile(r"\b", regex.WORD | regex.VERSION1)

Token = tuple[int, int, float]
"""Its start and end in the stored content, and its attention less the background."""


def explain(query: str, reading: "SearchReading", k: int) -> Explanation:
    hits, chunks, tokens = reading.rank(k), reading.arrangement.chunks, _tokens_read(reading)
    before = {hit.position: rank for rank, hit in enumerate(reading.rank(idf=False, entropy=False), start=1)}
    explained = [
        ExplainedHit(
            hit=hit,
            rank=rank,
            rank_before_reattn=before[hit.position],
            parts={name: part for name, part in parts.items() if part},
            was_read=chunks[hit.position] in tokens,
            words=shaded_words(hit.text, hit.start, tokens.get(chunks[hit.position], [])),
        )
        for rank, (hit, parts) in enumerate(zip(hits, _parts(reading, hits), strict=True), start=1)
    ]
    return Explanation(query, reading.settings.model, explained, _timeline(chunks, tokens, hits))


def shaded_words(text: str, offset: int, tokens: list[Token]) -> list[Word]:
    """A token's attention is shared among its characters, but for the space that many tokens begin with."""
    by_character = [0.0] * len(text)
    for start, end, attention in tokens:
        covered = range(start - offset, end - offset)
        inked = [at for at in covered if not text[at].isspace()] or covered
        for at in inked:
            by_character[at] += attention / len(inked)
    words = [word for word in _WORD_BOUNDARY.split(text) if word]
    ends = accumulate(map(len, words))
    return [Word(word, sum(by_character[end - len(word) : end])) for word, end in zip(words, ends, strict=True)]


def _parts(reading: "SearchReading", hits: list[Hit]) -> list[dict[str, float]]:
    parts, candidates = reading.parts(), reading.candidates.tolist()
    places = [candidates.index(hit.position) for hit in hits]
    return [{name: float(part[at]) for name, part in parts.items()} for at in places]


def _tokens_read(reading: "SearchReading") -> dict[Chunk, list[Token]]:
    chunks, calibrated = reading.chunks, reading.attention - reading.background
    tokens: dict[Chunk, list[Token]] = {chunk: [] for chunk in chunks}
    for number, (start, end), attention in zip(
        reading.chunk.tolist(), reading.span.tolist(), calibrated.tolist(), strict=True
    ):
        tokens[chunks[number]].append((start, end, attention))
    return tokens


def _timeline(chunks: list[Chunk], tokens: dict[Chunk, list[Token]], hits: list[Hit]) -> list[Stretch]:
    """By place in the history and not by the clock, so that undated text has a place and a busy day has room."""
    attention = {chunk: max(sum(token[2] for token in own), 0.0) for chunk, own in tokens.items()}
    edges = sorted({len(chunks) * step // _STRETCHES for step in range(_STRETCHES + 1)})
    stretches = []
    for start, stop in pairwise(edges):
        first = chunks[start].message
        read = [attention[chunk] for chunk in chunks[start:stop] if chunk in attention]
        ranks = [rank for rank, hit in enumerate(hits, start=1) if start <= hit.position < stop]
        label = spell_day(first.time) if first.time else first.title or "undated"
        stretches.append(Stretch(label, stop - start, len(read), sum(read), ranks))
    return stretches
