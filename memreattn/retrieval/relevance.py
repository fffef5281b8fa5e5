"""Deciding that a history has nothing for a query. Lost evidence costs more than idle context, so doubt means 1."""

import numpy as np

from memreattn.index import Index
from memreattn.index.terms import terms
from memreattn.index.wording import is_first_person, is_small_talk, proper_names, question_share, subject_terms
from memreattn.models import Profile
from memreattn.retrieval.query import Query
from memreattn.retrieval.shortlist import Shortlist
from memreattn.scoring import Reading
from memreattn.scoring.conversation import MOSTLY
from memreattn.scoring.relevance import relevance
from memreattn.settings import Settings

# For each embedder that has been measured: the best cosine that chance gives with one chunk, and with 1,400 or more.
_COSINE_BY_CHANCE = {"intfloat/e5-small-v2": (0.755, 0.835)}


def judge_relevance(
    query: Query, index: Index, shortlist: Shortlist | None, reading: Reading, profile: Profile, settings: Settings
) -> float:
    """0 for small talk. Measured only for a lone question with a word new to the history, and no name known to it."""
    if not shortlist or not shortlist.turns:
        return 1.0
    if is_small_talk(query.text):
        return 0.0
    cosines, attention = _COSINE_BY_CHANCE.get(settings.embedder), profile.relevant_attention
    if not (cosines and attention and reading.n_chunks) or "spelling" in shortlist.cues:
        return 1.0
    stands_alone = question_share(query.text) > MOSTLY and not query.is_follow_up
    has_new_word = not all(map(index.frequency, subject_terms(query.text)))
    has_known_name = any(map(index.frequency, terms(" ".join(proper_names(query.text)))))
    if not stands_alone or not has_new_word or has_known_name:
        return 1.0
    telling = ~(shortlist.is_set_aside | shortlist.turns.is_idle)
    best = float(shortlist.signals["dense"].where(telling, -1).max())
    beyond_background = float((reading.attention - reading.background).clamp(min=0).sum())
    by_chance = float(np.interp(np.log(len(telling)), np.log([1, 1400]), cosines))
    return relevance(best - by_chance, beyond_background / attention, is_first_person(query.text))
