"""Makes compiled files self-contained, and unable to meet another copy of what they bring.

New names for the files of libraries would not do: the loader matches symbols by their own names,
with whatever a package such as PyTorch has made global, and it merges C++'s "unique" symbols across
the whole process. So the symbols get new names too.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

GLIBC = (2, 35)
"""The floor. glibc 2.34 would do, but its systems lack the libgcc_s of GCC 12."""

_NEWEST_VERSIONS = {"GLIBC": GLIBC, "GCC": (12, 0, 0)}
# A process has one of each of these. That includes the unwinder, in libgcc_s.
_SYSTEM = re.compile(r"(libc|libm|libdl|libpthread|librt|libgcc_s|ld-linux.*)\.so\.\d+")
_PUBLIC = re.compile("tenon|PyInit_")


def bundle(own: list[Path], folder: Path) -> list[Path]:
    """Copies what the `own` files need into `folder`, and gives the paths of the originals."""
    needed = {name: path for file in own for name, path in _dependencies(file).items()}
    system = [path for name, path in needed.items() if _SYSTEM.fullmatch(name)]
    foreign = {
        name: path
        for name, path in needed.items()
        if path not in system and name not in (file.name for file in own)
    }
    new_names = {name: name.replace("lib", "libtenon-", 1) for name in foreign}
    folder.mkdir()
    copies = [shutil.copyfile(path, folder / new_names[name]) for name, path in foreign.items()]

    files = own + copies
    private = {name for name in _symbols(files) - _symbols(system) if not _PUBLIC.search(name)}
    for file in files:
        # First, because strip can spoil a file that patchelf has rearranged.
        _run(tool("strip"), "--strip-unneeded", file)
        _check_versions(file)
        _rename_symbols(file, private)
        replaced = [word for pair in new_names.items() for word in ("--replace-needed", *pair)]
        _run("patchelf", *replaced, file)
        # An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH.
        paths = f"$ORIGIN:$ORIGIN/{os.path.relpath(folder, file.parent)}"
        _run("patchelf", "--force-rpath", "--set-rpath", paths, file)
        if file in copies:
            _run("patchelf", "--set-soname", file.name, file)
    return [path.resolve() for path in foreign.values()]


def _run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


@functools.cache
def tool(name: str) -> str:
    """The path of one of the toolchain's binutils, which a new machine lacks."""
    return _run("g++", f"-print-prog-name={name}").strip()


def _dependencies(file: Path) -> dict[str, Path]:
    listing = _run("ldd", file)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"{file.name} needs {', '.join(missing)}, which cannot be found")
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}


def _symbols(files: Iterable[Path], *kinds: str) -> set[str]:
    """By default those that are defined. The names of versions, of type A, do not count."""
    listing = _run(tool("nm"), "--dynamic", "--portability", *(kinds or ["--defined-only"]), *files)
    return set(re.findall(r"^([^@\s]+)\S* [^A\s] ", listing, re.MULTILINE))


def _rename_symbols(file: Path, private: set[str]) -> None:
    names = (_symbols([file]) | _symbols([file], "--undefined-only")) & private
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{name} tenon.{name}\n" for name in sorted(names))
        table.flush()
        if names:
            _run("patchelf", "--rename-dynamic-symbols", table.name, file)


def _check_versions(file: Path) -> None:
    listing = _run(tool("nm"), "--dynamic", "--undefined-only", file)
    for symbol, family, version in re.findall(r"(\S+)@(GLIBC|GCC)_([\d.]+)", listing):
        if tuple(map(int, version.split("."))) > _NEWEST_VERSIONS[family]:
            raise SystemExit(f"{file.name} needs {symbol} of {family} {version}, above the floor")
