"""Reading pages with a query."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from memreattn.errors import InputError, ModelError, SettingsError
from memreattn.models import Hardware, Profile, load_tokenizer
from memreattn.models.tokenizer import shared_prefix
from memreattn.progress import progress_bar
from memreattn.reader.cache import Page, PageCache
from memreattn.reader.decoder import load_decoder
from memreattn.reader.passes import Asking, Gaze, Prefill, Rows
from memreattn.reader.prompt import PagePrompt, Prompts, QueryPrompt
from memreattn.reader.readout import attention_by_head
from memreattn.scoring import Reading
from memreattn.settings import Settings
from memreattn.types import Chunk

_TOKENS_IN_A_PASS = 2048
_PAGE_BYTES_IN_A_PASS = 2**29  # What a long read may hold on to beyond the cache.

Gazes = Mapping[int, Gaze]


class Reader:
    """Prefills each page once, then runs only a query's own rows against it. Safe to share between threads."""

    def __init__(self, settings: Settings, profile: Profile, hardware: Hardware) -> None:
        layers = sorted({layer for layer, _ in profile.heads})
        in_order = sorted(set(profile.heads))
        self._heads = {at: [head for layer, head in in_order if layer == at] for at in layers}
        self._profile_order = [in_order.index(head) for head in profile.heads]
        self._decoder = load_decoder(settings.model, layers[-1] + 1, hardware)
        self._progress = settings.progress
        self.tokenizer = load_tokenizer(settings.model)
        self.prompts = Prompts(self.tokenizer, settings.prompt)
        self.cache = PageCache(hardware.default_cache_bytes if settings.cache_bytes is None else settings.cache_bytes)
        self.context_tokens = self._decoder.context_tokens
        lengths = torch.tensor([len(probe.ids) for probe in self.prompts.probes])
        probe_ids = torch.tensor([token for probe in self.prompts.probes for token in probe.ids])
        self._probes = Rows(probe_ids, torch.repeat_interleave(lengths), len(probe_ids))
        self._probe_weights = 1 / lengths[self._probes.continuation] / len(lengths)

    def check(self, text: str) -> None:
        """A query may take a quarter of the model's context."""
        limit = self.context_tokens // 4
        # The count of characters refuses a huge query without tokenizing it.
        if len(text) > 32 * limit or self.tokenizer.count(text) > limit:
            raise InputError(
                f"The query has {len(text):,} characters, which is over the limit of {limit:,} tokens. "
                "Shorten it, or store the long text and ask about it."
            )

    def read(
        self,
        pages: Sequence[Sequence[Chunk]],
        query: QueryPrompt,
        shown: Tensor | None = None,
        *,
        by_head: bool = False,
    ) -> Reading:
        """The query's attention on `pages`. It sees only the chunks that are `shown`, numbered straight through."""
        if not pages:
            return Reading.of_nothing()
        sizes = [len(page) for page in pages]
        shown = torch.ones(sum(sizes), dtype=torch.bool) if shown is None else shown
        cold_pages = sum(not self._is_cached(chunks) for chunks in pages)
        prompts, asked, probed = zip(*self._gazes(pages, query, shown.split(sizes)), strict=True)
        chunk = torch.cat(
            [prompt.chunk + first for prompt, first in zip(prompts, accumulate(sizes, initial=0), strict=False)]
        )
        query_weights = torch.full([query.scored_rows], 1 / query.scored_rows)
        attention = self._on_chunks(prompts, asked, query_weights, shown[chunk], by_head)
        background = self._on_chunks(prompts, probed, self._probe_weights, shown[chunk], by_head)
        if not attention.isfinite().all():
            raise ModelError("The model's attention overflowed. Set dtype to 'bfloat16' or 'float32'.")
        return Reading(
            attention=attention.sum(0),
            background=background.sum(0),
            chunk=chunk,
            span=torch.cat([prompt.span for prompt in prompts]),
            token_id=torch.cat([prompt.token_id for prompt in prompts]),
            word_id=torch.cat([prompt.word_id for prompt in prompts]),
            query_token_id=query.token_id,
            query_word_id=query.word_id,
            n_chunks=len(shown),
            n_pages=len(pages),
            cold_pages=cold_pages,
            by_head=(attention - background)[self._profile_order] if by_head else None,
        ).only(shown)

    def warm(self, pages: Sequence[Sequence[Chunk]]) -> None:
        """Prefill pages, the last first, until one more might push an earlier one out of the cache."""
        room = self.cache.capacity_bytes
        with progress_bar("Prefilling", len(pages), "page", enabled=self._progress) as bar:
            for chunks in reversed(pages):
                size = self._page(chunks).nbytes
                bar.update()
                if (room := room - size) < 2 * size:
                    break

    def _gazes(
        self, pages: Sequence[Sequence[Chunk]], query: QueryPrompt, shown: Sequence[Tensor]
    ) -> list[tuple[PagePrompt, Gazes, Gazes]]:
        """For each page: its prompt, the query's gaze and the probes'. The rest of its KV state can then go."""
        rows = Rows(torch.tensor(query.ids), torch.zeros(len(query.ids)), query.scored_rows)
        seen = {}
        for group in self._prefilled(pages, len(query.ids)):
            visible = [self._visible(page.prompt, query, shown[number]) for number, page in group.items()]
            asking = Asking([page.kv for page in group.values()], visible, rows, self._heads)
            self._decoder.run(asking)
            for (number, page), gazes in zip(group.items(), asking.gazes, strict=True):
                seen[number] = page.prompt, gazes, page.probes
        return [seen[number] for number in range(len(pages))]

    def _prefilled(self, pages: Sequence[Sequence[Chunk]], query_tokens: int) -> Iterator[dict[int, Page]]:
        """Pages by number, a pass's worth at a time. Cached ones come first, before a new one can evict them."""
        order = sorted(range(len(pages)), key=lambda number: not self._is_cached(pages[number]))
        group: dict[int, Page] = {}
        with progress_bar("Reading", len(pages), "page", enabled=self._progress) as bar:
            for number in order:
                group[number] = self._page(pages[number])
                bar.update()
                held = sum(page.nbytes for page in group.values())
                if (
                    number == order[-1]
                    or len(group) * query_tokens >= _TOKENS_IN_A_PASS
                    or held >= _PAGE_BYTES_IN_A_PASS
                ):
                    yield group
                    group = {}

    def _is_cached(self, chunks: Sequence[Chunk]) -> bool:
        page = self.cache.starting_with(chunks[0])
        return page is not None and page.chunks == chunks

    def _page(self, chunks: Sequence[Chunk]) -> Page:
        """From the cache, or prefilled from the first token that differs from what the cache has."""
        old = self.cache.starting_with(chunks[0])
        if old and old.chunks == chunks:
            return old
        prompt = self.prompts.page(chunks)
        self._check_fits(len(prompt.ids))
        kv, done = (old.kv, shared_prefix(old.prompt.ids, prompt.ids[:-1])) if old else ([], 0)
        for start in range(done, len(prompt.ids), _TOKENS_IN_A_PASS):
            piece = Prefill(kv, start, prompt.ids[start : start + _TOKENS_IN_A_PASS])
            self._decoder.run(piece)
            kv = piece.kv
        probing = Asking([kv], [torch.ones(len(prompt.ids), dtype=torch.bool)], self._probes, self._heads)
        self._decoder.run(probing)
        page = Page(chunks, prompt, kv, probing.gazes[0])
        self.cache.put(page)
        return page

    def _visible(self, prompt: PagePrompt, query: QueryPrompt, shown: Tensor) -> Tensor:
        length = prompt.cue_start if query.replaces_cue else len(prompt.ids)
        self._check_fits(length + len(query.ids))
        return torch.ones(length, dtype=torch.bool).index_put((prompt.position,), shown[prompt.chunk])

    def _on_chunks(
        self, prompts: Sequence[PagePrompt], gazes: Sequence[Gazes], row_weights: Tensor, shown: Tensor, by_head: bool
    ) -> Tensor:
        """`[heads or layers, tokens inside chunks]`. Reducing layer by layer lets all heads of a long page fit."""
        starts = accumulate((page[min(self._heads)].keys.shape[1] for page in gazes), initial=0)
        inside = torch.cat([prompt.position + start for prompt, start in zip(prompts, starts, strict=False)])
        layers = (attention_by_head(gazes, layer, row_weights, inside[~shown])[:, inside] for layer in self._heads)
        return torch.cat([layer if by_head else layer.sum(0, keepdim=True) for layer in layers])

    def _check_fits(self, tokens: int) -> None:
        if tokens > self.context_tokens:
            raise SettingsError(
                f"A prompt of {tokens:,} tokens is longer than the model's context of {self.context_tokens:,}. "
                "Lower page_tokens or chunk_tokens."
            )
