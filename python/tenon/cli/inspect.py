"""Show a model's inputs, outputs and optimised graph, and an engine file's header."""

import argparse
from collections import Counter
from pathlib import Path

import tenon
from tenon.cli import display, options

_LONGEST_VALUE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--graph", action="store_true", help="also print the optimised graph")
    parser.add_argument("--mlir", action="store_true", help="print only that graph, as MLIR")
    parser.add_argument(
        "--weights", action="store_true", help="with --mlir: include them, so that it loads again"
    )


def execute(arguments: argparse.Namespace) -> None:
    if arguments.mlir:
        print(tenon.to_mlir(options.load_model(arguments), arguments.weights), end="")
        return
    if arguments.weights:
        raise tenon.InvalidError("--weights goes with --mlir")
    # First, so that it shows even if the engine needs a plugin or is damaged further on.
    if Path(arguments.model).is_file() and (header := tenon.read_engine_info(arguments.model)):
        _print_header(header)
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


def _print_header(header: tenon.EngineFileInfo) -> None:
    print(f"engine file, format {header.format_version}, saved by Tenon {header.release}")
    compiled = (each for each in header.sections if each.kind == "kernels" and not each.stale)
    if targets := sorted(section.made_for.partition(",")[0] for section in compiled):
        print(f"architectures: {', '.join(targets)}")
    print("sections")
    groups: dict[tuple[str, str, bool], list[int]] = {}
    for section in header.sections:
        groups.setdefault((section.kind, section.made_for, section.stale), []).append(section.size)
    for (kind, made_for, stale), sizes in groups.items():
        count = f" ({len(sizes)})" if len(sizes) > 1 else ""
        purpose = f", for {made_for}" if made_for else ""
        print(f"  {kind}{count}: {display.size(sum(sizes))}{purpose}{', stale here' * stale}")
    if header.metadata:
        print("metadata")
    for key, value in header.metadata.items():
        text = value if len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE] + "..."
        print(f"  {_printable(key)}: {_printable(text)}")


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
