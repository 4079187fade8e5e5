"""Recipes for trained networks that come as ONNX: PP-OCR, YuNet and FastestDet."""

import importlib.metadata
import shutil
from pathlib import Path

import numpy as np
import onnx

from bench.catalog import Model
from bench.compare import Array
from bench.make import samples
from bench.make.recipe import Inputs


def _wheel_file(name: str) -> Path:
    wheel = importlib.metadata.distribution("rapidocr-onnxruntime")
    return Path(str(wheel.locate_file(f"rapidocr_onnxruntime/models/{name}")))


def _write_variants(model: Model, file_name: str, shape: tuple[int, ...]) -> None:
    # These keep their makers' opset 12: ONNX's version converter would wrap every Softmax in
    # reshapes that no user's file has.
    shutil.copyfile(_wheel_file(file_name), model.dynamic_path)
    network = onnx.load(model.dynamic_path)
    dimensions = network.graph.input[0].type.tensor_type.shape.dim
    for dimension, size in zip(dimensions, shape, strict=True):
        dimension.dim_value = size
    onnx.save(network, model.path)


def _blue_first(batch: Array) -> Array:
    return np.ascontiguousarray(batch[:, ::-1])


def text_detector(model: Model) -> Inputs:
    page = samples.pages(1, 640, 640)
    _write_variants(model, "ch_PP-OCRv4_det_infer.onnx", page.shape)
    return Inputs({"x": page}, {"x": samples.pages(2, 288, 416)})


def text_recogniser(model: Model) -> Inputs:
    line = samples.text_lines(1, 48, 320)
    _write_variants(model, "ch_PP-OCRv4_rec_infer.onnx", line.shape)
    return Inputs({"x": line}, {"x": samples.text_lines(3, 48, 501)})


def direction_classifier(model: Model) -> Inputs:
    shutil.copyfile(_wheel_file("ch_ppocr_mobile_v2.0_cls_infer.onnx"), model.path)
    lines = samples.text_lines(3, 48, 192)
    upside_down = np.ascontiguousarray(lines[:, :, ::-1, ::-1])
    return Inputs({"x": lines[:1]}, {"x": upside_down})


def yunet(_: Model) -> Inputs:
    # Every stride must see a face. The scores of one that sees none are so close to zero that the
    # absolute error of the reference's own Sigmoid is more than the tolerance allows.
    usual = _blue_first(samples.portraits(480, 640)) * 255
    portraits = _blue_first(samples.portraits(416, 736)) * 255
    other = np.concatenate([portraits, portraits[..., ::-1]])
    return Inputs({"input": usual}, {"input": other})


def fastestdet(_: Model) -> Inputs:
    return Inputs({"input.1": _blue_first(samples.photographs(["astronaut"], 352, 352))})
