"""Places in an embedder's space, found by embedding a few fixed sentences."""

from functools import cache

from torch import Tensor
from torch.nn.functional import normalize

from memreattn.index import Embedder

_CHANGE = (
    "That has changed. I have switched to a new one.",
    "I moved, and it is different from now on.",
    "I gave up the old one and replaced it.",
)
_NO_CHANGE = ("What did they talk about?", "When did that happen?", "Where did she go?", "What does he like to do?")
_EVERYDAY = (
    "The kettle broke this morning.",
    "I have a deadline on Friday, and the report is not done.",
    "My cousin plays in a brass band.",
    "We walked along the coast for hours.",
    "Could you check this paragraph for mistakes?",
    "That film was far too long.",
    "I keep forgetting to water the tomatoes.",
    "The train was late again, so I missed the start.",
    "Her knee is much better since the operation.",
    "Prices have gone up a lot this year.",
    "The script fails when the file is empty.",
    "I think soup would be nice for dinner.",
    "Our team lost in the last minute.",
    "It snowed all night and the school is closed.",
    "He is learning Italian for the trip.",
    "That sounds like a good plan to me.",
)


def centred(vectors: Tensor, embedder: Embedder) -> Tensor:
    """Unit vectors, less what any two turns have in common, so that cosines spread out alike for any embedder.

    The history's own mean would not do: if it is mostly one sentence over and over, that sentence would vanish.
    """
    return normalize(vectors - _everyday(embedder))


def centre_of(total: Tensor, count: int, embedder: Embedder) -> Tensor:
    """The mean of `count` vectors that add up to `total`. Everyday sentences steady it while there are few."""
    return (total + len(_EVERYDAY) * _everyday(embedder)) / (count + len(_EVERYDAY))


@cache
def change_direction(embedder: Embedder) -> Tensor:
    return embedder.queries(_CHANGE).mean(0) - embedder.queries(_NO_CHANGE).mean(0)


@cache
def _everyday(embedder: Embedder) -> Tensor:
    return embedder.passages([f"user: {sentence}" for sentence in _EVERYDAY]).mean(0)
