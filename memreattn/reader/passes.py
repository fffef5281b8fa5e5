"""The two kinds of forward pass: one that extends a page's KV state, and one that asks about several pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from memreattn.reader.kernel import attend, attend_causally, round_length

KV = list[tuple[Tensor, Tensor]]
"""Keys and values for each layer, `[kv heads, tokens, dim]`."""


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


@dataclass
class Prefill:
    """Puts `tokens` after the first `start` tokens of `past`, and leaves the result in `kv`."""

    past: KV
    start: int
    tokens: Sequence[int]
    kv: KV = field(default_factory=list)

    def inputs(self) -> tuple[Tensor, Tensor]:
        return torch.tensor([self.tokens]), torch.arange(len(self.tokens))[None] + self.start

    def record(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> None:
        own = key[0], value[0]
        before = self.past[layer] if self.start else own
        keys, values = (torch.cat([old[:, : self.start], new], 1) for old, new in zip(before, own, strict=True))
        self.kv.append((keys, values))

    def attend(self, layer: int, queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return attend_causally(queries[0], *self.kv[layer])[None]


class Asking:
    """Puts the same `rows` after each page, and leaves the chosen heads' gaze on each in `gazes`, by layer.

    Each of `visible` says which of its page's tokens the rows may see. They begin where it ends.
    """

    def __init__(
        self, pages: Sequence[KV], visible: Sequence[Tensor], rows: Rows, heads: Mapping[int, list[int]]
    ) -> None:
        self.pages, self.visible, self.rows, self.heads = pages, visible, rows, heads
        self.gazes: list[dict[int, Gaze]] = [{} for _ in pages]
        like, count = pages[0][0][0], len(rows.ids)
        lengths = [page[0][0].shape[1] for page in pages]
        width = round_length(max(lengths) + count)
        # One buffer serves every layer in turn: each page at the front of its row, and the rows' own keys at the end.
        self._buffer = like.new_zeros(2, len(pages), len(like), width, like.shape[2])
        self._places = [half[number, :, :length] for number, length in enumerate(lengths) for half in self._buffer]
        sees = torch.zeros(len(pages), count, width, dtype=torch.bool)
        for page_sees, page_visible in zip(sees, visible, strict=True):
            page_sees[:, : len(page_visible)] = page_visible
        sees[..., -count:] = rows.sees
        self._mask = torch.where(sees, 0, -torch.inf).to(like)

    def inputs(self) -> tuple[Tensor, Tensor]:
        starts = torch.tensor([[len(each)] for each in self.visible])
        return self.rows.ids.expand(len(starts), -1), starts + self.rows.sees.sum(1) - 1

    def record(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> None:
        if heads := self.heads.get(layer):
            kv_head = [head * key.shape[1] // query.shape[1] for head in heads]
            queries = query[:, heads, -self.rows.scored :].float() * scaling
            own_mask = self._mask[0, -self.rows.scored :, -len(self.rows.ids) :]
            own = (queries @ key[:, kv_head].float().mT + own_mask).logsumexp(-1)
            for gazes, page, visible, *gaze in zip(self.gazes, self.pages, self.visible, queries, own, strict=True):
                gazes[layer] = Gaze(gaze[0], gaze[1], page[layer][0][:, : len(visible)], kv_head)

    def attend(self, layer: int, queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
        torch._foreach_copy_(self._places, [half for page in self.pages for half in page[layer]])
        keys, values = self._buffer
        keys[:, :, -key.shape[2] :], values[:, :, -key.shape[2] :] = key, value
        return attend(queries, keys, values, self._mask)
