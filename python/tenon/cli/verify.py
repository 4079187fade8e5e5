"""Compare a model with plain float32, and name the first node that goes wrong."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import asdict

import tenon
from tenon.cli import display, inputs, options

EXAMPLES = """
tenon verify model.onnx photo.jpg --device cuda --precision half
tenon verify model.int8.onnx photo.jpg --reference model.onnx --steps
tenon verify model.int8.onnx photo.jpg --pin '/head/*=fp32'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, choices=False)
    inputs.add_arguments(parser)
    parser.add_argument(
        "--reference",
        metavar="MODEL",
        help="the float model that this was made from; default: this one, with all nodes in fp32",
    )
    parser.add_argument(
        "--tolerance",
        type=options.positive_number,
        metavar="E",
        help="the largest relative error that passes; default: by the precision",
    )
    parser.add_argument("--steps", action="store_true", help="list the error after each step")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    result = tenon.verify(
        arguments.model,
        inputs.make_inputs(options.load_model(arguments), arguments),
        arguments.device,
        arguments.precision,
        arguments.threads,
        arguments.plugin,
        pins=dict(arguments.pin),
        tolerance=arguments.tolerance,
        reference=arguments.reference,
    )
    record = {"passed": result.passed, **asdict(result)}
    display.report(arguments, record, _lines(result, arguments.steps))
    if first := result.first_failure:
        sys.stdout.flush()
        advice = "; the inputs were seeded, so try real ones too" * (not arguments.inputs)
        raise tenon.Error(_failure(first, result.tolerance) + advice)


def _error(deviation: tenon.Deviation) -> str:
    count = deviation.non_finite
    return f"{count} not finite" if count else f"{deviation.error:.1e}"


def _lines(result: tenon.Verification, with_steps: bool) -> Iterator[str]:
    if with_steps:
        rows = [[_error(each), each.op_type, each.node] for each in result.steps]
        yield from map(display.printable, display.table_lines([">error", "operator", "node"], rows))
        yield ""
    rows = [[_error(each), each.tensor] for each in result.outputs]
    yield from map(display.printable, display.table_lines([">error", "output"], rows))
    if result.passed:
        yield f"passed: within {result.tolerance:g} of the reference"


def _failure(first: tenon.Deviation, tolerance: float) -> str:
    where = f"node '{first.node}' ({first.op_type})"
    if first.non_finite:
        return f"{where} is the first to give NaN or infinity, in {first.non_finite} elements"
    return f"{where} is the first beyond the tolerance of {tolerance:g}, with {first.error:.2g}"
