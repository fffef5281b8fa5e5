"""Linear layers whose weights are laid out once for the CPU's matrix kernels."""

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
    """The same product as `linear`, through the operators that `torch.compile` uses for frozen weights.

    A plain bfloat16 layer rearranges its weights on every call, which costs a third of its time.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight, self._bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach()), linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        return outputs


def pack_linear_layers(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, PackedLinear(child))
