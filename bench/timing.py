"""Checks and times several runtimes on one model, side by side."""

import statistics
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import runtimes
from bench.catalog import Model, read_arrays
from bench.compare import TOLERANCE, Arrays, Difference, worst
from bench.runtimes import Run
from bench.worker import Worker, WorkerError

# A shared machine changes speed over seconds. Many short turns expose all runtimes to it alike.
ROUNDS = 7
TURN_SECONDS = 0.12
FEWEST_RUNS = 3

# A peer that approximates its activations misses Tenon's tolerance and still gives usable answers.
# Leaving it out would flatter Tenon, so up to this error it competes, with a mark.
ROUGH_PEER_ERROR = 1e-2


@dataclass(frozen=True)
class Entrant:
    runtime: str
    path: Path


@dataclass(frozen=True)
class Failure:
    verdict: str  # Short enough for a table's cell.
    reason: str


@dataclass(frozen=True)
class Timing:
    seconds: float
    difference: Difference  # That of the worst part of the outputs.


Outcome = Timing | Failure


def seconds_for(run: Run, inputs: Arrays) -> float:
    start = time.perf_counter()
    run(inputs)
    return time.perf_counter() - start


def _wait_until_idle() -> None:
    """Runtimes leave threads spinning after a run, which would slow whoever is timed next."""
    interval = 0.02
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        used = time.process_time()
        time.sleep(interval)
        if time.process_time() - used < interval / 10:
            return


class _Loaded:
    """A model in a runtime, inside a worker."""

    def __init__(self, entrant: Entrant, inputs_path: Path, threads: int) -> None:
        self._inputs = read_arrays(inputs_path)
        self._run = runtimes.loader(entrant.runtime)(entrant.path, self._inputs, threads)

    def outputs(self) -> Arrays:
        """Those of a repeated run, since that is what is timed."""
        self._run(self._inputs)
        outputs = {name: array.copy() for name, array in self._run(self._inputs).items()}
        _wait_until_idle()
        return outputs

    def take_turn(self) -> float:
        self._run(self._inputs)  # Wakes the threads and refills the caches.
        times: list[float] = []
        while len(times) < FEWEST_RUNS or sum(times) < TURN_SECONDS:
            times.append(seconds_for(self._run, self._inputs))
        _wait_until_idle()
        return statistics.median(times)


def _check(
    worker: Worker[_Loaded], limit: float, model: Model, expected: Arrays
) -> Difference | Failure:
    try:
        difference = worst(worker.call(_Loaded.outputs), expected, model.split)
    except WorkerError as error:
        return Failure("cannot run", str(error))
    return difference if difference.error <= limit else Failure("wrong", str(difference))


def measure(
    model: Model,
    entrants: Mapping[str, Entrant],
    expected: Arrays,
    threads: int,
    largest_error: float = ROUGH_PEER_ERROR,
) -> dict[str, Outcome]:
    """For each entrant that gives `expected`, the median over the rounds of its turn's median."""
    with ExitStack() as stack:
        workers = {
            title: stack.enter_context(Worker(_Loaded, entrant, model.inputs_path, threads))
            for title, entrant in entrants.items()
        }
        checks = {
            title: _check(
                workers[title],
                TOLERANCE if entrant.runtime == "tenon" else largest_error,
                model,
                expected,
            )
            for title, entrant in entrants.items()
        }
        turns: dict[str, list[float]] = {title: [] for title in entrants}
        order = list(entrants)
        for _ in range(ROUNDS):
            for title in order:
                if isinstance(checks[title], Failure):
                    continue
                try:
                    turns[title].append(workers[title].call(_Loaded.take_turn))
                except WorkerError as error:
                    checks[title] = Failure("cannot run", str(error))
            order.append(order.pop(0))
    outcomes: dict[str, Outcome] = {}
    for title, check in checks.items():
        if isinstance(check, Failure):
            outcomes[title] = check
        else:
            outcomes[title] = Timing(statistics.median(turns[title]), check)
    return outcomes
