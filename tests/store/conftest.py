import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertModel, LlamaConfig, LlamaForCausalLM

from memreattn import Memory
from memreattn.models import find_model
from memreattn.store.sqlite import scrubber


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
def path(tmp_path):
    """A store with a folder to itself, so that every file beside it is its own."""
    return tmp_path / "store" / "memory.db"


@pytest.fixture
def location(path):
    return path


@pytest.fixture
def memory(path):
    """For tests that load no model."""
    with Memory(path) as opened:
        yield opened


@pytest.fixture
def searchable(path, tiny):
    with Memory(path, **tiny) as opened:
        yield opened


@pytest.fixture
def large_store(monkeypatch):
    """Every store counts as too large to scrub at once."""
    monkeypatch.setattr(scrubber, "CHEAP_BYTES", 0)
