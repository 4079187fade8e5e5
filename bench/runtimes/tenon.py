"""Tenon, with its defaults."""

from pathlib import Path

import tenon
from bench.compare import Arrays
from bench.runtimes import Run


def load(path: Path, inputs: Arrays, threads: int, half: bool = False) -> Run:
    engine = tenon.load(path, precision="half" if half else "fp32", threads=threads)
    return lambda arrays: engine.run(dict(arrays))


def count_steps(path: Path, inputs: Arrays, threads: int) -> int:
    """The length of the plan for these inputs: the more is fused, the shorter it is."""
    return len(tenon.load(path, threads=threads).profile(dict(inputs), runs=1))
