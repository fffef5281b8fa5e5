import pytest
import torch

from evals.fit import Example, examples, fit
from memreattn.scoring.fusion import WEIGHTS

NAMES = list(WEIGHTS)


def test_the_weights_that_chose_the_evidence_are_found_again():
    torch.manual_seed(0)
    truth = torch.zeros(len(NAMES))
    truth[NAMES.index("reattn")], truth[NAMES.index("question")] = 1.5, -1.0
    given = []
    for _ in range(300):
        cues = torch.randn(12, len(NAMES)) * torch.tensor([name in ("reattn", "question", "dense") for name in NAMES])
        given.append(Example(cues, torch.arange(12)[None] == (cues @ truth).softmax(0).multinomial(1)))
    unread = Example(torch.randn(3, len(NAMES)), torch.zeros(1, 3, dtype=torch.bool))

    found = dict(zip(NAMES, fit([*given, unread], "fused"), strict=True))
    assert (found["reattn"], found["question"], found["dense"]) == pytest.approx((1.5, -1.0, 0.0), abs=0.2)
    assert found["identifier"] == WEIGHTS["identifier"].fused


def test_an_example_holds_the_cues_that_a_search_adds_up(memory):
    memory.add(["I adopted a beagle.", "Bake bread in a hot pot.", "The wedding is in Porto."])
    reading = memory.read("Where is the wedding?")
    shortlisted, fused = examples(reading, torch.tensor([[False, False, True]]))
    weights = torch.tensor(list(WEIGHTS.values()))
    torch.testing.assert_close(shortlisted.cues @ weights[:, 0], reading.shortlist.scores())
    torch.testing.assert_close(fused.cues @ weights[:, 1], reading.score()[0])
