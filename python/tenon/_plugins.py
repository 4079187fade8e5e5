"""The paths of plugins, as the extension takes them."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from tenon._errors import InvalidError

Plugins: TypeAlias = Iterable[str | os.PathLike[str]]


def encode_paths(plugins: Plugins) -> list[bytes]:
    if isinstance(plugins, str | bytes) or not isinstance(plugins, Iterable):
        raise InvalidError(f"plugins must be a list of paths, not {plugins!r}")
    paths = []
    for plugin in plugins:
        if not isinstance(plugin, str | os.PathLike) or b"\0" in os.fsencode(plugin):
            raise InvalidError(f"a plugin must be the path of a shared library, not {plugin!r}")
        paths.append(os.fsencode(plugin))
    return paths
