"""Recipes for classifiers and segmenters: trained from timm, seeded from torchvision."""

from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from bench.catalog import Model
from bench.compare import Array
from bench.make import samples
from bench.make.export import Axes, write_onnx
from bench.make.recipe import Inputs
from bench.make.seeding import check_conditioning, seed

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


class _MainOutput(nn.Module):
    """Takes a torchvision segmenter's class map out of its dictionary."""

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, image: Tensor) -> Tensor:
        class_map: Tensor = self.segmenter(image)["out"]
        return class_map


def _imagenet_photographs(height: int, width: int) -> Array:
    batch = samples.photographs(samples.PHOTOGRAPHS, height, width)
    return samples.normalise(batch, samples.IMAGENET_MEAN, samples.IMAGENET_DEVIATION)


def _write_variants(model: Model, network: nn.Module, inputs: Inputs, axes: Axes) -> Inputs:
    write_onnx(network, inputs.usual, model.path)
    write_onnx(network, inputs.usual, model.dynamic_path, axes)
    return inputs


def _seeded(name: str, photographs: Array) -> nn.Module:
    options: dict[str, Any] = {"weights": None}
    if name in torchvision.models.list_models(torchvision.models.segmentation):
        network = _MainOutput(torchvision.models.get_model(name, weights_backbone=None, **options))
    else:
        if name in ("googlenet", "inception_v3"):
            # As their published weights are used.
            options.update(aux_logits=False, init_weights=False, transform_input=True)
        network = torchvision.models.get_model(name, **options)
    seed(network, torch.from_numpy(photographs))
    check_conditioning(network, torch.from_numpy(photographs))
    return network


def trained_classifier(weights: str, model: Model) -> Inputs:
    network = timm.create_model(weights, pretrained=True)
    settings = network.pretrained_cfg
    fixed_size = settings.get("fixed_input_size", False)

    def images(names: tuple[str, ...], height: int, width: int) -> dict[str, Array]:
        batch = samples.photographs(names, height, width)
        return {"image": samples.normalise(batch, settings["mean"], settings["std"])}

    other_size = (224, 224) if fixed_size else (193, 270)
    inputs = Inputs(images(("chelsea",), 224, 224), images(("coffee", "rocket"), *other_size))
    axes = {"image": {0: "batch"} if fixed_size else IMAGE_AXES, "output": {0: "batch"}}
    return _write_variants(model, network, inputs, axes)


def lraspp(model: Model) -> Inputs:
    photographs = _imagenet_photographs(512, 512)
    network = _seeded("lraspp_mobilenet_v3_large", photographs)
    inputs = Inputs({"image": photographs[:1]}, {"image": _imagenet_photographs(300, 421)[1:3]})
    return _write_variants(model, network, inputs, {"image": IMAGE_AXES, "output": IMAGE_AXES})


def torchvision_family(model: Model) -> Inputs:
    size = 299 if model.name == "inception_v3" else 224
    photographs = _imagenet_photographs(size, size)
    inputs = {"image": photographs[:1]}
    write_onnx(_seeded(model.name, photographs), inputs, model.path)
    return Inputs(inputs)
