"""Time each step of a run, beside the least time that the hardware allows."""

import argparse
from collections import defaultdict
from collections.abc import Sequence

from tenon import ProfiledStep
from tenon.cli import display, inputs, options

_MEASURES = [">time", ">share", ">of floor", ">GFLOP/s", ">GB/s"]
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


def execute(arguments: argparse.Namespace) -> None:
    engine = options.load_model(arguments)
    feed = inputs.make_inputs(engine, arguments)
    steps = engine.profile(feed, arguments.runs)
    total = _seconds(steps)
    display.print_setting(arguments, engine, feed)

    listed = list(enumerate(steps))
    if arguments.sort or arguments.top:
        listed = sorted(listed, key=lambda item: -item[1].seconds)[: arguments.top]
    rows = [
        [str(index), *_measures([step], total), step.kernel, step.detail, _nodes(step, arguments)]
        for index, step in listed
    ]
    print()
    display.print_table([">step", *_MEASURES, "kernel", "shapes", "nodes"], rows)

    by_kernel: dict[str, list[ProfiledStep]] = defaultdict(list)
    for step in steps:
        by_kernel[step.kernel].append(step)
    groups = [*sorted(by_kernel.items(), key=lambda item: -_seconds(item[1])), ("total", steps)]
    rows = [[str(len(group)), *_measures(group, total), kernel] for kernel, group in groups]
    print()
    display.print_table([">steps", *_MEASURES, "kernel"], rows)


def _seconds(steps: Sequence[ProfiledStep]) -> float:
    return sum(step.seconds for step in steps)


def _measures(steps: Sequence[ProfiledStep], total: float) -> list[str]:
    def ratio(amount: float, whole: float, style: str) -> str:
        return format(amount / whole, style) if amount and whole else "-"

    seconds = _seconds(steps)
    return [
        display.duration(seconds),
        ratio(seconds, total, ".1%"),
        ratio(sum(step.floor_seconds for step in steps), seconds, ".0%"),
        ratio(sum(step.flops for step in steps) / 1e9, seconds, ".1f"),
        ratio(sum(step.bytes for step in steps) / 1e9, seconds, ".1f"),
    ]


def _nodes(step: ProfiledStep, arguments: argparse.Namespace) -> str:
    names = [name or operator for name, operator in zip(step.nodes, step.operators, strict=True)]
    if len(names) > _MOST_NODES and not arguments.all_nodes:
        names[_MOST_NODES - 1 :] = [f"and {len(names) - _MOST_NODES + 1} more"]
    return ", ".join(names)
