"""precision="half" on the CPU, and models that are stored in 16-bit floats."""

import ml_dtypes
import numpy as np
import pytest

import tenon
from quantized_models import as_specified, network, relative_error, samples, with_weights

(IMAGES,) = samples((2, 3, 24, 24), 1)


def test_half_is_close_to_fp32_and_survives_saving(tmp_path):
    model = network().SerializeToString()
    engine = tenon.load(model, "cpu", "half")
    actual = engine.run(IMAGES)["y"]
    assert relative_error(actual, as_specified(model, {"x": IMAGES})["y"]) < 1e-3

    engine.save(tmp_path / "half.tenon")
    for precision, expected in (("half", actual), ("fp32", tenon.load(model).run(IMAGES)["y"])):
        saved = tenon.load(tmp_path / "half.tenon", "cpu", precision)
        np.testing.assert_array_equal(saved.run(IMAGES)["y"], expected)


@pytest.mark.parametrize("depth", [40, 333, 1100])
def test_half_in_deep_and_windowed_layers(depth):
    model = with_weights(
        f"""(float[1, {depth}, 9, 10] x) => (float[1, 70, 5, 5] y) {{
            wide = Conv(x, w1, b1)
            same = Conv<pads = [1, 1, 1, 1]>(wide, w2)
            sum = Add(wide, same)
            y = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(sum, w3)
        }}""",
        **{"w1": (90, depth, 1, 1), "b1": (90,), "w2": (90, 90, 3, 3), "w3": (70, 90, 3, 3)},
    ).SerializeToString()
    (x,) = samples((1, depth, 9, 10), 1)
    actual = tenon.load(model, "cpu", "half").run(x)["y"]
    assert relative_error(actual, as_specified(model, {"x": x})["y"]) < 2e-3


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_model_in_16_bit_floats_runs_on_the_tuned_kernels(dtype):
    def model(inner):
        return with_weights(
            """(float16[2, 3, 24, 24] x) => (float16[2, 8, 12, 5] y) {
                narrow = CastLike(x, w1)
                conv = Conv<pads = [1, 1, 1, 1]>(narrow, w1)
                relu = Relu(conv)
                pool = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(relu)
                scores = MatMul(pool, w2)
                shares = Softmax(scores)
                y = CastLike(shares, x)
            }""",
            w1=(samples((8, 3, 3, 3), 1)[0] / 5).astype(dtype).astype(inner),
            w2=(samples((12, 5), 1)[0] / 5).astype(dtype).astype(inner),
        ).SerializeToString()

    x = IMAGES.astype(np.float16)
    engine = tenon.load(model(dtype))
    actual, expected = engine.run(x)["y"], as_specified(model(np.float32), {"x": x})["y"]
    assert actual.dtype == np.float16
    np.testing.assert_array_max_ulp(actual, expected, 1)
    assert "reference" not in [step.kernel for step in engine.profile(x, 1)]
