"""One row's entrants, side by side in a worker."""

import importlib.util
import statistics
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

import tenon
from bench import catalog
from bench.compare import Arrays, worst
from bench.gpu import networks, peers, rows
from bench.gpu.peers import Launch
from bench.gpu.rows import Figures, Row

ROUNDS = 5
TURN_SECONDS = 0.03
HOST_RUNS = 15


def _seconds_each(launch: Launch, count: int) -> float:
    """Runs are queued back to back, so the host's share is hidden behind the GPU's."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        launch()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def _output(launch: Launch) -> Arrays:
    launch().fill_(torch.nan)
    return {"output": launch().float().cpu().numpy()}


class Contest:
    def __init__(self, row: Row, precisions: Sequence[str], choices: Path) -> None:
        network = networks.export(row)
        self._expected = {"output": network.expected().numpy()}
        peers.configure()
        self._row, self._choices, self._trained = row, choices, network.trained
        self._host_images = network.images.numpy()
        self._images = images = network.images.cuda()
        self._engines: dict[str, tenon.Engine] = {}
        self._launches: dict[str, Launch] = {}
        self._failures: dict[str, str] = {}
        self._errors: dict[str, float] = {}

        # The longest to prepare comes first, so that the others fill the cores that it leaves.
        if "half" in precisions:
            for title, compiled in ((rows.TORCH_HALF, False), (rows.COMPILED, True)):
                self._enter(title, partial(peers.pytorch_half, network.module, images, compiled))
            if importlib.util.find_spec("tensorrt"):
                self._enter(rows.TENSORRT, partial(peers.tensorrt_half, row.path, images))
        if "half" in precisions or "int8" in precisions:
            self._enter(rows.TENON_HALF, partial(self._tenon, rows.TENON_HALF, "half", row.path))
        if "int8" in precisions:
            path, specified = networks.quantize(row, self._host_images)
            self._errors[rows.SPECIFIED] = self._error({"output": specified})
            self._enter(rows.TENON_INT8, partial(self._tenon, rows.TENON_INT8, "half", path))
        if "fp32" in precisions:
            self._enter(rows.TENON_FP32, partial(self._tenon, rows.TENON_FP32, "fp32", row.path))
            self._enter(rows.TORCH_FP32, partial(peers.pytorch_fp32, network.module, images))

    def _enter(self, title: str, make: Callable[[], Launch]) -> None:
        try:
            self._launches[title] = make()
        except Exception as error:
            self._failures[title] = f"{type(error).__name__}: {' '.join(str(error).split())}"

    def _tenon(self, title: str, precision: str, path: Path) -> Launch:
        """Its input and output are fp32, in the model's layout."""
        engine = tenon.load(path, "cuda", precision, choices=self._choices)
        engine.prepare(self._images.shape)
        self._engines[title] = engine
        output = self._images.new_empty(self._expected["output"].shape)

        def launch() -> Tensor:
            engine.run(self._images, output)
            return output

        return launch

    def _error(self, output: Arrays) -> float:
        (model,) = catalog.select([self._row.name])
        return worst(output, self._expected, model.split).error

    def is_trained(self) -> bool:
        return self._trained

    def tune(self) -> None:
        for title, engine in self._engines.items():
            if title != rows.TENON_FP32:
                engine.tune(self._images.shape)

    def measure(self) -> Figures:
        """Each time is the median over rounds in which the entrants take turns."""
        figures = Figures(errors=dict(self._errors), failures=self._failures)
        counts = {}
        for title, launch in self._launches.items():
            figures.errors[title] = self._error(_output(launch))
            counts[title] = max(5, int(TURN_SECONDS / _seconds_each(launch, 3)))
        turns = [
            {title: _seconds_each(self._launches[title], count) for title, count in counts.items()}
            for _ in range(ROUNDS)
        ]
        for title in counts:
            figures.seconds[title] = statistics.median(turn[title] for turn in turns)
        for title, engine in self._engines.items():
            run = partial(engine.run, self._host_images)
            figures.host_seconds[title] = statistics.median(
                timeit.repeat(run, number=1, repeat=HOST_RUNS)
            )
        return figures
