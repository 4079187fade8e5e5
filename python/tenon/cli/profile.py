"""Time each step of a run, beside the least time that the hardware allows."""

import argparse
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import tenon
from tenon._json import to_json
from tenon._writing import check_destination
from tenon.cli import display, files, inputs, measures, options, page, trace

EXAMPLES = """
tenon profile model.onnx --top 10
tenon profile model.onnx --shape 1x3x640x640 --html profile.html --trace trace.json
"""

_MOST_NODES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    inputs.add_arguments(parser)
    parser.add_argument(
        "--runs",
        type=options.positive_integer,
        default=20,
        metavar="N",
        help="each time is the median of this many (default: %(default)s)",
    )
    parser.add_argument("--sort", action="store_true", help="list the slowest steps first")
    parser.add_argument(
        "--top", type=options.positive_integer, metavar="K", help="list only the K slowest steps"
    )
    parser.add_argument("--all-nodes", action="store_true", help="name every node of each step")
    parser.add_argument(
        "--html", type=Path, metavar="FILE", help="also write a page: timeline, roofline and memory"
    )
    parser.add_argument("--trace", type=Path, metavar="FILE", help="also write one for Perfetto")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    _check_report(arguments, "html", (".html", ".htm"))
    _check_report(arguments, "trace", (".json",))
    memory = {"before_loading": _resident_bytes()}
    engine = options.load_model(arguments)
    feed = inputs.make_inputs(engine, arguments)
    memory["with_the_model_and_inputs"] = _resident_bytes()
    engine.run(feed)
    memory["after_the_first_run"] = _resident_bytes()
    steps = engine.profile(feed, arguments.runs)

    title = Path(arguments.model).name
    setting = display.setting_lines(arguments, engine, feed)
    if arguments.html:
        files.write_text(arguments.html, page.page_of(title, setting, steps, memory))
    if arguments.trace:
        files.write_text(arguments.trace, to_json(trace.trace_of(title, steps)))

    listed = list(enumerate(steps))
    if arguments.sort or arguments.top:
        listed = sorted(listed, key=lambda item: -item[1].seconds)[: arguments.top]
    record = display.setting_record(arguments, engine, feed) | {
        "seconds": measures.seconds_of(steps),
        "resident_bytes": memory,
        "steps": [{"step": index, **asdict(step)} for index, step in listed],
    }
    display.report(arguments, record, [*setting, *_tables(steps, listed, arguments.all_nodes)])


def _check_report(arguments: argparse.Namespace, option: str, suffixes: tuple[str, ...]) -> None:
    """So that a slip, such as `--html model.onnx`, destroys nothing."""
    if path := getattr(arguments, option):
        if path.suffix.lower() not in suffixes:
            raise tenon.InvalidError(
                f"the file for --{option} must end in {suffixes[0]}, not '{path}'"
            )
        check_destination(path, inputs.files_read(arguments))


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _tables(
    steps: measures.Steps, listed: list[tuple[int, tenon.ProfiledStep]], all_nodes: bool
) -> Iterator[str]:
    total = measures.seconds_of(steps)
    rows = []
    for index, step in listed:
        names = list(map(display.printable, measures.node_names(step)))
        if len(names) > _MOST_NODES and not all_nodes:
            names[_MOST_NODES - 1 :] = [f"and {len(names) - _MOST_NODES + 1} more"]
        cells = measures.cells_of([step], total)
        rows.append([str(index), *cells, step.kernel, step.detail, ", ".join(names)])
    yield ""
    yield from display.table_lines([">step", *measures.COLUMNS, "kernel", "shapes", "nodes"], rows)
    yield ""
    yield from display.table_lines(*measures.kernel_table(steps))
