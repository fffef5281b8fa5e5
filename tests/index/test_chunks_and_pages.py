import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from memreattn.index.chunking import chunk_spans
from memreattn.index.pages import cut_pages, fill_pages, pick_pages
from memreattn.models import load_tokenizer
from tests.conftest import SMALL_MODEL


def chunks_of(text, limit=16):
    return [text[start:end] for start, end in chunk_spans(text, load_tokenizer(SMALL_MODEL), limit)]


pieces = st.sampled_from(
    ["word ", "End. ", "\n", "\n\n", "\f", "成语接龙。", "🎉", "x" * 300, " " * 200, "-" * 5000, "é"]
)


@given(st.lists(pieces, max_size=40).map("".join))
def test_chunks_hold_all_the_text_in_order_and_stay_small(text):
    chunks = chunks_of(text)
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(chunk == chunk.strip() != "" and "\f" not in chunk for chunk in chunks)
    assert all(load_tokenizer(SMALL_MODEL).count(chunk) <= 32 for chunk in chunks)


def test_a_short_message_is_one_chunk_and_a_long_one_is_cut_at_sentence_ends():
    assert chunks_of(" One. Two. ") == ["One. Two."]
    sentence = "We met Dr. Lee and Mr. J. Smith at the old mill."
    assert chunks_of(f"{sentence} " * 4, limit=24) == [sentence] * 4


def history(seed, length=600):
    generator = random.Random(seed)
    return [(generator.randint(5, 130), generator.getrandbits(32)) for _ in range(length)]


def pages_of(chunks):
    return [tuple(chunks[page.start : page.stop]) for page in cut_pages(*zip(*chunks, strict=True), 512)]


@given(st.integers(0, 99))
def test_pages_hold_every_chunk_and_are_near_their_size(seed):
    pages = pages_of(chunks := history(seed))
    sizes = [sum(size for size, _ in page) for page in pages]
    assert [chunk for page in pages for chunk in page] == chunks
    assert min(sizes) >= 384 and max(sizes) < 768 + 130


@given(st.integers(0, 99), st.integers(0, 599), st.sampled_from(["append", "delete", "insert"]))
def test_a_change_moves_only_the_pages_near_it(seed, at, change):
    before, new = history(seed), history(seed + 100, 1)
    after = {
        "append": before + new,
        "delete": before[:at] + before[at + 1 :],
        "insert": before[:at] + new + before[at:],
    }
    assert len(pages_of(before)) > 60
    assert 1 <= len({*pages_of(after[change])} - {*pages_of(before)}) <= 5


def test_the_whole_layout_fills_from_the_front():
    assert fill_pages([4, 4, 4, 20, 1], capacity=10) == [range(2), range(2, 3), range(3, 4), range(4, 5)]
    assert fill_pages([], capacity=10) == cut_pages([], [], 512) == []


@pytest.mark.parametrize(("budget", "picked"), [(1, [2]), (200, [2, 0]), (10_000, [2, 0, 3])])
def test_a_fixed_budget_takes_the_likeliest_pages_that_have_a_candidate(budget, picked):
    page_of, scores = torch.tensor([0, 0, 2, 3]), torch.tensor([-5.0, 1.0, 2.0, 0.0])
    assert pick_pages(page_of, scores, torch.full([4], 100), budget, budget) == picked


@pytest.mark.parametrize(("lead", "most", "pages"), [(9.0, 1000, 2), (0.0, 1000, 9), (0.0, 500, 5)])
def test_more_is_read_while_the_shortlist_is_in_doubt(lead, most, pages):
    scores = torch.tensor([lead] + [0.0] * 9)
    assert len(pick_pages(torch.arange(10), scores, torch.full([10], 100), 200, most)) == pages
