"""Write a model as standard ONNX, with pointwise operators spelled out."""

import argparse
from pathlib import Path

import tenon
from tenon.cli import display, options

EXAMPLES = """
tenon export custom.onnx --plugin ./libmy_ops.so -o plain.onnx
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", required=True, help="the model to write"
    )
    parser.add_argument(
        "--host",
        choices=["onnxruntime", "tensorrt"],
        default="onnxruntime",
        help="who will run the plugins' other operators; default: %(default)s",
    )
    parser.add_argument(
        "--precision",
        choices=["fp32", "half"],
        default="fp32",
        help="half gives convolutions and products float16 types; default: %(default)s",
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    output = arguments.output
    tenon.export(arguments.model, output, arguments.host, arguments.precision, arguments.plugin)
    display.report_file(arguments, output)
