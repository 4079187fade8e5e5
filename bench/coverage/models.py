"""Each function writes a model to a path, and returns inputs for it."""

import shutil
import warnings
from collections.abc import Callable, Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.ops import boxes

from bench.compare import Arrays

Forward = Callable[..., Any]


class _Call(nn.Module):
    def __init__(self, network: nn.Module, forward: Forward) -> None:
        super().__init__()
        self.network = network
        self._forward = forward

    def forward(self, *inputs: Tensor) -> Any:
        return self._forward(self.network, *inputs)


def _export(
    path: Path,
    network: nn.Module,
    forward: Forward,
    inputs: Mapping[str, Tensor],
    free: Mapping[str, list[int]],
) -> Arrays:
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Call(network, forward).eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            dynamic_axes=free,
            opset_version=17,
            dynamo=False,
        )
    return {name: tensor.numpy() for name, tensor in inputs.items()}


def _hidden_state(network: nn.Module, *inputs: Tensor) -> Tensor:
    return network(*inputs).last_hidden_state


def bert_base(path: Path) -> Arrays:
    network = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    inputs = {
        "ids": torch.randint(1000, 20000, (1, 128)),
        "mask": (torch.arange(128) < 100).long()[None],
    }
    return _export(path, network, _hidden_state, inputs, {name: [0, 1] for name in inputs})


def distilgpt2(path: Path) -> Arrays:
    """One new token, after 64 in the cache."""

    def step(network: nn.Module, ids: Tensor, mask: Tensor, *past: Tensor) -> list[Tensor]:
        cache = transformers.DynamicCache(config=network.config)
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = network(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]

    network = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )
    past = {f"past{index}": torch.randn(1, 12, 64, 64) for index in range(12)}
    # Traced on two tokens, since one would leave the causal mask out.
    tokens = {"ids": torch.randint(1000, 20000, (1, 2)), "mask": torch.ones(1, 66).long()}
    free = {name: [1] for name in tokens} | {name: [2] for name in past}
    inputs = _export(path, network, step, tokens | past, free)
    return {**inputs, **{name: inputs[name][:, :-1] for name in tokens}}


def whisper_encoder(path: Path) -> Arrays:
    network = transformers.AutoModel.from_pretrained("openai/whisper-tiny").encoder
    return _export(path, network, _hidden_state, {"x": torch.randn(1, 80, 3000) / 2}, {"x": [0]})


def dinov2(path: Path) -> Arrays:
    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return _export(
        path, network, _hidden_state, {"x": torch.randn(1, 3, 224, 224)}, {"x": [0, 2, 3]}
    )


def detr(path: Path) -> Arrays:
    def detect(network: nn.Module, image: Tensor) -> tuple[Tensor, Tensor]:
        found = network(image)
        return found.logits, found.pred_boxes

    network = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return _export(path, network, detect, {"x": torch.randn(1, 3, 320, 416)}, {"x": [0, 2, 3]})


def piper(path: Path) -> Arrays:
    """With both kinds of noise set to zero."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download("rhasspy/piper-voices", voice), path)
    return {
        "input": torch.randint(1, 60, (1, 60)).numpy(),
        "input_lengths": np.array([60]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def silero_vad(path: Path) -> Arrays:
    shutil.copyfile(
        str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")), path
    )
    return {
        "input": (torch.randn(1, 576) / 10).numpy(),
        "state": np.zeros((2, 1, 128), np.float32),
        "sr": np.array(16000),
    }


def _export_detector(path: Path, network: nn.Module, images: Tensor, free: list[int]) -> Arrays:
    """The norms get their statistics from `images`. Raises unless the last NMS has work to do."""
    network.eval()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train().momentum = 1
    with torch.no_grad():
        network(list(images))
        with mock.patch.object(boxes, "batched_nms", wraps=boxes.batched_nms) as nms:
            survivors = len(network.eval()([images[0]])[0]["boxes"])
    candidates = len(nms.call_args.args[0])
    if candidates < 100 or survivors < 10:
        raise ValueError(f"only {candidates} candidates pass, and {survivors} survive")
    return _export(
        path, network, lambda net, x: tuple(net([x])[0].values()), {"x": images[0]}, {"x": free}
    )


def ssdlite(path: Path) -> Arrays:
    network = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, score_thresh=0.05)
    for _, head in network.head.classification_head.module_list:
        head.weight.data *= 2
        head.bias.data.view(-1, 91)[:, 0] = 2
    return _export_detector(path, network, torch.rand(4, 3, 320, 320), [])


def mask_rcnn(path: Path) -> Arrays:
    network = detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, min_size=320, max_size=416, box_detections_per_img=20
    )
    network.roi_heads.box_predictor.cls_score.bias.data[1:4] += 3
    return _export_detector(path, network, torch.rand(1, 3, 320, 416), [1, 2])


MODELS = {
    make.__name__: make
    for make in (
        bert_base,
        distilgpt2,
        whisper_encoder,
        detr,
        dinov2,
        piper,
        silero_vad,
        ssdlite,
        mask_rcnn,
    )
}
