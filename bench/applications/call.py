"""What one call from Python costs, on a model of one node."""

import numpy as np
import onnx.parser
import onnxruntime

import tenon.ort
from bench.applications.measuring import medians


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
    for name, seconds in medians(works, runs=5, each=2000).items():
        print(f"{name:12} {seconds * 1e6:.2f} us")
