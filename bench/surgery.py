"""Altered versions of a network, for making the accuracy check sharp."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

SATURATING = {"Sigmoid", "Softmax"}
REARRANGING = {"Concat", "Identity", "Reshape", "Transpose"}


def _logit_names(graph: onnx.GraphProto) -> list[str]:
    producers = {name: node for node in graph.node for name in node.output}

    def behind(value: str) -> list[str]:
        node = producers.get(value)
        if node is not None and node.op_type in SATURATING:
            return [node.input[0]]
        if node is not None and node.op_type in REARRANGING:
            return [name for operand in node.input for name in behind(operand)]
        return []

    return [name for output in graph.output for name in behind(output.name)]


def with_logits_as_outputs(path: Path) -> onnx.ModelProto | None:
    """Exposes the inputs of the saturating last layers, which would hide errors, if it has any."""
    network = onnx.load(path)
    names = _logit_names(network.graph)
    del network.graph.output[:]
    for name in names:
        network.graph.output.append(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        )
    return network if names else None


def with_each_head_zeroed(path: Path, heads: str) -> Iterator[tuple[str, onnx.ModelProto]]:
    """For each node whose name matches `heads`, the network with that node's weights at zero."""
    for node in onnx.load(path).graph.node:
        if re.search(heads, node.name):
            network = onnx.load(path)
            weights = next(each for each in network.graph.initializer if each.name == node.input[1])
            zeros = np.zeros_like(numpy_helper.to_array(weights))
            weights.CopyFrom(numpy_helper.from_array(zeros, weights.name))
            yield node.name, network
