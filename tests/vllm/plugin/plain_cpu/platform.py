from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import CpuArchEnum

KV_CACHE_BYTES = 2**28


class PlainCpuPlatform(CpuPlatform):
    @classmethod
    def get_cpu_architecture(cls):
        return CpuArchEnum.OTHER  # Selects the runner that needs no Triton.

    @classmethod
    def import_kernels(cls):
        """There are none."""

    @classmethod
    def check_and_update_config(cls, vllm_config):
        from vllm.config import CompilationMode

        vllm_config.parallel_config.worker_cls = "plain_cpu.worker.PlainCpuWorker"
        vllm_config.compilation_config.mode = CompilationMode.NONE
        vllm_config.compilation_config.custom_ops = ["none"]
        vllm_config.kernel_config.enable_jit_warmup = False
        vllm_config.cache_config.kv_cache_memory_bytes = KV_CACHE_BYTES
        super().check_and_update_config(vllm_config)
