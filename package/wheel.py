"""Makes a self-contained wheel from a finished build. `make wheel` runs this."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from scikit_build_core.build import build_wheel

from package import libraries

# Their code is compiled in, so no library stands for them.
_HEADER_PACKAGES = ("dlpack", "flatbuffers", "nanobind", "xxhash")


def _add_licences(bundled: list[Path], folder: Path) -> None:
    """Those of the conda packages that the wheel has code of."""
    prefix = Path(sys.prefix).resolve()
    lines = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name in _HEADER_PACKAGES or {prefix / file for file in package["files"]} & set(bundled):
            lines.append(f"{name} {package['version']}: {package['license']}\n")
            texts = Path(package["extracted_package_dir"], "info", "licenses")
            installed = (prefix / file for file in package["files"] if "share/licenses/" in file)
            for source in filter(Path.is_dir, (texts, *(file.parent for file in installed))):
                shutil.copytree(source, folder / name, dirs_exist_ok=True)
    (folder / "BUNDLED.txt").write_text("".join(lines))


def _set_tag(root: Path, description: Path) -> None:
    (extension,) = root.glob("tenon/_core.cpython-*.so")
    abi = "cp" + extension.name.split("-")[1]
    system = "manylinux_{}_{}_{}".format(*libraries.GLIBC, platform.machine())
    text = description.read_text().replace("Root-Is-Purelib: true", "Root-Is-Purelib: false")
    description.write_text(re.sub("Tag: .*", f"Tag: {abi.rstrip('dt')}-{abi}-{system}", text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="CMake's build folder")
    parser.add_argument("destination", type=Path, help="the folder for the wheel")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        # The Python files and the metadata, from pyproject.toml.
        root = Path(scratch, "root")
        with zipfile.ZipFile(Path(scratch, build_wheel(scratch))) as plain:
            plain.extractall(root)
        for link in root.rglob("*.so"):
            link.unlink()

        install = ("--install", arguments.build, "--component", "wheel", "--prefix", root)
        subprocess.run(["cmake", *install], check=True, stdout=subprocess.DEVNULL)
        bundled = libraries.bundle(sorted(root.glob("tenon/*.so")), root / "tenon" / "libraries")
        (information,) = root.glob("*.dist-info")
        _add_licences(bundled, information / "licenses")
        _set_tag(root, information / "WHEEL")

        arguments.destination.mkdir(parents=True, exist_ok=True)
        pack = ("-m", "wheel", "pack", root, "--dest-dir", arguments.destination)
        subprocess.run([sys.executable, *pack], check=True)


if __name__ == "__main__":
    main()
