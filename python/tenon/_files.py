"""Engine files: what is in one, and the arguments for making one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

from tenon import _core
from tenon._errors import InvalidError


@dataclass(frozen=True)
class SectionInfo:
    """One section of an engine file."""

    kind: str
    """One of "graph", "weights", "plugin_state", "pack_index", "pack", "kernels" and "choices"."""
    offset: int
    size: int
    made_for: str
    """For a cache, what it serves, such as "sm_90 half, build ...". Otherwise empty."""
    stale: bool
    """True for a cache that this build would ignore: on this machine's CPU, or on any GPU."""


@dataclass(frozen=True)
class EngineFileInfo:
    """The header of an engine file."""

    format_version: int
    release: str
    """The release of Tenon that wrote the file."""
    sections: list[SectionInfo]
    metadata: dict[str, str]


def read_engine_info(path: str | os.PathLike[str]) -> EngineFileInfo | None:
    """Reads only the header, so it is quick and needs no plugin. None if the file is no engine."""
    info = _core.read_engine_info(encode_path(path))
    if info is None:
        return None
    version, release, sections, metadata = info
    return EngineFileInfo(version, release, [SectionInfo(*each) for each in sections], metadata)


def encode_path(path: object) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise InvalidError(f"a path must be a str or a Path, not {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidError("the path has a null character")
    return encoded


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
