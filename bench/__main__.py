"""Times Tenon and its peers on the benchmark models, after checking each one's outputs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bench import catalog, chart, options, report
from bench.runtimes import TITLES
from bench.runtimes.onnxruntime import reference
from bench.timing import Entrant, Failure, Outcome, measure


def _benchmark(
    model: catalog.Model, runtimes: Sequence[str], threads: int, dynamic: bool
) -> report.Row:
    entrants = {TITLES[runtime]: Entrant(runtime, model.path) for runtime in runtimes}
    if dynamic:
        entrants[report.DYNAMIC] = Entrant("tenon", model.dynamic_path)
    inputs = catalog.read_arrays(model.inputs_path)
    outcomes = measure(model, entrants, reference(model.path, inputs), threads)
    if not dynamic or _tenon_failed(outcomes):
        return report.Row(model, outcomes)

    from bench.runtimes.tenon import count_steps  # The peers can be timed without Tenon.

    static_steps = count_steps(model.path, inputs, threads)
    dynamic_steps = count_steps(model.dynamic_path, inputs, threads)
    return report.Row(model, outcomes, (static_steps, dynamic_steps))


def _tenon_failed(outcomes: dict[str, Outcome]) -> bool:
    return any(isinstance(outcomes.get(title), Failure) for title in (report.TENON, report.DYNAMIC))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all ten models")
    parser.add_argument(
        "--second", action="store_true", help="time the second set: other networks, at odd sizes"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    options.add_threads(parser)
    options.add_runtimes(parser, list(TITLES))
    parser.add_argument(
        "--dynamic", action="store_true", help="also time Tenon on the exports with dynamic axes"
    )
    arguments = parser.parse_args()
    if arguments.dynamic and "tenon" not in arguments.runtimes:
        parser.error("--dynamic needs tenon among the runtimes")
    if arguments.dynamic and arguments.second:
        parser.error("the second set has no exports with dynamic axes")

    among = catalog.SECOND if arguments.second else catalog.BENCHMARK
    models = [
        model for model in catalog.select(arguments.names, among) or among if not model.absent
    ]
    catalog.ensure_made(models)
    rows = []
    for model in models:
        print(f"timing {model.name}", file=sys.stderr)
        rows.append(_benchmark(model, arguments.runtimes, arguments.threads, arguments.dynamic))
    print(report.heading(arguments.runtimes, arguments.threads), report.table(rows), sep="\n\n")
    print("", *report.summary(rows), sep="\n")
    if arguments.chart:
        ratios = {row.model.name: row.ratio for row in rows if row.ratio}
        arguments.chart.write_text(chart.bars("The fastest peer's time over Tenon's", ratios))
    return int(any(_tenon_failed(row.outcomes) for row in rows))


if __name__ == "__main__":
    sys.exit(main())
