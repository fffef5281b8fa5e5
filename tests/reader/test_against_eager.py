"""The reader's token scores equal those of a plain pass with `output_attentions=True`."""

from dataclasses import replace

import pytest
import torch
import transformers

from memreattn import Memory, ModelError, Settings, SettingsError
from memreattn.models import find_model, load_generator, load_profile, pick_hardware
from memreattn.reader import Reader, decoder, kernel, prefiller, readout
from memreattn.reader import reader as reader_module
from memreattn.reader.kernel import attend, attend_causally
from memreattn.reader.passes import Prefill
from memreattn.times import to_time
from memreattn.types import Chunk, Message
from tests.conftest import SMALL_MODEL
from tests.reader.eager import assert_matches

QUERY = "What is my dog called?"
TURNS = [
    ("Ann", "2023-05-08", "I adopted a beagle last week, and named him Biscuit."),
    ("Bo", "2023-05-08", "Lovely! Is he house-trained?"),
    ("Ann", "2023-05-09", "Nearly. He ate 2 socks and a café receipt."),
    ("Bo", "2023-05-09", "ok"),
    ("Ann", "2023-06-01", "We walk by the river every day."),
    ("Bo", "2023-06-01", "ok"),
]
MESSAGES = [Message("user", text, name, time=to_time(day)) for name, day, text in TURNS]
CHUNKS = [Chunk(message, row, 0, len(message.content), 0) for row, message in enumerate(MESSAGES)]
EXACT = {"model": SMALL_MODEL, "dtype": "float32", "device": "cpu"}


def reader_and_heads(**keywords):
    settings = Settings(**EXACT | keywords)
    profile = load_profile(settings)
    return Reader(settings, profile, pick_hardware(settings)), profile.heads


@pytest.mark.parametrize("style", ["chat", "paper"])
def test_pages_of_unequal_length_cold_then_cached_then_appended(style):
    reader, heads = reader_and_heads(prompt=style)
    query, pages = reader.prompts.query(QUERY), [CHUNKS[:3], CHUNKS[3:4]]
    shared_layers = {"chat": 12, "paper": 0}[style]
    cold, cached = (reader.read(pages, query, by_head=True) for _ in range(2))
    assert (cold.cold_pages, cached.cold_pages) == (2, 0)
    assert_matches(cold, SMALL_MODEL, heads, pages, QUERY, style, shared_layers)
    torch.testing.assert_close(cached.by_head, cold.by_head, atol=1e-7, rtol=0)

    grown = [CHUNKS[:3], CHUNKS[3:]]
    assert_matches(reader.read(grown, query, by_head=True), SMALL_MODEL, heads, grown, QUERY, style, shared_layers)


def test_the_paper_preset_through_memory_before_and_after_an_append():
    heads = load_profile(Settings(**EXACT)).heads
    with Memory(":memory:", preset="paper", **EXACT) as memory:
        for messages in MESSAGES[:4], MESSAGES[4:]:
            memory.add(messages)
            reading = memory.read(QUERY, by_head=True)
            assert reading.n_pages == 1
            assert_matches(reading, SMALL_MODEL, heads, [reading.chunks], QUERY, "paper")


def test_an_append_prefills_only_the_new_tokens(monkeypatch):
    reader, _ = reader_and_heads()
    prefilled, run = [], decoder.Decoder.run

    def counting(self, work):
        if isinstance(work, Prefill):
            prefilled.append(len(work.tokens))
        run(self, work)

    monkeypatch.setattr(decoder.Decoder, "run", counting)
    reader.warm([CHUNKS[:5]])
    reader.warm([CHUNKS])
    assert prefilled[0] > 80 and prefilled[1] < 10


def test_a_query_leaves_nothing_of_itself_in_a_page():
    reader, _ = reader_and_heads()
    reader.read([CHUNKS], reader.prompts.query("My PIN is 7391"))
    for page in reader.cache.starting_with(CHUNKS[0]), reader._prefiller.blank:
        assert not any(layer[:, :, page.kv.tokens :].any() for layer in page.kv.layers)


def test_warming_keeps_the_newest_pages_longest():
    reader, _ = reader_and_heads(cache_bytes="6MB")
    reader.warm([[chunk] for chunk in CHUNKS])
    reader.read([CHUNKS[:1]], reader.prompts.query(QUERY))
    assert reader.cache.starting_with(CHUNKS[-1]) and not reader.cache.starting_with(CHUNKS[1])


def test_the_query_sees_nothing_of_a_hidden_chunk():
    """Last on its page, a chunk reaches the others only through the query's rows, which here bring their own cue."""
    reader, _ = reader_and_heads()
    query, shown = reader.prompts.query(QUERY, [MESSAGES[3]]), torch.tensor([True, False])
    pages = [[CHUNKS[0], Chunk(replace(MESSAGES[1], content=text), 9, 0, 3, 0)] for text in ("dog", "tax")]
    one, other = (reader.read([page], query, shown).attention for page in pages)
    torch.testing.assert_close(one, other, atol=1e-6, rtol=0)
    one, other = (reader.read([page], query).attention for page in pages)
    assert (one - other).abs().max() > 1e-3


def save_tiny(folder, family, **extra):
    tokenizer = transformers.AutoTokenizer.from_pretrained(find_model(SMALL_MODEL))
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), num_hidden_layers=4, initializer_range=0.2, **shape | extra
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500_000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILY_OPTIONS = {
    "llama": {"rope_parameters": LLAMA_3_ROPE},
    "granite": {"attention_multiplier": 0.2},
    "gemma3_text": {
        "head_dim": 16,
        "query_pre_attn_scalar": 64,
        "layer_types": ["sliding_attention", "full_attention"] * 2,
    },
    "phi": {"partial_rotary_factor": 0.5, "qk_layernorm": True},
    "phi3": {"pad_token_id": 0},
}


