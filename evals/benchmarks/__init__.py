"""Each benchmark's files, read into corpora and questions."""

from evals.benchmarks import beir, clipper, locomo, longmemeval
from evals.cases import Benchmark

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("locomo", locomo.read, locomo.download, "locomo10", (1, 5, 10), "F1"),
        Benchmark("longmemeval", longmemeval.read, longmemeval.download, "s", (1, 5, 10), "judged correct"),
        Benchmark("clipper", clipper.read, clipper.download, "test", (1, 3, 5), "pair accuracy"),
        Benchmark("beir", beir.read, beir.download, "scifact", (1, 5, 10), None),
    )
}
