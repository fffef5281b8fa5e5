"""The data and settings that measurements share. Each part is made when it is first needed."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import torch

from evals.benchmarks import BENCHMARKS
from evals.cases import Corpus
from evals.speed.history import History, Keywords, count_tokens
from evals.speed.meters import Found, K, Work, side_by_side
from evals.stack import stack_scores
from evals.systems import GROUPS, Ranking
from memreattn import InputError, Memory, Message, Settings
from memreattn.models import Hardware, pick_hardware

LONG_TOKENS = 115_000
_ANY_CONVERSATION_TOKENS = 40_000


@dataclass
class Bench:
    default: Keywords
    """The settings of the default preset, which every other starts from."""
    scale: float
    scratch: Path
    closer: ExitStack
    paths: dict[str, Path | None] = field(default_factory=dict)
    """The benchmarks' data, and the book."""
    conversation: str = ""
    n_questions: int = 0

    def scaled(self, size: int, least: int = 2) -> int:
        return max(least, round(size * self.scale))

    @property
    def presets(self) -> dict[str, Keywords]:
        shared = {name: value for name, value in self.default.items() if name not in ("model", "heads")}
        return {"default": self.default, "fast": shared | GROUPS["fast"]}

    @cached_property
    def model(self) -> str:
        return Settings(**self.default).model

    @cached_property
    def locomo(self) -> History:
        """One conversation, with questions spread evenly over those that have evidence."""
        corpus = next((each for each in self._corpora("locomo") if each.id == self.conversation), None)
        if not corpus:
            raise InputError(f"LoCoMo has no conversation {self.conversation!r}. Check --conversation.")
        messages, _ = self._first_tokens(corpus.messages, self.scaled(_ANY_CONVERSATION_TOKENS))
        ids = {message.id for message in messages}
        questions = [each for each in corpus.questions if each.gold and each.gold["turn"].keys() <= ids]
        if not questions:
            raise InputError(f"At this scale, {self.conversation} holds no question's evidence. Raise --scale.")
        wanted = min(len(questions), self.scaled(self.n_questions))
        spread = [questions[number * len(questions) // wanted] for number in range(wanted)]
        return History(messages, spread, self.default, self.scratch, self.closer)

    @cached_property
    def long(self) -> History:
        return self.longmemeval(LONG_TOKENS, self.default)

    def longmemeval(self, tokens: int, settings: Keywords) -> History:
        """Its histories end to end. Each has one question, so the others' questions are asked too."""
        every = (
            replace(message, id=None, session=f"{corpus.id}/{message.session}")
            for corpus in self._corpora("longmemeval")
            for message in corpus.messages
        )
        messages, is_enough = self._first_tokens(every, self.scaled(tokens))
        if not is_enough:
            raise InputError(f"--longmemeval holds under {self.scaled(tokens):,} tokens. Give more, or lower --scale.")
        corpora = zip(range(self.scaled(20)), self._corpora("longmemeval"), strict=False)
        return History(messages, [each.questions[0] for _, each in corpora], settings, self.scratch, self.closer)

    def shortlist(self, history: History) -> Memory:
        return history.memory(self.default | GROUPS["stack"])

    def stack(self, history: History) -> Work:
        return _stack(self.shortlist(history), self._hardware(self._stack_dtype))

    @property
    def stack_name(self) -> str:
        return f"the stack in dtype {self._stack_dtype}"

    @cached_property
    def _stack_dtype(self) -> str:
        """Whichever is fastest here."""
        memory = self.shortlist(self.locomo)
        plain = self._hardware("auto")
        dtypes = ["float32", *["bfloat16"] * (plain.dtype == torch.bfloat16), *["int8"] * plain.with_int8().int8]
        stacks = {dtype: _stack(memory, self._hardware(dtype)) for dtype in dtypes}
        timings = side_by_side(stacks, self.locomo.queries[:1] * 3)
        return min(timings, key=lambda dtype: min(timings[dtype].seconds))

    def _hardware(self, dtype: str) -> Hardware:
        hardware = pick_hardware(Settings(**self.default | {"dtype": dtype}))
        return hardware.with_int8() if dtype == "int8" else hardware

    def _corpora(self, name: str) -> Iterator[Corpus]:
        benchmark = BENCHMARKS[name]
        path = self.paths.get(name) or benchmark.download(benchmark.default_dataset)
        try:
            yield from benchmark.read(path, 0)
        except KeyError as error:
            raise InputError(f"{path} is not in a format of {name}: a record lacks {error}.") from error

    def _first_tokens(self, messages: Iterable[Message], tokens: int) -> tuple[list[Message], bool]:
        """With whether there were that many."""
        taken = []
        for message in messages:
            taken.append(message)
            if (tokens := tokens - count_tokens(message, self.model)) <= 0:
                return taken, True
        return taken, False


def _stack(shortlist: Memory, hardware: Hardware) -> Work:
    def search(query: str) -> Found:
        reading = shortlist.read(query)
        return Found(Ranking(reading, stack_scores(query, reading, hardware)).hits(K), 0, 0)

    return search
