"""`tenon plugin new` and `check`, and plugins from other compilers."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import devices
import tenon
from plugin_models import EXAMPLE_OPS, ROOT, TEST_OPS, needs_plugins, serialize
from tenon import plugin
from tenon.cli import main
from tenon.plugin import Check, Input

INCLUDE = f"-I{ROOT / 'include'}"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def shift(fault=""):
    return Check("test", "Shift", [Input(["n"])], lambda x, fault: x + 1, {"fault": fault})


@pytest.mark.every_device
@needs_plugins
def test_the_examples_pass(capsys):
    # On a GPU, each trial of a pointwise operator compiles a kernel.
    options = ["--device", devices.current, "--trials", "3" if devices.on_gpu() else "10"]
    checks = ROOT / "examples/plugins/checks.py"
    assert main(["plugin", "check", str(EXAMPLE_OPS), str(checks), *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "HardSwish: passed float32, float16, bfloat16, float64"
    assert "passed float32, float16; declined bfloat16, float64" in lines[1]
    assert "passed float32; declined" in lines[-1]


@pytest.mark.every_device
@needs_plugins
def test_sound_kernels_pass():
    inputs = [Input(["n", "m"]), Input(["m"], weight=True)]
    weigh = Check("test", "Weigh", inputs, lambda x, weights: (x * weights, x.sum(1)))
    assert plugin.check([TEST_OPS], weigh, device=devices.current).passed == ["float32", "float16"]
    assert plugin.check([TEST_OPS], shift(), device=devices.current).passed == ["float32"]
    relative = Check("test", "Relative", [Input(["n", "m"])], lambda x: x - x[:, :1])
    assert plugin.check([TEST_OPS], relative, device=devices.current).passed == [
        "float32",
        "float16",
    ]


@pytest.mark.parametrize("shape", [["n", "c", "h", "w"], [1, 2, 4, 700]])
def test_a_kernel_with_taps_passes(shape):
    def smear(x):
        x = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 2)], "edge")
        x = x[..., 3:] - 2 * x[..., :-3]
        x = x[:, :, 2:] + x[:, :, 1:-1] + x[:, :, :-2]
        return x * (np.arange(x.shape[2]) % 3)[:, None]

    check = Check("test", "Smear", [Input(shape)], smear)
    assert plugin.check([TEST_OPS], check, device=devices.current).passed == ["float32", "float16"]


@pytest.mark.every_device
@needs_plugins
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("value", r"output 0 is .* at \[0\], but the reference gives"),
        ("shape", "left part of output 0 unwritten"),
        ("unsteady shape", "its shape rule now gives"),
        ("overrun", "wrote past the end of output 0"),
        ("underrun", "wrote before the start of output 0"),
        ("workspace", "wrote past the end of its workspace"),
        ("input", "changed input 0"),
        ("unwritten", "left part of output 0 unwritten"),
        ("reads beyond", "output 0 is -?nan"),
        ("window", "two windows wrote the same part"),
        ("narrow vectors", "vectors of up to 16 bytes: output 0 is 99"),
        ("in place", "in place: output 0 is"),
        ("state", "restored from its saved state: output 0 is"),
        ("throws in run", "planted"),
    ],
)
def test_planted_faults_are_caught(fault, message):
    if devices.on_gpu() and fault in ("window", "narrow vectors"):
        pytest.skip("a GPU has neither windows nor widths of vectors")
    with pytest.raises(tenon.Error, match=rf"^test::Shift on float32\[\d+\]: .*{message}"):
        plugin.check([TEST_OPS], shift(fault), device=devices.current)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (Check("test", "Absent", [Input([1])], abs), "no plugin defines test::Absent"),
        (Check("test", "Shift", [], abs), "needs a reference, an input"),
        (Check("test", "Shift", [Input([1], "int32")], abs), "declined every trial"),
        (Check("test", "Shift", [Input([1], low=5)], abs), "no range"),
        (Check("test", "Shift", [Input([1.5])], abs), "wrong type"),
        (Check("test", "Shift", [Input([-1])], abs), "negative"),
        (Check("test", "Shift", [Input([2])], lambda x: x[1:]), r"the shape \[2\], but"),
        (Check("test", "Shift", [Input([1])], lambda x: x[5]), "reference .* raised IndexError"),
    ],
)
def test_bad_checks(check, message):
    with pytest.raises(tenon.Error, match=message):
        plugin.check([TEST_OPS], check)


@pytest.mark.parametrize(
    ("level", "compiler", "cuda"),
    [
        ("pointwise", "/usr/bin/g++", False),
        ("native", "g++", False),
        ("portable", "clang++", False),
        ("portable", "/usr/bin/g++", True),
    ],
)
def test_a_new_project_builds_and_passes(tmp_path, capsys, level, compiler, cuda):
    folder = tmp_path / "a test"
    name = 'Odd"); \\n $name {é}'
    assert main(["plugin", "new", str(folder), "--level", level, "--name", name]) == 0
    assert main(["plugin", "new", str(folder)]) == 1
    build = folder / "build"
    settings = [f"-DCMAKE_CXX_COMPILER={tool(compiler)}", f"-DTENON_PLUGIN_CUDA={cuda}"]
    if cuda:
        settings += [f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", "-DCMAKE_CUDA_ARCHITECTURES=80"]
    # As a user's shell would be: a compiler of the system's must find the system's linker.
    environment = {"PATH": os.pathsep.join([str(Path(tool(compiler)).parent), os.environ["PATH"]])}
    for arguments in (["-S", folder, "-B", build, "-GNinja", *settings], ["--build", build]):
        subprocess.run([tool("cmake"), *arguments], check=True, env=environment)
    capsys.readouterr()
    assert (
        main(["plugin", "check", str(build / "liba_test_ops.so"), str(folder / "checks.py")]) == 0
    )
    report = capsys.readouterr().out
    assert report.startswith(name)
    assert ("not tried on cuda" in report) == cuda


def test_an_installed_package_uses_its_own_cmake_files(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "tenon"
    monkeypatch.setattr(plugin, "__file__", str(package / "plugin.py"))
    with pytest.raises(tenon.Error, match="missing from"):
        plugin.cmake_dir()
    shutil.copytree(ROOT / "cmake", package / "cmake")
    assert plugin.cmake_dir() == package / "cmake"


def test_branching_on_a_traced_value_does_not_compile():
    source = """#include <tenon/op/pointwise.h>
        TENON_POINTWISE("a", "B", [](auto x) { return x > 0 ? x : -x; });"""
    command = [tool("g++"), "-std=c++20", "-fsyntax-only", INCLUDE, "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode != 0
    assert "use where(condition, a, b)" in result.stderr


@pytest.mark.parametrize(
    ("version", "domain", "name", "message"),
    [
        (1, "test", "Negate", None),
        (2, "test", "Negate", "built for version 2 of the plugin interface"),
        (1, "test", "", "has no name"),
        (1, "", "Relu", "defines Relu, which Tenon has already"),
        (1, "ai.onnx", "CenterCropPad", "defines CenterCropPad, which Tenon has already"),
    ],
)
def test_a_plugin_in_plain_c(tmp_path, version, domain, name, message):
    library = tmp_path / "plain.so"
    names = [f"-DVERSION={version}", f'-DDOMAIN="{domain}"', f'-DNAME="{name}"']
    flags = ["-std=c99", "-pedantic-errors", "-shared", "-fPIC", INCLUDE, *names]
    subprocess.run([tool("gcc"), *flags, ROOT / "tests/plugins/plain.c", "-o", library], check=True)
    model = serialize("(float[1] x) => (float[1] y) { y = test.Negate(x) }")
    if message is None:
        assert tenon.load(model, plugins=[library]).run(np.ones(1, np.float32))["y"] == -1
    else:
        with pytest.raises(tenon.Error, match=message):
            tenon.load(model, plugins=[library])
