"""Checks of the caller's plain arguments, which give them as the extension takes them."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tenon._errors import InvalidError

if TYPE_CHECKING:
    from tenon._engine import TensorInfo

Plugins: TypeAlias = Iterable[str | os.PathLike[str]]
Progress: TypeAlias = Callable[[int, int], object]

_Value = TypeVar("_Value")
_Converted = TypeVar("_Converted")
_LARGEST_INT = 2**31 - 1


def encode_path(path: object, role: str = "a path") -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise InvalidError(f"{role} must be a str or a Path, not {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidError(f"{role} has a null character")
    return encoded


def encode_plugins(plugins: Plugins) -> list[bytes]:
    if isinstance(plugins, str | bytes) or not isinstance(plugins, Iterable):
        raise InvalidError(f"plugins must be a list of paths, not {plugins!r}")
    return [encode_path(plugin, "a plugin's path") for plugin in plugins]


def as_count(name: str, value: object) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= _LARGEST_INT:
        raise InvalidError(f"{name} must be a positive 32-bit integer, not {value!r}")
    return int(value)


def thread_count(threads: int | None) -> int:
    return 0 if threads is None else as_count("threads", threads)


def as_optional_number(name: str, value: object) -> float | None:
    if value is not None and not isinstance(value, Real):
        raise InvalidError(f"{name} must be a number, not {value!r}")
    return None if value is None else float(value)


def as_progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise InvalidError(f"progress must be a function of (done, all), not {progress!r}")
    return progress


def as_metadata(metadata: object) -> dict[str, str]:
    if not isinstance(metadata, Mapping):
        raise InvalidError(f"metadata must be a dict of str to str, not {type(metadata).__name__}")
    for key, value in metadata.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise InvalidError(
                f"metadata must map str to str, but {key!r} maps to {type(value).__name__}; "
                "json.dumps makes text of other values"
            )
    return dict(metadata)


def as_shape(name: str, shape: object) -> list[int]:
    if isinstance(shape, Sequence) and all(
        isinstance(size, Integral) and 0 <= int(size) < 2**63 for size in shape
    ):
        return [int(size) for size in shape]
    raise InvalidError(f"the shape of input {name!r} must be a sequence of sizes, not {shape!r}")


def by_name(
    given: Mapping[str, _Value] | _Value,
    infos: "list[TensorInfo]",
    role: str,
    convert: Callable[[str, Any], _Converted],
) -> dict[str, _Converted]:
    """A value for each port. One that is given bare is for the only port among `infos`."""
    if isinstance(given, Mapping):
        return {name: convert(name, value) for name, value in given.items()}
    if len(infos) != 1:
        names = [info.name for info in infos]
        raise InvalidError(f"the model has {len(infos)} {role}s, so pass a dict with keys {names}")
    return {infos[0].name: convert(infos[0].name, given)}
