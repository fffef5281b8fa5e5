"""Long-term memory that finds evidence by reading a language model's attention."""

from memreattn.errors import AnswererError, InputError, MemreattnError, ModelError, SettingsError, StoreError
from memreattn.memory import Memory
from memreattn.reranker import Reranker
from memreattn.settings import Settings
from memreattn.types import Added, Answer, AnswerStream, Context, Hit, Message, Ranked, Skipped

__all__ = [
    "Added",
    "Answer",
    "AnswerStream",
    "AnswererError",
    "Context",
    "Hit",
    "InputError",
    "Memory",
    "MemreattnError",
    "Message",
    "ModelError",
    "Ranked",
    "Reranker",
    "Settings",
    "SettingsError",
    "Skipped",
    "StoreError",
]
