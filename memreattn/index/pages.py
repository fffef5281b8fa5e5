"""Packing consecutive chunks into pages, and choosing which to read."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import accumulate, pairwise

from torch import Tensor

from memreattn.scoring import best_first

_SURE_ENOUGH = 0.85


def cut_pages(sizes: Sequence[int], priorities: Sequence[int], page_tokens: int) -> list[range]:
    """Pages of about `page_tokens`, as ranges of chunks, that depend on the content alone.

    Filling from the front would let one deletion shift every later page, and void its cached state. Instead each
    chunk bids its priority to open a page, and wins unless a higher bidder has won within three quarters of a page.
    So a change moves only the cuts near it, and pages hold from 0.75 to about 1.5 times `page_tokens`.
    """
    offsets = [0, *accumulate(sizes)]
    apart = page_tokens * 3 // 4
    cuts = sorted({0, len(sizes)})
    for bidder in sorted(range(1, len(sizes)), key=lambda chunk: -priorities[chunk]):
        after = bisect_left(cuts, bidder)
        if offsets[cuts[after - 1]] + apart <= offsets[bidder] <= offsets[cuts[after]] - apart:
            insort(cuts, bidder)
    return [range(*ends) for ends in pairwise(cuts)]


def fill_pages(sizes: Sequence[int], capacity: int) -> list[range]:
    """As few pages as hold everything, filled from the front: the whole layout."""
    cuts, used = [0], 0
    for chunk, size in enumerate(sizes):
        if used and used + size > capacity:
            cuts.append(chunk)
            used = 0
        used += size
    return [range(*ends) for ends in pairwise([*cuts, len(sizes)]) if sizes]


def pick_pages(page_of: Tensor, scores: Tensor, page_sizes: Tensor, least: float, most: float) -> list[int]:
    """The pages likeliest to hold the evidence, until it is probably on one of them. At least one.

    `page_of` and `scores`, which are log odds, are `[candidate chunks]`. A page with no candidate is never picked.
    The tokens taken stay, as nearly as whole pages allow, between `least` and `most`.
    """
    chances = page_of.bincount(scores.double().softmax(0), len(page_sizes))
    ranked = best_first(chances)[: int(chances.count_nonzero())]
    tokens = page_sizes[ranked].cumsum(0) - page_sizes[ranked] / 2
    is_in_doubt = chances[ranked].cumsum(0) - chances[ranked] < _SURE_ENOUGH
    return ranked[: max(1, int(((tokens <= least) | (is_in_doubt & (tokens <= most))).sum()))].tolist()
