"""Each row's network in PyTorch, and the same weights as ONNX."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from torch import Tensor, nn

from bench.catalog import Model
from bench.compare import Array
from bench.gpu.rows import FOLDER, Row
from bench.make import samples, vision
from bench.make.export import write_onnx
from bench.make.seeding import seed
from bench.quantized import quantized_path


@dataclass(frozen=True)
class Network:
    module: nn.Module
    images: Tensor
    trained: bool = False

    def expected(self) -> Tensor:
        """The output at fp32, from the CPU. A large batch repeats the photographs."""
        with torch.no_grad():
            distinct: Tensor = self.module(self.images[: len(samples.PHOTOGRAPHS)])
        return distinct[torch.arange(len(self.images)) % len(distinct)]


def _classifier(name: str) -> Network:
    photographs = torch.from_numpy(vision.imagenet_photographs(224, 224))
    try:
        module = timm.create_model(vision.TIMM_WEIGHTS[name], pretrained=True)
    except OSError:  # The weights cannot be downloaded.
        module = timm.create_model(vision.TIMM_WEIGHTS[name])
        seed(module, photographs)
        return Network(module, photographs)
    return Network(module, photographs, trained=True)


def _segmenter() -> Network:
    photographs = vision.imagenet_photographs(512, 512)
    module = vision.seeded_network("lraspp_mobilenet_v3_large", photographs)
    return Network(module, torch.from_numpy(photographs))


def _detector(name: str) -> Network:
    # Not at the top, since the other rows need not wait for ultralytics to load.
    from bench.make import yolo

    photographs = torch.from_numpy(samples.photographs(samples.PHOTOGRAPHS, 640, 640))
    module = yolo.seeded_detector(name, photographs)
    yolo.fix_anchors(module, photographs[:1])
    return Network(module, photographs)


def export(row: Row) -> Network:
    """Writes the row's ONNX file. The network comes with a batch of images for the row."""
    if row.name in vision.TIMM_WEIGHTS:
        network = _classifier(row.name)
    else:
        network = _segmenter() if row.name == "lraspp" else _detector(row.name)
    row.path.parent.mkdir(parents=True, exist_ok=True)
    # Tracing a whole large batch would take long.
    axes = {name: {0: "batch"} for name in ("image", "output")} if row.batch > 1 else None
    write_onnx(network.module, {"image": network.images[:1].numpy()}, row.path, axes)
    images = network.images[torch.arange(row.batch) % len(network.images)]
    return Network(network.module.eval(), images, network.trained)


def quantize(row: Row, images: Array) -> tuple[Path, Array]:
    """The exported row as ONNX Runtime quantises it, and what that file's operators specify."""
    model = Model(str(row), folder=FOLDER)
    distinct = images[: len(samples.PHOTOGRAPHS)]
    np.savez(model.inputs_path, image=distinct)
    model.file("uint8.onnx").unlink(missing_ok=True)  # It may be of other weights.
    path = quantized_path(model, "uint8")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (output,) = onnxruntime.InferenceSession(path, options).run(None, {"image": distinct})
    return path, output[np.arange(len(images)) % len(distinct)]
