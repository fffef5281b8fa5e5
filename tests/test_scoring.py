import math
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from memreattn.scoring import Reading, attention_signals
from memreattn.scoring.calibration import inliers
from memreattn.scoring.matching import dense_match, distinct_match

RED, CAR = 1, 2


def reading_of(chunks, query):
    """`chunks` are lists of (token id, calibrated score)."""
    ids, scores = (torch.tensor(column) for column in zip(*(pair for chunk in chunks for pair in chunk), strict=True))
    chunk = torch.repeat_interleave(torch.tensor([len(chunk) for chunk in chunks]))
    asked, spans = torch.tensor(query), torch.zeros(len(ids), 2)
    return Reading(
        scores, torch.zeros_like(scores), chunk, spans, ids, ids % 3, asked, asked % 3, len(chunks), 1, 0, None
    )


WORKED = reading_of(
    [
        [(RED, 0.30), (CAR, 0.10), (3, 0.02)],
        [(RED, 0.12), (4, 0.11), (5, 0.09), (6, 0.08)],
        [(RED, 0.01), (CAR, -0.03)],
    ],
    query=[RED, CAR],
)


def test_the_worked_example():
    assert attention_signals(WORKED, entropy=False)["reattn"].tolist() == pytest.approx(
        [0.040752, 0.28, -0.006226], abs=1e-6
    )
    signals = attention_signals(WORKED)
    assert signals["entropy"].tolist() == pytest.approx([0.630775, 0.786123, 0], abs=1e-6)
    assert signals["reattn"].tolist() == pytest.approx([0.035225, 0.285526, -0.010997], abs=1e-6)


def test_with_both_steps_off_the_score_is_calibrated_attention():
    assert attention_signals(WORKED, idf=False, entropy=False)["reattn"].tolist() == pytest.approx([0.42, 0.40, -0.02])


def test_only_a_token_far_under_its_own_chunks_mean_is_dropped():
    scores = torch.tensor([0.1] * 9 + [-1.0] + [-1.0] + [0.3] * 7)
    chunk = torch.tensor([0] * 10 + [1] + [2] * 7)
    assert (~inliers(scores, chunk, 3)).nonzero().tolist() == [[9]]


def slowly(chunks, query, idf, entropy):
    n, bases, spreads = len(chunks), [], []
    for chunk in chunks:
        scores = [score for _, score in chunk]
        floor = statistics.mean(scores) - 2 * statistics.stdev(scores) if len(scores) > 1 else -math.inf
        weighted = []
        for token, score in chunk:
            holders = sum(any(other == token for other, _ in each) for each in chunks)
            if score >= floor:
                weighted.append(score * (math.log((n + 1) / (holders + 1), n + 1) if idf and token in query else 1))
        shares = [score / sum(s for s in weighted if s > 0) for score in weighted if score > 0]
        bases.append(sum(weighted))
        spreads.append(-sum(p * math.log(p, len(weighted)) for p in shares) if len(weighted) > 1 else 0)
    mass = sum(max(base, 0) for base in bases)
    mean = sum(max(base, 0) * spread for base, spread in zip(bases, spreads, strict=True)) / mass if mass else 0
    return [base + entropy * abs(base) * (spread - mean) for base, spread in zip(bases, spreads, strict=True)]


tokens = st.integers(0, 8)
chunk_lists = st.lists(
    st.lists(st.tuples(tokens, st.integers(-64, 64).map(lambda n: n / 64)), min_size=1, max_size=12),
    min_size=1,
    max_size=6,
)


@given(chunk_lists, st.lists(tokens, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_the_tensor_code_equals_plain_loops(chunks, query, idf, entropy):
    reading = reading_of(chunks, query)
    by_token = attention_signals(reading, idf=idf, entropy=entropy)["reattn"]
    assert by_token.tolist() == pytest.approx(slowly(chunks, query, idf, entropy), abs=1e-4)
    words = [[(token % 3, score) for token, score in chunk] for chunk in chunks]
    by_word = attention_signals(reading, idf=idf, entropy=entropy, match="word")["reattn"]
    assert by_word.tolist() == pytest.approx(slowly(words, [token % 3 for token in query], idf, entropy), abs=1e-4)


def test_rounding_between_identical_chunks_is_not_blown_up_into_a_preference():
    assert dense_match(torch.tensor([0.8001, 0.8])).abs().max() < 0.02
    assert dense_match(torch.tensor([0.9, 0.8])).tolist() == pytest.approx([1, -1], abs=1e-5)


def test_the_distinct_match_ranks_by_the_cosine_of_centred_vectors():
    torch.manual_seed(0)
    query, *rest = torch.nn.functional.normalize(torch.randn(21, 8) + 1)
    chunks = torch.stack(rest)
    centre = chunks.mean(0)
    slow = torch.cosine_similarity(chunks - centre, (query - centre)[None])
    quick = distinct_match(chunks @ query, chunks @ centre, query, centre)
    torch.testing.assert_close(quick, (slow - slow.mean()) / slow.std(correction=0), atol=1e-4, rtol=0)
