"""Checks Tenon against ONNX Runtime without optimisations, and that the check is sharp."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx

from bench import catalog, options, runtimes, surgery
from bench.catalog import Model, read_arrays
from bench.compare import TOLERANCE, Arrays, Splitter, unnoticed_zeros, worst
from bench.runtimes.onnxruntime import reference
from bench.worker import Worker, WorkerError


@dataclass(frozen=True)
class Case:
    label: str
    path: Path
    inputs: Arrays
    split: Splitter


@dataclass(frozen=True)
class Verdict:
    label: str
    passed: bool
    detail: str


def _cases(model: Model, scratch: Path) -> Iterator[Case]:
    usual = read_arrays(model.inputs_path)
    variants = [("", model.path, usual)]
    free_shapes = model.path
    if model.dynamic_path.exists():
        free_shapes = model.dynamic_path
        variants.append((", dynamic axes", free_shapes, usual))
    if model.other_inputs_path.exists():
        variants.append((", second shape", free_shapes, read_arrays(model.other_inputs_path)))
    for suffix, path, inputs in variants:
        yield Case(f"outputs{suffix}", path, inputs, model.split)
        if (network := surgery.with_logits_as_outputs(path)) is not None:
            onnx.save(network, scratch)
            yield Case(f"logits{suffix}", scratch, inputs, model.split_logits)


def _run_once(load: runtimes.Load, path: Path, inputs: Arrays, threads: int) -> Arrays:
    return load(path, inputs, threads)(inputs)


def _judge(case: Case, runtime: str, threads: int) -> Verdict:
    expected = reference(case.path, case.inputs)
    if unnoticed := unnoticed_zeros(expected, case.split):
        return Verdict(case.label, False, f"zeros would pass for {'; '.join(unnoticed)}")
    try:
        with Worker(runtimes.loader, runtime) as worker:
            actual = worker.call(_run_once, case.path, case.inputs, threads)
    except WorkerError as error:
        return Verdict(case.label, False, str(error))
    difference = worst(actual, expected, case.split)
    return Verdict(case.label, difference.passed, str(difference))


def _judge_zeroed_heads(model: Model, heads: str, scratch: Path) -> Verdict:
    """The comparison must reject the reference itself once any one head has lost its weights."""
    inputs = read_arrays(model.inputs_path)
    expected = reference(model.path, inputs)
    found = {}
    for head, network in surgery.with_each_head_zeroed(model.path, heads):
        onnx.save(network, scratch)
        found[head] = worst(reference(scratch, inputs), expected, model.split)
    label = "a zeroed head is noticed"
    if not found:
        return Verdict(label, False, f"no node matches {heads}")
    head, faintest = min(found.items(), key=lambda item: item[1].error)
    detail = f"{faintest}, for the faintest of {len(found)}: {head}"
    return Verdict(label, not faintest.passed, detail)


def _verdicts(model: Model, runtime: str, threads: int) -> Iterator[Verdict]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "altered.onnx"
        for case in _cases(model, scratch):
            yield _judge(case, runtime, threads)
        if model.heads is not None:
            yield _judge_zeroed_heads(model, model.heads, scratch)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all but the torchvision families")
    parser.add_argument("--torchvision", action="store_true", help="add the torchvision families")
    parser.add_argument(
        "--runtime",
        choices=["tenon", "onnxruntime", "openvino"],
        default="tenon",
        help="check a peer instead, to see what error is normal",
    )
    options.add_threads(parser)
    arguments = parser.parse_args()

    models = catalog.select(arguments.names) or [*catalog.BENCHMARK, *catalog.PUBLISHED]
    if arguments.torchvision:
        models += [model for model in catalog.TORCHVISION if model not in models]
    catalog.ensure_made(models)

    print(f"The relative L2 error of each case's worst part, against a limit of {TOLERANCE:.0e}.")
    width = max(len(model.name) for model in models)
    passed = []
    for model in models:
        if model.absent:
            print(f"skip  {model.name:{width}}  {model.path} is absent")
            continue
        for verdict in _verdicts(model, arguments.runtime, arguments.threads):
            passed.append(verdict.passed)
            status = "ok" if verdict.passed else "FAIL"
            line = f"{status:4}  {model.name:{width}}  {verdict.label:24}  {verdict.detail}"
            print(line, flush=True)
    print(f"{sum(passed)} of {len(passed)} checks passed.")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
