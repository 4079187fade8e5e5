"""Running samples together, which `tenon.ray` does. Its tests on a cluster are in tests/ray."""

import numpy as np
import pytest

import tenon
from model_text import load_text
from pipeline_models import detector
from tenon._samples import SampleRunner


def outcomes(engine, samples):
    """Each sample's only output, and the sizes of the batches that the engine was given."""
    batches, run = [], engine.run
    engine.run = lambda feed: (batches.append(len(feed["x"])), run(feed))[1]
    results = SampleRunner(engine).run([{"x": np.array(sample)} for sample in samples])
    return [each["y"].tolist() if isinstance(each, dict) else each for each in results], batches


def test_samples_of_one_shape_run_together_and_keep_their_order():
    engine = load_text("(int64[n, m] x) => (int64[n, m] y) { y = Neg(x) }")
    assert outcomes(engine, [[1], [2, 3], [4]]) == ([[-1], [-2, -3], [-4]], [2, 1])


def test_a_batch_of_one_runs_one_by_one():
    engine = load_text("(int64[1, m] x) => (int64[1, m] y) { y = Neg(x) }")
    assert outcomes(engine, [[1], [4]]) == ([[-1], [-4]], [1, 1])


def test_an_output_without_rows_is_not_shared_out():
    engine = load_text("(int64[n, m] x) => (int64[2, k] y) { y = NonZero(x) }")
    assert outcomes(engine, [[0, 5], [5, 0]]) == ([[[0], [1]], [[0], [0]]], [1, 1])


def test_a_bad_sample_does_not_harm_its_batch():
    engine = load_text("(int64[n] x) => (int64[n] y) <int64[2] t = {7, 8}> { y = Gather(t, x) }")
    (first, error, last), _ = outcomes(engine, [1, 9, 0])
    assert (first, last) == (8, 7)
    assert "index 9 is out of range" in str(error)


@pytest.mark.parametrize("batched", [False, True])
def test_each_image_gets_its_own_boxes(batched):
    model = detector([(32, 32, 32, 32, 0, 0.9)])
    engine = tenon.load(model, image=tenon.ImageInput(batched=batched), answer=tenon.Detections())
    results = SampleRunner(engine).run([{"rgb_image": np.zeros((8, 8, 3), np.uint8)}] * 2)
    assert [result["boxes"].tolist() for result in results] == [[[2, 2, 6, 6]]] * 2


def test_a_wider_fixed_batch_is_refused():
    with pytest.raises(tenon.InvalidError, match="fixed at 4"):
        SampleRunner(load_text("(float[4, 2] x) => (float[4, 2] y) { y = Neg(x) }"))
