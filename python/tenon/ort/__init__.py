"""ONNX Runtime's Python API, on Tenon.

>>> import tenon.ort as onnxruntime
>>> session = onnxruntime.InferenceSession("model.onnx")
"""

import sys

from tenon._errors import InvalidError
from tenon.ort import capi
from tenon.ort._binding import IOBinding
from tenon.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from tenon.ort._providers import get_all_providers, get_available_providers, get_device
from tenon.ort._session import InferenceSession, ModelMetadata, NodeArg
from tenon.ort._value import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

__version__ = "1.24.0"
"""The release of ONNX Runtime whose API this follows. Programs compare it, so it is not Tenon's."""


def install() -> None:
    """Makes `import onnxruntime` give this module from now on, for libraries that import it."""
    if sys.modules.get("onnxruntime", sys.modules[__name__]) is not sys.modules[__name__]:
        raise InvalidError(
            "onnxruntime has been imported already; call tenon.ort.install() before that"
        )
    for name in ("", ".capi", ".capi.onnxruntime_pybind11_state"):
        sys.modules[f"onnxruntime{name}"] = sys.modules[__name__ + name]


def _accept(*arguments: object, **keywords: object) -> None:
    """Does nothing: Tenon has no log and no telemetry, and finds the GPU's libraries itself."""


disable_telemetry_events = preload_dlls = _accept
set_default_logger_severity = set_default_logger_verbosity = _accept
