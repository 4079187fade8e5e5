"""ONNX Runtime's Python API, on Tenon.

>>> import tenon.ort as onnxruntime
>>> session = onnxruntime.InferenceSession("model.onnx")
"""

import sys

from tenon import _core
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
    "SessionIOBinding",
    "SessionOptions",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

__version__ = "1.32.0"
"""The release of ONNX Runtime whose API this follows. Programs compare it, so it is not Tenon's."""


SessionIOBinding = IOBinding


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"Tenon {_core.version}, with the API of ONNX Runtime {__version__}"


def install() -> None:
    """Makes `import onnxruntime` give this module from now on, for libraries that import it."""
    if sys.modules.get("onnxruntime", sys.modules[__name__]) is not sys.modules[__name__]:
        raise InvalidError(
            "onnxruntime has been imported already; call tenon.ort.install() before that"
        )
    for name in ("", ".capi", *(f".capi.{module}" for module in capi.__all__)):
        sys.modules[f"onnxruntime{name}"] = sys.modules[__name__ + name]


def _accept(*arguments: object, **keywords: object) -> None:
    """Does nothing: Tenon has no log and no telemetry, and finds the GPU's libraries itself."""


disable_telemetry_events = enable_telemetry_events = preload_dlls = _accept
set_default_logger_severity = set_default_logger_verbosity = _accept
