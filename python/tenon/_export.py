"""Writing a model in other formats."""

import os

from tenon import _core
from tenon._arguments import Plugins, encode_path
from tenon._engine import Engine, load
from tenon._errors import InvalidError
from tenon._options import Model
from tenon._writing import is_same_file


def export(
    model: Engine | Model,
    path: str | os.PathLike[str],
    host: str = "onnxruntime",
    precision: str = "fp32",
    plugins: Plugins = (),
) -> None:
    """Writes the optimised graph as standard ONNX, with pointwise operators spelled out.

    Args:
        model: An engine, or anything that `load` takes.
        path: The file to write, atomically.
        host: Who will run the plugins' other operators: "onnxruntime" or "tensorrt".
        precision: "half" gives convolutions and products float16 types. Inputs and outputs keep
            theirs.
        plugins: Shared libraries of operators that the model needs.
    """
    target = encode_path(path)
    if isinstance(model, str | os.PathLike) and is_same_file(model, path):
        raise InvalidError(f"'{os.fspath(path)}' is the model itself; export to another file")
    _core.export_onnx(_core_of(model, plugins), target, str(host), str(precision))


def to_mlir(model: Engine | Model, weights: bool = False, plugins: Plugins = ()) -> str:
    """The optimised graph in MLIR's generic form. With its `weights`, `load` reads it again."""
    return _core.to_mlir(_core_of(model, plugins), bool(weights))


def _core_of(model: Engine | Model, plugins: Plugins) -> _core.Engine:
    return (model if isinstance(model, Engine) else load(model, plugins=plugins))._core
