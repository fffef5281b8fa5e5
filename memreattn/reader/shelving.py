"""Prefilled pages as bytes, so that they outlive the cache and the process."""

import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from memreattn.reader.cache import Page
from memreattn.reader.passes import KV, Gaze
from memreattn.reader.prompt import PagePrompt
from memreattn.types import Chunk

_VERSION = 1  # Raise it when the same model and tokens would give other bytes.


class Shelf(Protocol):
    """What the store offers. It removes a page when any of its `rows` is forgotten."""

    capacity_bytes: int

    def get(self, key: str, rows: Sequence[int]) -> memoryview | None: ...
    def put(self, key: str, rows: Sequence[int], pieces: Sequence[Any]) -> bool: ...
    def discard(self, key: str, rows: Sequence[int]) -> None: ...


class PageShelf:
    """`recipe` names all that a page depends on besides its tokens. `like` is any page made by it."""

    def __init__(self, shelf: Shelf, recipe: object, like: Page) -> None:
        self._shelf, self._recipe, self._like = shelf, repr((_VERSION, recipe)), like
        self.capacity_bytes = shelf.capacity_bytes

    def put(self, page: Page) -> None:
        tensors = [*(part for gaze in page.probes.values() for part in (gaze.queries, gaze.own)), *page.kv.layers]
        pieces = [tensor.flatten().view(torch.uint8).numpy() for tensor in tensors]
        self._shelf.put(*self._label(page.chunks, page.prompt), pieces)

    def discard(self, page: Page) -> None:
        self._shelf.discard(*self._label(page.chunks, page.prompt))

    def get(self, chunks: Sequence[Chunk], prompt: PagePrompt) -> Page | None:
        if (data := self._shelf.get(*self._label(chunks, prompt))) is None:
            return None
        rest = torch.frombuffer(data, dtype=torch.uint8)

        def take(like: Tensor, *shape: int) -> Tensor:
            nonlocal rest
            size = torch.Size(shape or like.shape)
            taken, rest = rest.tensor_split([size.numel() * like.itemsize])
            return taken.view(like.dtype).view(size)

        rows = {layer: (take(gaze.queries), take(gaze.own)) for layer, gaze in self._like.probes.items()}
        kv = KV([], len(prompt.ids))
        kv.layers.extend(take(like, 2, like.shape[1], kv.capacity, like.shape[3]) for like in self._like.kv.layers)
        probes = {
            layer: Gaze(*rows[layer], kv.layers[layer][0, :, : kv.tokens], like.kv_head)
            for layer, like in self._like.probes.items()
        }
        return Page(chunks, prompt, kv, probes)

    def _label(self, chunks: Sequence[Chunk], prompt: PagePrompt) -> tuple[str, list[int]]:
        return hashlib.sha256(f"{self._recipe}{prompt.ids}".encode()).hexdigest(), [chunk.row for chunk in chunks]
