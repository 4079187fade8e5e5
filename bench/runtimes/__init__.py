"""One module for each runtime, each with a function `load(path, inputs, threads) -> Run`.

`inputs` tells a runtime the shapes that it will get. A `Run` goes from NumPy arrays to NumPy
arrays in the model's own layout, so any copy that a runtime needs for that is part of its time.
"""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path

from bench.compare import Arrays

Run = Callable[[Arrays], Arrays]
Load = Callable[[Path, Arrays, int], Run]

TITLES = {
    "tenon": "Tenon",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "mnn": "MNN",
    "ncnn": "ncnn",
}


def loader(runtime: str) -> Load:
    """Imports this runtime and no other. Tenon and OpenVINO may have ":half" after their names."""
    name, _, half = runtime.partition(":")
    load = importlib.import_module(f"{__name__}.{name}").load
    return functools.partial(load, **({"half": True} if half else {}))
