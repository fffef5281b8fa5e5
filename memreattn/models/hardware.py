"""Where models run, and in which dtype."""

from typing import NamedTuple

import torch

from memreattn.errors import SettingsError
from memreattn.settings import Settings


class Hardware(NamedTuple):
    device: torch.device
    dtype: torch.dtype
    int8: bool = False
    """Whether linear layers multiply in int8. All else stays in `dtype`."""
    device_map: str | None = None

    def with_int8(self) -> "Hardware":
        """Unchanged where there are no kernels for it."""
        return self._replace(int8=self._has_onednn)

    @property
    def kv_dtype(self) -> torch.dtype:
        """Beside int8's rounding, bfloat16's is slight, and twice as many pages fit."""
        return torch.bfloat16 if self.int8 else self.dtype

    @property
    def packs_weights(self) -> bool:
        return self._has_onednn and self.dtype in (torch.float32, _fastest_dtype(self.device))

    @property
    def default_cache_bytes(self) -> int:
        if self.device.type == "cuda":
            return int(torch.cuda.get_device_properties(self.device).total_memory) // 4
        return 2 * 2**30

    @property
    def _has_onednn(self) -> bool:
        """Its packed and int8 kernels are for x86 with AVX2."""
        has_avx2 = bool(torch.cpu.get_capabilities().get("avx2"))
        return self.device.type == "cpu" and torch.backends.mkldnn.is_available() and has_avx2


def pick_hardware(settings: Settings) -> Hardware:
    device = _device(settings.device)
    dtype = _fastest_dtype(device) if settings.dtype in ("auto", "int8") else getattr(torch, settings.dtype)
    hardware = Hardware(device, dtype, device_map=settings.device_map)
    if settings.dtype == "int8" and not hardware.with_int8().int8:
        raise SettingsError(f"dtype='int8' needs an x86 CPU with AVX2, and {device} is none. Use dtype='auto'.")
    return hardware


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
