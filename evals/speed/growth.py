"""Time and memory as a history grows to 1.5 million tokens."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from transformers import AutoModel

from evals.speed.bench import LONG_TOKENS, Bench
from evals.speed.history import Keywords, index, load_models
from evals.speed.meters import Timing, in_new_process, peak_resident_gb, searching
from evals.speed.results import Row
from memreattn import Memory, Settings
from memreattn.models import find_model
from memreattn.models.loading import loading

_HUGE_TOKENS = 1_500_000
_CACHE_BYTES = 2**28  # Holds one search's pages, and two fill it.


class _Measured(NamedTuple):
    cold: Timing
    warm: Timing
    models_gb: float
    peak_gb: float


def growth(bench: Bench) -> Iterator[Row]:
    settings = bench.default | {"embedder": _first_layer_of_the_embedder(bench), "cache_bytes": _CACHE_BYTES}
    histories = [bench.longmemeval(tokens, settings) for tokens in (_HUGE_TOKENS, LONG_TOKENS)]
    stores = [history.unindexed_store() for history in histories]
    huge, long = in_new_process(_measure_each, stores, settings, histories[0].queries[:2])
    size = f"{bench.scaled(_HUGE_TOKENS):,} tokens"
    yield Row(
        f"warm search in {size}",
        huge.warm.median,
        long.warm.median,
        f"the same in {bench.scaled(LONG_TOKENS):,}",
        at_most=1.2,
        cold=huge.cold.median,
        hit_rate=huge.warm.hit_rate,
        note="LongMemEval's histories end to end. To index them in seconds, both sides use the embedder cut to its "
        "first layer, which gives as many vectors of the same size.",
    )
    yield Row(
        f"peak memory at {size}",
        huge.peak_gb,
        huge.models_gb + _CACHE_BYTES / 1e9 + 1,
        "the models + `cache_bytes` + 1 GB",
        at_most=1,
        unit="GB",
        note=f"Resident, through first indexing and searches, with a cache of {_CACHE_BYTES // 2**20} MiB. "
        f'"The models" is the process once they have run: {huge.models_gb:.2f} GB.',
    )


def _first_layer_of_the_embedder(bench: Bench) -> str:
    name = Settings(**bench.default).embedder
    source, folder = find_model(name, weights=True), bench.scratch / Path(name).name  # The name decides its prefixes.
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors*", "*.bin"))
    with loading(name):
        AutoModel.from_pretrained(source, num_hidden_layers=1).save_pretrained(folder)
    return str(folder)


def _measure_each(stores: list[Path], settings: Keywords, queries: list[str]) -> list[_Measured]:
    load_models(settings)
    return [_measure(store, settings, queries) for store in stores]


def _measure(store: Path, settings: Keywords, queries: list[str]) -> _Measured:
    models_gb, cold, warm = peak_resident_gb(reset=True), Timing(), Timing()
    with Memory(store, **settings) as memory:
        index(memory)
        for query in queries:
            for timing in cold, *[warm] * 5:
                timing.add(searching(memory), query)
        return _Measured(cold, warm, models_gb, peak_resident_gb())
