"""What the kernels have in common."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tenon import _core
from tenon._errors import Error, InvalidError
from tenon.kernels._tensors import Description, Input, Output, Quantized, array_of


@dataclass(frozen=True)
class Status:
    """True if `configure` would succeed. Otherwise it has the message that would be raised."""

    error: str = ""

    def __bool__(self) -> bool:
        return not self.error


class Kernel:
    """It is made by `configure` and never changes, so any number of threads may run it."""

    def __init__(
        self,
        core: _core.Activation | _core.Resize,
        inputs: Sequence[Description],
        output: Description,
    ) -> None:
        self._core = core
        self._tensors = (*inputs, output)
        self._forms = [(t.dtype, t.shape, t._byte_strides()) for t in self._tensors]

    @property
    def output(self) -> Description:
        return self._tensors[-1]

    @property
    def window(self) -> range:
        """The whole of the work. Any slice of it is a window too."""
        return range(self._core.units())

    def run(self, *inputs: Input, out: Output, window: range | None = None) -> None:
        """Runs without the GIL, on arrays like those that it was configured for.

        A window runs on the calling thread alone. Windows that do not overlap may run at the same
        time, and give the bits that one run of the whole gives.
        """
        tensors = (*inputs, out)
        # Comparing whole descriptions takes longer than a small tensor does.
        forms = [(t.dtype, t.shape, t.strides) if type(t) is np.ndarray else None for t in tensors]
        arrays: list[Any] = [*tensors] if forms == self._forms else self._checked(tensors)
        buffer = arrays.pop()
        if not buffer.flags.writeable:
            raise InvalidError("the output must be writable")
        self._core.run(arrays, buffer, None if window is None else _bounds(window))

    def _checked(self, tensors: Sequence[Input]) -> list[Any]:
        count = len(self._tensors) - 1
        if len(tensors) != count + 1:
            raise InvalidError(
                f"the kernel was configured for {count} inputs, but was given {len(tensors) - 1}"
            )
        out = tensors[-1]
        if not isinstance(out.array if isinstance(out, Quantized) else out, np.ndarray):
            raise InvalidError(f"the output must be a NumPy array, not {type(out).__name__}")
        for index, (wanted, tensor) in enumerate(zip(self._tensors, tensors, strict=True)):
            wanted._check(tensor, f"input {index}" if index < count else "the output")
        return [array_of(tensor) for tensor in tensors]

    def _run_once(self, inputs: Sequence[Input], out: Output | None) -> Output:
        if out is None:
            out = self.output._allocate()
            if isinstance(inputs[0], Quantized):
                out = Quantized(out, self.output.scale, self.output.zero_point)
        self.run(*inputs, out=out)
        return out


def status_of(validate: Callable[[], str]) -> Status:
    try:
        return Status(validate())
    except Error as error:
        return Status(str(error))


def number_of(choice: object, choices: Sequence[str], name: str) -> int:
    if not isinstance(choice, str) or choice not in choices:
        raise InvalidError(f"the {name} is {choice!r}, but must be one of: {', '.join(choices)}")
    return choices.index(choice)


def real_number(value: object, name: str) -> float:
    with contextlib.suppress(OverflowError):
        if isinstance(value, Real):
            return float(value)
    raise InvalidError(f"{name} must be a number that fits a float, not {value!r}")


def _bounds(window: range) -> tuple[int, int]:
    if not isinstance(window, range) or window.step != 1:
        raise InvalidError(f"a window must be a range with a step of 1, not {window!r}")
    if max(abs(window.start), abs(window.stop)) >= 2**63:
        raise InvalidError(f"the window {window} is not within the work")
    return window.start, window.stop
