"""Whether a history holds anything for a query at all. Unlike a score, this compares between searches."""

import math

_COSINE_STEP, _ATTENTION_STEP = 0.02, 0.35
_BENEFIT_OF_THE_DOUBT = 1.5


def relevance(cosine_over_midpoint: float, attention_over_midpoint: float, is_personal: bool = False) -> float:
    """From 0 to 1. Either sign is enough, so it is under 0.5 only if both fall short of their midpoints.

    They are the best cosine less its midpoint, and the query's attention beyond the background divided by its own.
    They seldom tell a personal fact in other words from one that was never told, so such a query must fall far short.

    >>> relevance(0.0, 0.5), round(relevance(-0.04, 0.5), 2), round(relevance(-0.04, 2.0), 2)
    (0.5, 0.12, 0.88)
    """
    odds = max(cosine_over_midpoint / _COSINE_STEP, math.log(max(attention_over_midpoint, 1e-9)) / _ATTENTION_STEP)
    return 1 / (1 + math.exp(-odds - _BENEFIT_OF_THE_DOUBT * is_personal))
