"""Each metric on a case worked by hand."""

import math

import pytest
import torch

from evals.judge import first_of
from evals.metrics import concentration, list_f1, paired_interval, retrieval_metrics, token_f1
from evals.stack import reciprocal_rank_fusion
from evals.tables import figures


def test_retrieval():
    found = retrieval_metrics(["x", "a", "y", "b"], {"a": 1, "b": 1}, [1, 3, 10])
    ideal = 1 + 1 / math.log2(3)
    assert found == pytest.approx(
        {"R@1": 0, "any@1": 0, "all@1": 0, "nDCG@1": 0}
        | {"R@3": 0.5, "any@3": 1, "all@3": 0, "nDCG@3": 1 / math.log2(3) / ideal}
        | {"R@10": 1, "any@10": 1, "all@10": 1, "nDCG@10": (1 / math.log2(3) + 1 / math.log2(5)) / ideal}
    )


def test_ndcg_uses_grades_and_counts_gold_that_was_never_a_candidate():
    found = retrieval_metrics(["b"], {"a": 2, "b": 1}, [10])
    assert found["nDCG@10"] == pytest.approx(1 / (2 + 1 / math.log2(3)))


def test_f1():
    assert token_f1("She walked the dogs.", "Walking a dog") == pytest.approx(2 * 2 / (3 + 2))
    assert token_f1("", "dog") == token_f1("cat", "dog") == 0
    assert list_f1("judo, chess", "Judo, karate") == 0.5


def test_concentration():
    assert concentration([6, -9, 3, 1], top=2) == 0.9
    assert concentration([-1]) == 0


def test_the_interval_is_paired():
    assert paired_interval([1, 11, 21], [0, 10, 20]) == (1, 1, 1)
    mean, low, high = paired_interval([1, 0] * 50, [0] * 100)
    assert (mean, low, high) == pytest.approx((0.5, 0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)


def test_a_pair_is_right_only_if_both_claims_are():
    outcomes = [("p", 1), ("p", 0), ("q", 1), ("q", 1)]
    records = [{"id": n, "pair": pair, "systems": {"s": {"right": right}}} for n, (pair, right) in enumerate(outcomes)]
    assert figures(records, "s", "right", merge=min) == {"p": 0, "q": 1}


def test_rank_fusion():
    fused = reciprocal_rank_fusion([torch.tensor([3.0, 2.0, 1.0]), torch.tensor([0.0, 9.0, 5.0])])
    assert fused.tolist() == pytest.approx([1 / 61 + 1 / 63, 1 / 62 + 1 / 61, 1 / 63 + 1 / 62])


def test_a_verdict_is_the_first_whole_word():
    assert [first_of(("yes", "no"), text) for text in ("No, not yes.", "Yes.", "Nothing")] == ["no", "yes", None]
