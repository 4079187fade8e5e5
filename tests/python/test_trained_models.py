"""Two trained detectors on real photographs, against ONNX Runtime with its optimisations off."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import skimage.data
from PIL import Image

import tenon
from bench import compare

MODELS = Path(__file__).resolve().parents[3] / "shared" / "models"

pytestmark = [
    pytest.mark.every_device,
    pytest.mark.skipif(
        not MODELS.is_dir(),
        reason="the trained models in ../shared/models are not part of the project",
    ),
]


def bgr_planes(photograph, width, height):
    pixels = np.asarray(Image.fromarray(photograph).resize((width, height)), np.float32)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[np.newaxis, ::-1])


def run_and_compare(engine, file, image, split=compare.whole):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(MODELS / file, options)
    inputs = {engine.inputs[0].name: image}
    names = [output.name for output in session.get_outputs()]
    expected = dict(zip(names, session.run(None, inputs), strict=True))

    outputs = engine.run(inputs)
    assert [d for d in compare.differences(outputs, expected, split) if not d.passed] == []
    assert compare.unnoticed_zeros(expected, split) == []
    return outputs


def test_yunet_finds_a_face_at_several_sizes():
    file = "yunet_n_dynamic.onnx"
    engine = tenon.load(MODELS / file)
    for width, height in ((512, 512), (320, 256), (512, 512)):
        outputs = run_and_compare(engine, file, bgr_planes(skimage.data.astronaut(), width, height))
        scores = [outputs[f"cls_{stride}"] * outputs[f"obj_{stride}"] for stride in (8, 16, 32)]
        assert max(score.max() for score in scores) > 0.6


@pytest.mark.parametrize(("photograph", "coco_class"), [("astronaut", 0), ("chelsea", 15)])
def test_fastestdet_finds_a_person_and_a_cat(photograph, coco_class):
    file = "fastestdet.onnx"
    image = bgr_planes(getattr(skimage.data, photograph)(), 352, 352) / 255
    outputs = run_and_compare(tenon.load(MODELS / file), file, image, compare.fastestdet_parts)
    (cells,) = (output.reshape(85, -1) for output in outputs.values())
    assert cells[5:, cells[0].argmax()].argmax() == coco_class
