"""Redraws docs/explain.png from the bundled history: `python -m tests.explain.screenshot [QUERY]`."""

import sys
from pathlib import Path

from memreattn import Memory
from tests.explain.browser import open_tab

ROOT = Path(__file__).parents[2]
QUERY = "Where do I go swimming?"

if __name__ == "__main__":
    with Memory(":memory:") as memory:
        memory.add_file(ROOT / "examples" / "data" / "history.jsonl")
        explanation = memory.explain(" ".join(sys.argv[1:]) or QUERY, k=3)
    with open_tab(viewport={"width": 1000, "height": 300}, device_scale_factor=2) as tab:
        tab.set_content(explanation.html())
        tab.screenshot(path=ROOT / "docs" / "explain.png", full_page=True)
    print(explanation)
