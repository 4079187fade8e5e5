"""The benchmarks' check of outputs must fail when any part of an output is wrong."""

import numpy as np
import pytest

from bench import compare

STRIDES = {8: slice(0, 160), 16: slice(160, 200), 32: slice(200, 210)}
FIELDS = {"box centres": slice(0, 2), "box sizes": slice(2, 4), "scores": slice(4, None)}


@pytest.fixture
def detections():
    """Like a YOLO's: boxes of hundreds of pixels beside very small scores."""
    output = np.random.default_rng(0).random((1, 84, 210), np.float32)
    output[:, :4] *= 640
    output[:, 4:] *= 1e-3
    return output


def test_rounding_errors_pass(detections):
    rounded = detections * np.float32(1 + 1e-5)
    assert compare.worst({"y": rounded}, {"y": detections}, compare.yolo_parts).passed


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.parametrize("field", FIELDS)
def test_a_zeroed_head_fails(detections, field, stride):
    damaged = detections.copy()
    damaged[:, FIELDS[field], STRIDES[stride]] = 0
    worst = compare.worst({"y": damaged}, {"y": detections}, compare.yolo_parts)
    assert not worst.passed
    assert worst.part == f"{field}, stride {stride}"


def test_one_error_over_the_whole_output_would_miss_the_scores(detections):
    damaged = detections.copy()
    damaged[:, 4:] = 0
    assert compare.worst({"y": damaged}, {"y": detections}).passed


def test_outputs_that_cannot_be_compared_fail(detections):
    with_nan = detections.copy()
    with_nan[0, 0, 0] = np.nan
    for actual in ({}, {"y": with_nan}, {"y": detections[0]}, {"y": detections.astype(float)}):
        assert not compare.worst(actual, {"y": detections}).passed
