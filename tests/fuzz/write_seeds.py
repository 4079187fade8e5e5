"""Writes the ONNX fuzzer's seeds into a folder: small models of every operator, and random ones."""

import importlib
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from op_cases import Case
from random_models import RandomModel

MOST_BYTES = 12_000
MOST_PER_OPERATOR = 6
CASE_MODULES = ["composed", "control", "dots", "microsoft", "pointwise", "shapes"]


def own_cases() -> Iterator[onnx.ModelProto]:
    for name in CASE_MODULES:
        for cases in vars(importlib.import_module(f"test_ops_{name}")).values():
            for index, case in enumerate(cases if isinstance(cases, list) else []):
                if isinstance(case, Case):
                    yield case.model(dynamic=index % 3 == 0)


def node_tests() -> Iterator[onnx.ModelProto]:
    """All inputs but the first become initializers, so that sizes and axes make sense."""
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    counts: Counter[str] = Counter()
    for index in np.random.default_rng(0).permutation(len(cases)):
        case, graph = cases[index], cases[index].model.graph
        values = case.data_sets[0][0]
        if "expanded" in case.name or not all(hasattr(x, "dtype") for x in values):
            continue
        for port, x in list(zip(graph.input, values, strict=False))[1:]:
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(x), port.name))
        counts[graph.node[0].op_type] += 1
        if counts[graph.node[0].op_type] <= MOST_PER_OPERATOR:
            yield case.model


def random_models() -> Iterator[onnx.ModelProto]:
    for seed in range(600):
        graph = RandomModel(seed, ["fp32", "int8", "fp32", "fp16"][seed % 4])
        if graph.inputs[0].shape.prod(axis=0).max() < 2000:
            yield graph.model()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in (own_cases, node_tests, random_models):
        for index, model in enumerate(source()):
            if model.ByteSize() <= MOST_BYTES:
                onnx.save(model, folder / f"{source.__name__}-{index}.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
