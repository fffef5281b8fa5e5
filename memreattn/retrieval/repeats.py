"""Chunks that would crowd out evidence: echoes of the query, and one thing said many times."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from memreattn.index import Index
from memreattn.index.terms import terms
from memreattn.index.wording import (
    is_negated,
    question_share,
    subject_terms,
    without_asking,
    words,
)
from memreattn.retrieval.cues import Matcher
from memreattn.retrieval.landmarks import centred
from memreattn.scoring.conversation import MOSTLY, Turns
from memreattn.types import Chunk, speaker_label

# The best chunks are checked a window at a time, for as long as echoes and repeats fill most of one.
_WINDOW, _MOST_WINDOWS = 400, 10
_ALIKE = 0.5  # A cosine between centred vectors.
_FEWEST_VARIANTS = 4
_TERMS_IN_A_CLAIM = 7
_SHARE_OF_KEY = 0.25
_RARE = 2  # A term in no more chunks than this is news.


def find_crowding(
    matcher: Matcher, query: str, order: Tensor, turns: Turns, each_time_counts: bool
) -> tuple[Tensor, list[Tensor]]:
    """Which candidates are echoes, and the groups of repeats. `order` has those to look at, best first."""
    index, candidates = matcher.index, matcher.candidates
    is_echo, groups = torch.zeros(len(candidates), dtype=torch.bool), []
    could_echo = turns.is_from_user & (turns.asks > 0) & (question_share(query) > MOSTLY)
    subject = subject_terms(query)
    for window in order.split(_WINDOW)[:_MOST_WINDOWS]:
        asked = window[could_echo[window]]
        said = zip(index.arrangement.at(candidates[asked]), index.terms_at(candidates[asked]), strict=True)
        echoes = [without_asking(own) <= subject and _quotes(chunk.text, query) for chunk, own in said]
        is_echo[asked] = torch.tensor(echoes, dtype=torch.bool)
        rest, found = window[~is_echo[window]], []
        if not each_time_counts:
            vectors = centred(index.vectors(candidates[rest]), matcher.embedder)
            found = [rest[group] for group in _repeats(index, candidates[rest], vectors, query)]
        groups += found
        if sum(echoes) + sum(len(group) - 1 for group in found) <= len(window) / 2:
            break
    return is_echo, groups


def _quotes(text: str, query: str) -> bool:
    return f" {' '.join(words(query))} " in f" {' '.join(words(text))} "


def _repeats(index: Index, positions: Tensor, centred: Tensor, query: str) -> Iterator[list[int]]:
    """Groups among `positions`, which come best first, that say the same thing.

    Closeness is not enough, since "I live in Lisbon" is close to "I live in Berlin". A group also shares the term
    that most sets it apart from the history ("Berlin"), and no member has a rare word of its own. Speaker, numbers and
    negation must agree.
    """
    alike, frequency = centred @ centred.T > _ALIKE, index.frequency
    crowded = (alike.sum(1) >= _FEWEST_VARIANTS).nonzero()[:, 0].tolist()
    said = dict(zip(crowded, index.terms_at(positions[crowded]), strict=True))
    rare = {term for term in set().union(*said.values()) if frequency(term) <= _RARE}
    common = [at for at in crowded if said[at].isdisjoint(rare)]
    agrees = _could_be_one_claim([said[at] for at in common]) & _share_particulars(index, positions[common])
    free, asked = set(common), set(terms(query))

    for number in (agrees.sum(1) >= _FEWEST_VARIANTS).nonzero()[:, 0].tolist():
        if (leader := common[number]) not in free:
            continue
        agreeing = free.intersection(compress(common, agrees[number].tolist()))
        near = agreeing.intersection(alike[leader].nonzero()[:, 0].tolist())
        shared = Counter(term for at in near for term in sorted(said[at] & said[leader] - asked))
        if key := max(shared, key=lambda term: shared[term] ** 2 / max(1, frequency(term)), default=None):
            holders = {at for at in agreeing if key in said[at]}
            group = holders.intersection(alike[sorted(near & holders)].any(0).nonzero()[:, 0].tolist())
            if len(group) < _SHARE_OF_KEY * min(frequency(key), len(positions)):
                continue  # Mostly said elsewhere, the word tells nothing of this group.
        else:  # It says nothing but the query's own words.
            group = {at for at in near if said[at] == said[leader]}
        if len(group) >= _FEWEST_VARIANTS:
            free -= group
            yield sorted(group)


def _could_be_one_claim(said: list[set[str]]) -> Tensor:
    """For each pair. Longer turns on one topic are close too, yet each says something new, unless nearly a copy."""
    columns = {term: column for column, term in enumerate(set().union(*said))}
    holds = np.zeros((len(said), len(columns)), np.float32)
    for row, own in zip(holds, said, strict=True):
        row[[columns[term] for term in own]] = 1
    in_both = torch.from_numpy(holds) @ torch.from_numpy(holds).T
    sizes = in_both.diagonal()
    in_either = sizes[:, None] + sizes - in_both
    return (sizes[:, None].maximum(sizes) <= _TERMS_IN_A_CLAIM) | (5 * in_both >= 4 * in_either)


def _share_particulars(index: Index, positions: Tensor) -> Tensor:
    kinds = torch.tensor([hash(_particulars(chunk)) for chunk in index.arrangement.at(positions)], dtype=torch.long)
    return kinds[:, None] == kinds


def _particulars(chunk: Chunk) -> tuple[object, ...]:
    return speaker_label(chunk.message), *re.findall(r"\d+", chunk.text), is_negated(chunk.text)
