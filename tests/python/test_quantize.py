"""`tenon.quantize`, and the command."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

import tenon
from quantized_models import as_specified, detector, network, relative_error, samples, with_weights
from tenon.cli import main

MODEL = network().SerializeToString()
DATA = samples((2, 3, 24, 24), 8)


def choices(report):
    return {layer.node: layer.choice for layer in report.layers}


def two_layers(first):
    return with_weights(
        "(float[1, 64, 16, 16] x) => (float[1, 64, 16, 16] y) {"
        "first = Conv(x, w1) relu = Relu(first) y = Conv(relu, w2) }",
        w1=first,
        w2=(64, 64, 1, 1),
    )


@pytest.mark.every_device
def test_it_writes_standard_qdq_that_meets_the_target(tmp_path):
    model = network()
    model.metadata_props.add(key="names", value="cat,dog")
    calls = []
    path = tmp_path / "q.onnx"
    report = tenon.quantize(
        model.SerializeToString(), path, DATA, progress=lambda *x: calls.append(x)
    )

    assert (report.calibration_samples, report.held_out_samples) == (6, 2)
    assert (
        choices(report).items() >= {"dense": "int8", "wide": "int8", "depthwise": "no_gain"}.items()
    )
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1]
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}

    engine = tenon.load(path)
    assert engine.metadata == {"names": "cat,dog"}
    assert any(
        "int8" in step.kernel and "dense" in step.nodes for step in engine.profile(DATA[0], 1)
    )
    held_out = np.concatenate([DATA[3], DATA[7]])
    expected = tenon.load(MODEL).run(held_out)["y"]
    assert relative_error(engine.run(held_out)["y"], expected) == pytest.approx(
        report.error, rel=0.05
    )
    assert 0 < relative_error(as_specified(path, {"x": held_out})["y"], expected) < 0.02


def test_a_detector_keeps_its_scores(tmp_path):
    model, data = detector().SerializeToString(), samples((1, 32, 16, 16), 4)
    assert choices(tenon.quantize(model, tmp_path / "q.onnx", data))["body"] == "int8"
    actual, expected = (tenon.load(each).run(data[0])["y"] for each in (tmp_path / "q.onnx", model))
    assert relative_error(actual[:, 4:], expected[:, 4:]) < 0.02


def test_the_layer_that_loses_accuracy_stays_in_float(tmp_path):
    # One input channel takes up the whole range, and means nothing.
    data = samples((1, 64, 16, 16), 4)
    for x in data:
        x[:, 0] *= 300
    weights = np.random.default_rng(0).standard_normal((64, 64, 1, 1), np.float32) / 8
    weights[:, 0] = 0
    report = tenon.quantize(two_layers(weights).SerializeToString(), tmp_path / "q.onnx", data)
    assert choices(report) == {"first": "inaccurate", "y": "int8"}
    assert report.layers[0].error > report.max_error > report.error > 0


def test_verify_finds_the_first_bad_layer_by_the_float_models_names(tmp_path):
    data = samples((1, 64, 16, 16), 4)
    model = with_weights(
        "(float[1, 64, 16, 16] x) => (float[1, 64, 16, 16] y) {"
        "a = Conv(x, w) early = Relu(a) b = Conv(early, w) late = Relu(b) y = Conv(late, w) }",
        w=(64, 64, 1, 1),
    ).SerializeToString()
    tenon.quantize(model, tmp_path / "q.onnx", data)
    assert {"early", "late"} <= {
        node.output[0] for node in onnx.load(tmp_path / "q.onnx").graph.node
    }
    # Far beyond what was calibrated, so the very first layer saturates.
    result = tenon.verify(tmp_path / "q.onnx", 9 * data[0], reference=model)
    assert [step.node for step in result.steps] == ["early", "late", "y"]
    assert result.first_failure.node == "early"


def test_a_target_that_no_layer_meets_leaves_all_in_float(tmp_path):
    report = tenon.quantize(MODEL, tmp_path / "q.onnx", DATA, max_error=1e-7, pins={"wi*": "fp32"})
    assert choices(report).items() >= {"dense": "inaccurate", "wide": "pinned"}.items()
    assert report.error == 0
    assert "QuantizeLinear" not in {
        node.op_type for node in onnx.load(tmp_path / "q.onnx").graph.node
    }


def test_the_bias_makes_up_for_rounded_weights(tmp_path):
    # All weights but the largest round to 0, and their inputs are nearly constant.
    weights = np.full((64, 64, 1, 1), 0.003, np.float32)
    weights[:, 0] = 1
    data = [1 + x / 50 for x in samples((1, 64, 16, 16), 4)]
    report = tenon.quantize(two_layers(weights).SerializeToString(), tmp_path / "q.onnx", data)
    assert choices(report)["first"] == "int8"
    assert report.error < 0.01


def test_a_model_that_ends_in_a_choice_is_judged_by_its_scores(tmp_path):
    model = with_weights(
        "(float[300, 64] x) => (int64[300, 1] y) {"
        "scores = MatMul(x, w) y = ArgMax<axis = 1>(scores) }",
        w=(64, 100),
    )
    report = tenon.quantize(model.SerializeToString(), tmp_path / "q.onnx", samples((300, 64), 4))
    assert choices(report) == {"scores": "int8"}
    assert 0 < report.error < 0.02


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (DATA[:1], {}, "at least 2 samples"),
        (iter(DATA), {}, "must be a sequence"),
        ([DATA[0], DATA[1][:, :2]], {}, "sample 1: .*'x'"),
        ([DATA[0] * np.nan, DATA[1]], {}, "sample 0: input 'x' has a NaN"),
        (DATA, {"max_error": 0}, "must be positive"),
        (DATA, {"pins": {"nothing": "fp32"}}, "matches no node"),
        (DATA, {"pins": {"gate": "fp32"}}, "matches no convolution or product"),
    ],
)
def test_bad_arguments_leave_no_file(data, keywords, message, tmp_path):
    with pytest.raises(tenon.InvalidError, match=message):
        tenon.quantize(MODEL, tmp_path / "q.onnx", data, **keywords)
    assert not list(tmp_path.iterdir())


def test_it_neither_overwrites_its_model_nor_quantises_twice(tmp_path):
    path = tmp_path / "q.onnx"
    tenon.quantize(MODEL, path, DATA)
    with pytest.raises(tenon.InvalidError, match="is the model itself"):
        tenon.quantize(path, path, DATA)
    with pytest.raises(tenon.InvalidError, match="quantised already"):
        tenon.quantize(path, tmp_path / "again.onnx", DATA)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(network(), "net.onnx")
    for folder in ("photos", "arrays"):
        (tmp_path / folder).mkdir()
    generator = np.random.default_rng(0)
    for index in range(4):
        Image.fromarray(generator.integers(0, 256, (30, 40, 3), np.uint8)).save(
            f"photos/{index}.png"
        )
        np.save(f"arrays/{index}.npy", DATA[index])

    assert main(["quantize", "net.onnx", "--data", "photos"]) == 0
    out, err = capsys.readouterr()
    assert "would be no faster" in next(line for line in out.splitlines() if "depthwise" in line)
    assert "quantising 100%" in err
    assert main(["verify", "net.int8.onnx", "photos/0.png", "--reference", "net.onnx"]) == 0
    capsys.readouterr()

    assert main(["quantize", "net.onnx", "--data", "arrays", "-o", "b.onnx", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["file"], record["held_out_samples"]) == ("b.onnx", 1)

    free = with_weights(
        "(float[1, 3, h, w] x) => (float[1, 3, h, h] y) { y = Conv(x, k) }", k=(3, 3, 32, 32)
    )
    onnx.save(free, "free.onnx")
    assert main(["quantize", "free.onnx", "--data", "photos"]) == 1
    assert "--size gives" in capsys.readouterr().err

    np.save("arrays/2.npy", DATA[0][:, :1])
    assert main(["quantize", "net.onnx", "--data", "arrays", "-o", "c.onnx"]) == 1
    assert "arrays/2.npy" in capsys.readouterr().err
