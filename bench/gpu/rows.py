"""The rows of the GPU table, and what is measured for each."""

from dataclasses import dataclass, field
from pathlib import Path

from bench import catalog

FOLDER = catalog.CACHE / "gpu"

# The entrants. Those that are timed at half compete with `COMPILED`, and at fp32 with `TORCH_FP32`.
TENON_HALF = "Tenon"
COMPILED = "torch.compile"
TORCH_HALF = "PyTorch"
TENSORRT = "TensorRT"
TENON_FP32 = "Tenon fp32"
TORCH_FP32 = "PyTorch fp32"
# This competes with `TENON_HALF`, and its error with that of the quantised file's own operators.
TENON_INT8 = "Tenon int8"
SPECIFIED = "specified"


@dataclass(frozen=True)
class Row:
    name: str
    batch: int = 1

    def __str__(self) -> str:
        return self.name if self.batch == 1 else f"{self.name}@{self.batch}"

    @property
    def path(self) -> Path:
        return FOLDER / f"{self}.onnx"


ROWS = (
    Row("resnet50"),
    Row("mobilenetv3"),
    Row("efficientnet-b0"),
    Row("lraspp"),
    Row("yolov5s"),
    Row("yolo11n"),
    Row("vit-small"),
    Row("resnet50", 64),
    Row("mobilenetv3", 64),
    Row("yolo11n", 32),
)


@dataclass
class Figures:
    """By entrant."""

    seconds: dict[str, float] = field(default_factory=dict)
    # Relative, in the worst part of the output, against PyTorch at fp32.
    errors: dict[str, float] = field(default_factory=dict)
    # From a NumPy array to a NumPy array.
    host_seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
