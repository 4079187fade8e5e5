"""What one run gave, as plain data and as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import answers, display

Result = dict[str, Any]

_MOST_LISTED_ELEMENTS = 16


def result_of(engine: tenon.Engine, outputs: Mapping[str, Array], labels: list[str]) -> Result:
    if not answers.is_attached(engine):
        return {"outputs": [_summary(name, array) for name, array in outputs.items()]}
    return {"boxes" if "boxes" in outputs else "classes": answers.entries_of(outputs, labels)}


def _summary(name: str, array: Array) -> Result:
    summary = display.tensor_record(name, array)
    if array.size <= _MOST_LISTED_ELEMENTS:
        return summary | {"values": array.tolist()}
    finite = array[np.isfinite(array)]
    if finite.size:
        mean = finite.mean(dtype=np.float64)
        summary |= {"min": finite.min().item(), "mean": float(mean), "max": finite.max().item()}
    return summary | {"not_finite": array.size - finite.size}


def lines_of(result: Result) -> Iterator[str]:
    for output in result.get("outputs", []):
        info = tenon.TensorInfo(output["name"], output["dtype"], output["shape"])
        yield f"{display.printable(str(info))} {_describe(output)}"
    if result.get("boxes") == []:
        yield "no boxes"
    entries = result.get("boxes") or result.get("classes", [])
    for entry in entries:
        name = f"class {entry['class']}"
        if "label" in entry:
            name = f"{display.printable(entry['label'])} ({name})"
        if "box" in entry:
            name += " from {:.0f}, {:.0f} to {:.0f}, {:.0f}".format(*entry["box"])
        row = f"row {entry['image']}" if entries[-1].get("image") else ""
        yield f"{row}{entry['score']:7.1%}  {name}"


def _describe(output: Result) -> str:
    if "values" in output:
        array = np.array(output["values"], output["dtype"])
        return "= " + " ".join(np.array2string(array, precision=5, separator=", ").split())
    parts = [f"{key} {output[key]:.6g}" for key in ("min", "mean", "max") if key in output]
    if output["not_finite"]:
        parts.append(f"{output['not_finite']} NaN or infinite")
    return ", ".join(parts)