@pytest.mark.parametrize("family", decoder.FAMILIES)
def test_each_family_in_both_layouts_and_in_small_pieces(family, tmp_path, monkeypatch):
    for module in reader_module, prefiller:
        monkeypatch.setattr(module, "TOKENS_IN_A_PASS", 7)
    monkeypatch.setattr(readout, "_LOGITS_AT_A_TIME", 300)
    name, heads = save_tiny(tmp_path, family, **FAMILY_OPTIONS.get(family, {})), [(2, 3), (1, 1), (2, 0), (2, 2)]
    settings = Settings(**EXACT | {"model": name}, heads=heads, cache_bytes=0)
    pages = [CHUNKS[:3], CHUNKS[3:4], CHUNKS[4:]]
    for shared_layers in 0, 1:
        profile = load_profile(settings).model_copy(update={"shared_layers": shared_layers})
        reader = Reader(settings, profile, pick_hardware(settings))
        reading = reader.read(pages, reader.prompts.query(QUERY), by_head=True)
        assert_matches(reading, name, heads, pages, QUERY, shared_layers=shared_layers)

    monkeypatch.setattr(kernel, "_SHORT_PAGE", 0)  # The fused kernel, as on a GPU.
    with Memory(":memory:", preset="paper", **EXACT | {"model": name}, heads=heads) as memory:
        memory.add(MESSAGES)
        reading = memory.read(QUERY, by_head=True)
    assert_matches(reading, name, heads, [reading.chunks], QUERY, "paper")


def test_no_prompt_outgrows_a_sliding_window(tmp_path):
    name, heads = save_tiny(tmp_path, "mistral", sliding_window=256), [(1, 0)]
    with Memory(":memory:", preset="paper", **EXACT | {"model": name}, heads=heads) as memory:
        memory.add(MESSAGES * 3)
        assert memory.read(QUERY).n_pages > 1
    reader, _ = reader_and_heads(model=name, heads=heads)
    with pytest.raises(SettingsError, match="context of 256"):
        reader.read([CHUNKS * 4], reader.prompts.query(QUERY))


def test_a_device_map_reads_the_same(tmp_path):
    name, heads = save_tiny(tmp_path, "llama"), [(2, 1)]
    reader, _ = reader_and_heads(model=name, heads=heads, device_map="sequential")
    assert_matches(reader.read([CHUNKS], reader.prompts.query(QUERY), by_head=True), name, heads, [CHUNKS], QUERY)


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
def test_a_reader_shares_its_answerers_weights_and_neither_is_changed(family, tmp_path):
    name, heads = save_tiny(tmp_path, family, **FAMILY_OPTIONS[family]), [(1, 1)]
    generator, ids = load_generator(name, pick_hardware(Settings(**EXACT))), torch.tensor([[5, 6, 7]])
    before = generator(ids).logits
    reader, _ = reader_and_heads(model=name, answerer=name, heads=heads)
    assert_matches(reader.read([CHUNKS], reader.prompts.query(QUERY), by_head=True), name, heads, [CHUNKS], QUERY)
    assert torch.equal(generator(ids).logits, before)
    readers, answerers = (
        {each.data_ptr() for each in model.parameters()} for model in (reader._decoder._model, generator)
    )
    assert readers <= answerers


@pytest.mark.parametrize(
    ("family", "options", "cause"),
    [
        ("gemma2", {}, "a gemma2 model: it caps its attention logits"),
        ("olmo", {}, "olmo model: its attention has not been checked"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, "dynamic RoPE"),
    ],
)
def test_a_model_that_would_be_read_wrongly_is_refused(family, options, cause, tmp_path):
    with pytest.raises(ModelError, match=cause):
        reader_and_heads(model=save_tiny(tmp_path, family, **options), heads=[(0, 0)])


def test_the_whole_layout_goes_on_to_further_pages_and_drops_nothing(tmp_path):
    name = save_tiny(tmp_path, "llama", max_position_embeddings=256)
    with Memory(":memory:", preset="paper", **EXACT | {"model": name}, heads=[(1, 0)]) as memory:
        memory.add(MESSAGES * 6)
        reading = memory.read(QUERY)
    assert reading.n_pages > 2
    assert sorted(chunk.text for chunk in reading.chunks) == sorted(message.content for message in MESSAGES * 6)


@pytest.mark.parametrize(("past", "rows"), [(0, 1), (0, 300), (63, 1), (500, 12), (70, 130)])
def test_the_bfloat16_kernel_agrees_with_the_formula(past, rows):
    torch.manual_seed(0)
    queries = torch.randn(2, rows, 3, 16).bfloat16() / 4
    keys, values = torch.randn(2, 2, kernel.round_length(past + rows), 16).bfloat16()
    future = torch.full((rows, keys.shape[1]), -torch.inf).triu(past + 1)[:, None]
    exact = (queries.float() @ keys.float().mT[:, None] + future).softmax(-1) @ values.float()[:, None]
    torch.testing.assert_close(attend_causally(queries, keys, values, past).float(), exact, atol=0.03, rtol=0)
    torch.testing.assert_close(attend(queries, keys, values, future.bfloat16()).float(), exact, atol=0.03, rtol=0)


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_the_dtype_picked_for_each_device_stays_close_to_float32(device):
    if device != "cpu" and not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    readers = [reader_and_heads()[0], reader_and_heads(device=device, dtype="auto")[0]]
    exact, quick = (reader.read([CHUNKS[:3], CHUNKS[3:]], reader.prompts.query(QUERY)).attention for reader in readers)
    assert (exact - quick).abs().sum() < 0.1 * exact.sum()
