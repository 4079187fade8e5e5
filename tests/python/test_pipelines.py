"""The steps that `load` puts before and after a network."""

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import tenon
from model_text import serialize
from pipeline_models import COLOUR, detector, identity
from tenon import Detections, ImageInput, TopClasses

pytestmark = pytest.mark.every_device

CAT = skimage.data.chelsea()[:300, :450]
FREE = "float[n, 3, h, w]"


def prepared(kind, pixels=CAT, **options):
    return tenon.load(identity(kind), image=ImageInput(range=255, **options)).run(pixels)["y"]


def planes(image):
    return np.asarray(image, np.float32).transpose(2, 0, 1)[np.newaxis]


def assert_like_pillow(result, image):
    """Pillow rounds to a whole level after each of its two passes."""
    np.testing.assert_allclose(result, planes(image), rtol=0, atol=1.01)


@pytest.mark.parametrize("size", [(64, 48), (500, 333), (1, 1), (450, 77)])
def test_stretching_is_pillows(size):
    expected = Image.fromarray(CAT).resize(size, Image.Resampling.BILINEAR)
    assert_like_pillow(prepared(FREE, width=size[0], height=size[1]), expected)


@pytest.mark.parametrize(("crop", "window"), [(1, (75, 0, 375, 300)), (0.8, (105, 30, 345, 270))])
def test_a_crop_keeps_the_centre(crop, window):
    expected = Image.fromarray(CAT).crop(window).resize((56, 56), Image.Resampling.BILINEAR)
    assert_like_pillow(prepared("float[1, 3, 56, 56]", fit="crop", crop=crop), expected)


@pytest.mark.parametrize("pixels", [CAT, CAT.transpose(1, 0, 2)], ids=["wide", "tall"])
def test_a_letterbox_samples_and_pads(pixels):
    # At exactly a third, each sample falls on the middle one of three pixels.
    expected = ImageOps.pad(Image.fromarray(pixels[1::3, 1::3]), (150, 150), color=(9, 9, 9))
    result = prepared("float[1, 3, 150, 150]", pixels, fit="letterbox", fill=9)
    np.testing.assert_allclose(result, planes(expected), atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "options", "shape"),
    [
        (FREE, {}, (1, 3, 300, 450)),
        (FREE, {"stride": 32}, (1, 3, 320, 480)),
        (FREE, {"height": 48}, (1, 3, 48, 72)),
        ("float[n, 3, 20, w]", {"fit": "crop"}, (1, 3, 20, 30)),
        (FREE, {"fit": "letterbox", "width": 96, "height": 96}, (1, 3, 96, 96)),
        (FREE, {"fit": "letterbox", "width": 96, "height": 96, "stride": 32}, (1, 3, 64, 96)),
        ("float[1, 3, 96, 96]", {"fit": "letterbox", "stride": 32}, (1, 3, 96, 96)),
        ("float[4, 8, 8, 3]", {}, (4, 8, 8, 3)),
        ("uint8[1, 8, 8]", {}, (1, 8, 8)),
        ("float16[n, c, 8, 8]", {}, (1, 3, 8, 8)),
    ],
)
def test_sizes(kind, options, shape):
    assert prepared(kind, **options).shape == shape


@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_one_engine_takes_any_proportions(fit):
    engine = tenon.load(identity("uint8[1, 16, 24, 3]"), image=ImageInput(fit=fit, fill=77))
    for size in [(1, 1), (1, 900), (900, 1), (16, 24), (17, 23)]:
        assert (engine.run(np.full((*size, 3), 77, np.uint8))["y"] == 77).all()
    with pytest.raises(tenon.InvalidError, match="image/resize"):
        engine.run(np.zeros((0, 5, 3), np.uint8))


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
@pytest.mark.parametrize("model_channels", ["rgb", "bgr"])
def test_the_mean_and_deviation_follow_their_colours(channels, model_channels):
    mean, deviation = (10, 20, 30), (2, 4, 8)
    order = {"rgb": np.s_[..., :], "bgr": np.s_[..., ::-1]}
    options = {"channels": channels, "model_channels": model_channels}
    result = prepared(FREE, CAT[order[channels]], mean=mean, deviation=deviation, **options)
    expected = ((CAT - np.float32(mean)) / deviation)[order[model_channels]]
    np.testing.assert_allclose(result, planes(expected), atol=1e-4)


