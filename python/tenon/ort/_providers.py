"""Execution providers, as Tenon's devices and precisions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from tenon import _core
from tenon._errors import InvalidError, UnsupportedError
from tenon._gpu import offer_nvrtc_wheels

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]


def get_all_providers() -> list[str]:
    """Tenon's own kernels serve both of the GPU's."""
    return [TENSORRT, CUDA, CPU]


def get_available_providers() -> list[str]:
    return [CPU] if _why_unavailable(CUDA, {}) else [CUDA, CPU]


def get_device() -> str:
    return "GPU" if CUDA in get_available_providers() else "CPU"


@dataclass(frozen=True)
class Provider:
    """The one that runs the whole model."""

    name: str
    options: dict[str, str]

    @property
    def device(self) -> str:
        return "cpu" if self.name == CPU else f"cuda:{self.options.get('device_id', 0)}"

    @property
    def precision(self) -> str:
        if self.name == TENSORRT and self._is_on("trt_fp16_enable"):
            return "half"
        return "tf32" if self.name == CUDA and self._is_on("use_tf32") else "fp32"

    @property
    def stream(self) -> int | None:
        address = self.options.get("user_compute_stream")
        return None if address is None or self.name == CPU else int(address)

    def refuse_other_arithmetic(self) -> None:
        for option in ("trt_int8_enable", "trt_bf16_enable"):
            if self._is_on(option):
                raise UnsupportedError(f"tenon.ort cannot honour {option}; leave it out")

    def _is_on(self, option: str) -> bool:
        return self.options.get(option, "0").lower() in ("1", "true")


def choose(providers: Providers | None, options: Sequence[Mapping[str, Any]] | None) -> Provider:
    """The first that is available. Passing one over is a warning, and finding none an error."""
    reasons = []
    for name, given in _pair(providers or [CPU], options):
        if reason := _why_unavailable(name, given):
            reasons.append(f"{name}: {reason}")
            continue
        if reasons:
            warnings.warn(f"using {name}, in place of {'; '.join(reasons)}", stacklevel=3)
        provider = Provider(name, given)
        provider.refuse_other_arithmetic()
        return provider
    raise UnsupportedError(f"{'; '.join(reasons)}. Add {CPU!r} to the providers to fall back on it")


def _pair(
    providers: Providers, options: Sequence[Mapping[str, Any]] | None
) -> list[tuple[str, dict[str, str]]]:
    if isinstance(providers, str):
        raise InvalidError(f"providers must be a list, such as [{providers!r}]")
    if options and len(options) != len(providers):
        raise InvalidError("provider_options must have one dict for each of the providers")
    pairs = []
    for index, entry in enumerate(providers):
        name, own = (entry, options[index] if options else {}) if isinstance(entry, str) else entry
        texts = {key: str(value) for key, value in (own or {}).items() if value is not None}
        pairs.append((name, texts))
    return pairs


def _why_unavailable(name: str, options: Mapping[str, str]) -> str:
    if name == CPU:
        return ""
    if name not in (CUDA, TENSORRT):
        return "Tenon has no such provider"
    index = options.get("device_id", "0")
    if not index.isdecimal():
        raise InvalidError(f"device_id must be the number of a GPU, not {index!r}")
    offer_nvrtc_wheels()
    return _core.why_no_gpu(int(index))
