"""Small models, written in ONNX's text format."""

import subprocess
import sys

import onnx.parser

import tenon


def serialize(graph: str) -> bytes:
    text = f'<ir_version: 8, opset_import: ["" : 18]> model {graph}'
    return onnx.parser.parse_model(text).SerializeToString()


def load_text(graph: str, threads: int | None = None) -> tenon.Engine:
    return tenon.load(serialize(graph), threads=threads)


def run_apart(script: str, model: bytes, **environment: str) -> str:
    """What a script prints in a process of its own, which reads the model from its input."""
    environment["PYTHONPATH"] = ":".join(sys.path)
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=model, env=environment, capture_output=True, check=True)
    return done.stdout.decode()
