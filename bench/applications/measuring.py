"""What the applications share: the detector, and comparing its boxes."""

from pathlib import Path

import numpy as np

from bench import catalog
from bench.compare import Array


def detector_path() -> Path:
    models = catalog.select(["yolo11n"])
    catalog.ensure_made(models)
    return models[0].path


def matched(boxes: Array, others: Array, pixels: float) -> int:
    """How many of the rows have a like one among the others: corners, a score and a class."""
    limits = [pixels] * 4 + [0.01, 0]
    return int((np.abs(boxes[:, np.newaxis] - others) <= limits).all(2).any(1).sum())
