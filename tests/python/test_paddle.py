"""Models that PaddlePaddle itself saved, where the extra `paddle` is installed."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenon
from op_cases import assert_same
from tenon.cli import main

HAS_PADDLE = all(importlib.util.find_spec(name) for name in ("paddle", "paddle2onnx"))
needs_paddle = pytest.mark.skipif(not HAS_PADDLE, reason="tenon-rt[paddle] is not installed")


@pytest.fixture(scope="module", params=[".json", ".pdmodel"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle")
    variables = os.environ | {"FLAGS_enable_pir_api": str(int(request.param == ".json"))}
    script = Path(__file__).with_name("paddle_model.py")
    subprocess.run([sys.executable, script, folder], env=variables, check=True)
    return folder / f"inference{request.param}"


def assert_gives_paddles_outputs(engine, folder):
    for case in ("case0.npz", "case1.npz"):
        image, *outputs = np.load(folder / case).values()
        for actual, right in zip(engine.run({"image": image}).values(), outputs, strict=True):
            assert_same(actual, right)


@needs_paddle
def test_a_model_gives_paddles_outputs(program):
    assert_gives_paddles_outputs(tenon.load(program), program.parent)


@needs_paddle
def test_a_folder_is_exported(program, tmp_path):
    assert main(["export", str(program.parent), "-o", str(tmp_path / "model.onnx")]) == 0
    assert_gives_paddles_outputs(tenon.load(tmp_path / "model.onnx"), program.parent)


@needs_paddle
def test_missing_weights_are_named(program, tmp_path):
    with pytest.raises(tenon.InvalidError, match=r"there is no .*inference\.pdiparams"):
        tenon.load(shutil.copy(program, tmp_path))


@needs_paddle
def test_weights_that_are_cut_short_are_an_error(program, tmp_path):
    weights = program.with_suffix(".pdiparams")
    (tmp_path / weights.name).write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(tenon.InvalidError, match="is cut short"):
        tenon.load(shutil.copy(program, tmp_path))


@pytest.mark.skipif(HAS_PADDLE, reason="tenon-rt[paddle] is installed")
@pytest.mark.parametrize("given", ["", "model.json", "model.pdiparams", "old.pdmodel"])
def test_without_the_extra_the_error_names_it(given, tmp_path):
    (tmp_path / "model.json").write_text('{"base_code":{"magic":"pir"}}')
    (tmp_path / "model.pdiparams").touch()
    (tmp_path / "old.pdmodel").touch()
    with pytest.raises(tenon.UnsupportedError, match=r"pip install 'tenon-rt\[paddle\]'"):
        tenon.load(tmp_path / given)


def test_what_is_not_one_model(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(tenon.InvalidError, match="is not an ONNX model: it is text"):
        tenon.load(tmp_path / "config.json")
    with pytest.raises(tenon.InvalidError, match="it is a Paddle model; load it by its path"):
        tenon.load(b'{"base_code":{"magic":"pir"}}')
    (tmp_path / "a.pdiparams").touch()
    with pytest.raises(tenon.InvalidError, match="holds only weights"):
        tenon.load(tmp_path / "a.pdiparams")
    (tmp_path / "b.pdiparams").touch()
    with pytest.raises(tenon.InvalidError, match="holds 2 Paddle models"):
        tenon.load(tmp_path)
