"""BEIR (Thakur et al., 2021): re-ranking BM25's best documents, cut to 400 words and given best last."""

import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from evals.benchmarks import qrhead
from evals.benchmarks.files import fetch, records
from evals.cases import Corpus, Gold, Question
from memreattn import Message
from memreattn.index import BM25
from memreattn.scoring import best_first

_WORDS = 400


def download(dataset: str) -> Path:
    archive = fetch(
        f"https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets/{dataset}.zip", f"{dataset}.zip"
    )
    shutil.unpack_archive(archive, archive.parent)
    return archive.with_suffix("")


def read(path: Path, depth: int) -> Iterator[Corpus]:
    return _from_folder(path, depth) if path.is_dir() else _from_qrhead(path, depth)


def _from_folder(folder: Path, depth: int) -> Iterator[Corpus]:
    texts = {row["_id"]: _joined(row.get("title"), row["text"]) for row in _lines(folder / "corpus.jsonl")}
    queries = {row["_id"]: row["text"] for row in _lines(folder / "queries.jsonl")}
    ids, bm25 = list(texts), BM25(list(texts.values()))
    for query_id, gold in _judgements(folder / "qrels" / "test.tsv").items():
        ranked = best_first(bm25.scores(queries[query_id], torch.arange(len(ids))))[: depth + 1].tolist()
        # In some of the data sets a query is also a document, and BEIR does not let it find itself.
        found = [ids[at] for at in ranked if ids[at] != query_id][:depth]
        yield _to_rerank(
            Question(query_id, queries[query_id], "all", {"document": gold}), {id_: texts[id_] for id_ in found}
        )


def _from_qrhead(path: Path, depth: int) -> Iterator[Corpus]:
    """Its paragraphs come best first, and QRHead's script turns them round."""
    for record in records(path):
        case = qrhead.corpus(record, "document")
        yield _to_rerank(case.questions[0], {str(m.id): _joined(m.title, m.content) for m in case.messages[:depth]})


def _to_rerank(question: Question, best_first_texts: dict[str, str]) -> Corpus:
    documents = [
        Message("document", " ".join(text.split(" ")[:_WORDS]), id=id_, metadata={"document": id_})
        for id_, text in reversed(best_first_texts.items())
    ]
    return Corpus(question.id, documents, [question], first_stage=list(best_first_texts))


def _judgements(path: Path) -> dict[str, Gold]:
    gold: dict[str, Gold] = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if int(row["score"]) > 0:
                gold.setdefault(row["query-id"], {})[row["corpus-id"]] = int(row["score"])
    return gold


def _joined(title: str | None, text: str) -> str:
    return f"{title}\n{text}" if title else text


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from (json.loads(line) for line in file if line.strip())
