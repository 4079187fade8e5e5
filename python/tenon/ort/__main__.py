"""Runs a Python program in which `import onnxruntime` gives tenon.ort."""

import argparse
import runpy
import sys
from pathlib import Path

import tenon.ort

parser = argparse.ArgumentParser(prog="python -m tenon.ort", description=__doc__)
parser.add_argument("-m", action="store_true", help="the program is a module, not a file")
parser.add_argument("program")
parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the program")
given = parser.parse_args()

tenon.ort.install()
sys.argv = [given.program, *given.arguments]
if given.m:
    runpy.run_module(given.program, run_name="__main__", alter_sys=True)
else:
    if not Path(given.program).exists():
        parser.error(f"there is no file {given.program!r}")
    sys.path[0] = str(Path(given.program).resolve().parent)
    runpy.run_path(given.program, run_name="__main__")
