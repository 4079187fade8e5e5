"""The examples, as an outside project on the installed C++ package."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_examples_build_and_run(packages):
    shutil.copytree(ROOT / "examples", "project")
    settings = (f"-DCMAKE_PREFIX_PATH={packages}", "-DTENON_PLUGIN_CUDA=OFF")
    compiler = ("-DCMAKE_CXX_COMPILER=g++", "-DCMAKE_BUILD_TYPE=Debug")
    subprocess.run(["cmake", "-GNinja", "-Sproject", "-Bout", *settings, *compiler], check=True)
    subprocess.run(["cmake", "--build", "out"], check=True)

    assert subprocess.check_output(["out/run_model", "colour.onnx"]) == b"y: float32 1 3\n"
    best = subprocess.check_output(["out/classify", "colour.onnx", "blue.ppm"], text=True)
    assert best.startswith("class 2: 0.9")
    assert Path("out/plugins/libexample_ops.so").is_file()
    assert f"{packages}/lib/libtenon.so" in subprocess.check_output(
        ["ldd", "out/classify"], text=True
    )
