"""Small models, written in ONNX's text format."""

import onnx.parser

import tenon


def serialize(graph: str) -> bytes:
    text = f'<ir_version: 8, opset_import: ["" : 18]> model {graph}'
    return onnx.parser.parse_model(text).SerializeToString()


def load_text(graph: str, threads: int | None = None) -> tenon.Engine:
    return tenon.load(serialize(graph), threads=threads)
