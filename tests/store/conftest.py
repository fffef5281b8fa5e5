from itertools import count

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertModel, LlamaConfig, LlamaForCausalLM

from memreattn import Memory
from memreattn.models import find_model
from memreattn.store.sqlite import scrubber

from .postgres import running_server


def save_tiny_embedder(folder, seed):
    tokenizer = AutoTokenizer.from_pretrained(find_model("intfloat/e5-small-v2"))
    torch.manual_seed(seed)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=len(tokenizer), **shape)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_reader(folder):
    tokenizer = AutoTokenizer.from_pretrained(find_model("HuggingFaceTB/SmolLM2-135M-Instruct"))
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    # Wide weights, so that attention is far from uniform and scores differ by more than rounding.
    config = LlamaConfig(vocab_size=len(tokenizer), tie_word_embeddings=True, initializer_range=0.2, **shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Settings for real models with random weights, loaded already so that forked children start at once."""
    settings = {
        "model": save_tiny_reader(tmp_path_factory.mktemp("reader")),
        "embedder": save_tiny_embedder(tmp_path_factory.mktemp("embedder"), seed=0),
        "heads": [(1, 0)],
        "device": "cpu",
        "dtype": "float32",
        "progress": False,
    }
    with Memory(":memory:", **settings) as memory:
        memory.add("Hello.")
        memory.search("Hello?")
    return settings


@pytest.fixture
def other_embedder(tmp_path):
    return save_tiny_embedder(tmp_path / "embedder", seed=1)


@pytest.fixture
def path(location):
    """A SQLite store with a folder to itself, so that every file beside it is its own."""
    return location


@pytest.fixture(scope="session")
def postgres():
    with running_server() as server:
        yield server


def pytest_generate_tests(metafunc):
    """A test runs on both databases, unless it asks for the `path` of a file."""
    if "new_location" in metafunc.fixturenames and "path" not in metafunc.fixturenames:
        metafunc.parametrize("kind", ["sqlite", "postgres"])


@pytest.fixture
def kind():
    return "sqlite"


@pytest.fixture
def new_location(request, kind, tmp_path):
    """Makes the location of an empty store, on each call another."""
    if kind == "postgres":
        return request.getfixturevalue("postgres").new_schema
    paths = (tmp_path / f"store{number or ''}" / "memory.db" for number in count())
    return lambda: next(paths)


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def memory(location):
    """For tests that load no model."""
    with Memory(location) as opened:
        yield opened


@pytest.fixture
def searchable(location, tiny):
    with Memory(location, **tiny) as opened:
        yield opened


@pytest.fixture
def large_store(monkeypatch):
    """Every store counts as too large to scrub at once."""
    monkeypatch.setattr(scrubber, "CHEAP_BYTES", 0)
