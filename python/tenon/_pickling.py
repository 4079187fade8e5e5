"""An engine as plain data, which another process or machine can open."""

import os
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tenon._errors import Error

if TYPE_CHECKING:
    from tenon._engine import Engine


@dataclass(frozen=True)
class Settings:
    """What an engine was loaded with, and its file does not hold."""

    device: str = "cpu"
    precision: str = "fp32"
    threads: int | None = None
    plugins: tuple[Path, ...] = ()
    architecture: str | None = None


@dataclass(frozen=True, repr=False)
class Frozen:
    """The engine file, which has the pointwise operators, and the bytes of each plugin."""

    contents: bytes
    libraries: tuple[bytes, ...]
    settings: Settings

    @staticmethod
    def of(engine: "Engine") -> "Frozen":
        settings = engine._settings
        try:
            libraries = tuple(path.read_bytes() for path in settings.plugins)
            with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
                path = Path(folder, "engine.tenon")
                engine.save(path)
                return Frozen(path.read_bytes(), libraries, settings)
        except OSError as error:
            raise Error(f"cannot pickle the engine: {error}") from error


def thaw(frozen: Frozen) -> "Engine":
    from tenon._engine import load

    settings = frozen.settings
    folder = tempfile.TemporaryDirectory(prefix="tenon-") if frozen.libraries else None
    plugins = []
    for index, (path, library) in enumerate(zip(settings.plugins, frozen.libraries, strict=True)):
        # In its own place, a plugin also finds the libraries that lie beside it.
        if folder and not (os.access(path, os.R_OK) and path.read_bytes() == library):
            path = Path(folder.name, f"{index}-{path.name}")
            path.write_bytes(library)
        plugins.append(path)
    engine = load(
        frozen.contents,
        settings.device,
        settings.precision,
        settings.threads,
        plugins,
        architecture=settings.architecture,
    )
    if folder:
        # The copies last as long as the engine, so that it can be pickled again.
        weakref.finalize(engine, folder.cleanup)
    return engine
