"""Times calls in turns.

A shared machine changes speed over seconds. Many short turns expose all rivals to it alike.
"""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Call = Callable[[], object]


def seconds_of(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Turn:
    """One rival's share of a round: at least `runs` runs, and at least `seconds`."""

    runs: int = 1
    seconds: float = 0
    warms_up: bool = True  # One more run wakes the threads and refills the caches.
    rest: float = 0  # Seconds in which the threads of the rival before stop spinning.

    def take(self, call: Call) -> float:
        """The median of the runs' seconds."""
        time.sleep(self.rest)
        if self.warms_up:
            call()
        times: list[float] = []
        total = 0.0
        while len(times) < self.runs or total < self.seconds:
            times.append(seconds_of(call))
            total += times[-1]
        return statistics.median(times)


def take_turns(calls: Mapping[str, Call], rounds: int, turn: Turn) -> list[list[float]]:
    """For each round, the seconds of each call."""
    return [[turn.take(call) for call in calls.values()] for _ in range(rounds)]


def race(calls: Mapping[str, Call], rounds: int, turn: Turn) -> dict[str, float]:
    """Each call's seconds: the median of its turns."""
    readings = take_turns(calls, rounds, turn)
    return dict(zip(calls, map(statistics.median, zip(*readings, strict=True)), strict=True))
