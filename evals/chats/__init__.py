"""A model-written suite of real-chat queries: echoes, follow-ups, changed facts and the rest, kind by kind."""

from evals.chats.command import run_chats

__all__ = ["run_chats"]
