import pytest
import torch
from torch import nn

from memreattn import Settings
from memreattn.models import pick_hardware
from memreattn.models.packed import Int8Linear
from tests.reader.test_against_eager import CHUNKS, QUERY, reader_and_heads

pytestmark = pytest.mark.skipif(not pick_hardware(Settings(device="cpu")).with_int8().int8, reason="needs AVX2")


def error(layer, inputs):
    with torch.inference_mode():
        exact = layer(inputs.float())
        return (Int8Linear(layer)(inputs).float() - exact).norm() / exact.norm()


@pytest.mark.parametrize("width", [384, 960, 100])
def test_a_layer_stays_close(width):
    torch.manual_seed(0)
    assert error(nn.Linear(width, 48), torch.randn(2, 9, width)) < 0.02


def test_one_huge_channel_leaves_the_others_their_precision():
    torch.manual_seed(0)
    layer, inputs = nn.Linear(256, 48, bias=False).requires_grad_(False), torch.randn(9, 256)
    inputs[:, 7] = 20
    assert error(layer, inputs) < 0.02
    layer.weight[:, 7] *= 0.05  # As in a trained model, where the huge channel carries little.
    assert error(layer, inputs) < 0.025


def test_the_largest_products_do_not_overflow():
    layer, inputs = nn.Linear(64, 16, bias=False).requires_grad_(False), torch.eye(64)[:1]
    layer.weight[:] = inputs  # Mixed, every channel of both is at its limit.
    assert error(layer, inputs) < 1e-3


def test_a_token_does_not_depend_on_the_others_in_its_batch():
    torch.manual_seed(0)
    layer, inputs = Int8Linear(nn.Linear(64, 16).requires_grad_(False)), torch.randn(3, 64)
    inputs[2] *= 1000
    torch.testing.assert_close(layer(inputs)[:1], layer(inputs[:1]))


def test_a_reading_stays_close_to_float32_and_its_pages_take_half_the_room():
    readers = [reader_and_heads()[0], reader_and_heads(dtype="int8")[0]]
    exact, quick = (reader.read([CHUNKS[:3], CHUNKS[3:]], reader.prompts.query(QUERY)).attention for reader in readers)
    assert 0 < (exact - quick).abs().sum() < 0.2 * exact.sum()
    assert readers[1].cache.used_bytes < 0.55 * readers[0].cache.used_bytes
