"""Times the example plugins beside the built-in operators, and compares Interp with MNN's.

PYTHONPATH=python build/bench-env/bin/python -m bench.plugins LIBRARY
"""

import argparse
import itertools
import json
import math
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import MNN
import numpy as np
import onnx
from onnx import helper, parser

import tenon
from bench.catalog import CACHE
from bench.runtimes.mnn import CONVERTER, PRODUCT, open_converted
from bench.turns import Turn, race

DOMAIN = "com.example"
ROUNDS = 60
MNN_COORDINATES = (
    "NotSet",
    "AlignCorners",
    "HalfPixels",
    "PytorchHalfPixels",
    "Asymmetric",
    "TensorflowHalfPixels",
)


def report(title: str, engines: Sequence[tenon.Engine], x: np.ndarray) -> None:
    """Times the engine with the built-in operator, and then the one with the plugin's."""
    calls = [partial(engine.run, x, out=engine.run(x)) for engine in engines]
    built_in, own = race({"built in": calls[0], "own": calls[1]}, ROUNDS, Turn()).values()
    print(f"| {title} | {built_in * 1e6:.0f} us | {own * 1e6:.0f} us | {own / built_in:.2f} |")


def hard_swish(library: Path, model: Path, threads: int) -> None:
    network = onnx.load(model)
    built_in = tenon.load(network.SerializeToString(), threads=threads)
    nodes = [node for node in network.graph.node if node.op_type == "HardSwish"]
    for node in nodes:
        node.domain = DOMAIN
    network.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    own = tenon.load(network.SerializeToString(), threads=threads, plugins=[library])

    x = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    plans = [
        [(step.kernel, step.nodes, step.detail) for step in engine.profile(x, runs=1)]
        for engine in (built_in, own)
    ]
    plan = f"the same {len(plans[0])} steps" if plans[0] == plans[1] else "DIFFERENT plans"
    report(f"MobileNetV3, {len(nodes)} hard-swishes, {plan}", (built_in, own), x)


def load_text(graph: str, library: Path, threads: int) -> tenon.Engine:
    text = f'<ir_version: 8, opset_import: ["" : 18, "{DOMAIN}" : 1]> model {graph}'
    model = parser.parse_model(text).SerializeToString()
    return tenon.load(model, threads=threads, plugins=[library])


def interp(library: Path, threads: int, linear: bool, channels: int, side: int, last: bool) -> None:
    """Doubles an image that is stored channels last, as between convolutions, or first."""
    mode, kind = ("linear", 2) if linear else ("nearest", 1)
    nodes = (
        f'Resize<mode = "{mode}">(a, , scales)',
        f"{DOMAIN}.Interp<resizeType = {kind}, halfPixelCenters = 1, heightScale = 2.0, "
        "widthScale = 2.0>(a)",
    )
    shape = [1, side, side, channels] if last else [1, channels, side, side]
    into, back = ([0, 3, 1, 2], [0, 2, 3, 1]) if last else ([0, 1, 2, 3],) * 2
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    engines = [
        load_text(
            f"(float{shape} x) => (float[n, i, j, k] y) <float[4] scales = {{1, 1, 2, 2}}> {{ "
            f"a = Transpose<perm = {into}>(x) b = {node} y = Transpose<perm = {back}>(b) }}",
            library,
            threads,
        )
        for node in nodes
    ]
    np.testing.assert_allclose(engines[1].run(x)["y"], engines[0].run(x)["y"], atol=1e-5)
    title = f"{mode} 2x, {channels} x {side} x {side}, channels {'last' if last else 'first'}"
    report(title, engines, x)


def run_in_mnn(x: np.ndarray, cases: list[dict[str, Any]]) -> list[np.ndarray]:
    """One Interp per case, in a model that is written in MNN's JSON form to set any attribute."""

    def operator(kind: str, table: str, fields: dict[str, Any], inputs: list[int]) -> int:
        index = len(operators)
        operators.append(
            {"type": kind, "name": str(index), "main_type": table, "main": fields}
            | {"inputIndexes": inputs, "outputIndexes": [index], "defaultDimentionFormat": "NCHW"}
        )
        return index

    def spelled(case: dict[str, Any]) -> dict[str, Any]:
        flags = {name: bool(case.get(name)) for name in ("alignCorners", "halfPixelCenters")}
        return case | flags | {"ctm": MNN_COORDINATES[case.get("ctm", 0)]}

    operators: list[dict[str, Any]] = []
    image = operator("Input", "Input", {"dims": x.shape, "dformat": "NC4HW4"}, [])
    outputs = [str(operator("Interp", "Interp", spelled(case), [image])) for case in cases]
    network = {"oplists": operators, "tensorName": [each["name"] for each in operators]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(network))
        command = [*CONVERTER, "-f", "JSON", "--modelFile", "model.json", "--MNNModel", PRODUCT]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        run = open_converted(Path(folder, PRODUCT), [str(image)], threads=1)
    results = run({str(image): x})  # Views of memory that `run` owns.
    return [results[name].copy() for name in outputs]


def difference_from_mnn(library: Path) -> None:
    sizes: list[dict[str, Any]] = [
        {"outputHeight": h, "outputWidth": w} for h, w in ((20, 31), (4, 5), (1, 7))
    ]
    sizes += [{"heightScale": h, "widthScale": w} for h, w in ((2.0, 2.0), (0.7, 1.5))]
    flags = [{"alignCorners": a, "halfPixelCenters": h} for a in (0, 1) for h in (0, 1)]
    modes = [{"ctm": ctm, "halfPixelCenters": 1} for ctm in range(1, 6)]
    cases: list[dict[str, Any]] = [
        {"resizeType": kind, **size, **coordinates}
        for kind, size, coordinates in itertools.product((1, 2, 4), sizes, flags + modes)
    ]
    x = np.random.default_rng(0).standard_normal((2, 5, 10, 14), np.float32)
    worst = 0.0
    for case, expected in zip(cases, run_in_mnn(x, cases), strict=True):
        attributes = ", ".join(f"{name} = {value}" for name, value in case.items())
        node = f"{DOMAIN}.Interp<{attributes}>(x)"
        graph = f"(float[n, c, h, w] x) => (float[n, c, p, q] y) {{ y = {node} }}"
        actual = load_text(graph, library, threads=1).run(x)["y"]
        same_shape = actual.shape == expected.shape
        difference = float(np.abs(actual - expected).max()) if same_shape else math.inf
        if difference > 1e-4:
            print(f"differs from MNN by {difference:.2g}: {attributes}")
        worst = max(worst, difference)
    print(f"\nInterp against MNN {MNN.version()}, {len(cases)} cases: at most {worst:.1e} apart")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("library", type=Path, help="libexample_ops.so")
    arguments.add_argument("--model", type=Path, default=CACHE / "mobilenetv3.onnx")
    arguments.add_argument("--threads", type=int, default=1)
    given = arguments.parse_args()

    print("| case | built in | plugin | ratio |\n| --- | --- | --- | --- |")
    hard_swish(given.library, given.model, given.threads)
    images = ((256, 20), (128, 40), (64, 56), (32, 64), (16, 64), (3, 224))
    for last, linear, (channels, side) in itertools.product((True, False), (True, False), images):
        interp(given.library, given.threads, linear, channels, side, last)
    difference_from_mnn(given.library)


if __name__ == "__main__":
    main()
