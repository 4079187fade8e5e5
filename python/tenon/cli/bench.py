"""Time a model's load, its first run and its repeated runs."""

import argparse
import time

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import display, inputs, options

EXAMPLES = """
tenon bench model.onnx --threads 4
tenon bench model.onnx --shape batch=8 --runs 100 --json
"""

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
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    start = time.perf_counter()
    engine = options.load_model(arguments)
    load = time.perf_counter() - start

    feed = inputs.make_inputs(engine, arguments)
    (first,) = _time_runs(engine, feed, runs=1, seconds=0)
    runs, seconds = (arguments.runs, 0) if arguments.runs else (_FEWEST_RUNS, arguments.seconds)
    _time_runs(engine, feed, int(runs * _WARM_UP_SHARE), seconds * _WARM_UP_SHARE)
    times = _time_runs(engine, feed, runs, seconds)

    fastest, median, slow = np.percentile(times, [0, 50, 90]).tolist()
    figures = {"load": load, "first_run": first, "fastest": fastest, "median": median, "p90": slow}
    spread = f"fastest {display.duration(fastest)}, 90% within {display.duration(slow)}"
    display.report(
        arguments,
        display.setting_record(arguments, engine, feed) | {"runs": len(times), "seconds": figures},
        [
            *display.setting_lines(arguments, engine, feed),
            f"load       {display.duration(load)}",
            f"first run  {display.duration(first)}",
            f"median     {display.duration(median)} over {len(times)} runs ({spread})",
        ],
    )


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
