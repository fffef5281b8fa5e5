"""Shortlist, pick pages, read."""

from collections.abc import Collection, Sequence
from itertools import chain

import torch
from torch import Tensor
from torch.nn.functional import normalize

from memreattn.index import Index, Indexer, fill_pages, load_embedder, pick_pages
from memreattn.index.index import Arrangement
from memreattn.models import load_profile, pick_hardware
from memreattn.reader import Reader
from memreattn.reader.prompt import QueryPrompt
from memreattn.retrieval.ranking import SearchReading
from memreattn.scoring import shortlist_scores
from memreattn.settings import Settings
from memreattn.types import Message

_HISTORY_WEIGHT = 0.3
_QUERY_ROOM_STEP = 128


class Pipeline:
    """The models that one set of settings calls for, and the steps of a search."""

    def __init__(self, settings: Settings, *, reads_everything: bool = False) -> None:
        self.settings = settings
        self.profile, hardware = load_profile(settings), pick_hardware(settings)
        self.reader = Reader(settings, self.profile, hardware)
        self._reads_everything = reads_everything
        reads_all = settings.read_tokens != 0 and (reads_everything or settings.layout == "whole")
        needs_shortlist = settings.fusion or not reads_all
        self._embedder = load_embedder(settings.embedder, hardware) if needs_shortlist else None
        chunk_tokens = settings.chunk_tokens or self.reader.context_tokens // 2
        self.indexer = Indexer(self.reader.tokenizer, chunk_tokens, self._embedder)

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
        pages = self._whole_pages(arrangement, self.reader.query("N/A")) or arrangement.pages
        self.reader.warm([arrangement.chunks[page.start : page.stop] for page in pages])

    def read(
        self,
        index: Index,
        text: str,
        passes: Tensor | None = None,
        history: Sequence[Message] = (),
        by_head: bool = False,
    ) -> SearchReading:
        """`passes`, `[chunks]`, says which chunks may be hits. The others are seen on their pages, but not scored."""
        query, arrangement = self.reader.query(text, history), index.arrangement
        passes = torch.ones(len(arrangement.chunks), dtype=torch.bool) if passes is None else passes
        candidates = passes.nonzero()[:, 0]
        signals = self._shortlist(index, text, candidates, history)
        pages = []
        if len(candidates) and self.settings.read_tokens != 0:
            pages = self._whole_pages(arrangement, query) or self._picked_pages(arrangement, candidates, signals)
            pages = [page for page in pages if passes[page.start : page.stop].any()]
        reading = self.reader.read(
            [arrangement.chunks[page.start : page.stop] for page in pages], query, by_head=by_head
        )
        on_pages = torch.tensor(list(chain(*pages)), dtype=torch.long)
        return SearchReading(
            **vars(reading.only(passes[on_pages])),
            settings=self.settings,
            history=arrangement.chunks,
            candidates=candidates,
            shortlist=signals,
            read=torch.searchsorted(candidates, on_pages[passes[on_pages]]),
        )

    def _shortlist(self, index: Index, text: str, candidates: Tensor, history: Sequence[Message]) -> dict[str, Tensor]:
        if not self._embedder or not len(candidates):
            return {}
        if history:
            asked, recent = self._embedder.queries([text, "\n".join(turn.content[-500:] for turn in history[-2:])])
            vector = normalize(asked + _HISTORY_WEIGHT * recent, dim=0)
        else:
            vector = self._embedder.queries([text])[0]
        return index.signals(text, vector, candidates)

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

    def _picked_pages(self, arrangement: Arrangement, candidates: Tensor, signals: dict[str, Tensor]) -> list[range]:
        if self._reads_everything:
            return arrangement.pages
        budget = self.settings.read_tokens or _read_budget(arrangement.tokens)
        picked = pick_pages(arrangement.page_of[candidates], shortlist_scores(signals), arrangement.page_sizes, budget)
        return [arrangement.pages[number] for number in sorted(picked)]


def _read_budget(history_tokens: int) -> float:
    """4,000 tokens up to a history of 20,000, rising to 8,000 at about 115,000, and flat from there."""
    return float(min(max(4000 * (history_tokens / 20_000) ** 0.4, 4000), 8000))
