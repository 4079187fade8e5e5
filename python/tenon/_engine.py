"""Loading and running models."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tenon import _core
from tenon._arguments import (
    Plugins,
    Progress,
    as_count,
    as_metadata,
    as_progress,
    as_shape,
    by_name,
    encode_path,
)
from tenon._arrays import Array, Shared, as_buffer, as_input
from tenon._errors import InvalidError, UnsupportedError
from tenon._gpu import as_stream
from tenon._options import Model, Pins, encode_model, make_options
from tenon._pickling import Frozen, Settings, thaw
from tenon._pipeline import Detections, ImageInput, TopClasses
from tenon._pointwise import Tracing


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a model. A `str` in its shape is a symbol or an expression of them."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}[{', '.join(map(str, self.shape))}]"


@dataclass(frozen=True)
class ProfiledStep:
    """One step of a run."""

    kernel: str
    nodes: list[str]
    """The names of the ONNX nodes whose work this step does."""
    operators: list[str]
    """Their operators, in the same order."""
    detail: str
    """The shapes of the main input and the output."""
    flops: float
    bytes: float
    floor_seconds: float
    """The least time in which this hardware could do that arithmetic and move those bytes."""
    seconds: float
    """The median over the runs."""


class Engine:
    """A model, ready to run. It is made by `load`, and any number of threads may use it at once."""

    def __init__(self, core: _core.Engine, settings: Settings | None = None) -> None:
        self._core = core
        self._settings = settings or Settings()
        self._inputs = [_tensor_info(*info) for info in core.inputs()]
        self._outputs = [_tensor_info(*info) for info in core.outputs()]
        # A call borrows one, so there are as many as there have been calls at the same time.
        self._idle_contexts: list[_core.Context] = []

    @property
    def inputs(self) -> list[TensorInfo]:
        """In the model's order."""
        return list(self._inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        """In the model's order."""
        return list(self._outputs)

    @property
    def threads(self) -> int:
        return self._core.threads()

    @property
    def instruction_set(self) -> str:
        """What the kernels use, such as "AVX2" or "sm_90"."""
        return self._core.instruction_set()

    @property
    def metadata(self) -> dict[str, str]:
        """That of the engine file, or the `metadata_props` of the ONNX model."""
        return _core.metadata(self._core)

    def graph_text(self) -> str:
        """The optimised graph, one line per node."""
        return self._core.graph_text()

    def primitive_counts(self) -> dict[str, int]:
        """The number of nodes of each primitive in the optimised graph and its branches."""
        return self._core.primitive_counts()

    def run(
        self,
        inputs: Mapping[str, ArrayLike | Shared] | ArrayLike | Shared,
        out: Mapping[str, Array | Shared] | Array | Shared | None = None,
        stream: object = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Runs the model, without the GIL, and returns every output by name, in the model's order.

        Outputs are NumPy arrays. If an input is on the GPU they are `DeviceArray`s instead, and the
        call may return as soon as the work is queued.

        Args:
            inputs: Arrays by name, of the model's types. A lone input may be passed bare.
                C-contiguous arrays are not copied. Tensors on the GPU must be C-contiguous.
            out: Arrays to write some or all outputs into, by name or bare. They must be
                C-contiguous and of the outputs' types and shapes. They may overlap inputs.
            stream: The CUDA stream for a run on tensors on the GPU. By default, the current one of
                the library that the first of them comes from.
            timeout: Seconds after which a run raises `Error`. Like Ctrl-C, it takes effect between
                the turns of a loop, and at other places where the path or a shape depends on data.
        """
        if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
            raise InvalidError(f"timeout must be a positive number of seconds, not {timeout!r}")
        sources = by_name(inputs, self._inputs, "input", as_input)
        buffers = {} if out is None else by_name(out, self._outputs, "output", as_buffer)
        context = self._borrow_context()
        try:
            handle = None if stream is None else as_stream(stream)
            return context.run(sources, buffers, handle, timeout)
        finally:
            self._idle_contexts.append(context)

    def profile(
        self, inputs: Mapping[str, ArrayLike | Shared] | ArrayLike | Shared, runs: int = 10
    ) -> list[ProfiledStep]:
        """Runs once to warm up, then `runs` times with a clock around each step."""
        sources = by_name(inputs, self._inputs, "input", as_input)
        context = self._borrow_context()
        try:
            return [
                ProfiledStep(*step) for step in context.profile(sources, as_count("runs", runs))
            ]
        finally:
            self._idle_contexts.append(context)

    def prepare(self, shapes: Mapping[str, Sequence[int]] | Sequence[int]) -> None:
        """Plans for inputs of these shapes and packs their weights, as a first run would.

        Inputs of a fixed shape may be left out, and a lone input's shape may be passed bare.
        """
        _core.prepare(self._core, by_name(shapes, self._inputs, "input", as_shape))

    def tune(
        self,
        shapes: Mapping[str, Sequence[int]] | Sequence[int] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Times candidate kernels for inputs of these shapes on the GPU, and keeps the fastest.

        Args:
            shapes: As for `prepare`. A model of fixed shapes needs none.
            progress: Called with how many of all parts are done; "all" is an estimate that may
                grow. An exception from it stops the tuning, as does Ctrl-C, and leaves the engine
                usable.
        """
        named = {} if shapes is None else by_name(shapes, self._inputs, "input", as_shape)
        _core.tune(self._core, named, as_progress(progress))

    def save(self, path: str | os.PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Writes an engine file, atomically.

        It holds the packed weights and GPU kernels of all that has been run or prepared, and of all
        whose shapes are fixed. Without `metadata`, it keeps this engine's.
        """
        entries = self.metadata if metadata is None else as_metadata(metadata)
        _core.save(self._core, encode_path(path), entries)

    def release_memory(self) -> None:
        """Gives back the memory of plans, packs and finished runs. Later runs plan again."""
        self._idle_contexts.clear()
        self._core.release_memory()

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, infos)) for infos in (self._inputs, self._outputs))
        return f"<tenon.Engine ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return thaw, (Frozen.of(self),)

    def __copy__(self) -> "Engine":
        return self

    def __deepcopy__(self, memo: object) -> "Engine":
        return self

    def _borrow_context(self) -> _core.Context:
        try:
            return self._idle_contexts.pop()
        except IndexError:
            return _core.Context(self._core)


def load(
    model: Model,
    device: str = "cpu",
    precision: str = "fp32",
    threads: int | None = None,
    plugins: Plugins = (),
    *,
    architecture: str | None = None,
    choices: str | os.PathLike[str] | None = None,
    image: ImageInput | None = None,
    answer: TopClasses | Detections | None = None,
    pins: Pins | None = None,
) -> Engine:
    """Opens an engine file or a graph in MLIR, or reads and optimises an ONNX or Paddle model.

    Args:
        model: A path, or the bytes of an engine or of a model that has no external data.
        device: "cpu", "cuda" or "cuda:N"; experimentally, "tensorrt" or "tensorrt:N".
        precision: "fp32" or "half"; on a GPU also "tf32".
        threads: By default, the cores that this process may really use.
        plugins: Shared libraries of operators to open for this engine.
        architecture: Such as "sm_90", to compile for with no GPU present. Such an engine can be
            prepared and saved, but not run.
        choices: A file of tuned choices of GPU kernels. It is read if it exists, and `tune`
            updates it.
        image: Makes the engine take uint8 images of any size.
        answer: Makes it give the best classes or boxes in place of the network's outputs.
        pins: Nodes that compute in float32 in any case, such as {"/head/*": "fp32"}.
    """
    source = encode_model(model)
    with Tracing() as tracing:
        options = make_options(
            tracing,
            device,
            precision,
            threads,
            plugins,
            pins,
            architecture=architecture,
            choices=choices,
            image=image,
            answer=answer,
        )
        core = _core.load(source, options)
    libraries = tuple(Path(os.fsdecode(path)).absolute() for path in options.plugins)
    return Engine(
        core,
        Settings(
            options.device, options.precision, options.threads or None, libraries, architecture
        ),
    )


def preprocessor(info: TensorInfo, image: ImageInput) -> Engine:
    """An engine that only takes the steps of `image`, and gives the tensor for such an input."""
    return Engine(_core.preprocessor(info.name, info.dtype.name, info.shape, image))


def _tensor_info(name: str, dtype: str, shape: list[int | str]) -> TensorInfo:
    if dtype == "bfloat16":
        raise UnsupportedError(f"{name!r} is bfloat16, which NumPy lacks; cast it in the model")
    return TensorInfo(name, np.dtype(dtype), tuple(shape))
