"""CLIPPER (Pham et al., arXiv 2502.14854): pairs of a true and a false claim about a book. The unit is the chapter."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from pyarrow.parquet import ParquetFile

from evals.benchmarks import qrhead
from evals.benchmarks.files import fetch, records
from evals.cases import Corpus, Gold, Question
from memreattn import InputError, Message

_QRHEAD = "https://huggingface.co/datasets/PrincetonPLI/QRHead/resolve/main/data/clipper_data"
_TRUE_CLAIMS, _FALSE_CLAIMS = "00000-of-00002.json", "00001-of-00002.json"


def download(dataset: str) -> Path:
    """QRHead's copy, since the publisher's own has no gold chapters."""
    paths = [fetch(f"{_QRHEAD}/{dataset}-{end}", f"clipper/{dataset}-{end}") for end in (_TRUE_CLAIMS, _FALSE_CLAIMS)]
    return paths[0].parent


def read(path: Path, _depth: int) -> Iterator[Corpus]:
    if path.is_dir():
        yield from _from_qrhead_folder(path)
    elif path.suffix == ".parquet":
        yield from _from_parquet(path)
    else:
        for record in records(path):
            yield qrhead.corpus(record, "chapter") if qrhead.is_qrhead(record) else _from_book(record)


def _from_book(record: dict[str, Any]) -> Corpus:
    book = str(record["book_id"])
    chapters = [
        Message("document", text, id=str(number), metadata={"chapter": str(number)}, title=f"Chapter {number}")
        for number, text in enumerate(record["chapters"], start=1)
    ]
    questions = [
        question
        for number, claims in enumerate(record["claims"])
        for question in _pair(f"{book}/{number}", claims, {"chapter": dict.fromkeys(map(str, claims["chapters"]), 1)})
    ]
    return Corpus(book, chapters, questions)


def _from_parquet(path: Path) -> Iterator[Corpus]:
    """The publisher's files hold each book inside a prompt, and can score answers only."""
    rows = (row for batch in ParquetFile(path).iter_batches(batch_size=16) for row in batch.to_pylist())
    for book, numbered in groupby(enumerate(rows), lambda pair: pair[1]["book_name"]):
        pairs: dict[tuple[str, str], list[Question]] = {}
        prompt = ""
        for number, row in numbered:
            pairs.setdefault((row["true_claim"], row["false_claim"]), _pair(f"{book}/{number}", row, {}))
            prompt = next(turn["content"] for turn in row["messages"] if turn["role"] == "user")
        text = prompt.partition("<context>")[2].rpartition("</context>")[0]
        yield Corpus(book, [Message("document", text, id="book")], [claim for pair in pairs.values() for claim in pair])


def _from_qrhead_folder(folder: Path) -> Iterator[Corpus]:
    """One file of true claims and one of false ones, which pair up line by line."""
    files = [next(folder.glob(f"*{end}"), None) for end in (_TRUE_CLAIMS, _FALSE_CLAIMS)]
    if not (files[0] and files[1]):
        raise InputError(f"{folder} lacks QRHead's two files, *{_TRUE_CLAIMS} and *{_FALSE_CLAIMS}.")
    for number, both in enumerate(zip(records(files[0]), records(files[1]), strict=True)):
        for truth, record in zip(("true", "false"), both, strict=True):
            yield qrhead.corpus(record, "chapter", id=f"{number}/{truth}", type=truth, answer=truth, pair=str(number))


def _pair(id_: str, claims: dict[str, Any], gold: dict[str, Gold]) -> list[Question]:
    return [
        Question(f"{id_}/{truth}", claims[f"{truth}_claim"], truth, gold, truth, pair=id_)
        for truth in ("true", "false")
    ]
