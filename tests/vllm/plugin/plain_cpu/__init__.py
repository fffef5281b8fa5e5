"""PyPI's vLLM has no CPU kernels. This platform has the few that greedy decoding needs, in plain PyTorch.

The engine, scheduler, models, tensor parallelism and server stay vLLM's own.
"""


def register():
    return "plain_cpu.platform.PlainCpuPlatform"
