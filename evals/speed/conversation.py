"""Searching one LoCoMo conversation, all of which fits the cache."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import torch

from evals.metrics import retrieval_metrics
from evals.speed.bench import Bench
from evals.speed.history import count_tokens
from evals.speed.meters import K, Timing, Work, searching, seconds, side_by_side, timed
from evals.speed.results import Point, Row
from memreattn import Memory, Settings
from memreattn.models import Hardware, load_config, load_profile, pick_hardware

_SHARE_OF_THE_STACK = {"default": 0.5, "fast": 0.25}
_READ_TOKENS = (1000, 2000, None)
_THREADS = 8


def search(bench: Bench) -> Iterator[Row]:
    history = bench.locomo
    works = {name: searching(history.warmed(settings)) for name, settings in bench.presets.items()}
    timings = side_by_side({"stack": bench.stack(history), **works}, history.queries)
    for name, settings in bench.presets.items():
        yield Row(
            f"warm search on LoCoMo, `{name}`",
            timings[name].median,
            timings["stack"].median,
            bench.stack_name,
            at_most=_SHARE_OF_THE_STACK[name],
            cold=history.cold(settings).median,
            hit_rate=timings[name].hit_rate,
        )


def prefill(bench: Bench) -> Iterator[Row]:
    hardware = pick_hardware(Settings(**bench.default))
    matrix_rate = _matrix_rate(hardware)
    for name, settings in bench.presets.items():
        tokens = sum(count_tokens(message, Settings(**settings).model) for message in bench.locomo.messages)
        tokens_a_second = tokens / bench.locomo.warm_seconds(settings)
        yield Row(
            f"page prefill, `{name}`: {tokens_a_second:,.0f} tokens a second",
            tokens_a_second * _operations_for_a_token(Settings(**settings)) / 1e9,
            matrix_rate / 1e9,
            f"{str(hardware.dtype).removeprefix('torch.')} matrix products",
            at_least=0.7,
            unit="GFLOP/s",
            note="Timed through `warm()`. Only the messages' own tokens count as work, "
            "and only in the linear layers up to the deepest head's queries and keys.",
        )


def chart(bench: Bench) -> Iterator[Point]:
    history = bench.locomo
    budgets = [tokens and bench.scaled(tokens) for tokens in _READ_TOKENS]
    ours = {
        (name, tokens): settings | ({"read_tokens": tokens} if tokens else {})
        for name, settings in bench.presets.items()
        for tokens in budgets
    }
    works: dict[tuple[str, int | None], Work] = {
        ("the stack", None): bench.stack(history),
        ("shortlist alone", None): searching(history.memory(bench.default | {"read_tokens": 0})),
        **{key: searching(history.warmed(settings)) for key, settings in ours.items()},
    }
    for key, timing in side_by_side(works, history.queries).items():
        cold = history.cold(ours[key]).median if key in ours else None
        yield Point(*key, _recall(bench, timing), len(timing.found), timing.median, cold, timing.hit_rate)


def answering(bench: Bench) -> Iterator[Row]:
    history, memory = bench.locomo, bench.locomo.warmed(bench.default)
    works = {"`context`": _context, "`ask`, to its first token": _first_token}
    _first_token(memory)(history.queries[0])  # Loads the answerer.
    timings = side_by_side(
        {"search": searching(memory), **{name: work(memory) for name, work in works.items()}}, history.queries[:3]
    )
    for name, work in works.items():
        yield Row(
            f"{name}, on LoCoMo",
            timings[name].median,
            timings["search"].median,
            "a warm search",
            cold=history.cold(bench.default, work, samples=1).median,
            hit_rate=timings["search"].hit_rate,
        )


def threads(bench: Bench) -> Iterator[Row]:
    history = bench.locomo
    search = searching(history.warmed(bench.default))
    queries = (history.queries * _THREADS)[: 2 * _THREADS]
    timed(search, queries[:1])
    in_turn, at_once = timed(search, queries), Timing()
    with ThreadPoolExecutor(_THREADS) as pool:
        elapsed = seconds(lambda: at_once.found.extend(pool.map(search, queries)))
    yield Row(
        f"{_THREADS} threads searching at once, for each search",
        elapsed / len(queries),
        fmean(in_turn.seconds),
        "one thread",
        cold=history.cold(bench.default).median,
        hit_rate=at_once.hit_rate,
        note="The cold figure is one thread's.",
    )


def _context(memory: Memory) -> Work:
    return memory.context


def _first_token(memory: Memory) -> Work:
    return lambda question: next(memory.ask_stream(question), "")


def _recall(bench: Bench, timing: Timing) -> float:
    turns = ([*dict.fromkeys(hit.message_id for hit in found.hits)] for found in timing.found)
    return fmean(
        retrieval_metrics(ranked, question.gold["turn"], [K])[f"R@{K}"]
        for ranked, question in zip(turns, bench.locomo.questions, strict=True)
    )


def _operations_for_a_token(settings: Settings) -> int:
    config = load_config(settings.model)
    width, heads = config.hidden_size, config.num_attention_heads
    head_size = getattr(config, "head_dim", None) or width // heads
    queries_and_keys = width * head_size * (heads + config.num_key_value_heads)
    layer = 2 * queries_and_keys + 3 * width * config.intermediate_size  # Values and output mirror them.
    deepest = max(at for at, _ in load_profile(settings).heads)
    return int(2 * (deepest * layer + queries_and_keys))


def _matrix_rate(hardware: Hardware) -> float:
    """Operations a second: the best of a few products of large square matrices."""
    size = 2048
    matrix = torch.randn(size, size, device=hardware.device, dtype=hardware.dtype)
    return 2 * size**3 / min(seconds(lambda: (matrix @ matrix)[0, 0].item()) for _ in range(5))
