"""Getting a page's state: from memory, from disk, or by running the model on what is new in it."""

from collections.abc import Mapping, Sequence

import torch

from memreattn.errors import SettingsError
from memreattn.models.tokenizer import shared_prefix
from memreattn.reader.cache import Page, PageCache
from memreattn.reader.decoder import Decoder
from memreattn.reader.passes import KV, Asking, Prefill, Rows, View
from memreattn.reader.prompt import PagePrompt, Prompts
from memreattn.reader.shelving import PageShelf
from memreattn.types import Chunk

TOKENS_IN_A_PASS = 2048


class Prefiller:
    def __init__(
        self, decoder: Decoder, prompts: Prompts, heads: Mapping[int, list[int]], shared_layers: int, cache: PageCache
    ) -> None:
        self._decoder, self._prompts, self._heads, self._shared_layers = decoder, prompts, heads, shared_layers
        self._cache = cache
        self.shelf: PageShelf | None = None
        lengths = torch.tensor([len(probe.ids) for probe in prompts.probes])
        probe_ids = torch.tensor([token for probe in prompts.probes for token in probe.ids])
        self.probes = Rows(probe_ids, torch.repeat_interleave(lengths), len(probe_ids))
        self.probe_weights = 1 / lengths[self.probes.continuation] / len(lengths)
        prompt = prompts.page([])
        self._blank_view = _whole(self._state(prompt, None))
        self.blank = self._probed([], prompt, self._blank_view.kv)

    def is_cached(self, chunks: Sequence[Chunk]) -> bool:
        page = self._cache.starting_with(chunks[0])
        return page is not None and page.chunks == chunks

    def page(self, chunks: Sequence[Chunk]) -> tuple[Page, bool]:
        """The page, and whether the model had to run."""
        old = self._cache.starting_with(chunks[0])
        if old and old.chunks == chunks:
            return old, False
        prompt = self._prompts.page(chunks)
        shelved = self.shelf and self.shelf.get(chunks, prompt)
        page = shelved or self._probed(chunks, prompt, self._state(prompt, old))
        if self.shelf and not shelved:
            if old:
                self.shelf.discard(old)
            self.shelf.put(page)
        self._cache.put(page)
        return page, not shelved

    def check_fits(self, tokens: int) -> None:
        if tokens > (limit := self._decoder.context_tokens):
            raise SettingsError(
                f"A prompt of {tokens:,} tokens is longer than the model's context of {limit:,}. "
                "Lower page_tokens or chunk_tokens."
            )

    def _state(self, prompt: PagePrompt, old: Page | None) -> KV:
        """Computed from the first token that differs from the `old` page's."""
        self.check_fits(len(prompt.ids))
        kv, done = KV([], len(prompt.ids)), shared_prefix(old.prompt.ids, prompt.ids[:-1]) if old else 0
        for start in range(done, kv.tokens, TOKENS_IN_A_PASS):
            piece = prompt.ids[start : start + TOKENS_IN_A_PASS]
            self._decoder.run(Prefill(kv, start, piece, self._decoder.kv_dtype, old.kv if old else None))
        return kv

    def _probed(self, chunks: Sequence[Chunk], prompt: PagePrompt, kv: KV) -> Page:
        probing = Asking([_whole(kv)], self.probes, self._heads, self._blank_view, self._shared_layers)
        self._decoder.run(probing)
        return Page(chunks, prompt, kv, probing.gazes[0])


def _whole(kv: KV) -> View:
    return View(kv, torch.ones(kv.tokens, dtype=torch.bool))
