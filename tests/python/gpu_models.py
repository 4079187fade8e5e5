"""A small network for the tests of GPUs, and a process that can compile nothing."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import tenon
from op_cases import Case

_random = np.random.default_rng(3)
IMAGE = _random.standard_normal((1, 16, 12, 12), np.float32)
NETWORK = Case(
    "network",
    18,
    "c = Conv<pads=[1,1,1,1]>(x, w); r = Relu(c); y = Conv(r, v)",
    {"x": IMAGE},
    {
        "w": _random.standard_normal((32, 16, 3, 3), np.float32) / 12,
        "v": _random.standard_normal((16, 32, 1, 1), np.float32) / 6,
    },
)


def write_network(dynamic: bool = False) -> str:
    Path("model.onnx").write_bytes(NETWORK.model(dynamic).SerializeToString())
    return "model.onnx"


def command_without_nvrtc(*arguments: str) -> subprocess.CompletedProcess[str]:
    settings = {"TENON_NVRTC": "absent.so", "TENON_CACHE_DIR": ""}
    settings["PYTHONPATH"] = str(Path(tenon.__file__).parents[1])
    command = [sys.executable, "-m", "tenon", *arguments]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
