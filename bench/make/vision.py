"""Recipes for classifiers and segmenters: trained from timm, seeded from torchvision."""

from typing import Any

import numpy as np
import timm
import torch
import torchvision
from torch import Tensor, nn

from bench.catalog import Model
from bench.compare import Array
from bench.make import image_to_image, samples
from bench.make.export import Axes, write_onnx
from bench.make.recipe import Inputs
from bench.make.seeding import check_conditioning, seed

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


TIMM_WEIGHTS = {
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
    "efficientnet-b0": "efficientnet_b0.ra_in1k",
    "vit-small": "vit_small_patch16_224.augreg_in21k_ft_in1k",
}


class _MainOutput(nn.Module):
    """Takes a torchvision segmenter's class map out of its dictionary."""

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, image: Tensor) -> Tensor:
        class_map: Tensor = self.segmenter(image)["out"]
        return class_map


def imagenet_photographs(height: int, width: int) -> Array:
    batch = samples.photographs(samples.PHOTOGRAPHS, height, width)
    return samples.normalise(batch, samples.IMAGENET_MEAN, samples.IMAGENET_DEVIATION)


def _write_variants(model: Model, network: nn.Module, inputs: Inputs, axes: Axes) -> Inputs:
    write_onnx(network, inputs.usual, model.path)
    write_onnx(network, inputs.usual, model.dynamic_path, axes)
    return inputs


def seeded_network(name: str, photographs: Array) -> nn.Module:
    options: dict[str, Any] = {"weights": None}
    network: nn.Module
    if name in image_to_image.NETWORKS:
        network = image_to_image.NETWORKS[name]()
    elif name in torchvision.models.list_models(torchvision.models.segmentation):
        network = _MainOutput(torchvision.models.get_model(name, weights_backbone=None, **options))
    else:
        if name in ("googlenet", "inception_v3"):
            # As their published weights are used.
            options.update(aux_logits=False, init_weights=False, transform_input=True)
        network = torchvision.models.get_model(name, **options)
    seed(network, torch.from_numpy(photographs))
    check_conditioning(network, torch.from_numpy(photographs))
    return network


def trained_classifier(model: Model) -> Inputs:
    network = timm.create_model(TIMM_WEIGHTS[model.name], pretrained=True)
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
    photographs = imagenet_photographs(512, 512)
    network = seeded_network("lraspp_mobilenet_v3_large", photographs)
    inputs = Inputs({"image": photographs[:1]}, {"image": imagenet_photographs(300, 421)[1:3]})
    return _write_variants(model, network, inputs, {"image": IMAGE_AXES, "output": IMAGE_AXES})


def seeded_family(model: Model) -> Inputs:
    batch, height, width = model.size
    photographs = imagenet_photographs(height, width)
    inputs = {"image": photographs[np.arange(batch) % len(photographs)]}
    write_onnx(seeded_network(model.name.partition("@")[0], photographs), inputs, model.path)
    return Inputs(inputs)
