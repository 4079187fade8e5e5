"""Show a model's inputs, outputs and optimised graph."""

import argparse
from collections import Counter

from tenon.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--graph", action="store_true", help="also print the optimised graph")


def execute(arguments: argparse.Namespace) -> None:
    engine = options.load_model(arguments)
    for heading, infos in (("inputs", engine.inputs), ("outputs", engine.outputs)):
        print(heading)
        for info in infos:
            print(f"  {info}")
    counts = Counter(engine.primitive_counts())
    print(f"primitives ({counts.total()})")
    for name, count in counts.most_common():
        print(f"  {name}: {count}")
    if arguments.graph:
        print(f"\n{engine.graph_text().rstrip()}")
