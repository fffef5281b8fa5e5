"""Reading pages with a query."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from memreattn.errors import InputError, ModelError
from memreattn.models import Hardware, Profile, load_tokenizer, weights_fingerprint
from memreattn.progress import progress_bar
from memreattn.reader.cache import Page, PageCache
from memreattn.reader.decoder import load_decoder
from memreattn.reader.passes import Asking, Gaze, Rows, View
from memreattn.reader.prefiller import TOKENS_IN_A_PASS, Prefiller
from memreattn.reader.prompt import PagePrompt, Prompts, QueryPrompt
from memreattn.reader.readout import attention_by_head
from memreattn.reader.shelving import PageShelf, Shelf
from memreattn.scoring import Reading
from memreattn.settings import Settings
from memreattn.types import Chunk

_PAGE_BYTES_IN_A_PASS = 2**29  # What a long read may hold on to beyond the cache.

Gazes = Mapping[int, Gaze]


class Reader:
    """Prefills each page once, then runs only a query's own rows against it. Safe to share between threads."""

    def __init__(self, settings: Settings, profile: Profile, hardware: Hardware, shelf: Shelf | None = None) -> None:
        layers = sorted({layer for layer, _ in profile.heads})
        in_order = sorted(set(profile.heads))
        self._heads = {at: [head for layer, head in in_order if layer == at] for at in layers}
        self._profile_order = [in_order.index(head) for head in profile.heads]
        self._shared_layers, self._progress = profile.shared_layers, settings.progress
        if settings.dtype == "int8" or (settings.dtype == "auto" and profile.int8):
            hardware = hardware.with_int8()
        is_answerer = settings.answers_with_reader and not hardware.int8
        self._decoder = load_decoder(settings.model, layers[-1] + 1, hardware, is_answerer)
        self.context_tokens = self._decoder.context_tokens
        self.tokenizer = load_tokenizer(settings.model)
        self.prompts = Prompts(self.tokenizer, settings.prompt)
        self.cache = PageCache(hardware.default_cache_bytes if settings.cache_bytes is None else settings.cache_bytes)
        self._prefiller = Prefiller(self._decoder, self.prompts, self._heads, self._shared_layers, self.cache)
        # An accelerator prefills about as fast as a disk reads, and a whole history changes with every message.
        if shelf and hardware.device.type == "cpu" and profile.layout == "paged":
            probes = [probe.ids for probe in self.prompts.probes]
            recipe = weights_fingerprint(settings.model), hardware, self._heads, self._shared_layers, probes
            self._prefiller.shelf = PageShelf(shelf, recipe, self._prefiller.blank)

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
        prompts, asked, probed, were_cold = zip(*self._gazes(pages, query, shown.split(sizes)), strict=True)
        chunk = torch.cat(
            [prompt.chunk + first for prompt, first in zip(prompts, accumulate(sizes, initial=0), strict=False)]
        )
        query_weights = torch.full([query.scored_rows], 1 / query.scored_rows)
        attention = self._on_chunks(prompts, asked, query_weights, shown[chunk], by_head)
        background = self._on_chunks(prompts, probed, self._prefiller.probe_weights, shown[chunk], by_head)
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
            cold_pages=sum(were_cold),
            by_head=(attention - background)[self._profile_order] if by_head else None,
        ).only(shown)

    def warm(self, pages: Sequence[Sequence[Chunk]]) -> None:
        """Prefill as many pages as the cache or the shelf holds. The last are the most needed, and stay longest."""
        shelf, blank = self._prefiller.shelf, self._prefiller.blank.kv
        room = max(self.cache.capacity_bytes, shelf.capacity_bytes if shelf else 0)
        tokens = accumulate(blank.capacity + sum(chunk.tokens + 1 for chunk in page) for page in reversed(pages))
        bytes_for_a_token = sum(layer.nbytes for layer in blank.layers) / blank.capacity
        fitting = sum(total * bytes_for_a_token <= room for total in tokens)
        with progress_bar("Prefilling", fitting, "page", enabled=self._progress) as bar:
            for chunks in pages[len(pages) - fitting :]:
                self._prefiller.page(chunks)
                bar.update()

    def _gazes(
        self, pages: Sequence[Sequence[Chunk]], query: QueryPrompt, shown: Sequence[Tensor]
    ) -> list[tuple[PagePrompt, Gazes, Gazes, bool]]:
        """For each page: its prompt, the query's gaze, the probes', and whether it was cold. Its values can then go."""
        rows = Rows(torch.tensor(query.ids), torch.zeros(len(query.ids)), query.scored_rows)
        blank, seen = self._view(self._prefiller.blank, query, shown[0]), {}
        for group in self._prefilled(pages, len(query.ids)):
            views = [self._view(page, query, shown[number]) for number, page, _ in group]
            self._decoder.run(asking := Asking(views, rows, self._heads, blank, self._shared_layers))
            for (number, page, was_cold), gazes in zip(group, asking.gazes, strict=True):
                seen[number] = page.prompt, gazes, page.probes, was_cold
        return [seen[number] for number in range(len(pages))]

    def _prefilled(self, pages: Sequence[Sequence[Chunk]], query_tokens: int) -> Iterator[list[tuple[int, Page, bool]]]:
        """Numbered pages, a pass's worth at a time. Cached ones come first, before a new one can evict them."""
        order = sorted(range(len(pages)), key=lambda number: not self._prefiller.is_cached(pages[number]))
        group: list[tuple[int, Page, bool]] = []
        with progress_bar("Reading", len(pages), "page", enabled=self._progress) as bar:
            for number in order:
                group.append((number, *self._prefiller.page(pages[number])))
                bar.update()
                held = sum(page.nbytes for _, page, _ in group)
                if (
                    number == order[-1]
                    or len(group) * query_tokens >= TOKENS_IN_A_PASS
                    or held >= _PAGE_BYTES_IN_A_PASS
                ):
                    yield group
                    group = []

    def _view(self, page: Page, query: QueryPrompt, shown: Tensor) -> View:
        prompt = page.prompt
        length = prompt.cue_start if query.replaces_cue else len(prompt.ids)
        self._prefiller.check_fits(length + len(query.ids))
        return View(page.kv, torch.ones(length, dtype=torch.bool).index_put((prompt.position,), shown[prompt.chunk]))

    def _on_chunks(
        self, prompts: Sequence[PagePrompt], gazes: Sequence[Gazes], row_weights: Tensor, shown: Tensor, by_head: bool
    ) -> Tensor:
        """`[heads or layers, tokens inside chunks]`. Reducing layer by layer lets all heads of a long page fit."""
        starts = accumulate((page[min(self._heads)].keys.shape[1] for page in gazes), initial=0)
        inside = torch.cat([prompt.position + start for prompt, start in zip(prompts, starts, strict=False)])
        layers = (attention_by_head(gazes, layer, row_weights, inside[~shown])[:, inside] for layer in self._heads)
        return torch.cat([layer if by_head else layer.sum(0, keepdim=True) for layer in layers])
