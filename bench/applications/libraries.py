"""RapidOCR and ultralytics, unchanged. Each runs in a process that has only one of the runtimes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data

from bench.applications.measuring import detector_path, matched
from bench.make import samples


def _rapidocr() -> Callable[[], object]:
    from rapidocr_onnxruntime import RapidOCR

    reader = RapidOCR()
    printed = ((samples.pages(1, 960, 960)[0, 0] + 1) * 127.5).astype(np.uint8)
    pages = (skimage.data.page(), printed)
    return lambda: [line[1] for page in pages for line in reader(page)[0]]


def _ultralytics() -> Callable[[], object]:
    from ultralytics import YOLO

    model = YOLO(detector_path(), task="detect")
    return lambda: model(skimage.data.astronaut(), verbose=False)[0].boxes.data.tolist()


def _work(application: str, destination: str) -> None:
    """Writes the result, and the median time inside `InferenceSession.run` after a first pass."""
    import onnxruntime

    spent: list[float] = []
    run = onnxruntime.InferenceSession.run

    def timed(*arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        outputs = run(*arguments, **keywords)
        spent[-1] += time.perf_counter() - start
        return outputs

    onnxruntime.InferenceSession.run = timed
    work = {"rapidocr": _rapidocr, "ultralytics": _ultralytics}[application]()
    for _ in range(3):
        spent.append(0)
        result = work()
    Path(destination).write_text(json.dumps([result, spent[0], statistics.median(spent[1:])]))


def _results(application: str) -> list[Any]:
    """ONNX Runtime's and then Tenon's."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        quiet = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": folder}
        file = Path(folder, "result.json")
        for name, start in (("onnxruntime", ["-m"]), ("tenon.ort", ["-m", "tenon.ort", "-m"])):
            command = [sys.executable, *start, __name__, application, str(file)]
            subprocess.run(command, env=os.environ | quiet, check=True, stdout=subprocess.DEVNULL)
            result, first, later = json.loads(file.read_text())
            print(f"{name:12} {later * 1e3:.1f} ms in inference ({first * 1e3:.1f} the first time)")
            results.append(result)
    return results


def compare_rapidocr() -> None:
    theirs, ours = _results("rapidocr")
    if not ours or ours != theirs:
        sys.exit(f"the texts differ:\n{theirs}\n{ours}")
    print(f"the same {len(ours)} lines")


def compare_ultralytics() -> None:
    theirs, ours = map(np.array, _results("ultralytics"))
    if not 0 < len(ours) == len(theirs) == matched(ours, theirs, 0.1):
        sys.exit(f"the boxes differ:\n{theirs}\n{ours}")
    print(f"the same {len(ours)} boxes")


if __name__ == "__main__":
    _work(*sys.argv[1:])
