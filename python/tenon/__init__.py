"""Tenon runs trained neural networks.

>>> engine = tenon.load("model.onnx")
>>> outputs = engine.run({"x": array})
"""

from tenon import kernels, math
from tenon._core import version as __version__
from tenon._engine import Engine, ProfiledStep, TensorInfo, load
from tenon._errors import Error, InvalidError, UnsupportedError
from tenon._pointwise import Pointwise, pointwise

__all__ = [
    "Engine",
    "Error",
    "InvalidError",
    "Pointwise",
    "ProfiledStep",
    "TensorInfo",
    "UnsupportedError",
    "__version__",
    "kernels",
    "load",
    "math",
    "pointwise",
]
