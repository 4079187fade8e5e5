"""The examples, as an outside project on the installed C++ package."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_examples_build_and_run(packages, build):
    shutil.copytree(ROOT / "examples", "project")
    build("project")

    assert subprocess.check_output(["out/run_model", "colour.onnx"]) == b"y: float32 1 3\n"
    best = subprocess.check_output(["out/classify", "colour.onnx", "blue.ppm"], text=True)
    assert best.startswith("class 2: 0.9")
    assert Path("out/plugins/libexample_ops.so").is_file()
    assert f"{packages}/lib/libtenon.so" in subprocess.check_output(
        ["ldd", "out/classify"], text=True
    )


def test_a_project_in_c_alone(build):
    build(shutil.copytree(ROOT / "examples/c", "project"))
    for arguments in (["colour.onnx", "colour.tenon"], ["colour.tenon"]):
        assert subprocess.check_output(["out/run_model", *arguments]) == b"y: 1 3\n"
    failed = subprocess.run(["out/run_model", "absent.onnx"], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "absent.onnx" in failed.stderr
