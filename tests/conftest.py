import os

import pytest
from hypothesis import settings

from memreattn import Memory

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_user_folder(tmp_path, monkeypatch):
    """No test sees the developer's store or settings."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for variable in [name for name in os.environ if name.startswith("MEMREATTN_")]:
        monkeypatch.delenv(variable)


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory.db", preset="fast", answerer=SMALL_MODEL) as opened:
        yield opened
