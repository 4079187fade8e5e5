"""Which models there are, where their files lie and how their outputs are compared."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.compare import Array, Splitter, by_stride, fastestdet_parts, whole, yolo_parts

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build" / "models"
SHARED = ROOT.parent / "shared" / "models"


@dataclass(frozen=True)
class Model:
    name: str
    split: Splitter = whole
    split_logits: Splitter = whole
    # Matches the names of the convolutions that end a detector's heads.
    heads: str | None = None
    # Somebody else's file, which is read in place.
    external: Path | None = None
    folder: Path = CACHE
    # The batch, height and width of a seeded network's input.
    size: tuple[int, int, int] = (1, 224, 224)

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    @property
    def path(self) -> Path:
        return self.external or self.file("onnx")

    @property
    def dynamic_path(self) -> Path:
        """The same network with symbolic axes. Only the benchmark set has this file."""
        return self.file("dynamic.onnx")

    @property
    def inputs_path(self) -> Path:
        """Written last, so a model whose inputs exist is complete."""
        return self.file("inputs.npz")

    @property
    def other_inputs_path(self) -> Path:
        """Inputs of a second shape, where the model or its dynamic variant takes one."""
        return self.file("other-inputs.npz")

    @property
    def absent(self) -> bool:
        return self.external is not None and not self.external.exists()


def _yolo(name: str) -> Model:
    return Model(name, yolo_parts, by_stride, heads=r"/cv[23]\.\d\.2/Conv$")


VISION = (
    Model("resnet50"),
    Model("mobilenetv3"),
    Model("efficientnet-b0"),
    Model("lraspp"),
    _yolo("yolov5s"),
    _yolo("yolo11n"),
    Model("ppocr-det"),
    Model("ppocr-rec"),
)
BENCHMARK = (*VISION, Model("vit-small"), Model("minilm"))

DETECTORS = (
    Model("yunet", external=SHARED / "yunet_n_dynamic.onnx"),
    Model("fastestdet", fastestdet_parts, external=SHARED / "fastestdet.onnx"),
)

# Files as their makers publish them, with other exporters and older opsets than the benchmark set.
PUBLISHED = (Model("minilm-hub"), Model("ppocr-cls"), *DETECTORS)

# Other architectures at odd sizes, which show whether the speed is general. A name is the network's
# and, after an @, the batch.
ODD_SIZED = tuple(
    Model(f"{network}@{size[0]}", folder=CACHE / "second", size=size)
    for network, size in {
        "convnext_tiny": (1, 193, 257),
        "densenet121": (1, 231, 199),
        "googlenet": (1, 251, 213),
        "resnext50_32x4d": (1, 181, 243),
        "regnet_y_400mf": (8, 161, 187),
        "shufflenet_v2_x1_0": (8, 195, 227),
        "squeezenet1_1": (8, 171, 205),
        "unet": (1, 203, 301),
        "super-resolution": (1, 135, 181),
    }.items()
)
SECOND = (*ODD_SIZED, *DETECTORS)

# The smallest member of each family, under its name in torchvision.
TORCHVISION = tuple(
    Model(
        name,
        folder=CACHE / "torchvision",
        size=(1, 299, 299) if name == "inception_v3" else Model.size,
    )
    for name in (
        "alexnet",
        "convnext_tiny",
        "densenet121",
        "efficientnet_b0",
        "efficientnet_v2_s",
        "googlenet",
        "inception_v3",
        "maxvit_t",
        "mnasnet0_5",
        "mobilenet_v2",
        "mobilenet_v3_small",
        "regnet_x_400mf",
        "regnet_y_400mf",
        "resnet18",
        "resnext50_32x4d",
        "shufflenet_v2_x0_5",
        "squeezenet1_1",
        "swin_t",
        "swin_v2_t",
        "vgg11",
        "vit_b_32",
        "wide_resnet50_2",
        "deeplabv3_mobilenet_v3_large",
        "fcn_resnet50",
        "lraspp_mobilenet_v3_large",
    )
)

ALL = (*BENCHMARK, *PUBLISHED, *ODD_SIZED, *TORCHVISION)


def select(names: Sequence[str], among: Sequence[Model] = ALL) -> list[Model]:
    """The models with these names. Exits with the list of choices if one is unknown."""
    known = {model.name: model for model in among}
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"unknown model {', '.join(unknown)}: choose from {', '.join(known)}")
    return [known[name] for name in names]


def ensure_made(models: Iterable[Model]) -> None:
    """Makes what the cache lacks, in another process so that this one never loads PyTorch."""
    names = [model.name for model in models if not model.absent and not model.inputs_path.exists()]
    if names and subprocess.call([sys.executable, "-m", "bench.make", *names], cwd=ROOT) != 0:
        sys.exit("the models could not be made")


def read_arrays(path: Path) -> dict[str, Array]:
    with np.load(path) as archive:
        return dict(archive)
