"""Tenon runs trained neural networks.

>>> engine = tenon.load("model.onnx")
>>> outputs = engine.run({"x": array})
"""

from tenon import kernels, math
from tenon._core import DeviceArray
from tenon._core import version as __version__
from tenon._engine import Engine, ProfiledStep, TensorInfo, load, preprocessor
from tenon._errors import Error, InvalidError, UnsupportedError
from tenon._export import export, to_mlir
from tenon._files import EngineFileInfo, SectionInfo, read_engine_info
from tenon._images import read_image
from tenon._operators import OperatorInfo, builtin_operators
from tenon._pipeline import Detections, ImageInput, TopClasses
from tenon._pointwise import Pointwise, pointwise
from tenon._precision import (
    Deviation,
    QuantizedLayer,
    QuantizeReport,
    Verification,
    quantize,
    verify,
)

__all__ = [
    "Detections",
    "Deviation",
    "DeviceArray",
    "Engine",
    "EngineFileInfo",
    "Error",
    "ImageInput",
    "InvalidError",
    "OperatorInfo",
    "Pointwise",
    "ProfiledStep",
    "QuantizeReport",
    "QuantizedLayer",
    "SectionInfo",
    "TensorInfo",
    "TopClasses",
    "UnsupportedError",
    "Verification",
    "__version__",
    "builtin_operators",
    "export",
    "kernels",
    "load",
    "math",
    "pointwise",
    "preprocessor",
    "quantize",
    "read_engine_info",
    "read_image",
    "to_mlir",
    "verify",
]
