"""PyTorch and TensorRT, each replayed from a CUDA graph."""

import copy
import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch._inductor import config as inductor
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from bench.gpu.rows import FOLDER

# Queues a run on the current stream, and gives the tensor that it writes.
Launch = Callable[[], Tensor]


@contextmanager
def gpu_alone() -> Iterator[None]:
    """Rows are prepared side by side, but a peer that times candidates must not be disturbed."""
    with (FOLDER / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # Unlike `flock`, it cannot wait for its own process.
        yield


def configure() -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    inductor.freezing = True
    # A process for each core, in each row at once, would only slow the start.
    inductor.compile_threads = 4
    autotuner: Any = CachingAutotuner
    autotuner.benchmark_all_configs = gpu_alone()(autotuner.benchmark_all_configs)
    # Loads the libraries, which takes seconds and need not hold up the other rows.
    for dtype in (torch.float32, torch.float16):
        ones = torch.ones(1, 8, 3, 3, dtype=dtype).cuda()
        nn.functional.conv2d(ones, ones)


def _replayed(launch: Launch) -> Launch:
    with gpu_alone():
        for _ in range(2):
            launch()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = launch()

    def replay(_keeps_weights_alive: Launch = launch) -> Tensor:
        graph.replay()
        return output

    return replay


def pytorch_fp32(module: nn.Module, images: Tensor) -> Launch:
    module = copy.deepcopy(module).cuda()
    return _replayed(lambda: module(images))


def pytorch_half(module: nn.Module, images: Tensor, compiled: bool) -> Launch:
    """Its input is already fp16 and channels last, and its output stays so."""
    layout: dict[str, Any] = {"dtype": torch.float16, "memory_format": torch.channels_last}
    function: Callable[[Tensor], Tensor] = copy.deepcopy(module).cuda().to(**layout)
    images = images.to(**layout)
    if compiled:
        with gpu_alone():
            function(images)  # cuDNN chooses its kernels, and a detector makes its anchor grid.
        function = torch.compile(function)
        function(images)
    return _replayed(lambda: function(images))


def tensorrt_half(path: Path, images: Tensor) -> Launch:
    import tensorrt

    logger = tensorrt.Logger(tensorrt.Logger.ERROR)
    builder = tensorrt.Builder(logger)
    network = builder.create_network()
    parser = tensorrt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(path)):
        raise RuntimeError(str(parser.get_error(0)))
    settings = builder.create_builder_config()
    settings.set_flag(tensorrt.BuilderFlag.FP16)
    shape = tuple(images.shape)
    profile = builder.create_optimization_profile()
    profile.set_shape("image", shape, shape, shape)
    settings.add_optimization_profile(profile)
    with gpu_alone():
        plan = builder.build_serialized_network(network, settings)
    context = tensorrt.Runtime(logger).deserialize_cuda_engine(plan).create_execution_context()
    context.set_input_shape("image", shape)
    output = images.new_empty(tuple(context.get_tensor_shape("output")))

    def launch() -> Tensor:
        context.set_tensor_address("image", images.data_ptr())
        context.set_tensor_address("output", output.data_ptr())
        context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
        return output

    return _replayed(launch)
