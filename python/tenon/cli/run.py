"""Run a model once, and show or save its outputs."""

import argparse
from pathlib import Path

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import display, files, inputs, options

_MOST_PRINTED_ELEMENTS = 16
_DEFAULT_TOP = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    inputs.add_arguments(parser)
    group = parser.add_argument_group("outputs", "By default, a summary of each is printed.")
    group.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="save them as .npz, or a lone one as .npy"
    )
    group.add_argument(
        "--top",
        type=options.positive_integer,
        metavar="K",
        help=f"print the best classes (default: {_DEFAULT_TOP}, for a classifier given an image)",
    )
    group.add_argument(
        "--labels",
        type=Path,
        metavar="FILE",
        help="the names of the classes: one a line, a JSON list, or a Hugging Face config.json",
    )


def execute(arguments: argparse.Namespace) -> None:
    engine = options.load_model(arguments)
    if arguments.output:
        suffixes = files.ARRAY_SUFFIXES if len(engine.outputs) == 1 else (".npz",)
        if arguments.output.suffix not in suffixes:
            raise tenon.InvalidError(f"for this model --output must end in {' or '.join(suffixes)}")
    labels = files.read_labels(arguments.labels) if arguments.labels else None

    outputs = engine.run(inputs.make_inputs(engine, arguments))
    if arguments.output:
        files.write_arrays(arguments.output, outputs)
    for name, array in outputs.items():
        print(display.describe_array(name, array), _summary(array))

    scores = next(filter(_holds_classes, outputs.values()), None)
    asked = arguments.top or labels is not None
    if scores is None:
        if asked:
            raise tenon.InvalidError("no output holds floats of shape [batch, classes]")
    elif asked or (inputs.has_image(arguments) and len(outputs) == 1):
        for row in scores.reshape(len(scores) if scores.ndim > 1 else 1, -1):
            _print_classes(row, labels, arguments.top or _DEFAULT_TOP)


def _summary(array: Array) -> str:
    if array.size <= _MOST_PRINTED_ELEMENTS:
        return "= " + " ".join(np.array2string(array, precision=5, separator=", ").split())
    finite = array[np.isfinite(array)]
    parts = []
    if finite.size:
        mean = finite.mean(dtype=np.float64)
        parts.append(f"min {finite.min():.6g}, mean {mean:.6g}, max {finite.max():.6g}")
    if finite.size < array.size:
        parts.append(f"{array.size - finite.size} NaN or infinite")
    return ", ".join(parts)


def _holds_classes(array: Array) -> bool:
    """Whether the array is [classes] or [batch, classes, 1...]."""
    trailing_ones = all(size == 1 for size in array.shape[2:])
    return array.dtype.kind == "f" and array.size > 1 and trailing_ones


def _probabilities(scores: Array) -> Array:
    """The softmax of the scores, unless the model has already taken it."""
    scores = scores.astype(np.float64)
    if scores.min() >= 0 and abs(scores.sum() - 1) < 1e-2:
        return scores
    weights = np.exp(scores - scores.max())
    probabilities: Array = weights / weights.sum()
    return probabilities


def _print_classes(scores: Array, labels: list[str] | None, count: int) -> None:
    if labels is not None and len(labels) != len(scores):
        raise tenon.InvalidError(f"there are {len(labels)} labels for {len(scores)} classes")
    probabilities = _probabilities(scores)
    print()
    for index in np.argsort(-probabilities, kind="stable")[:count]:
        name = f"{labels[index]} (class {index})" if labels else f"class {index}"
        print(f"{probabilities[index]:7.1%}  {name}")