def test_a_grey_model_gets_the_luma():
    result = prepared("float[1, 1, h, w]", CAT[..., ::-1], channels="bgr")
    np.testing.assert_allclose(result[0, 0], Image.fromarray(CAT).convert("L"), atol=0.51)


def test_the_models_own_sizes_follow_the_image():
    model = serialize(
        "(float[n, 3, h, w] x, float[1] gain) => (int64[4] sizes, float[n, m] y)"
        "{ sizes = Shape(x) flat = Flatten(x) y = Mul(flat, gain) }"
    )
    engine = tenon.load(model, image=ImageInput(height=2, input="x", batched=True))
    white = np.full((5, 4, 6, 3), 255, np.uint8)
    outputs = engine.run({"rgb_image": white, "gain": np.float32([7])})
    assert outputs["sizes"].tolist() == [5, 3, 2, 3]
    np.testing.assert_allclose(outputs["y"], np.full((5, 18), 7), rtol=1e-6)


@pytest.mark.parametrize(
    ("scores", "softmax", "expected"),
    [
        (np.log([2, 5, 3]), None, [0.5, 0.3]),
        ([0.2, 0.5, 0.3], None, [0.5, 0.3]),
        ([2, 5, 3], False, [5, 3]),
        ([0, 1, 0], True, np.array([np.e, 1]) / (np.e + 2)),
    ],
)
def test_top_classes(scores, softmax, expected):
    engine = tenon.load(identity("float[n, 3, 1, 1]"), answer=TopClasses(count=2, softmax=softmax))
    best = engine.run(np.float32(scores).reshape(1, 3, 1, 1))
    assert best["classes"][0, 0] == 1
    np.testing.assert_allclose(best["scores"], [expected], rtol=1e-5)


def test_a_single_image_has_no_batch_in_its_answer():
    engine = tenon.load(COLOUR, image=ImageInput(), answer=TopClasses())
    assert engine.run(np.uint8([[[9, 0, 99]]]))["classes"].tolist() == [2, 0, 1]


def overlap(a, b):
    common = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return common / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - common)


def suppressed(cells, per_class):
    """Rows of box, score and class, from [cells, 5 + classes]."""
    scores, labels = cells[:, 5:].max(1) * cells[:, 4], cells[:, 5:].argmax(1)
    boxes = np.hstack([cells[:, :2] - cells[:, 2:4] / 2, cells[:, :2] + cells[:, 2:4] / 2])
    kept = []
    for cell in np.argsort(-scores):
        rivals = (other for other in kept if not per_class or labels[other] == labels[cell])
        if scores[cell] > 0.4 and all(
            overlap(boxes[cell], boxes[other]) <= 0.3 for other in rivals
        ):
            kept.append(cell)
    return np.column_stack([boxes, scores, labels])[kept[:40]]


@pytest.mark.parametrize("per_class", [True, False])
@pytest.mark.parametrize("layout", ["v8", "v5"])
def test_detections_are_those_of_a_plain_suppression(layout, per_class):
    cells = np.random.default_rng(0).random((2, 200, 8), np.float32)
    cells[..., :4] = cells[..., :4] * [200, 200, 60, 60] + 20
    if layout == "v8":
        cells[..., 4] = 1
    raw = cells if layout == "v5" else np.delete(cells, 4, 2).transpose(0, 2, 1)
    answer = Detections(
        min_score=0.4, max_overlap=0.3, count=40, per_class=per_class, layout=layout
    )
    found = tenon.load(identity(f"float{list(raw.shape)}"), answer=answer).run(raw)
    rows = np.column_stack([found["boxes"], found["scores"], found["classes"]])
    for image in range(2):
        expected = suppressed(cells[image], per_class)
        np.testing.assert_allclose(rows[found["images"] == image], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (ImageInput(), [[160, 120, 480, 200], [560, 0, 640, 320]]),
        (ImageInput(fit="letterbox"), [[160, 80, 480, 240], [560, 0, 640, 320]]),
        (ImageInput(fit="crop"), [[240, 120, 400, 200], [440, 0, 520, 320]]),
    ],
)
def test_boxes_are_in_the_callers_image(image, expected):
    model = detector([(32, 32, 32, 16, 1, 0.9), (64, 32, 16, 64, 0, 0.8)])
    found = tenon.load(model, image=image, answer=Detections()).run(np.zeros((320, 640, 3), "u1"))
    np.testing.assert_allclose(found["boxes"], expected, atol=1e-3)
    assert (list(found), found["classes"].tolist()) == (["boxes", "scores", "classes"], [1, 0])


