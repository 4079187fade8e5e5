"""Times what happens once: loading a model or an engine file, and meeting a new input shape."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench import catalog, options, runtimes
from bench.catalog import Model, read_arrays
from bench.compare import Arrays
from bench.runtimes import TITLES, Load
from bench.table import markdown, milliseconds
from bench.timing import seconds_for
from bench.worker import Result, Worker, WorkerError

# A new shape costs less than one run varies, so it takes many samples to see.
PROCESSES = 21
REPEATS = 3
# Larger and smaller in turn, as a stream of documents would be. PP-OCR needs multiples of 32.
PAGE_SIZES = (
    (480, 640),
    (320, 448),
    (704, 512),
    (256, 800),
    (736, 736),
    (416, 416),
    (608, 352),
    (640, 960),
    (192, 544),
    (544, 672),
    (800, 576),
)


def _load_and_run(load: Load, model: Model, threads: int) -> tuple[float, float]:
    inputs = read_arrays(model.inputs_path)
    start = time.perf_counter()
    run = load(model.path, inputs, threads)
    return time.perf_counter() - start, seconds_for(run, inputs)


def _start_engine(
    load: Load, path: Path, inputs: Arrays, threads: int
) -> tuple[tuple[float, float, float], list[bytes]]:
    """The times of the load, the first run and a later run, and the first run's outputs."""
    start = time.perf_counter()
    run = load(path, inputs, threads)
    loaded = time.perf_counter()
    outputs = run(inputs)
    first = time.perf_counter() - loaded
    later = statistics.median(seconds_for(run, inputs) for _ in range(REPEATS))
    return (loaded - start, first, later), [array.tobytes() for array in outputs.values()]


def _new_shape_costs(load: Load, model: Model, threads: int) -> list[float]:
    """For each page size, the first run's time less that of a repeated run."""
    inputs = read_arrays(model.inputs_path)
    run = load(model.dynamic_path, inputs, threads)
    run(inputs)
    ((name, page),) = inputs.items()
    sheet = np.tile(page, (2, 2))
    costs = []
    for height, width in PAGE_SIZES:
        cropped = {name: sheet[..., :height, :width].copy()}
        first = seconds_for(run, cropped)
        costs.append(first - statistics.median(seconds_for(run, cropped) for _ in range(REPEATS)))
    return costs


def _in_fresh_processes(
    measure: Callable[[Load, Model, int], Result], model: Model, names: Sequence[str], threads: int
) -> dict[str, list[Result]]:
    """The runtimes take turns. Importing one comes before the measurement and is not counted."""
    results: dict[str, list[Result]] = {name: [] for name in names}
    for _ in range(PROCESSES):
        for name in names:
            try:
                with Worker(runtimes.loader, name) as worker:
                    results[name].append(worker.call(measure, model, threads))
            except WorkerError as error:
                sys.exit(f"{TITLES[name]} cannot run {model.name}: {error}")
    return results


def _loading_table(model: Model, names: Sequence[str], threads: int) -> str:
    model.path.read_bytes()  # Warms the page cache.
    rows = []
    for name, samples in _in_fresh_processes(_load_and_run, model, names, threads).items():
        medians = np.median([(load, run, load + run) for load, run in samples], axis=0)
        rows.append([TITLES[name], *map(milliseconds, medians)])
    return markdown([model.name, "load", "first run", "both"], rows)


def _engine_file_table(model: Model, threads: int) -> str:
    # Not at the top, where the peers' processes would import it too.
    import tenon

    inputs = read_arrays(model.inputs_path)
    engine = tenon.load(model.path, threads=threads)
    expected = [array.tobytes() for array in engine.run(dict(inputs)).values()]
    samples = []
    with tempfile.TemporaryDirectory(dir=model.path.parent) as folder:
        path = Path(folder) / "model.tenon"
        engine.save(path)  # It stays in the page cache.
        for _ in range(PROCESSES):
            with Worker(runtimes.loader, "tenon") as worker:
                (load, first, later), outputs = worker.call(_start_engine, path, inputs, threads)
            if outputs != expected:
                sys.exit(f"the saved {model.name} gives other bits than it did before saving")
            samples.append((load, first, later, load + first - later))
    return markdown(
        [f"{model.name}, saved", "load", "first run", "later run", "start, less one run"],
        [[TITLES["tenon"], *map(milliseconds, np.median(samples, axis=0))]],
    )


def _new_shape_table(model: Model, names: Sequence[str], threads: int) -> str:
    rows = []
    for name, samples in _in_fresh_processes(_new_shape_costs, model, names, threads).items():
        costs = np.median(samples, axis=0)
        height, width = PAGE_SIZES[costs.argmax()]
        figures = map(milliseconds, (float(np.median(costs)), costs.max()))
        rows.append([TITLES[name], *figures, f"{height}x{width}"])
    return markdown([model.name, "extra for a new shape, median", "worst", "worst shape"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.startup", description=__doc__)
    options.add_threads(parser)
    options.add_runtimes(parser, ["tenon", "onnxruntime"])
    arguments = parser.parse_args()
    classifier, detector = catalog.select(["resnet50", "ppocr-det"])
    catalog.ensure_made([classifier, detector])
    print(f"Milliseconds, medians of {PROCESSES} fresh processes. Threads: {arguments.threads}.\n")
    print(_loading_table(classifier, arguments.runtimes, arguments.threads), end="\n\n", flush=True)
    print(_engine_file_table(classifier, arguments.threads), end="\n\n", flush=True)
    print(_new_shape_table(detector, arguments.runtimes, arguments.threads))


if __name__ == "__main__":
    main()
