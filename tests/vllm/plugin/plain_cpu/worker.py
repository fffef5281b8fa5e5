"""vLLM's CPU worker, with our kernels in place of the compiled ones."""

import torch
from vllm import _cpu_ops
from vllm.model_executor.layers import utils as layer_utils
from vllm.v1.worker.cpu_worker import CPUWorker

from plain_cpu import kernels


class PlainCpuWorker(CPUWorker):
    def __init__(self, *args, **kwargs):
        for name in kernels.__all__:
            assert hasattr(_cpu_ops, name), f"vLLM no longer has {name}"
            setattr(_cpu_ops, name, getattr(kernels, name))
        torch.ops._C.init_cpu_memory_env = lambda _numa_nodes: None
        layer_utils.check_cpu_sgl_kernel = lambda *_: False  # Leaves torch's own linear layer.
        super().__init__(*args, **kwargs)
