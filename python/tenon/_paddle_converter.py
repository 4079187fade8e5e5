"""A program that converts a Paddle model: PROGRAM WEIGHTS TARGET. It works in the current folder.

It is run by `tenon._paddle`, and imports nothing of Tenon.
"""

import json
import math
import struct
import sys
from pathlib import Path
from typing import Any

import onnx
import paddle
import paddle2onnx
from paddle.base.proto.framework_pb2 import VarType


def check_whole(weights: Path) -> None:
    """Paddle and paddle2onnx both read a last tensor that is cut short, and make up the rest."""
    data = weights.read_bytes()
    position = 0

    def take(layout: str) -> int:
        nonlocal position
        position += struct.calcsize(layout)
        if position > len(data):
            sys.exit(f"'{weights}' is cut short")
        return int(struct.unpack_from(layout, data, position - struct.calcsize(layout))[-1])

    while position < len(data):
        # A version and the tables of sequence lengths; a version and a description; the elements.
        for _ in range(take("<IQ")):
            size = take("<Q")
            position += size
        size = take("<II")
        tensor = VarType.TensorDesc.FromString(data[position : position + size])
        width = paddle.base.core.size_of_dtype(paddle.base.core.VarDesc.VarType(tensor.data_type))
        position += size + math.prod(tensor.dims) * width
    if position > len(data):
        sys.exit(f"'{weights}' is cut short")


def upgraded(program: Path) -> tuple[Path, Path]:
    """A model in Paddle 2's format, as a program and weights in Paddle 3's."""
    with paddle.pir_utils.OldIrGuard():
        executor = paddle.static.Executor(paddle.CPUPlace())
        old, _, _ = paddle.static.load_inference_model(str(program.with_suffix("")), executor)
    new = paddle.pir.translate_to_pir(old.desc)
    paddle2onnx.load_parameter(new)
    stem = Path("upgraded").absolute()
    paddle2onnx.save_program(new, str(stem))
    return stem.with_suffix(".json"), stem.with_suffix(".pdiparams")


def narrow_scales(entry: dict[str, Any]) -> dict[str, Any]:
    """Paddle 3.3 saves an interpolation's scales as float64, which paddle2onnx 2.1 refuses."""
    if str(entry.get("#")).endswith("_interp"):
        for attribute in entry["A"]:
            for scale in attribute["AT"]["D"] if attribute["N"] == "scale" else []:
                scale["#"] = scale["#"].replace("a_f64", "a_f32")
    return entry


def sample_as_paddle(graph: onnx.GraphProto) -> None:
    """Paddle interpolates an axis to size 1 by taking its first element, not its middle."""
    for node in graph.node:
        given = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "Resize" and given["mode"].s == b"linear":
            coordinates = given["coordinate_transformation_mode"]
            if coordinates.s == b"half_pixel":
                coordinates.s = b"pytorch_half_pixel"
        for attribute in node.attribute:
            if attribute.HasField("g"):
                sample_as_paddle(attribute.g)


def main(program: Path, weights: Path, target: Path) -> None:
    check_whole(weights)
    if program.suffix == ".pdmodel":
        program, weights = upgraded(program)
    readable = Path("readable.json")
    readable.write_text(json.dumps(json.loads(program.read_bytes(), object_hook=narrow_scales)))
    # Without `save_file`, as that makes paddle2onnx run an optimiser which installs packages.
    model = onnx.load_from_string(paddle2onnx.export(str(readable), str(weights), opset_version=17))
    sample_as_paddle(model.graph)
    target.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
