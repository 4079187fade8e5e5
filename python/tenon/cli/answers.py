"""The options that ask for classes or boxes, and those answers as plain data."""

import argparse
import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import files, options

LABELS_KEY = "names"
"""The entry of the metadata in which ultralytics, and `tenon build`, keep a dict of labels."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("answers", "These take the place of the model's outputs.")
    group.add_argument(
        "--top",
        type=options.positive_integer,
        metavar="K",
        help=f"the K best classes (default: {tenon.TopClasses.count}, for a classifier given "
        f"images), or with --detect boxes (default: {tenon.Detections.count})",
    )
    group.add_argument(
        "--detect", action="store_true", help="decode a YOLO network's boxes, and suppress overlaps"
    )
    group.add_argument(
        "--layout", choices=["v8", "v5"], help="of YOLO's output; v8, the default, serves 8 to 12"
    )
    group.add_argument(
        "--min-score", type=float, metavar="S", help=f"default: {tenon.Detections.min_score}"
    )
    group.add_argument(
        "--max-overlap",
        type=float,
        metavar="IOU",
        help=f"between boxes of one class (default: {tenon.Detections.max_overlap})",
    )
    group.add_argument(
        "--labels",
        type=Path,
        metavar="FILE",
        help="the names of the classes: one a line, a JSON list, or a Hugging Face config.json; "
        "default: the model's own",
    )


def are_asked_for(arguments: argparse.Namespace) -> bool:
    return bool(arguments.top or arguments.detect or arguments.labels)


def is_attached(engine: tenon.Engine) -> bool:
    """Whether the engine gives answers already."""
    names = [info.name for info in engine.outputs]
    return names == ["classes", "scores"] or names[:3] == ["boxes", "scores", "classes"]


def labels_for(engine: tenon.Engine, arguments: argparse.Namespace) -> list[str]:
    if arguments.labels:
        return files.read_labels(arguments.labels)
    try:
        names = ast.literal_eval(engine.metadata[LABELS_KEY])
        return [str(names[index]) for index in range(len(names))]
    except (KeyError, RecursionError, SyntaxError, TypeError, ValueError):
        return []


def steps_for(
    engine: tenon.Engine, arguments: argparse.Namespace, classify_if_possible: bool = False
) -> tenon.TopClasses | tenon.Detections | None:
    tuning = {name: getattr(arguments, name) for name in ("layout", "min_score", "max_overlap")}
    given: dict[str, Any] = {name: value for name, value in tuning.items() if value is not None}
    if is_attached(engine):
        if given or arguments.top or arguments.detect:
            raise tenon.InvalidError("the engine has its own steps for answers; build it again")
        return None
    if given and not arguments.detect:
        raise tenon.InvalidError(f"--{next(iter(given)).replace('_', '-')} goes with --detect")

    given["classes"] = len(labels_for(engine, arguments))
    if arguments.top:
        given["count"] = arguments.top
    if arguments.detect:
        return tenon.Detections(output=engine.outputs[0].name, **given)
    scores = next(filter(_holds_classes, engine.outputs), None)
    if are_asked_for(arguments):
        if scores is None:
            raise tenon.InvalidError(
                "no output holds floats of shape [batch, classes]; for YOLO, add --detect"
            )
    elif scores is None or not classify_if_possible or len(engine.outputs) > 1:
        return None
    return tenon.TopClasses(output=scores.name, **given)


def _holds_classes(info: tenon.TensorInfo) -> bool:
    """Whether it is [classes] or [batch, classes, 1...]."""
    has_several = any(size != 1 for size in info.shape[:2][-1:])
    return info.dtype.kind == "f" and has_several and all(size == 1 for size in info.shape[2:])


def entries_of(outputs: Mapping[str, Array], labels: list[str]) -> list[dict[str, Any]]:
    """One for each class or box. Those of a batch say which "image" they belong to."""
    classes = outputs["classes"]
    if labels and classes.size and classes.max() >= len(labels):
        raise tenon.InvalidError(f"there are {len(labels)} labels, but a class {classes.max()}")
    entries = []
    for place, index in np.ndenumerate(classes):
        score = round(float(outputs["scores"][place]), 6)
        entry: dict[str, Any] = {"class": int(index), "score": score}
        if labels:
            entry["label"] = labels[index]
        if "boxes" in outputs:
            entry["box"] = [round(float(corner), 2) for corner in outputs["boxes"][place]]
        if "images" in outputs:
            entry["image"] = int(outputs["images"][place])
        elif classes.ndim > 1:
            entry["image"] = place[0]
        entries.append(entry)
    return entries
