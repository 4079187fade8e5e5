"""Times the standalone kernels.

`bandwidth` compares each activation on a large tensor with a `memcpy` of the same bytes, and
`peers` compares hard-swish and bilinear resize on tensors that fit the caches with other libraries.
"""

import argparse
import ctypes
import math
import statistics
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from bench.table import markdown
from bench.turns import Call, Turn, race
from tenon import kernels

Array = NDArray[Any]

# Each type, with a scale and zero point that cover about -8 to 8.
TYPES: dict[str, tuple[Any, float, int]] = {
    "fp32": (np.float32, 1, 0),
    "fp16": (np.float16, 1, 0),
    "bf16": (ml_dtypes.bfloat16, 1, 0),
    "QASYMM8": (np.uint8, 1 / 16, 128),
    "signed": (np.int8, 1 / 16, 0),
    "QSYMM16": (np.int16, 1 / 4096, 0),
}
HARD_SWISH_SHAPES = [(1, 16, 32, 32), (1, 64, 56, 56), (1, 96, 112, 112)]
# Type, whether the channels are last, (channels, height, width), and the new size.
RESIZES = [
    (np.float32, False, (16, 64, 64), (128, 128)),
    (np.float32, False, (3, 480, 640), (224, 224)),
    (np.float32, True, (64, 40, 40), (80, 80)),
    (np.float32, True, (3, 240, 320), (480, 640)),
    (np.float32, True, (3, 480, 640), (224, 224)),
    (np.uint8, True, (3, 480, 640), (224, 224)),
    (np.uint8, True, (3, 240, 320), (480, 640)),
    (np.uint8, False, (1, 480, 640), (224, 224)),
]


def large_input(dtype: Any, scale: float, zero_point: int, mebibytes: int) -> Array:
    values = np.random.default_rng(0).normal(0, 2, 1 << 20)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        values = np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)
    block = values.astype(dtype)
    return np.tile(block, (mebibytes << 20) // block.nbytes)


def in_parts(pool: ThreadPoolExecutor, parts: list[Call]) -> None:
    others = [pool.submit(part) for part in parts[1:]]
    parts[0]()
    for other in others:
        other.result()


def bandwidth(threads: int, types: list[str], mebibytes: int) -> None:
    """Both sides run equal parts on the same threads, so that neither waits for idle spinners."""
    columns = []
    pool = ThreadPoolExecutor(threads)
    for title in types:
        dtype, scale, zero_point = TYPES[title]
        x = large_input(dtype, scale, zero_point, mebibytes)
        y = x.copy()
        description = kernels.Description(dtype, x.shape, None, scale, zero_point)
        size = x.size // threads
        windows = [range(part * size, (part + 1) * size) for part in range(threads)]
        copies: list[Call] = [
            partial(
                ctypes.memmove,
                y[w.start :].ctypes.data,
                x[w.start :].ctypes.data,
                size * x.itemsize,
            )
            for w in windows
        ]
        cells, copy_times = [], []
        for name in kernels.ACTIVATIONS:
            kernel = kernels.Activation.configure(name, description)
            runs: list[Call] = [partial(kernel.run, x, out=y, window=w) for w in windows]
            calls = {"copy": partial(in_parts, pool, copies), name: partial(in_parts, pool, runs)}
            seconds = race(calls, rounds=5, turn=Turn(warms_up=False))
            cells.append(f"{seconds['copy'] / seconds[name]:.0%}")
            copy_times.append(seconds["copy"])
        columns.append([*cells, f"{x.nbytes / statistics.median(copy_times) / 1e9:.1f}"])
    rows = list(zip([*kernels.ACTIVATIONS, "memcpy, GB/s"], *columns, strict=True))
    print(markdown([f"{threads} thread{'s' * (threads > 1)}", *types], rows), end="\n\n")


def onnxruntime_call(node: Any, constants: list[Any], x: Array, y: Array, threads: int) -> Call:
    """With bound buffers, so that a run neither copies nor allocates."""
    import onnxruntime

    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    source = helper.make_tensor_value_info("x", element, x.shape)
    result = helper.make_tensor_value_info("y", element, y.shape)
    graph = helper.make_graph([node], "kernel", [source], [result], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def hard_swish_calls(shape: tuple[int, ...], threads: int) -> tuple[dict[str, Call], Array]:
    import torch

    x = np.random.default_rng(0).normal(0, 2, shape).astype(np.float32)
    y = np.empty_like(x)
    kernel = kernels.Activation.configure("hard_swish", x, threads=threads)
    node = helper.make_node("HardSwish", ["x"], ["y"])
    return {
        "Tenon": partial(kernel.run, x, out=y),
        "ONNX Runtime": onnxruntime_call(node, [], x, y, threads),
        "PyTorch": partial(
            torch.ops.aten.hardswish.out, torch.from_numpy(x), out=torch.from_numpy(y)
        ),
    }, y


def resize_calls(
    dtype: Any,
    channels_last: bool,
    shape: tuple[int, int, int],
    size: tuple[int, int],
    threads: int,
) -> tuple[dict[str, Call], Array]:
    import cv2
    import torch

    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    planes = np.random.default_rng(0).uniform(0, 255, (1, *shape)).astype(dtype)
    x = np.ascontiguousarray(planes.transpose(order))
    y = np.empty([(1, shape[0], *size)[axis] for axis in order], dtype)
    planar_x, planar_y = (array.transpose(np.argsort(order)) for array in (x, y))
    images = [(x[0], y[0])] if channels_last else list(zip(x[0], y[0], strict=True))

    def opencv() -> None:
        for source, result in images:
            cv2.resize(source, size[::-1], result, interpolation=cv2.INTER_LINEAR)

    kernel = kernels.Resize.configure(planar_x, out=planar_y, threads=threads)
    node = helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], mode="linear")
    sizes = numpy_helper.from_array(np.array(y.shape), "sizes")
    upsample = torch.ops.aten.upsample_bilinear2d.out
    return {
        "Tenon": partial(kernel.run, planar_x, out=planar_y),
        "ONNX Runtime": onnxruntime_call(node, [sizes], x, y, threads),
        "PyTorch": partial(
            upsample, torch.from_numpy(planar_x), size, False, out=torch.from_numpy(planar_y)
        ),
        "OpenCV": opencv,
    }, y


