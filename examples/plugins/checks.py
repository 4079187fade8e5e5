"""References for the example operators: `tenon plugin check libexample_ops.so checks.py`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tenon.plugin import Check, Input

Array: TypeAlias = NDArray[Any]


def hard_swish(x: Array) -> Array:
    return np.where(x < -3, 0, np.where(x > 3, x, x * (x + 3) / 6))


def interp(x: Array, **given: Any) -> Array:
    """Bilinear or nearest by floor, one axis at a time."""
    for axis, side in ((2, "Height"), (3, "Width")):
        old = x.shape[axis]
        new = given.get(f"output{side}") or int(old * given[f"{side.lower()}Scale"])
        if given.get("halfPixelCenters"):
            places = (np.arange(new) + 0.5) * old / new - 0.5
        elif given.get("alignCorners"):
            places = np.linspace(0, old - 1, new)
        else:
            places = np.arange(new) * old / new
        if given["resizeType"] == 1:
            places = np.floor(places)
        distances = np.abs(np.clip(places, 0, old - 1)[:, None] - np.arange(old))
        x = np.moveaxis(np.tensordot(np.maximum(1 - distances, 0), x, (1, axis)), 0, axis)
    return x


def yolo_box(head: Array, anchors: Array, stride: float, threshold: float) -> tuple[Array, Array]:
    batch, _, height, width = head.shape
    cells = head.transpose(0, 2, 3, 1).reshape(batch, height, width, len(anchors), -1)
    cells = 1 / (1 + np.exp(-cells))
    scores = cells[..., 4] * cells[..., 5:].max(-1)
    image, row, column, anchor = hits = np.nonzero(scores >= threshold)
    found = cells[hits]
    centres = (2 * found[:, :2] - 0.5 + np.column_stack([column, row])) * stride
    sizes = (2 * found[:, 2:4]) ** 2 * anchors[anchor] * stride
    boxes = np.column_stack([centres - sizes / 2, centres + sizes / 2, scores[hits]])
    return boxes, np.column_stack([image, found[:, 5:].argmax(-1)])


IMAGE = [Input(["n", "c", "h", "w"])]
HEAD = [Input(["n", 3 * (5 + 4), "h", "w"]), Input([3, 2], low=1, high=8, weight=True)]
INTERP_ATTRIBUTES: list[dict[str, Any]] = [
    {"resizeType": 1, "heightScale": 2.0, "widthScale": 2.0},
    {"resizeType": 2, "heightScale": 1.5, "widthScale": 2.0, "halfPixelCenters": 1},
    {"resizeType": 2, "outputHeight": 7, "outputWidth": 10, "alignCorners": 1},
]

CHECKS = [
    Check("com.example", "HardSwish", IMAGE, hard_swish),
    *(Check("com.example", "Interp", IMAGE, interp, given) for given in INTERP_ATTRIBUTES),
    Check("com.example", "YoloBox", HEAD, yolo_box, {"stride": 8.0, "threshold": 0.5}),
]
