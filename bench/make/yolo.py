"""The recipe for ultralytics' detectors, with seeded weights."""

import torch
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel

from bench.catalog import Model
from bench.make import samples
from bench.make.export import write_onnx
from bench.make.recipe import Inputs
from bench.make.seeding import check_conditioning, seed

# With logits of unit size, most scores are a few hundredths and a few pass a detection threshold.
SCORE_BIAS = -3.5


def seeded_detector(name: str, photographs: torch.Tensor) -> DetectionModel:
    network = DetectionModel(f"{name}.yaml", verbose=False)
    head = network.model[-1]
    head.export, head.format, head.dynamic = True, "onnx", True
    seed(network, photographs)
    for branch in head.cv3:
        branch[-1].bias.data += SCORE_BIAS

    # The graph that ultralytics' own exporter gives: norms folded, and Split rather than Slice.
    network.fuse(verbose=False)
    for module in network.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    return network


def fix_anchors(network: DetectionModel, images: torch.Tensor) -> None:
    """Leaves the anchor grid for these images in the head, to be traced as a constant."""
    head = network.model[-1]
    head.dynamic, head.shape = False, None
    with torch.no_grad():
        network(images)


def detector(model: Model) -> Inputs:
    photographs = torch.from_numpy(samples.photographs(samples.PHOTOGRAPHS, 640, 640))
    network = seeded_detector(model.name, photographs)
    check_conditioning(network, photographs, model.split)

    inputs = {"image": photographs[:1].numpy()}
    axes = {"image": {0: "batch", 2: "height", 3: "width"}, "output": {0: "batch", 2: "cells"}}
    write_onnx(network, inputs, model.dynamic_path, axes)
    fix_anchors(network, photographs[:1])
    write_onnx(network, inputs, model.path)
    return Inputs(inputs, {"image": samples.photographs(("astronaut", "coffee"), 288, 416)})
