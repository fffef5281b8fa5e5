"""ReAttn (Tian et al., arXiv 2602.19969): discount the query's common words, and favour dispersed attention."""

import math
from typing import Literal

import torch
from torch import Tensor

from memreattn.scoring.calibration import inliers
from memreattn.scoring.chunkwise import chunk_sum
from memreattn.scoring.reading import Reading

Match = Literal["token", "word"]


def attention_signals(
    reading: Reading, *, idf: bool = True, entropy: bool = True, match: Match = "token"
) -> dict[str, Tensor]:
    """Each `[chunks]`: the calibrated `attention`, the `entropy` of its spread, and the `reattn` score.

    With both steps off, `reattn` is `attention`: the score of ICR and QRHead.
    """
    n = reading.n_chunks
    calibrated = reading.attention - reading.background
    kept = inliers(calibrated, reading.chunk, n)
    terms = (reading.token_id, reading.query_token_id) if match == "token" else (reading.word_id, reading.query_word_id)
    weighted = calibrated * token_weights(*terms, reading.chunk, n) if idf else calibrated
    chunk = reading.chunk[kept]
    base = chunk_sum(weighted[kept], chunk, n)
    spread = normalised_entropy(weighted[kept], chunk, n)
    return {
        "attention": chunk_sum(calibrated[kept], chunk, n),
        "entropy": spread,
        "reattn": favour_dispersed(base, spread) if entropy else base,
    }


def idf_weights(document_frequency: Tensor, n_chunks: int) -> Tensor:
    """1 for a term that no chunk holds, 0 for one that every chunk does.

    >>> idf_weights(torch.tensor([0, 1, 3]), n_chunks=3)
    tensor([1.0000, 0.5000, 0.0000])
    """
    return torch.log((n_chunks + 1) / (document_frequency + 1)) / math.log(n_chunks + 1)


def token_weights(term: Tensor, query_term: Tensor, chunk: Tensor, n_chunks: int) -> Tensor:
    """`[tokens]`: its IDF for a token whose term is in the query, and 1 for any other."""
    shared = torch.isin(term, query_term)
    distinct, which = term[shared].unique(return_inverse=True)
    holdings = (which * n_chunks + chunk[shared]).unique()
    document_frequency = torch.bincount(holdings // n_chunks, minlength=len(distinct))
    return torch.ones(len(term)).masked_scatter(shared, idf_weights(document_frequency, n_chunks)[which])


def normalised_entropy(scores: Tensor, chunk: Tensor, n_chunks: int) -> Tensor:
    """`[chunks]`: 1 if a chunk's tokens all score alike, 0 if one has it all or none is positive."""
    positive = scores.clamp(min=0)
    share = (positive / chunk_sum(positive, chunk, n_chunks)[chunk]).nan_to_num()
    count = torch.bincount(chunk, minlength=n_chunks)
    return chunk_sum(torch.special.entr(share), chunk, n_chunks) / count.clamp(min=2).log()


def favour_dispersed(base: Tensor, entropy: Tensor) -> Tensor:
    """B·(1 + E − Ē), written so that dispersion never hurts a negative B. Ē is the mean of E weighted by B."""
    weight = base.clamp(min=0)
    mean_entropy = ((weight * entropy).sum() / weight.sum()).nan_to_num()
    return base + base.abs() * (entropy - mean_entropy)
