"""What one call from Python costs, on a model of one node."""

import timeit
from functools import partial

import numpy as np
import onnx.parser
import onnxruntime

import tenon.ort
from bench.turns import Turn, race

CALLS = 2000  # One is too short for the clock.


def compare() -> None:
    text = '<ir_version: 8, opset_import: ["" : 18]> m (float[8] x) => (float[8] y) { y = Relu(x) }'
    model = onnx.parser.parse_model(text).SerializeToString()
    theirs, ours = onnxruntime.InferenceSession(model), tenon.ort.InferenceSession(model)
    engine, feed = ours.engine, {"x": np.ones(8, np.float32)}
    works = {
        "onnxruntime": lambda: theirs.run(None, feed),
        "tenon.ort": lambda: ours.run(None, feed),
        "Engine.run": lambda: engine.run(feed),
    }
    batches = {name: partial(timeit.timeit, work, number=CALLS) for name, work in works.items()}
    for name, seconds in race(batches, rounds=5, turn=Turn(runs=5, rest=0.1)).items():
        print(f"{name:12} {seconds / CALLS * 1e6:.2f} us")
