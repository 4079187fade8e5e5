"""`InferenceSession`, on an `Engine`."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tenon
from tenon._errors import Error, InvalidError
from tenon._writing import check_destination, replacing
from tenon.ort import _providers
from tenon.ort._binding import IOBinding
from tenon.ort._feeds import as_inputs
from tenon.ort._options import RunOptions, SessionOptions
from tenon.ort._types import type_name
from tenon.ort._value import OrtValue


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A `str` in its shape is a free size."""

    name: str
    type: str
    shape: list[int | str]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    domain: str
    version: int
    description: str
    graph_name: str
    graph_description: str
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """A model, ready to run. Any number of threads may use it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **hints: object,
    ) -> None:
        self._model = path_or_bytes
        self._options = options = copy.deepcopy(sess_options) or SessionOptions()
        self._load(_providers.choose(providers, provider_options))
        if options.optimized_model_filepath:
            self._export(Path(options.optimized_model_filepath))
        if options.enable_profiling:
            warnings.warn("tenon.ort writes no profile; use `tenon profile --trace`", stacklevel=2)

    @property
    def engine(self) -> tenon.Engine:
        """The way to Tenon's own API."""
        return self._engine

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all in the model's order, as NumPy arrays."""
        if run_options is None and input_feed.keys() == self._plain_names:
            for value in input_feed.values():
                if type(value) is not np.ndarray:
                    break
            else:
                return self._select(self._engine.run(input_feed), output_names)
        outputs = self._select(self._run(input_feed, None, run_options), output_names)
        return [np.asarray(each) for each in outputs]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` on another thread; `error` may be empty."""

        def work() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:  # The caller may be waiting for the callback.
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding._outputs:
            raise InvalidError("bind at least one output")
        self._check_outputs(iobinding._outputs)
        iobinding._keep(self._run(iobinding._inputs, iobinding._buffers(), run_options))

    def get_inputs(self) -> list[NodeArg]:
        return self._describe(self._engine.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return self._describe(self._engine.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """There are none: weights are constants."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(*self._engine._core.provenance(), self._engine.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        options = {self._provider.name: dict(self._provider.options)}
        options.setdefault(_providers.CPU, {})
        return options

    def set_providers(
        self,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Loads the model again."""
        self._load(_providers.choose(providers, provider_options))

    def disable_fallback(self) -> None:
        """Does nothing: a run that fails is never tried again on another device."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """The name of the profile's file, of which there is none."""
        return ""

    def _load(self, provider: _providers.Provider) -> None:
        threads = self._options.intra_op_num_threads
        self._engine = tenon.load(
            self._model,
            provider.device,
            provider.precision,
            threads if threads > 0 else None,
            self._options._plugins,
        )
        self._provider = provider
        # A feed of arrays by just these names needs no care, which would double a small run's time.
        inputs = self._engine.inputs
        has_scalar = not all(info.shape for info in inputs)
        self._plain_names: object = None if has_scalar else {info.name for info in inputs}

    def _export(self, path: Path) -> None:
        """It replaces a file of any name, since programs write theirs at every start."""
        check_destination(path, [] if isinstance(self._model, bytes) else [self._model])
        with replacing(path, ".onnx") as draft:
            tenon.export(self._engine, draft)

    def _describe(self, infos: list[tenon.TensorInfo]) -> list[NodeArg]:
        def size(dim: int | str) -> int | str:
            return self._options._sizes.get(dim, dim) if isinstance(dim, str) else dim

        return [NodeArg(i.name, type_name(i.dtype), list(map(size, i.shape))) for i in infos]

    def _run(
        self, feed: Mapping[str, Any], out: dict[str, Any] | None, options: RunOptions | None
    ) -> dict[str, Any]:
        if options is not None and options.terminate:
            raise Error("the run was stopped by RunOptions.terminate")
        inputs = as_inputs(feed, self._engine.inputs)
        return self._engine.run(inputs, out, self._provider.stream)

    def _select(self, outputs: dict[str, Any], names: Sequence[str] | None) -> list[Any]:
        if names is None or len(names) == 0:
            return list(outputs.values())
        try:
            return [outputs[name] for name in names]
        except KeyError:
            self._check_outputs(names)
            raise

    def _check_outputs(self, names: Iterable[str]) -> None:
        known = [info.name for info in self._engine.outputs]
        for name in names:
            if name not in known:
                raise InvalidError(f"the model has no output {name!r}; it has {known}")
