"""Writes a PyTorch network as ONNX."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn

from bench.compare import Arrays

OPSET = 17

# The symbolic axes of each input and output, by position.
Axes = Mapping[str, Mapping[int, str]]


def write_onnx(network: nn.Module, inputs: Arrays, path: Path, axes: Axes | None = None) -> None:
    # Gradients stay on: without them attention takes a fused path that has no ONNX form.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(torch.from_numpy(array) for array in inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,  # The newer exporter starts at opset 18.
        )