def test_small_boxes_of_a_late_class_are_told_apart():
    raw = np.zeros((1, 4 + 1203, 1208), np.float32)
    # The second overlaps the first by 0.63, the third by 0.9, and the last is of another class.
    for cell, (x, label) in enumerate([(10, 1202), (10.45, 1202), (10.1, 1202), (10, 1202 - 64)]):
        raw[0, :4, cell], raw[0, 4 + label, cell] = (x, 10, 2, 2), 0.9 - cell / 10
    found = tenon.load(identity(f"float{list(raw.shape)}"), answer=Detections()).run(raw)
    np.testing.assert_allclose(found["scores"], [0.9, 0.8, 0.6], rtol=1e-6)


def test_finding_nothing_gives_empty_arrays():
    found = tenon.load(detector([]), image=ImageInput(), answer=Detections()).run(CAT)
    assert [array.shape for array in found.values()] == [(0, 4), (0,), (0,)]


def test_steps_are_saved_and_can_be_added_to_a_saved_engine(tmp_path):
    model = detector([(32, 32, 32, 16, 1, 0.9)], "h, w", {"names": "two"})
    image = ImageInput(fit="letterbox", width=64, height=64, stride=32)
    steps = {"image": image, "answer": Detections()}
    tenon.load(model, **steps).save(tmp_path / "whole.tenon")
    tenon.load(model).save(tmp_path / "plain.tenon")
    for name, options in (("whole.tenon", {}), ("plain.tenon", steps)):
        engine = tenon.load(tmp_path / name, **options)
        boxes = engine.run(np.zeros((128, 128, 3), np.uint8))["boxes"]
        assert (boxes.tolist(), engine.metadata) == ([[32, 48, 96, 80]], {"names": "two"})


@pytest.mark.parametrize(
    ("kind", "steps", "message"),
    [
        ("float[1, 10]", ImageInput(), r"input 'x': float32\[1, 10\] cannot take an image"),
        (FREE, ImageInput(input="z"), "no input 'z'"),
        (FREE, ImageInput(fit="fill"), "'stretch', 'crop' or 'letterbox', not 'fill'"),
        (FREE, ImageInput(fit="crop", crop=1.5), "at most 1"),
        (FREE, ImageInput(crop=0.5), "needs the fit 'crop'"),
        (FREE, ImageInput(width=-1), "not -1"),
        (FREE, ImageInput(channels="rgba"), "not 'rgba'"),
        (FREE, ImageInput(deviation=(1, 0, 1)), "not 0"),
        (FREE, ImageInput(mean=(1, 2)), r"ImageInput.mean cannot be \(1, 2\)"),
        ("float[1, 3, 8, 8]", ImageInput(width=9), "fixed at 8"),
        (FREE.replace("h", "4"), TopClasses(), "a classifier gives"),
        ("float[1, 10]", TopClasses(classes=11), "11 labels for 10 classes"),
        ("float[1, 10]", TopClasses(count=0), "at least 1"),
        ("float[1, 25200, 85]", Detections(), "does not have the layout 'v8'"),
        ("float[1, cells, 85]", Detections(), "does not have the layout 'v8'"),
        ("float[1, 84, 8400]", Detections(layout="v5"), "does not have the layout 'v5'"),
        ("float[1, 84, 8400]", Detections(min_score=25), "from 0 to 1"),
    ],
)
def test_wrong_steps_are_refused_at_load(kind, steps, message):
    role = "image" if isinstance(steps, ImageInput) else "answer"
    with pytest.raises(tenon.InvalidError, match=message):
        tenon.load(identity(kind), **{role: steps})
