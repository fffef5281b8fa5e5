"""Retrieval and answer metrics, and the interval around a difference between two systems."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pytrec_eval
from Stemmer import Stemmer

from evals.cases import Gold

_RESAMPLES = 2000


def retrieval_metrics(ranked: Sequence[str], gold: Gold, cutoffs: Sequence[int]) -> dict[str, float]:
    """At each cutoff: the share of gold found (R), whether any or all of it was, and trec_eval's nDCG."""
    evaluator = pytrec_eval.RelevanceEvaluator({"q": gold}, {f"ndcg_cut.{','.join(map(str, cutoffs))}"})
    ndcg = evaluator.evaluate({"q": {unit: float(-rank) for rank, unit in enumerate(ranked)}}).get("q", {})
    metrics: dict[str, float] = {}
    for k in cutoffs:
        share = len(gold.keys() & ranked[:k]) / len(gold)
        metrics |= {f"R@{k}": share, f"any@{k}": float(share > 0), f"all@{k}": float(share == 1)}
        metrics[f"nDCG@{k}"] = ndcg.get(f"ndcg_cut_{k}", 0.0)
    return metrics


def token_f1(answer: str, reference: str) -> float:
    """Over Porter stems, without case, punctuation, articles or "and", as LoCoMo scores."""
    said, wanted = _stems(answer), _stems(reference)
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def list_f1(answer: str, reference: str) -> float:
    """For a reference with several parts between commas: the mean of each part's best match."""
    return fmean(max(token_f1(said, wanted) for said in answer.split(",")) for wanted in reference.split(","))


def concentration(scores: Sequence[float], top: int = 5) -> float:
    """The share of all positive score that the `top` chunks hold."""
    positive = sorted((score for score in scores if score > 0), reverse=True)
    return sum(positive[:top]) / sum(positive) if positive else 0.0


def paired_interval(one: Sequence[float], other: Sequence[float]) -> tuple[float, float, float]:
    """The mean of `one - other`, and its 95% bootstrap interval, resampling questions."""
    differences = np.subtract(one, other)
    means = np.random.default_rng(0).choice(differences, (_RESAMPLES, len(differences))).mean(1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(differences.mean()), float(low), float(high)


def _stems(text: str) -> Counter[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return Counter(Stemmer("porter").stemWords(re.sub(r"\b(a|an|the|and)\b", " ", bare).split()))