def check_agreement(calls: Mapping[str, Call], y: Array) -> None:
    """The peers find positions in float32, and weigh bytes in fixed point."""
    results = {}
    for name, call in calls.items():
        y.fill(0)
        call()
        results[name] = y.astype(np.float64)
    tolerance = 2 if y.dtype == np.uint8 else 2e-4 * np.abs(results["Tenon"]).max()
    for name, result in results.items():
        np.testing.assert_allclose(result, results["Tenon"], rtol=0, atol=tolerance, err_msg=name)


def peers(threads: int) -> None:
    import cv2
    import torch

    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    cases = {
        f"hard-swish, {math.prod(shape):,} floats": partial(hard_swish_calls, shape)
        for shape in HARD_SWISH_SHAPES
    }
    for dtype, last, (channels, height, width), size in RESIZES:
        layout = f"{np.dtype(dtype)}, {channels} {'channels' if last else 'planes'}"
        title = f"resize, {layout}, {height}x{width} to {size[0]}x{size[1]}"
        cases[title] = partial(resize_calls, dtype, last, (channels, height, width), size)

    names = ["Tenon", "ONNX Runtime", "PyTorch", "OpenCV"]
    rows = []
    for title, prepare in cases.items():
        calls, y = prepare(threads)
        check_agreement(calls, y)
        seconds = race(calls, rounds=5, turn=Turn(seconds=0.02, rest=0.06 if threads > 1 else 0))
        cells = [f"{seconds[name] * 1e6:.1f}" if name in seconds else "" for name in names]
        best_peer = min(time for name, time in seconds.items() if name != "Tenon")
        rows.append([title, *cells, f"{best_peer / seconds['Tenon']:.2f}"])
    header = [f"microseconds, {threads} thread{'s' * (threads > 1)}", *names, "best peer / Tenon"]
    print(markdown(header, rows), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["bandwidth", "peers"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--types", nargs="+", choices=list(TYPES), default=list(TYPES))
    # The C library streams a copy past the caches only from some size on, and is then far faster.
    parser.add_argument("--mebibytes", type=int, default=256, help="of each large tensor")
    arguments = parser.parse_args()
    if arguments.only != "peers":
        bandwidth(arguments.threads, arguments.types, arguments.mebibytes)
    if arguments.only != "bandwidth":
        peers(arguments.threads)


if __name__ == "__main__":
    main()
