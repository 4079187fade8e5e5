"""Times what happens once on the GPU: building an engine, starting it, and meeting a new shape."""

import ctypes
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import tenon
from bench import catalog
from bench.compare import Array
from bench.table import markdown, milliseconds
from bench.timing import seconds_for
from bench.worker import Worker

STARTS = 5
WIDTHS = range(160, 960, 4)
# The middles of five equal parts of the widths stand for all of them.
REPEATED_WIDTHS = WIDTHS[20::40]
REPEATS = 21


class _ColdProcess:
    """Has a CUDA context, and no cache of Tenon's or of NVRTC's."""

    def __init__(self) -> None:
        os.environ.update(TENON_CACHE_DIR="", CUDA_CACHE_DISABLE="1")
        cuda = ctypes.CDLL("libcuda.so.1")
        if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0):
            raise RuntimeError("the GPU cannot be opened")

    def first_result(self, path: Path, tune: bool = False, save_as: Path | None = None) -> float:
        start = time.perf_counter()
        engine = tenon.load(path, "cuda", "half")
        if tune:
            engine.tune()
        (image,) = engine.inputs
        engine.run(np.ones([int(size) for size in image.shape], image.dtype))
        seconds = time.perf_counter() - start
        if save_as is not None:
            engine.save(save_as)
        return seconds

    def widths(self, path: Path, line: Array) -> tuple[list[float], list[float]]:
        """The times of all widths, each met once, and those of a few on kernels of their own."""
        engine = tenon.load(path, "cuda", "half")
        engine.run(line[..., :-1].copy())  # The first shape, which is none of the widths.
        strip = np.tile(line, WIDTHS[-1] // line.shape[-1] + 1)

        def seconds(width: int) -> float:
            return seconds_for(engine.run, {"x": strip[..., :width].copy()})

        new = [seconds(width) for width in np.random.default_rng(0).permutation(WIDTHS)]
        repeated = []
        for width in REPEATED_WIDTHS:
            engine.prepare([*line.shape[:-1], width])
            repeated.append(statistics.median(seconds(width) for _ in range(REPEATS)))
        return new, repeated


def _first_result(path: Path, tune: bool = False, save_as: Path | None = None) -> float:
    with Worker(_ColdProcess) as worker:
        return worker.call(_ColdProcess.first_result, path, tune, save_as)


def build_table(path: Path, tune: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "model.tenon"
        build = _first_result(path, tune, saved)
        start = statistics.median(_first_result(saved) for _ in range(STARTS))
    return markdown(
        [f"{path.stem}, half, to the first result", "cold build, s", "saved engine, ms"],
        [["tuned" if tune else "untuned", f"{build:.1f}", milliseconds(start)]],
    )


def widths_table() -> str:
    (model,) = catalog.select(["ppocr-rec"])
    catalog.ensure_made([model])
    line = catalog.read_arrays(model.inputs_path)["x"]
    with Worker(_ColdProcess) as worker:
        new, repeated = worker.call(_ColdProcess.widths, model.dynamic_path, line)
    mean_new, mean_repeated = statistics.mean(new), statistics.mean(repeated)
    figures = map(milliseconds, (mean_new, max(new), mean_repeated))
    return markdown(
        [f"{model.name}, half, host to host", "new width, ms", "worst", "repeated", "ratio"],
        [[f"{len(WIDTHS)} widths", *figures, f"{mean_new / mean_repeated:.2f}"]],
    )
