"""Linear layers whose weights are laid out once for the CPU's matrix kernels, which `torch.compile` also calls."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

_INPUT_RANGE = 126  # Not 127, which a product rounded to bfloat16 can exceed.
_WEIGHT_RANGE = 63  # Without VNNI, two products are added in 16 bits, and larger weights would overflow them.
_MIXED_CHANNELS = 64


class PackedLinear(nn.Module):
    """A plain layer rearranges its weights on every call, which for a short input costs up to half its time."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach()), linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")
        return outputs


class Int8Linear(nn.Module):
    """Multiplies in int8, with a scale for each output and for each token, so no token's result depends on another."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, magnified = _to_int8(linear.weight.detach().float(), _WEIGHT_RANGE)
        self.packed, self.bias = torch.ops.onednn.qlinear_prepack(weight, None), linear.bias
        self._scales = 1 / magnified[:, 0]
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, inputs: Tensor) -> Tensor:
        # Several layers take the same inputs, which remember their int8 form for as long as they live.
        if "as_uint8" not in vars(inputs):
            signed, magnified = _to_int8(inputs, _INPUT_RANGE)
            vars(inputs)["as_uint8"] = signed.view(torch.uint8).bitwise_xor_(128), 1 / magnified
        unsigned, shrunk = vars(inputs)["as_uint8"]  # Signed inputs would take a kernel a thousand times slower.
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self.packed, self._scales, self._zero_points, None, 1.0, 0, inputs.dtype, "none", [], ""
        ).mul_(shrunk)
        return outputs if self.bias is None else outputs.add_(self.bias)


def replace_linear_layers(model: nn.Module, replacement: Callable[[nn.Linear], nn.Module]) -> None:
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, replacement(child))


def _to_int8(rows: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The rows in int8, and by how much each was magnified.

    A few huge channels would leave the rest no precision, so channels are mixed first. Inputs and weights undergo
    the same rotation, which leaves their products as they were (QuaRot, arXiv 2404.00456).
    """
    mixing = _hadamard(math.gcd(rows.shape[-1], _MIXED_CHANNELS), rows.dtype)
    mixed = (rows.reshape(-1, len(mixing)) @ mixing).view(rows.shape)
    # Positive floats sort as their bits do, and integers' maxima are found several times faster.
    bits = torch.int32 if rows.dtype == torch.float32 else torch.int16
    peak = mixed.abs().view(bits).amax(-1, keepdim=True).view(rows.dtype)
    magnified = limit / peak.clamp_(min=1e-12)
    return mixed.mul_(magnified).round_().to(torch.int8), magnified


@cache
def _hadamard(size: int, dtype: torch.dtype) -> Tensor:
    signs = [[(-1) ** (row & column).bit_count() for column in range(size)] for row in range(size)]
    return (torch.tensor(signs) / math.sqrt(size)).to(dtype)
