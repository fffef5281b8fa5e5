"""Reading every passage: the `Reranker`, and the papers' layout beside QRHead's way."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, starmap

import torch
from transformers import AutoModel

from evals.speed.bench import Bench
from evals.speed.history import Keywords, load_models
from evals.speed.meters import Found, Timing, Work, timed
from evals.speed.results import Row
from memreattn import Reranker, Settings
from memreattn.models import load_tokenizer, load_weights, pick_hardware

_PAPER_TOKENS = 7800  # With its frame and the query, all that SmolLM2's context of 8,192 holds.


def reranker(bench: Bench) -> Iterator[Row]:
    load_models(bench.default)
    passages, count = _passages(bench, words=60), load_tokenizer(bench.model).count
    many, few = (list(islice(passages, bench.scaled(size))) for size in (100, 25))
    queries = bench.long.queries[:4]
    first_of_few = timed(ranking(bench.default, few), queries[:1])
    first, later = _first_and_later(ranking(bench.default, many), queries)
    tokens, fewer_tokens = sum(map(count, many)), sum(map(count, few))
    yield Row(
        f"`Reranker` on {len(many)} passages ({tokens:,} tokens)",
        first.median,
        first_of_few.median * tokens / fewer_tokens,
        f"its time on {len(few)}, scaled by tokens",
        at_most=1.2,
        hit_rate=first.hit_rate,
    )
    yield Row(
        "another query on the same passages",
        later.median,
        first.median,
        "the first",
        at_most=1 / 5,
        cold=first.median,
        hit_rate=later.hit_rate,
    )


def paper(bench: Bench) -> Iterator[Row]:
    passages = within(bench.scaled(_PAPER_TOKENS), _passages(bench, words=bench.scaled(200, least=20)), bench.model)
    yield from beside_qrhead(bench.default, passages, bench.long.queries[:4], first_speedup=1.5)


def beside_qrhead(
    settings: Keywords, passages: Sequence[str], queries: Sequence[str], first_speedup: float
) -> Iterator[Row]:
    settings = settings | {"preset": "paper"}
    load_models(settings)
    first, later = _first_and_later(ranking(settings, passages), queries)
    prompt, one_pass = "".join(starmap(_number, enumerate(passages))), _every_layer(Settings(**settings))
    one_pass("Once, untimed.")
    baseline = timed(one_pass, [f"{prompt}\n\nQuery: {queries[0]}"]).median
    tokens = load_tokenizer(Settings(**settings).model).count(prompt)
    for work, timing, speedup in ("first query", first, first_speedup), ("later queries", later, 50):
        yield Row(
            f'`preset="paper"` on {tokens:,} tokens: {work}',
            timing.median,
            baseline,
            "QRHead's way",
            at_most=1 / speedup,
            cold=first.median,
            hit_rate=timing.hit_rate,
            note="QRHead's way is one pass of transformers over the prompt, through all layers. Reading out the "
            "attention and calibrating it would add to that.",
        )


def ranking(settings: Keywords, passages: Sequence[str]) -> Work:
    reranker = Reranker(**settings)
    return lambda query: Found.of(reranker.read(query, passages))


def within(tokens: int, passages: Iterable[str], model: str) -> list[str]:
    """As many as fit, with the numbers that the papers' prompt gives them."""
    taken: list[str] = []
    for passage in passages:
        if (tokens := tokens - load_tokenizer(model).count(_number(len(taken), passage))) < 0 and taken:
            break
        taken.append(passage)
    return taken


def _number(place: int, passage: str) -> str:
    return f"\n\n[{place + 1}] {passage}"


def _first_and_later(work: Work, queries: Sequence[str]) -> tuple[Timing, Timing]:
    return timed(work, queries[:1]), timed(work, queries[1:])


def _passages(bench: Bench, words: int) -> Iterator[str]:
    text = " ".join(message.content for message in bench.long.messages).split()
    return (" ".join(text[start : start + words]) for start in range(0, len(text), words))


def _every_layer(settings: Settings) -> Work:
    model = load_weights(AutoModel, settings.model, pick_hardware(settings))

    @torch.inference_mode()
    def one_pass(prompt: str) -> float:
        ids = torch.tensor([load_tokenizer(settings.model).ids(prompt)], device=model.device)
        return float(model(ids, use_cache=True).last_hidden_state[0, -1, 0])  # Reading a value waits for the device.

    return one_pass
