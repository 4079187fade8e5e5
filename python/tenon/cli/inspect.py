"""Show a model's inputs, outputs and optimised graph, and an engine file's header."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import tenon
from tenon.cli import display, options

EXAMPLES = """
tenon inspect model.onnx --graph
tenon inspect model.tenon --json
"""

_LONGEST_VALUE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("--graph", action="store_true", help="also print the optimised graph")
    parser.add_argument("--mlir", action="store_true", help="print only that graph, as MLIR")
    parser.add_argument(
        "--weights", action="store_true", help="with --mlir: include them, so that it loads again"
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    if arguments.mlir:
        text = tenon.to_mlir(options.load_model(arguments), arguments.weights)
        display.report(arguments, {"mlir": text}, [text.removesuffix("\n")])
        return
    if arguments.weights:
        raise tenon.InvalidError("--weights goes with --mlir")
    header = tenon.read_engine_info(arguments.model) if Path(arguments.model).is_file() else None
    # First, so that it shows even if the engine needs a plugin or is damaged further on.
    if header and not arguments.json:
        print(*_header_lines(header), *_metadata_lines(header.metadata), sep="\n")
    engine = options.load_model(arguments)
    record: dict[str, object] = {
        "inputs": [display.tensor_record(info.name, info) for info in engine.inputs],
        "outputs": [display.tensor_record(info.name, info) for info in engine.outputs],
        "primitives": engine.primitive_counts(),
        "metadata": engine.metadata,
        "file": asdict(header) if header else None,
    }
    lines = [*_metadata_lines({} if header else engine.metadata), *_engine_lines(engine)]
    if arguments.graph:
        record["graph"] = graph = engine.graph_text().rstrip()
        lines += ["", graph]
    display.report(arguments, record, lines)


def _engine_lines(engine: tenon.Engine) -> Iterator[str]:
    for heading, infos in (("inputs", engine.inputs), ("outputs", engine.outputs)):
        yield heading
        yield from (f"  {display.printable(str(info))}" for info in infos)
    counts = Counter(engine.primitive_counts())
    yield f"primitives ({counts.total()})"
    yield from (f"  {name}: {count}" for name, count in counts.most_common())


def _header_lines(header: tenon.EngineFileInfo) -> Iterator[str]:
    yield f"engine file, format {header.format_version}, saved by Tenon {header.release}"
    compiled = (each for each in header.sections if each.kind == "kernels" and not each.stale)
    if targets := sorted(section.made_for.partition(",")[0] for section in compiled):
        yield f"architectures: {', '.join(targets)}"
    yield "sections"
    groups: dict[tuple[str, str, bool], list[int]] = {}
    for section in header.sections:
        groups.setdefault((section.kind, section.made_for, section.stale), []).append(section.size)
    for (kind, made_for, stale), sizes in groups.items():
        count = f" ({len(sizes)})" if len(sizes) > 1 else ""
        purpose = f", for {made_for}" if made_for else ""
        yield f"  {kind}{count}: {display.size(sum(sizes))}{purpose}{', stale here' * stale}"


def _metadata_lines(metadata: dict[str, str]) -> Iterator[str]:
    if metadata:
        yield "metadata"
    for key, value in metadata.items():
        text = value if len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE] + "..."
        yield display.printable(f"  {key}: {text}")
