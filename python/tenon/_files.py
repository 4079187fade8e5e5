"""What is in an engine file."""

import os
from dataclasses import dataclass

from tenon import _core
from tenon._arguments import encode_path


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
