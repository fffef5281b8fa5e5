"""The two kinds of forward pass: one that extends a page's KV state, and one that asks about several pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from memreattn.reader.kernel import attend, attend_causally, round_length

_ROOM_FOR_A_QUERY = 24


class KV(NamedTuple):
    """A page's keys and values. A query writes its own into the room after them, so the page's are never copied."""

    layers: list[Tensor]
    """Each `[2, kv heads, capacity, dim]`."""
    tokens: int

    @property
    def capacity(self) -> int:
        return round_length(self.tokens + _ROOM_FOR_A_QUERY)


class Gaze(NamedTuple):
    """Enough to work out, later, where some rows of one layer's chosen heads look on a page."""

    queries: Tensor
    """`[heads, rows, dim]`, scaled, in float32."""
    own: Tensor
    """`[heads, rows]`: the log-sum-exp of each row's logits over the keys after the page's."""
    keys: Tensor
    """The page's, `[kv heads, tokens, dim]`."""
    kv_head: list[int]
    """Which keys each head uses."""


class Rows(NamedTuple):
    """Tokens to put after a page: one continuation, or several that do not see each other."""

    ids: Tensor
    continuation: Tensor
    """Which of them each token belongs to."""
    scored: int
    """How many of the last rows are scored."""

    @property
    def sees(self) -> Tensor:
        """`[rows, rows]`"""
        return (self.continuation[:, None] == self.continuation).tril()


class View(NamedTuple):
    """A page as some rows see it."""

    kv: KV
    visible: Tensor
    """Which of its tokens they see. They begin where this ends."""


@dataclass
class Prefill:
    """Writes the state of `tokens` into `kv` from `start` on. A `kv` with no layers yet takes its start from `past`."""

    kv: KV
    start: int
    tokens: Sequence[int]
    dtype: torch.dtype
    past: KV | None = None

    def inputs(self) -> tuple[Tensor, Tensor]:
        return torch.tensor([self.tokens]), torch.arange(len(self.tokens))[None] + self.start

    def batch(self, layer: int) -> slice:
        return slice(1)

    def record(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> None:
        if layer == len(self.kv.layers):
            self.kv.layers.append(key.new_zeros(2, key.shape[1], self.kv.capacity, key.shape[3], dtype=self.dtype))
            if self.past:
                self.kv.layers[layer][:, :, : self.start] = self.past.layers[layer][:, :, : self.start]
        keys, values = self.kv.layers[layer][:, :, self.start : self.start + len(self.tokens)]
        keys[:], values[:] = key[0], value[0]

    def attend(self, layer: int, queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
        keys, values = self.kv.layers[layer].to(queries.dtype)
        return attend_causally(queries[0], keys, values, self.start)[None]


class Asking:
    """Puts the same `rows` after each page, and leaves the chosen heads' gaze on each in `gazes`, by layer.

    In the first `shared_layers` they stand after a `blank` page instead, and so are computed once for all pages.
    """

    def __init__(
        self, pages: Sequence[View], rows: Rows, heads: Mapping[int, list[int]], blank: View, shared_layers: int
    ) -> None:
        self._views, self._rows, self._heads, self._shared_layers = [blank, *pages], rows, heads, shared_layers
        self._own_mask = torch.where(rows.sees, 0, -torch.inf)
        self._masks = [self._mask(view) for view in self._views]
        self.gazes: list[dict[int, Gaze]] = [{} for _ in pages]

    def inputs(self) -> tuple[Tensor, Tensor]:
        starts = torch.tensor([[len(view.visible)] for view in self._views])
        return self._rows.ids.expand(len(starts), -1), starts + self._rows.sees.sum(1) - 1

    def batch(self, layer: int) -> slice:
        """Which of the inputs a layer computes."""
        return slice(1) if layer < self._shared_layers else slice(1, None)

    def record(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> None:
        if heads := self._heads.get(layer):
            kv_head = [head * key.shape[1] // query.shape[1] for head in heads]
            scored = slice(-self._rows.scored, None)
            queries = query[:, heads, scored].float() * scaling
            own = (queries @ key[:, kv_head].float().mT + self._own_mask[scored].to(key.device)).logsumexp(-1)
            for gazes, (kv, visible), *gaze in zip(self.gazes, self._views[1:], queries, own, strict=True):
                gazes[layer] = Gaze(gaze[0], gaze[1], kv.layers[layer][0, :, : len(visible)], kv_head)

    def attend(self, layer: int, queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
        batch, outputs = self.batch(layer), []
        each_page = zip(self._views[batch], self._masks[batch], queries, torch.stack([key, value], 1), strict=True)
        for (kv, _), mask, page_queries, own in each_page:
            state, end = kv.layers[layer].to(own.dtype), kv.tokens + own.shape[2]
            if end > kv.capacity:
                state = pad(state, (0, 0, 0, round_length(end) - kv.capacity))
            state[:, :, kv.tokens : end] = own
            outputs.append(attend(page_queries, state[0], state[1], mask))
            state[:, :, kv.tokens : end] = 0  # The page stays, and would give the query away.
        return torch.stack(outputs)

    def _mask(self, view: View) -> Tensor:
        """From the first token that is hidden, which is seldom before the page's end."""
        kv, end = view.kv, view.kv.tokens + len(self._rows.ids)
        sees = pad(view.visible, (0, max(kv.capacity, round_length(end)) - len(view.visible)))
        first = int(sees.byte().argmin())
        mask = torch.where(sees[first:], 0, -torch.inf).repeat(len(self._rows.ids), 1)
        mask[:, kv.tokens - first : end - first] = self._own_mask
        return mask[:, None].to(kv.layers[0])
