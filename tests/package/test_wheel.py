"""The wheel, in a clean virtual environment."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from package.libraries import tool

ROOT = Path(__file__).parents[2]
PEERS = ("onnx", "onnxruntime")
USE = """
import numpy, onnx, onnxruntime, tenon
x = {"x": numpy.ones((1, 3, 8, 8), "float32")}
onnx.checker.check_model("colour.onnx", full_check=True)
(theirs,) = onnxruntime.InferenceSession("colour.onnx").run(None, x)
print(theirs, tenon.load("colour.onnx").run(x)["y"])
try:
    tenon.load("blue.ppm")
except tenon.InvalidError:
    print("refused")
"""


@pytest.fixture(scope="module")
def wheel(packages):
    (file,) = packages.glob("*.whl")
    return file


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet"]
    peers = (f"{name}=={version(name)}" for name in PEERS)
    subprocess.run([*pip, "--no-compile", wheel, *peers], check=True)
    return folder


@pytest.fixture(scope="module")
def package(environment):
    return next(environment.glob("lib/*/site-packages/tenon"))


def run(*command):
    return subprocess.check_output(command, env={"PATH": os.defpath}, text=True)


def test_it_is_small_and_typed_and_has_its_licences(wheel, package):
    assert wheel.stat().st_size < 25e6
    assert "manylinux_2_35" in wheel.name
    for name in ("py.typed", "_core.pyi", "cmake/TenonPluginConfig.cmake", "include/tenon/op.h"):
        assert (package / name).is_file()
    (listed,) = package.parent.glob("tenon_rt-*/licenses/BUNDLED.txt")
    assert "libprotobuf" in listed.read_text()


def test_the_command_runs(environment):
    assert "class 2" in run(environment / "bin/tenon", "run", "colour.onnx", "blue.ppm", "--top=1")


def test_it_needs_nothing_of_the_checkout_or_the_toolchain(package):
    listing = run("ldd", "-r", package / "libtenon.so", package / "libtenon_bridge.so")
    listing += run("ldd", *package.glob("_core.*.so"))
    for stranger in (str(ROOT), "not found", "undefined symbol", "\tlibstdc++"):
        assert stranger not in listing


def test_every_symbol_is_tenons(package):
    libraries = list(package.glob("**/*.so*"))
    listing = run(tool("nm"), "--dynamic", "--defined-only", "--portability", *libraries)
    symbols = (line.split() for line in listing.splitlines() if not line.endswith(":"))
    names = {name for name, kind, *_ in filter(None, symbols) if kind != "A"}
    assert {name for name in names if "tenon" not in name} == {"PyInit__core"}


@pytest.mark.parametrize("flags", ["RTLD_LOCAL", "RTLD_GLOBAL"])
@pytest.mark.parametrize("order", [("tenon", *PEERS), (*PEERS, "tenon")])
def test_any_order_of_imports(environment, order, flags):
    start = (
        f"import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.{flags}); import {', '.join(order)}"
    )
    output = run(environment / "bin/python", "-c", start + USE)
    assert output == "[[1. 1. 1.]] [[1. 1. 1.]]\nrefused\n"
