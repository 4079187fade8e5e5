"""Time a model's load, its first run and its repeated runs."""

import argparse
import time

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import display, inputs, options

_FEWEST_RUNS = 5
_WARM_UP_SHARE = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    inputs.add_arguments(parser)
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--seconds",
        type=options.positive_number,
        default=2.0,
        help="how long to go on (default: %(default)s)",
    )
    length.add_argument(
        "--runs", type=options.positive_integer, metavar="N", help="or how many runs to time"
    )


def execute(arguments: argparse.Namespace) -> None:
    start = time.perf_counter()
    engine = options.load_model(arguments)
    load = time.perf_counter() - start

    feed = inputs.make_inputs(engine, arguments)
    (first,) = _time_runs(engine, feed, runs=1, seconds=0)
    runs, seconds = (arguments.runs, 0) if arguments.runs else (_FEWEST_RUNS, arguments.seconds)
    _time_runs(engine, feed, int(runs * _WARM_UP_SHARE), seconds * _WARM_UP_SHARE)
    times = _time_runs(engine, feed, runs, seconds)

    display.print_setting(arguments, engine, feed)
    fastest, median, slow = map(display.duration, np.percentile(times, [0, 50, 90]))
    print(f"load       {display.duration(load)}")
    print(f"first run  {display.duration(first)}")
    print(f"median     {median} over {len(times)} runs (fastest {fastest}, 90% within {slow})")


def _time_runs(
    engine: tenon.Engine, feed: dict[str, Array], runs: int, seconds: float
) -> list[float]:
    """Goes on for at least `runs` and at least `seconds`."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < runs:
        engine.run(feed)
        times.append(time.perf_counter() - start)
    return times
