"""The steps before and after a network, which `load` makes a part of its graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tenon._arrays import Array

if TYPE_CHECKING:
    from tenon._engine import TensorInfo


@dataclass(frozen=True, kw_only=True)
class ImageInput:
    """Replaces an input by an image of any size: uint8 [height, width, 3].

    The new input is named "rgb_image" or "bgr_image". The model's own may have its channels first
    or last, and be colour or grey. A float input gets (pixel / 255 * range - mean) / deviation, and
    an integer input gets the pixels.
    """

    fit: Literal["stretch", "crop", "letterbox"] = "stretch"
    """A crop keeps the image's centre. A letterbox keeps all of it, and pads."""
    width: int = 0
    """With `height`, the size where the model leaves it free. A 0 follows from the image."""
    height: int = 0
    crop: float = 1
    """For "crop": the part that is kept of the largest window with the right proportions."""
    fill: int = 114
    """For "letterbox": the grey of the padding."""
    stride: int = 0
    """If not 0, free sides are multiples of this, and a letterbox pads only to the next one."""
    antialias: bool | None = None
    """Whether shrinking averages, as in Pillow, or samples, as in OpenCV and a letterbox."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order in the caller's images. OpenCV's is "bgr"."""
    model_channels: Literal["rgb", "bgr"] = "rgb"
    range: float = 1
    mean: float | Sequence[float] = 0
    """With `deviation`, one number or those of red, green and blue, whatever the orders are."""
    deviation: float | Sequence[float] = 1
    batched: bool = False
    """Whether it takes [batch, height, width, 3]. The outputs then keep their batch too."""
    input: str = ""
    """The input to replace, if the model has several."""


@dataclass(frozen=True, kw_only=True)
class TopClasses:
    """Replaces the outputs by a classifier's best "classes" and their "scores", best first."""

    count: int = 5
    softmax: bool | None = None
    """By default scores pass through a softmax unless they are probabilities already."""
    classes: int = 0
    """If not 0, the number of classes that the model must have."""
    output: str = ""
    """The output with the scores, if the model has several."""


@dataclass(frozen=True, kw_only=True)
class Detections:
    """Replaces the outputs of a YOLO network by "boxes", "scores" and "classes", best first.

    A box is left, top, right and bottom; with an `ImageInput`, in the caller's image. Unless that
    is a single one, "images" gives each box's place in the batch.
    """

    min_score: float = 0.25
    """A box is kept if its score is above this."""
    max_overlap: float = 0.7
    """It is dropped if its intersection over union with a better one is above this."""
    count: int = 300
    """At most, for each image."""
    per_class: bool = True
    """Whether only boxes of one class suppress each other."""
    layout: Literal["v8", "v5"] = "v8"
    """[batch, 4 + classes, cells] as in YOLOv8 to 12, or [batch, cells, 5 + classes]."""
    classes: int = 0
    """If not 0, the number of classes that the model must have."""
    output: str = ""
    """The output with the cells, if the model has several."""


def is_image_input(info: "TensorInfo") -> bool:
    """Whether an `ImageInput` made this input, which then takes images as they are."""
    return info.name in ("rgb_image", "bgr_image") and "image_height" in info.shape


def in_channel_order(rgb: Array, info: "TensorInfo") -> Array:
    """The pixels as such an input takes them."""
    return rgb[..., ::-1] if info.name == "bgr_image" else rgb
