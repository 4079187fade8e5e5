"""Measures what a server pays: private memory, and the throughput of an engine's two callers."""

import argparse
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import catalog, options, runtimes
from bench.catalog import Model, read_arrays
from bench.runtimes import Load
from bench.table import markdown
from bench.worker import Worker

ROUNDS = 5
TURN_SECONDS = 0.3
MIB = 2**20


def _private_bytes() -> int:
    """Resident memory that no file backs, which no other process can share."""
    match = re.search(r"RssAnon:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) * 1024


def _memory(load: Load, model: Model, threads: int) -> int:
    inputs = read_arrays(model.inputs_path)
    before = _private_bytes()
    run = load(model.path, inputs, threads)
    for _ in range(3):
        run(inputs)
    return _private_bytes() - before


def _gain_from_two_callers(load: Load, model: Model) -> float:
    inputs = read_arrays(model.inputs_path)
    run = load(model.path, inputs, 1)

    def runs_per_second(_: int) -> float:
        start = time.perf_counter()
        runs = 0
        while (elapsed := time.perf_counter() - start) < TURN_SECONDS:
            run(inputs)
            runs += 1
        return runs / elapsed

    with ThreadPoolExecutor(2) as pool:

        def throughput(callers: int) -> float:
            return sum(pool.map(runs_per_second, range(callers)))

        throughput(2)
        return statistics.median(throughput(2) / throughput(1) for _ in range(ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.serving", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all ten models")
    options.add_threads(parser)
    arguments = parser.parse_args()
    models = catalog.select(arguments.names) or catalog.BENCHMARK
    catalog.ensure_made(models)

    rows = []
    for model in models:
        with Worker(runtimes.loader, "onnxruntime") as worker:
            peer = worker.call(_memory, model, arguments.threads)
        with Worker(runtimes.loader, "tenon") as worker:
            own = worker.call(_memory, model, arguments.threads)
            gain = worker.call(_gain_from_two_callers, model)
        sizes = (f"{size / MIB:.0f}" for size in (own, peer))
        rows.append([model.name, *sizes, f"{own / peer:.2f}", f"{gain:.2f}x"])
    print(markdown(["model", "Tenon, MiB", "ONNX Runtime", "ratio", "two callers / one"], rows))


if __name__ == "__main__":
    main()
