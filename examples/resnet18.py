"""Makes an ONNX model of timm's trained ResNet-18 from its weights, without PyTorch."""

from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

REPOSITORY = "timm/resnet18.a1_in1k"


def make_model() -> onnx.ModelProto:
    weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    nodes = []

    def add(operator: str, name: str, inputs: list[str], **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolve(x: str, conv: str, norm: str, stride: int = 1) -> str:
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = add("Conv", conv, [x, f"{conv}.weight"], strides=[stride] * 2, pads=[pad] * 4)
        parts = [f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        return add("BatchNormalization", norm, [x, *parts])

    def block(x: str, name: str) -> str:
        halves = f"{name}.downsample.0.weight" in weights
        y = convolve(x, f"{name}.conv1", f"{name}.bn1", stride=2 if halves else 1)
        y = convolve(add("Relu", f"{name}.act1", [y]), f"{name}.conv2", f"{name}.bn2")
        if halves:
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride=2)
        return add("Relu", f"{name}.act2", [add("Add", f"{name}.add", [y, x])])

    x = add("Relu", "act1", [convolve("image", "conv1", "bn1", stride=2)])
    x = add("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        x = block(block(x, f"layer{layer}.0"), f"layer{layer}.1")
    x = add("Flatten", "flatten", [add("GlobalAveragePool", "pool", [x])])
    add("Gemm", "logits", [x, "fc.weight", "fc.bias"], transB=1)

    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
