"""A chat model's tokenizer, for prompts in which users' text stays text."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokenizers import Encoding, Tokenizer
from transformers import AutoTokenizer

from memreattn.errors import ModelError
from memreattn.models.loading import find_model, loading, once

Turn = tuple[str, str]
"""A role and its text."""

_SLOT = "\ue000{}\ue001"  # Stands in for a turn's text while the template is rendered.
_ANY_SLOT = re.compile(_SLOT.format(r"(\d+)"))


class ChatTokenizer:
    """Only the chat template can produce control tokens: `encode` spells out a typed `<|im_start|>`."""

    def __init__(self, name: str) -> None:
        folder = find_model(name)
        with loading(name):
            self._pretrained: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            definition = json.loads(self._pretrained.backend_tokenizer.to_str())
        if not self._pretrained.chat_template:
            raise ModelError(f"The model {name!r} has no chat template. Choose an instruction-tuned language model.")
        plain = json.dumps(
            definition | dict.fromkeys(["truncation", "padding", "post_processor"]) | {"added_tokens": []}
        )
        self._plain = Tokenizer.from_str(plain)
        self.fingerprint = hashlib.sha256(plain.encode()).hexdigest()

    def encode(self, text: str) -> Encoding:
        """With `.ids`, and `.offsets` in characters."""
        encoding: Encoding = self._plain.encode(text)
        return encoding

    def ids(self, text: str) -> list[int]:
        return list(self.encode(text).ids)

    def count(self, text: str) -> int:
        return len(self.encode(text))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._pretrained.backend_tokenizer.decode(ids, skip_special_tokens=True))

    def chat(self, turns: Sequence[Turn]) -> list[int]:
        """The whole prompt, up to where the model replies."""
        frame = self._frame([role for role, _ in turns])
        ids = self._control(frame[0])
        for slot, after in zip(frame[1::2], frame[2::2], strict=True):
            ids += self.ids(turns[int(slot)][1]) + self._control(after)
        return ids

    @cached_property
    def user_opening(self) -> list[int]:
        """What precedes a first user turn, less the system message that templates add (Llama's changes daily).

        That is what precedes a second user turn, less the end of the reply before it.
        """
        start, *_, between, _, _ = self._frame(["user", "assistant", "user"])
        reply_end = self._frame(["user", "assistant"], to_reply=False)[-1]
        opening = self._control(between)
        opening = opening[shared_prefix(opening, self._control(reply_end)) :]
        bos = [self._pretrained.bos_token_id]
        return bos + opening if self._control(start)[:1] == bos and opening[:1] != bos else opening

    @cached_property
    def user_closing(self) -> list[int]:
        """What follows a user turn, up to where the model replies."""
        return self._control(self._frame(["user"])[-1])

    def _frame(self, roles: Sequence[str], *, to_reply: bool = True) -> list[str]:
        """The template's own text, with each turn's number between the pieces."""
        turns = [{"role": role, "content": _SLOT.format(number)} for number, role in enumerate(roles)]
        return _ANY_SLOT.split(
            self._pretrained.apply_chat_template(turns, tokenize=False, add_generation_prompt=to_reply)
        )

    def _control(self, template_text: str) -> list[int]:
        return list(self._pretrained.backend_tokenizer.encode(template_text, add_special_tokens=False).ids)


def shared_prefix(one: Sequence[int], other: Sequence[int]) -> int:
    """How many leading tokens two prompts have in common."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


@once
def load_tokenizer(name: str) -> ChatTokenizer:
    return ChatTokenizer(name)
