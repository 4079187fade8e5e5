"""Random models, optimised by Tenon, against ONNX Runtime's float32 with no optimisation.

`python tests/python/test_ops_random.py COUNT [FIRST [PRECISION]]` checks many more seeds.
"""

import sys
from collections import Counter

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import tenon
from random_graph import RUNS
from random_models import RandomModel

ROUNDING = {"fp32": 2e-6, "fp16": 5e-4, "int8": 2e-6}
"""By how much one node's result may be off, as a share of its largest element."""
TOLERANCE = {"fp32": 2e-5, "fp16": 2e-3, "int8": 2e-5}
"""The same for an output, unless the model is shown to amplify rounding."""


def session_for(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def disturbable(graph):
    """The model with an input for each result, which is added to that as a share of its largest."""
    model = graph.model(np.float32)
    del model.graph.node[:]
    for node in graph.nodes:
        model.graph.node.append(node)
        y = node.output[0]
        if y not in graph.results:
            continue
        model.graph.node[-1].output[0] = f"{y} exact"
        model.graph.input.append(
            helper.make_tensor_value_info(f"{y} noise", TensorProto.FLOAT, None)
        )
        model.graph.node.extend(
            [
                helper.make_node("Abs", [f"{y} exact"], [f"{y} sizes"]),
                helper.make_node("ReduceMax", [f"{y} sizes"], [f"{y} largest"]),
                helper.make_node("Mul", [f"{y} largest", f"{y} noise"], [f"{y} error"]),
                helper.make_node("Add", [f"{y} exact", f"{y} error"], [y]),
            ]
        )
    return model


def disturbed_outputs(graph, inputs, run, name):
    """What rounding could make of an output. Each disturbance is also tried with the other sign, so
    a value that lies between two steps of a quantiser falls to both sides."""
    session = session_for(disturbable(graph))
    rounding = np.float32(ROUNDING[graph.precision])
    for _ in range(4):
        signs = {
            f"{y.name} noise": graph.rng.choice([-rounding, rounding], y.shape[:, run])
            for y in graph.results.values()
        }
        for way in (1, -1):
            yield session.run([name], inputs | {key: way * x for key, x in signs.items()})[0]


def check(graph, model=None):
    """Counts the outputs that were close, and those that were as close as rounding allows."""
    threads = graph.pick(1, 1, 3)
    engine = tenon.load((model or graph.model()).SerializeToString(), threads=threads)
    reference = session_for(graph.model(np.float32))
    verdicts = Counter()
    for run in range(RUNS):
        inputs = {x.name: graph.noise(x.shape[:, run]) for x in graph.inputs}
        outputs = engine.run(inputs)
        inputs = {name: x.astype(np.float32) for name, x in inputs.items()}
        for y, right in zip(graph.outputs, reference.run(None, inputs), strict=True):
            assert outputs[y.name].shape == right.shape == tuple(y.shape[:, run])
            assert outputs[y.name].dtype == graph.dtype
            # The values are about 1, and activations near 0 are good to an absolute error.
            allowed = TOLERANCE[graph.precision] * max(np.abs(right).max(), 0.05)
            excess = np.maximum(np.abs(outputs[y.name] - right) - allowed, 0).ravel()
            verdicts["amplified" if excess.any() else "close"] += 1
            if not excess.any():
                continue
            changes = [(x - right).ravel() for x in disturbed_outputs(graph, inputs, run, y.name)]
            # The second norm shows a small error in many elements.
            for order in (np.inf, 2):
                explained = 2 * np.linalg.norm(changes, order, axis=1).max()
                error = np.linalg.norm(excess, order)
                assert error <= explained, f"{y.name} in run {run}: {error:.3g} > {explained:.3g}"
    return verdicts


@pytest.mark.parametrize("precision", ROUNDING)
def test_random_models(precision):
    verdicts = Counter()
    for seed in range(60):
        try:
            verdicts += check(RandomModel(seed, precision))
        except (AssertionError, tenon.Error) as error:
            error.add_note(f"in RandomModel({seed}, {precision!r})")
            raise
    assert verdicts["close"] > 5 * verdicts["amplified"]


@pytest.mark.parametrize("precision", ROUNDING)
def test_the_check_notices_a_wrong_weight(precision):
    graph = RandomModel(1, precision)
    graph.outputs = [graph.node("Mul", graph.values[-1], factor := graph.constant(1))]
    graph.constants[factor] *= 1.02
    wrong = graph.model()
    graph.constants[factor][...] = 1
    with pytest.raises(AssertionError, match="in run"):
        check(graph, wrong)


def main(count, first=0, *precisions):
    precisions = precisions or list(ROUNDING)
    verdicts = Counter()
    for seed in range(int(first), int(first) + int(count)):
        precision = precisions[seed % len(precisions)]
        try:
            verdicts += check(RandomModel(seed, precision))
        except (AssertionError, tenon.Error) as error:
            print(f"RandomModel({seed}, {precision!r}): {error}", flush=True)
            verdicts["wrong models"] += 1
    print(dict(verdicts))
    return min(verdicts["wrong models"], 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
