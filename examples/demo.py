"""Questions over seven months of chat, with the evidence for each answer.

    python examples/demo.py [QUESTION...]

The history is fiction, written by a model. Settings come from MEMREATTN_* variables. Nothing is kept afterwards.
"""

import sys
from pathlib import Path

from rich.text import Text

from memreattn import Memory, MemreattnError
from memreattn.cli.rendering import show_sources
from memreattn.cli.terminal import note, show, show_error, show_stream, waiting

HISTORY = Path(__file__).parent / "data" / "history.jsonl"
QUESTIONS = [
    "What is my dog called?",
    "What is my sister allergic to?",
    "Why did I stop running in April?",
    "Where do I work now?",
]


def demo(questions: list[str]) -> None:
    with Memory(":memory:") as memory:
        memory.add_file(HISTORY)
        messages = memory.messages()
        first, last = messages[0].time, messages[-1].time
        show(f"Stored {len(messages)} messages of a model-written chat, from {first:%B} to {last:%B %Y}.")
        settings = memory.settings
        note(f"{settings.model} reads and {settings.answerer} answers. The first run downloads them.")
        with waiting("Indexing"):
            memory.warm()
        for question in questions:
            show()
            show(Text(f"> {question}", style="bold green"))
            with waiting("Searching"):
                stream = memory.ask_stream(question, k=5, now=last)
            show_stream(stream)
            show_sources(stream.sources)


if __name__ == "__main__":
    try:
        demo(sys.argv[1:] or QUESTIONS)
    except MemreattnError as error:
        show_error(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
