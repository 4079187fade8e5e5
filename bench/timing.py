"""Checks and times several runtimes on one model, side by side."""

import statistics
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import runtimes
from bench.catalog import Model, read_arrays
from bench.compare import TOLERANCE, Arrays, Difference, worst
from bench.runtimes import Run
from bench.table import milliseconds
from bench.turns import Turn, seconds_of
from bench.worker import Worker, WorkerError

ROUNDS = 7
TURN = Turn(runs=3, seconds=0.12)

# A peer that approximates its activations misses Tenon's tolerance and still gives usable answers.
# Leaving it out would flatter Tenon, so up to this error it competes, with a mark.
ROUGH_PEER_ERROR = 1e-2


@dataclass(frozen=True)
class Entrant:
    runtime: str
    path: Path
    largest_error: float | None = None  # For one that rounds to fewer bits than fp32 has.

    @property
    def error_limit(self) -> float:
        return self.largest_error or (TOLERANCE if self.runtime == "tenon" else ROUGH_PEER_ERROR)


@dataclass(frozen=True)
class Failure:
    verdict: str  # Short enough for a table's cell.
    reason: str

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}"


@dataclass(frozen=True)
class Timing:
    seconds: float
    difference: Difference  # That of the worst part of the outputs.

    def __str__(self) -> str:
        return f"{milliseconds(self.seconds)} ({self.difference.error:.0e})"


Outcome = Timing | Failure


def seconds_for(run: Run, inputs: Arrays) -> float:
    return seconds_of(partial(run, inputs))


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
        seconds = TURN.take(partial(self._run, self._inputs))
        _wait_until_idle()
        return seconds


def _check(
    worker: Worker[_Loaded], limit: float, model: Model, expected: Arrays
) -> Difference | Failure:
    try:
        difference = worst(worker.call(_Loaded.outputs), expected, model.split)
    except WorkerError as error:
        return Failure("cannot run", str(error))
    return difference if difference.error <= limit else Failure("wrong", str(difference))


def measure(
    model: Model, entrants: Mapping[str, Entrant], expected: Arrays, threads: int
) -> dict[str, Outcome]:
    """For each entrant that gives `expected`, the median over the rounds of its turn's median."""
    with ExitStack() as stack:
        workers = {
            title: stack.enter_context(Worker(_Loaded, entrant, model.inputs_path, threads))
            for title, entrant in entrants.items()
        }
        checks = {
            title: _check(workers[title], entrant.error_limit, model, expected)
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
