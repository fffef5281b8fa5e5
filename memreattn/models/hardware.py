"""Where models run, and in which dtype."""

from typing import NamedTuple

import torch

from memreattn.errors import SettingsError
from memreattn.settings import Settings


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype

    @property
    def is_bfloat16_cpu(self) -> bool:
        return self.device.type == "cpu" and self.dtype == torch.bfloat16 and _cpu_has_bfloat16()

    @property
    def default_cache_bytes(self) -> int:
        if self.device.type == "cuda":
            return int(torch.cuda.get_device_properties(self.device).total_memory) // 4
        return 2 * 2**30


def pick_hardware(settings: Settings) -> Hardware:
    device = _device(settings.device)
    return Hardware(device, _fastest_dtype(device) if settings.dtype == "auto" else getattr(torch, settings.dtype))


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise SettingsError(f"The device {name!r} cannot be used: {cause}. Try device='cpu'.") from error


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware multiplies it natively: emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        native = _cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def _cpu_has_bfloat16() -> bool:
    features = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
