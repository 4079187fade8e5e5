"""Compares outputs and times with ONNX Runtime's, on one thread. Fails if an output differs."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import tenon
from bench.compare import Difference, worst
from bench.coverage.models import MODELS
from bench.table import markdown, milliseconds


def best_times(*calls: Callable[[], object]) -> list[float]:
    """They take turns, for three rounds and a second at least."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or np.sum(rounds) < 1:
        rounds.append([])
        for call in calls:
            start = time.thread_time()
            call()
            rounds[-1].append(time.thread_time() - start)
    return list(np.min(rounds, axis=0))


def compare(name: str, folder: Path) -> tuple[Difference, list[float]]:
    model, saved = folder / f"{name}.onnx", folder / f"{name}.inputs.npz"
    if not saved.exists():
        torch.manual_seed(0)
        np.savez(saved, allow_pickle=False, **MODELS[name](model))
    inputs = dict(np.load(saved))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    engine = tenon.load(model, threads=1)
    actual = engine.run(inputs)
    difference = worst(actual, dict(zip(actual, session.run(None, inputs), strict=True)))
    return difference, best_times(lambda: engine.run(inputs), lambda: session.run(None, inputs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--folder", type=Path, default=Path("build/models/coverage"))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    results = {name: compare(name, arguments.folder) for name in arguments.models}
    rows = [
        [name, f"{difference.error:.0e}", *map(milliseconds, times)]
        for name, (difference, times) in results.items()
    ]
    print(markdown(["model", "error", "Tenon, ms", "ONNX Runtime, ms"], rows))
    return 0 if all(difference.passed for difference, _ in results.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
