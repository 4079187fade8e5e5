"""Timing alternatives in turns, and comparing boxes."""

import statistics
import time
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from bench import catalog
from bench.compare import Array

# ONNX Runtime's threads spin for a while after a run, and would slow down whoever comes next.
_REST_SECONDS = 0.1


def detector_path() -> Path:
    models = catalog.select(["yolo11n"])
    catalog.ensure_made(models)
    return models[0].path


def medians(
    works: Mapping[str, Callable[[], object]], runs: int, each: int = 1
) -> dict[str, float]:
    """Seconds for one call, over five rounds of `runs` timings of `each` calls."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(5):
        for name, work in works.items():
            time.sleep(_REST_SECONDS)
            times[name] += timeit.repeat(work, number=each, repeat=runs + 1)[1:]
    return {name: statistics.median(values) / each for name, values in times.items()}


def matched(boxes: Array, others: Array, pixels: float) -> int:
    """How many of the rows have a like one among the others: corners, a score and a class."""
    limits = [pixels] * 4 + [0.01, 0]
    return int((np.abs(boxes[:, np.newaxis] - others) <= limits).all(2).any(1).sum())
