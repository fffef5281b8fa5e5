import json
from xml.etree import ElementTree

import pytest
import torch

from memreattn import InputError, Memory, ModelError, Settings
from memreattn.cli import run
from memreattn.heads import detect_heads, read_examples
from memreattn.heads.detection import _attention_on_gold, _recall
from tests.conftest import SMALL_MODEL
from tests.reader.test_against_eager import save_tiny


def test_the_criteria_on_a_case_worked_by_hand():
    scores, gold = torch.tensor([[0.5, 0.1, 0.4], [0.0, 0.9, 0.8]]), torch.tensor([True, False, True])
    assert _attention_on_gold(scores, gold).tolist() == pytest.approx([0.9, 0.8])
    assert _recall(scores, gold).tolist() == pytest.approx([(0.5 + 1 + 1) / 3, (0 + 0.5 + 1) / 3])


@pytest.mark.parametrize("criterion", ["recall", "qrhead"])
def test_a_part_of_the_bundled_set_finds_the_best_known_head(criterion):
    example = read_examples()[0]
    detection = detect_heads(
        Settings(model=SMALL_MODEL), [example._replace(questions=example.questions[::5])], criterion
    )
    assert detection.scores.shape == (30, 9)
    assert (15, 6) in detection.profile.heads[:4]


def test_a_model_without_a_profile_names_the_command_that_makes_one(tmp_path, capsys):
    model, data = save_tiny(tmp_path / "model", "llama"), tmp_path / "data.json"
    paragraphs = [
        {"idx": 0, "paragraph_text": "Tea is hot."},
        {"idx": 1, "title": "Ice", "paragraph_text": "Ice is cold."},
    ]
    data.write_text(json.dumps([{"idx": 0, "question": "What is cold?", "paragraphs": paragraphs, "gt_docs": [1]}]))
    with Memory(":memory:", model=model) as memory:
        memory.add("Hello.")
        with pytest.raises(ModelError, match=f"memreattn heads {model}"):
            memory.search("Hello?")
        assert run(["heads", model, "--data", str(data), "--count", "3", "--json"]) == 0
        assert len(memory.read("Hello?", by_head=True).by_head) == 3
    picture = ElementTree.parse(json.loads(capsys.readouterr().out)["picture"])
    assert len(picture.findall(".//{*}rect/{*}title")) == 4 * 4


@pytest.mark.parametrize(("content", "cause"), [("{", "Cannot read"), ('[{"question": "Why?"}]', "At 0/paragraphs")])
def test_bad_data_is_named(tmp_path, content, cause):
    (tmp_path / "data.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_examples(tmp_path / "data.json")
