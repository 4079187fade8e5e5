from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import TypeIs

from tenon._arrays import Shared

_Arrays: TypeAlias = dict[str, NDArray[Any] | Shared]
_Info: TypeAlias = tuple[str, str, list[int | str]]
_Step: TypeAlias = tuple[str, list[str], list[str], str, float, float, float, float]
_Section: TypeAlias = tuple[str, int, int, str, bool]
_Source: TypeAlias = tuple[bytes, bool]
_Options: TypeAlias = tuple[str, str, int, list[Operator], list[bytes], dict[str, str]]
_Deviation: TypeAlias = tuple[str, str, str, float, int]
_Layer: TypeAlias = tuple[str, str, int, float, float | None]

version: str

class Engine:
    def inputs(self) -> list[_Info]: ...
    def outputs(self) -> list[_Info]: ...
    def provenance(self) -> tuple[str, str, int, str, str, str]: ...
    def release_memory(self) -> None: ...
    def threads(self) -> int: ...
    def instruction_set(self) -> str: ...
    def graph_text(self) -> str: ...
    def primitive_counts(self) -> dict[str, int]: ...

class Context:
    def __init__(self, engine: Engine, /) -> None: ...
    def run(
        self, inputs: _Arrays, out: _Arrays, stream: int | None, timeout: float | None, /
    ) -> dict[str, Any]: ...
    def profile(self, inputs: _Arrays, runs: int, /) -> list[_Step]: ...

class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def device(self) -> str: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...

class Traced:
    @staticmethod
    def integer(value: int, /) -> Traced: ...
    @staticmethod
    def real(value: float, /) -> Traced: ...
    @staticmethod
    def apply(operation: int, operands: list[Traced], /) -> Traced: ...
    def cast(self, dtype: str, /) -> Traced: ...
    def dtype(self) -> str: ...

class Operator:
    def __init__(
        self,
        domain: str,
        name: str,
        version: int,
        replaces: bool,
        function: Callable[[list[Traced], dict[str, Any]], Traced | str],
        /,
    ) -> None: ...

class Description:
    def __init__(
        self, dtype: str, shape: Sequence[int], strides: Sequence[int], scale: float, zero: int, /
    ) -> None: ...

class Function:
    @staticmethod
    def builtin(number: int, a: float | None, b: float | None, /) -> Function: ...
    @staticmethod
    def traced(operator: Operator, /) -> Function: ...

class ResizeOptions:
    def __init__(
        self,
        mode: int,
        coordinates: int,
        rounding: int,
        axes: tuple[int, int],
        cubic_coefficient: float,
        antialias: bool,
        /,
    ) -> None: ...

class _Kernel:
    def units(self) -> int: ...
    def run(
        self, inputs: list[NDArray[Any]], out: NDArray[Any], window: tuple[int, int] | None, /
    ) -> None: ...

class Activation(_Kernel):
    @staticmethod
    def validate(function: Function, inputs: list[Description], out: Description, /) -> str: ...
    @staticmethod
    def configure(
        function: Function, inputs: list[Description], out: Description, threads: int, /
    ) -> Activation: ...

class Resize(_Kernel):
    @staticmethod
    def validate(x: Description, out: Description, options: ResizeOptions, /) -> str: ...
    @staticmethod
    def configure(
        x: Description, out: Description, options: ResizeOptions, threads: int, /
    ) -> Resize: ...

def prepare(engine: Engine, shapes: dict[str, list[int]], /) -> None: ...
def tune(
    engine: Engine, shapes: dict[str, list[int]], progress: Callable[[int, int], object] | None, /
) -> None: ...
def save(engine: Engine, path: bytes, metadata: dict[str, str], /) -> None: ...
def metadata(engine: Engine, /) -> dict[str, str]: ...
def export_onnx(engine: Engine, path: bytes, host: str, precision: str, /) -> None: ...
def builtin_operators() -> list[tuple[str, str, int]]: ...
def to_mlir(engine: Engine, weights: bool, /) -> str: ...
def read_engine_info(path: bytes, /) -> tuple[int, str, list[_Section], dict[str, str]] | None: ...
def load(
    source: bytes,
    is_path: bool,
    device: str,
    precision: str,
    threads: int,
    operators: list[Operator],
    plugins: list[bytes],
    architecture: str,
    choices: bytes,
    pipeline: tuple[object, object],
    pins: dict[str, str],
    /,
) -> Engine: ...
def verify(
    model: _Source,
    inputs: dict[str, NDArray[Any]],
    options: _Options,
    tolerance: float | None,
    reference: _Source | None,
    /,
) -> tuple[float, list[_Deviation], list[_Deviation], _Deviation | None]: ...
def quantize(
    model: _Source,
    path: bytes,
    count: int,
    sample: Callable[[int], dict[str, NDArray[Any]]],
    options: _Options,
    max_error: float | None,
    progress: Callable[[int, int], object] | None,
    /,
) -> tuple[list[_Layer], float, float, int, int]: ...
def preprocessor(name: str, dtype: str, shape: Sequence[int | str], image: object, /) -> Engine: ...
def to_device(array: NDArray[Any], index: int, /) -> DeviceArray: ...
def device_array_at(address: int, dtype: str, shape: list[int], index: int, /) -> DeviceArray: ...
def device_array_of(shared: Shared, /) -> DeviceArray: ...
def address_of(array: DeviceArray, /) -> int: ...
def wait_for(array: DeviceArray, /) -> None: ...
def is_on_gpu(value: object, /) -> TypeIs[Shared]: ...
def look_for_nvrtc_in(folders: list[bytes], /) -> None: ...
def why_no_gpu(index: int, /) -> str: ...
def pointwise_source(
    function: Operator, cases: list[tuple[list[str], dict[str, Any]]], defaults: dict[str, Any], /
) -> str: ...
def check_operator(
    plugins: list[bytes],
    check: object,
    attributes: dict[str, object],
    reference: Callable[[list[NDArray[Any]]], list[NDArray[Any]]],
    trials: int,
    seed: int,
    device: str,
    /,
) -> tuple[list[str], list[str], list[str]]: ...
