"""Packing hits into a budget of tokens, and writing an answer from them."""

from memreattn.answer.answerer import DONT_KNOW, Answerer, declines
from memreattn.answer.backend import Backend, open_backend

__all__ = ["DONT_KNOW", "Answerer", "Backend", "declines", "open_backend"]
