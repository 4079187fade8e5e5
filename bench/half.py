"""Times precision="half" beside fp32, and beside OpenVINO when that is asked for bf16.

On a processor without bf16, OpenVINO stays at fp32, as its error shows.
"""

import argparse
import statistics

from bench import catalog, options, table
from bench.runtimes.onnxruntime import reference
from bench.timing import Entrant, Timing, measure

# Each runtime, and the largest error that it may have if that is not fp32's.
ENTRANTS = {
    "Tenon, fp32": ("tenon", None),
    "Tenon, half": ("tenon:half", 1),
    "OpenVINO": ("openvino:half", 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.half", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all ten models")
    options.add_threads(parser)
    arguments = parser.parse_args()
    models = catalog.select(arguments.names) or catalog.BENCHMARK
    catalog.ensure_made(models)

    rows, gains = [], []
    for model in models:
        entrants = {
            title: Entrant(runtime, model.path, error)
            for title, (runtime, error) in ENTRANTS.items()
        }
        expected = reference(model.path, catalog.read_arrays(model.inputs_path))
        outcomes = measure(model, entrants, expected, arguments.threads).values()
        row = [model.name, *map(str, outcomes), "", ""]
        seconds = [outcome.seconds for outcome in outcomes if isinstance(outcome, Timing)]
        if len(seconds) == len(ENTRANTS):
            full, half, peer = seconds
            row[-2:] = f"{full / half:.2f}x", f"{peer / half:.2f}x"
            gains += [(full / half, peer / half)] if model in catalog.VISION else []
        rows.append(row)
    if gains:
        means = (f"{statistics.geometric_mean(each):.2f}x" for each in zip(*gains, strict=True))
        rows.append(["vision, geometric mean", "", "", "", *means])
    print(table.markdown(["model", *ENTRANTS, "over fp32", "over OpenVINO"], rows))


if __name__ == "__main__":
    main()
