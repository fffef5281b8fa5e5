"""Chunks that would crowd out evidence: echoes of the query, and one thing said many times."""

import re
from collections import Counter
from collections.abc import Iterator

from torch import Tensor

from memreattn.index import Index
from memreattn.index.terms import terms
from memreattn.index.wording import is_negated, subject_terms, words
from memreattn.types import Chunk, speaker_label

_ALIKE = 0.5  # A cosine between centred vectors.
_FEWEST_VARIANTS = 4
_TERMS_IN_A_CLAIM = 7
_SHARE_OF_KEY = 0.25
_RARE = 2  # A term in no more chunks than this is news.


def is_echo(chunk: Chunk, query: str) -> bool:
    """Whether a question repeats the query, and says nothing else."""
    is_quoted = f" {' '.join(words(query))} " in f" {' '.join(words(chunk.text))} "
    return is_quoted and subject_terms(chunk.text) <= subject_terms(query)


def repeats(index: Index, positions: Tensor, centred: Tensor, query: str) -> Iterator[list[int]]:
    """Groups among `positions`, which come best first, that say the same thing.

    Closeness is not enough, since "I live in Lisbon" is close to "I live in Berlin". A group also shares the term
    that most sets it apart from the history ("Berlin"), and no member has a rare word of its own. Speaker, numbers and
    negation must agree.
    """
    alike, frequency = centred @ centred.T > _ALIKE, index.frequency
    crowded = (alike.sum(1) >= _FEWEST_VARIANTS).nonzero()[:, 0].tolist()
    said = dict(zip(crowded, map(index.arrangement.terms_at, positions[crowded].tolist()), strict=True))
    free = {at for at in crowded if all(frequency(term) > _RARE for term in said[at])}
    particulars = {at: _particulars(index.arrangement.chunks[int(positions[at])]) for at in free}
    asked = set(terms(query))

    def agreeing(others: set[int], leader: int) -> set[int]:
        same = (at for at in others if particulars[at] == particulars[leader])
        return {at for at in same if _could_be_one_claim(said[at], said[leader])}

    for leader in crowded:
        if leader not in free:
            continue
        near = agreeing(free.intersection(alike[leader].nonzero()[:, 0].tolist()), leader)
        shared = Counter(term for at in near for term in sorted(said[at] & said[leader] - asked))
        if key := max(shared, key=lambda term: shared[term] ** 2 / max(1, frequency(term)), default=None):
            holders = agreeing({at for at in free if key in said[at]}, leader)
            group = holders.intersection(alike[sorted(near & holders)].any(0).nonzero()[:, 0].tolist())
            if len(group) < _SHARE_OF_KEY * min(frequency(key), len(positions)):
                continue  # Mostly said elsewhere, the word tells nothing of this group.
        else:  # It says nothing but the query's own words.
            group = {at for at in near if said[at] == said[leader]}
        if len(group) >= _FEWEST_VARIANTS:
            free -= group
            yield sorted(group)


def _could_be_one_claim(one: set[str], other: set[str]) -> bool:
    """Longer turns on one topic are close too, yet each says something of its own, unless it is nearly a copy."""
    return max(len(one), len(other)) <= _TERMS_IN_A_CLAIM or len(one & other) >= 0.8 * len(one | other)


def _particulars(chunk: Chunk) -> tuple[object, ...]:
    return speaker_label(chunk.message), re.findall(r"\d+", chunk.text), is_negated(chunk.text)
