"""Labelled questions to detect heads with."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from memreattn.errors import InputError
from memreattn.ingest import to_messages
from memreattn.types import DOCUMENT, Message

BUNDLED = Path(__file__).with_name("examples.json")


class Example(NamedTuple):
    """A history, and questions about it, each with the ids of the messages that hold its evidence."""

    messages: list[Message]
    questions: list[tuple[str, set[str]]]


class _Question(BaseModel, coerce_numbers_to_str=True):
    question: str = Field(min_length=1)
    gold: list[str] = Field(min_length=1)


class _History(BaseModel):
    messages: list[Any]
    questions: list[_Question]

    def example(self) -> Example:
        return Example(to_messages(self.messages), [(each.question, set(each.gold)) for each in self.questions])


class _Paragraph(BaseModel, coerce_numbers_to_str=True):
    idx: str
    title: str | None = None
    paragraph_text: str


class QRHeadCase(BaseModel, coerce_numbers_to_str=True):
    """One record of the files published with QRHead."""

    question: str = Field(min_length=1)
    paragraphs: list[_Paragraph]
    gt_docs: list[str]

    def example(self) -> Example:
        documents = [
            {"role": DOCUMENT, "id": p.idx, "title": p.title, "content": p.paragraph_text} for p in self.paragraphs
        ]
        return Example(to_messages(documents), [(self.question, set(self.gt_docs))])


def read_examples(path: Path = BUNDLED) -> list[Example]:
    """From `{"histories": [{"messages", "questions": [{"question", "gold"}]}]}`, or a list in QRHead's format."""
    try:
        data = from_json(path.read_text("utf-8-sig"))
        if isinstance(data, dict):
            return [history.example() for history in TypeAdapter(list[_History]).validate_python(data.get("histories"))]
        return [case.example() for case in TypeAdapter(list[QRHeadCase]).validate_python(data)]
    except ValidationError as error:
        fault = error.errors()[0]
        place = "/".join(map(str, fault["loc"])) or "histories"
        raise InputError(f"{path} is in neither format of docs/models.md. At {place}: {fault['msg']}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
