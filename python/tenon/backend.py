"""ONNX's backend interface, on Tenon. It needs the `onnx` package.

>>> outputs = tenon.backend.prepare(onnx.load("model.onnx")).run([array])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend import base

import tenon
from tenon import _core
from tenon._arrays import Array

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):
    """A model, ready to run."""

    def __init__(self, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> None:
        """`options` are those of `tenon.load`."""
        graph = model.graph
        self._inputs_in_bfloat16 = _in_bfloat16(graph.input) - {x.name for x in graph.initializer}
        self._outputs = [output.name for output in graph.output]
        self._carriers: dict[str, str] = {}
        if self._inputs_in_bfloat16 or _in_bfloat16(graph.output):
            model = self._with_float32_ports(model)
        self.engine = tenon.load(model.SerializeToString(), device.lower(), **options)
        self._results = base.namedtupledict("Outputs", self._outputs)

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """Takes arrays in the model's order, by name, or one bare; `options` are `Engine.run`'s.

        The outputs can be indexed by position or by name.
        """
        names = [info.name for info in self.engine.inputs]
        if isinstance(inputs, Mapping):
            feeds = {self._carrier_of_input(name): value for name, value in inputs.items()}
        else:
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise tenon.InvalidError(f"the model has {len(names)} inputs, not {len(values)}")
            feeds = dict(zip(names, values, strict=True))
        carriers = self._carriers.values()
        arrays = {
            name: _as_array(value).astype(np.float32) if name in carriers else _as_array(value)
            for name, value in feeds.items()
        }
        results = self.engine.run(arrays, **options)
        return self._results(*(self._output(name, results) for name in self._outputs))

    def _carrier_of_input(self, name: str) -> str:
        return self._carriers.get(name, name)

    def _output(self, name: str, results: Mapping[str, Any]) -> Any:
        if name not in self._carriers:
            return results[name]
        bfloat16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
        return results[self._carriers[name]].astype(bfloat16)

    def _with_float32_ports(self, original: onnx.ModelProto) -> onnx.ModelProto:
        """NumPy has no bfloat16 of its own, so such values travel as float32, which is exact."""
        model = onnx.ModelProto()
        model.CopyFrom(original)
        graph = model.graph
        for port in graph.input:
            if port.name in self._inputs_in_bfloat16:
                name, carrier = self._carry(port)
                graph.node.append(
                    helper.make_node("Cast", [carrier], [name], to=TensorProto.BFLOAT16)
                )
        for port in graph.output:
            if _in_bfloat16([port]):
                is_new = port.name not in self._carriers
                name, carrier = self._carry(port)
                if is_new:
                    graph.node.append(
                        helper.make_node("Cast", [name], [carrier], to=TensorProto.FLOAT)
                    )
        return model

    def _carry(self, port: onnx.ValueInfoProto) -> tuple[str, str]:
        name = port.name
        port.name = self._carriers[name] = f"{name} (as float32)"
        port.type.tensor_type.elem_type = TensorProto.FLOAT
        return name, port.name


class Backend(base.Backend):
    """Devices are named as in ONNX: "CPU", "CUDA" or "CUDA:1"."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> BackendRep:
        return BackendRep(model, device, **options)

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
        try:
            cls.prepare(model, device, **options)
        except tenon.UnsupportedError:
            return False
        return True

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """The option `opset_version` is by default the one that last changed the operator."""
        version = options.pop("opset_version", None) or _last_change(node)
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        feeds = {name: _as_array(value) for name, value in given.items()}
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        model = helper.make_model(
            helper.make_graph([node], node.op_type, ports, outputs),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        typed = onnx.shape_inference.infer_shapes(model)
        return cls.prepare(typed, device, **options).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        kind, _, index = device.partition(":")
        return kind == "CPU" or (kind == "CUDA" and not _core.why_no_gpu(int(index or 0)))


def _last_change(node: onnx.NodeProto) -> int:
    if node.domain or not onnx.defs.has(node.op_type):
        return 1
    oldest_that_tenon_reads = 7
    return max(onnx.defs.get_schema(node.op_type).since_version, oldest_that_tenon_reads)


def _in_bfloat16(ports: Sequence[onnx.ValueInfoProto]) -> set[str]:
    return {port.name for port in ports if port.type.tensor_type.elem_type == TensorProto.BFLOAT16}


def _as_array(value: Any) -> Array:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
