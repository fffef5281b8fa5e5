"""Questions over a long document, each with the passage that ranked first and its place in the text.

    python examples/long_document.py                       # the bundled handbook, which is model-written
    python examples/long_document.py FILE QUESTION...

Settings come from MEMREATTN_* variables. Nothing is kept afterwards.
"""

import sys
import textwrap
from pathlib import Path

from memreattn import Memory

HANDBOOK = Path(__file__).parent / "data" / "handbook.md"
QUESTIONS = [
    "How often must the generator's oil be changed?",
    "What should I do if the drinking water's lamp fails?",
    "Why is the north beach closed in autumn?",
]

document = sys.argv[1] if len(sys.argv) > 1 else HANDBOOK
with Memory(":memory:") as memory:
    memory.add_file(document)
    for question in sys.argv[2:] or QUESTIONS:
        answer = memory.ask(question, k=5)
        print(f"Q: {question}\nA: {answer.text}")
        if best := max(answer.sources, key=lambda hit: hit.score, default=None):
            print(f"   From characters {best.start:,} to {best.end:,}:")
            print(textwrap.indent(textwrap.fill(best.text, 96), "   | "), end="\n\n")
