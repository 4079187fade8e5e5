"""The build backend for pip. A wheel comes from `make wheel`, which gets its own toolchain."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from scikit_build_core.build import (
    build_editable,
    build_sdist,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if not shutil.which("make"):
        sys.exit("Building Tenon needs make, and micromamba, mamba or conda.")
    # These make pip's own environment for this build, which is not that of the toolchain's Python.
    hidden = ("PYTHONPATH", "PIP_BUILD_TRACKER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "BUILD": f"build/{sysconfig.get_config_var('SOABI')}",
            # CMake keeps the path, and a virtual environment may be gone by the next build.
            "PYTHON": Path(sys.executable).resolve(),
            "DIST": folder,
            "HOST_HEADERS": "",
            "TESTS": "OFF",
        }
        command = ["make", "wheel", *(f"{name}={value}" for name, value in settings.items())]
        if status := subprocess.call(command, env=environment):
            sys.exit(status)
        (wheel,) = Path(folder).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name
