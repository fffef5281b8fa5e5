"""Shortlist, pick pages, read."""

from collections.abc import Collection, Sequence
from datetime import date
from itertools import chain

import torch
from torch import Tensor

from memreattn.index import Index, Indexer, fill_pages, load_embedder, pick_pages
from memreattn.index.arrangement import Arrangement
from memreattn.models import load_profile, pick_hardware
from memreattn.reader import Reader
from memreattn.reader.prompt import QueryPrompt
from memreattn.reader.shelving import Shelf
from memreattn.retrieval.cues import Matcher
from memreattn.retrieval.query import Query
from memreattn.retrieval.ranking import SearchReading
from memreattn.retrieval.relevance import judge_relevance
from memreattn.retrieval.shortlist import Shortlist, chat_shortlist, plain_shortlist
from memreattn.settings import Settings
from memreattn.types import Message

_QUERY_ROOM_STEP = 128
_LONGEST_TURN = 1_000_000
_READ_ENTIRE, _MOST_TO_READ = 4000, 8000


class Pipeline:
    """The models that one set of settings calls for, and the steps of a search."""

    def __init__(self, settings: Settings, shelf: Shelf | None = None, *, reads_everything: bool = False) -> None:
        self.settings = settings
        self.profile, hardware = load_profile(settings), pick_hardware(settings)
        self.reader = Reader(settings, self.profile, hardware, shelf)
        self._reads_everything = reads_everything
        reads_all = settings.read_tokens != 0 and (reads_everything or settings.layout == "whole")
        needs_shortlist = settings.fusion or not reads_all
        self.embedder = load_embedder(settings.embedder, hardware) if needs_shortlist else None
        chunk_tokens = settings.chunk_tokens or self.reader.context_tokens // 2
        self.indexer = Indexer(self.reader.tokenizer, chunk_tokens, self.embedder)

    def new_index(self) -> Index:
        return Index(self.indexer, self.profile.page_tokens)

    def remove(self, index: Index, rows: Collection[int]) -> None:
        """Take messages out of the index and out of the reader's cache."""
        if rows:
            index.remove(rows)
            self.reader.cache.drop(rows)

    def warm(self, index: Index) -> None:
        if self.settings.read_tokens == 0:
            return
        arrangement = index.arrangement
        pages = self._whole_pages(arrangement, self.reader.prompts.query("N/A")) or arrangement.pages
        self.reader.warm([[arrangement.chunks[at] for at in page] for page in pages])

    def query(self, text: str, history: Sequence[Message] = (), today: date | None = None) -> Query:
        """The limit is on what is searched for, so a long paste with a question under it passes."""
        query = Query(text, history, today or date.today())
        if self.settings.chat_rules and len(text) <= _LONGEST_TURN:
            query = query.focused()
        self.reader.check(query.text)
        return query

    def read(self, index: Index, query: Query, passes: Tensor | None = None, by_head: bool = False) -> SearchReading:
        """`passes`, `[chunks]`, says which chunks may be hits. The query sees no others."""
        # A lead-up takes several times the query's own work, and misleads after a change of topic.
        lead_up = query.lead_up if query.is_follow_up or not self.settings.chat_rules else ()
        prompt, arrangement = self.reader.prompts.query(query.text, lead_up), index.arrangement
        shown = torch.ones(len(arrangement.chunks), dtype=torch.bool) if passes is None else passes.clone()
        candidates = shown.nonzero()[:, 0]
        if shortlist := self._shortlist(index, query, candidates):
            shown[candidates] = ~shortlist.is_set_aside
        pages: Sequence[Sequence[int]] = []
        if len(candidates) and self.settings.read_tokens != 0:
            whole = self._whole_pages(arrangement, prompt)
            pages = whole or self._picked_pages(arrangement, candidates, shortlist, prompt)
            pages = [page for page in pages if shown.numpy()[list(page)].any()]
        on_pages = torch.tensor(list(chain(*pages)), dtype=torch.long)
        chunks = [[arrangement.chunks[at] for at in page] for page in pages]
        reading = self.reader.read(chunks, prompt, shown[on_pages], by_head=by_head)
        return SearchReading(
            **vars(reading),
            settings=self.settings,
            attention_weight=self.profile.attention_weight * self.settings.attention_weight,
            arrangement=arrangement,
            candidates=candidates,
            shortlist=shortlist,
            read=torch.searchsorted(candidates, on_pages[shown[on_pages]]),
            relevance=judge_relevance(query, index, shortlist, reading, self.profile, self.settings),
        )

    def _shortlist(self, index: Index, query: Query, candidates: Tensor) -> Shortlist | None:
        if not self.embedder or not len(candidates):
            return None
        matcher = Matcher(index, self.embedder, candidates)
        return (chat_shortlist if self.settings.chat_rules else plain_shortlist)(matcher, query)

    def _whole_pages(self, arrangement: Arrangement, query: QueryPrompt) -> list[range] | None:
        """None if the paged layout applies. Unless the settings insist, "whole" holds only while one page is enough."""
        if self.profile.layout != "whole":
            return None
        prompts = self.reader.prompts
        # Rounded up, so that queries of like length meet the same pages, and find them cached.
        query_room = len(query.ids) + -len(query.ids) % _QUERY_ROOM_STEP
        capacity = self.reader.context_tokens - prompts.frame_tokens - arrangement.longest_heading - query_room
        numbering = prompts.numbering_tokens(len(arrangement.chunks))
        pages = fill_pages([size + numbering for size in arrangement.sizes], capacity)
        return pages if len(pages) == 1 or self.settings.layout == "whole" else None

    def _picked_pages(
        self, arrangement: Arrangement, candidates: Tensor, shortlist: Shortlist | None, query: QueryPrompt
    ) -> list[list[int]]:
        if self._reads_everything or not shortlist:
            return arrangement.pages
        fixed = self.settings.read_tokens
        budget = (fixed, fixed) if fixed else (_least_to_read(arrangement.tokens, len(query.ids)), _MOST_TO_READ)
        picked = pick_pages(arrangement.page_of[candidates], shortlist.scores(), arrangement.page_sizes, *budget)
        return [arrangement.pages[number] for number in sorted(picked)]


def _least_to_read(history_tokens: int, query_tokens: int) -> float:
    """A long history has more look-alikes. A short query says less to the shortlist, and costs less on each page."""
    if history_tokens <= _READ_ENTIRE:
        return history_tokens
    for_the_history = 2000 * (history_tokens / 20_000) ** 0.8
    return float(min(max(2000, for_the_history, 28_000 / query_tokens), _MOST_TO_READ))
