"""The options of sessions and runs. Most tune ONNX Runtime's own machinery, and change nothing."""

import os
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from tenon._errors import InvalidError, UnsupportedError


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise InvalidError(f"there is no configuration entry {key!r}")
    return entries[key]


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    """Tenon honours `intra_op_num_threads`, `optimized_model_filepath` and plugin libraries."""

    intra_op_num_threads: int = 0
    optimized_model_filepath: str | os.PathLike[str] = ""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False)
    _plugins: list[str | os.PathLike[str]] = field(default_factory=list, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """The session reports this size, and still runs on any other."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Does nothing: every size gets a plan of its own."""

    def register_custom_ops_library(self, path: str | os.PathLike[str]) -> None:
        """The library must be a Tenon plugin."""
        self._plugins.append(path)

    def add_initializer(self, *arguments: object) -> NoReturn:
        raise UnsupportedError(
            "Tenon takes weights only from the model and its external data; put them there"
        )

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer


@dataclass(slots=True, kw_only=True)
class RunOptions:
    """With `terminate`, a run fails before it starts. One that has started goes on."""

    terminate: bool = False

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        raise UnsupportedError("Tenon has no LoRA adapters; merge the adapter into the model")
