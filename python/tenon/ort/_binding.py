"""Inputs and outputs that stay where they are from run to run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tenon._arrays import Array
from tenon._errors import InvalidError
from tenon.ort._value import OrtValue, is_gpu


class IOBinding:
    """For `InferenceSession.run_with_iobinding`. Bound memory is read and written in place."""

    def __init__(self, session: object) -> None:
        self._inputs: dict[str, OrtValue] = {}
        # A buffer, or the device on which each run is to leave a new value.
        self._outputs: dict[str, OrtValue | tuple[str, int]] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = OrtValue(np.asarray(arr_on_cpu))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self._inputs[name] = OrtValue._at(buffer_ptr, element_type, shape, device_type, device_id)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = self._results[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is None:
            is_gpu(device_type)
            self._outputs[name] = (device_type, device_id)
            self._results.pop(name, None)
        elif element_type is None or shape is None:
            raise InvalidError("a buffer_ptr needs an element_type and a shape")
        else:
            buffer = OrtValue._at(buffer_ptr, element_type, shape, device_type, device_id)
            self.bind_ortvalue_output(name, buffer)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        if missing := [name for name in self._outputs if name not in self._results]:
            raise InvalidError(f"the outputs {missing} have no values until a run")
        return [self._results[name] for name in self._outputs]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [np.array(value) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Does nothing: binding copies nothing, so there is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Does nothing: a run returns when its outputs are complete."""

    def _buffers(self) -> dict[str, Any]:
        bound = self._outputs.items()
        return {name: value._array for name, value in bound if isinstance(value, OrtValue)}

    def _keep(self, outputs: Mapping[str, Any]) -> None:
        for name, place in self._outputs.items():
            value = OrtValue(outputs[name])
            value._wait()
            if isinstance(place, tuple):
                is_there = value.device_name() == place[0]
                moved = value if is_there else OrtValue.ortvalue_from_numpy(value.numpy(), *place)
                self._results[name] = moved
