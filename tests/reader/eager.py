"""The design's formulas, worked slowly from full attention matrices. It shares no code with the reader."""

from contextlib import ExitStack
from functools import cache
from itertools import groupby

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from memreattn.models import find_model
from memreattn.reader.prompt import PROBE_BANK

REQUEST = "Please find what is relevant to the following query in the paragraphs above.\n\nQuery:"


@cache
def load(name):
    folder = find_model(name, weights=True)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    return model, AutoTokenizer.from_pretrained(folder)


def prompt(page, query, style):
    """The text, the characters of each chunk, and the character at which the scored rows begin."""
    text = "<|im_start|>user\n" + ("Here is a conversation:" if style == "chat" else "Here are some paragraphs:")
    spans = []
    for day, chunks in groupby(page, lambda chunk: chunk.message.time.strftime("%d %B %Y")):
        text += f"\n\n[{day}]"
        for chunk in chunks:
            text += "\n" if style == "chat" else f"\n\n[{len(spans) + 1}] "
            line = f"{chunk.message.name or chunk.message.role}: {chunk.text}"
            spans.append((len(text), len(text + line)))
            text += line
    text += "\n\nQuestion:" if style == "chat" else "\n\n"
    ending = f" {query}" if style == "chat" else f"{REQUEST} {query}<|im_end|>\n<|im_start|>assistant\n"
    return text + ending, spans, len(text)


def encode(name, page, query, style):
    """The ids, and the places of the scored rows and of the tokens inside chunks."""
    text, spans, rows_from = prompt(page, query, style)
    encoded = load(name)[1](text, add_special_tokens=False, return_offsets_mapping=True)
    offsets = list(enumerate(encoded.offset_mapping))
    rows = [at for at, (start, _) in offsets if start >= rows_from]
    inside = [at for at, (a, b) in offsets if any(a < end and b > start for start, end in spans)]
    return torch.tensor([encoded.input_ids]), rows, inside


@torch.inference_mode()
def one_page(name, heads, page, query, style, shared_layers):
    """Probabilities `[heads, rows, chunk tokens]`, log-sum-exps `[heads, rows]`, and those tokens' ids."""
    model = load(name)[0].base_model
    ids, rows, inside = encode(name, page, query, style)
    with ExitStack() as hooks:
        if shared_layers:  # From there on, the query's rows are as they were after an empty page.
            blank, blank_rows, _ = encode(name, [], query, style)
            states = model(blank, output_hidden_states=True, use_cache=False).hidden_states[shared_layers]

            def transplant(_layer, args):
                args[0][:, rows] = states[:, blank_rows]

            hooks.enter_context(model.layers[shared_layers].register_forward_pre_hook(transplant))
        with LogitsOfEachLayer() as seen:
            attentions = model(ids, output_attentions=True, use_cache=False).attentions
    probabilities = torch.stack([attentions[layer][0, head, rows][:, inside] for layer, head in heads])
    totals = torch.stack([seen.log_sum_exps[layer][0, head, rows] for layer, head in heads])
    return probabilities, totals, ids[0, inside].tolist()


class LogitsOfEachLayer(torch.overrides.TorchFunctionMode):
    """Probabilities do not give their own log-sum-exp away, so this notes it from what each softmax is given."""

    def __init__(self):
        super().__init__()
        self.log_sum_exps = []

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        if function is torch.nn.functional.softmax:
            self.log_sum_exps.append(args[0].logsumexp(-1))
        return function(*args, **kwargs or {})


def attention(name, heads, pages, query, style, shared_layers):
    """`[heads, tokens]`, and the tokens' ids."""
    probabilities, totals, ids = zip(
        *(one_page(name, heads, page, query, style, shared_layers) for page in pages), strict=True
    )
    page_weights = torch.stack(totals).softmax(0)
    weighted = [(each * weight[..., None]).mean(1) for each, weight in zip(probabilities, page_weights, strict=True)]
    return torch.cat(weighted, 1), [token for page in ids for token in page]


def assert_matches(reading, name, heads, pages, query, style="chat", shared_layers=0):
    asked, ids = attention(name, heads, pages, query, style, shared_layers)
    probes = PROBE_BANK if style == "chat" else ["N/A"]
    background = torch.stack([attention(name, heads, pages, probe, style, shared_layers)[0] for probe in probes]).mean(
        0
    )
    assert reading.token_id.tolist() == ids
    torch.testing.assert_close(reading.attention, asked.sum(0), atol=1e-5, rtol=0)
    torch.testing.assert_close(reading.background, background.sum(0), atol=1e-5, rtol=0)
    torch.testing.assert_close(reading.by_head, asked - background, atol=1e-5, rtol=0)
