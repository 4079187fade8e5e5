"""Makes a model's inputs from the command line: from files, or seeded."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import tenon
from tenon._arrays import Array
from tenon.cli import files, images, options


def named_sizes(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    return name, options.sizes(sizes)


def add_arguments(parser: argparse.ArgumentParser, more_help: str = "") -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="[NAME=]FILE",
        help="an .npy file or an image for one input, or an .npz file of inputs by name; "
        f"with none, the inputs are seeded{more_help}",
    )
    add_preparation(parser)


def add_preparation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        type=named_sizes,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="the shape of a seeded input or an image (x=1x3x224x224), or the size of a symbol "
        "(batch=8); may be repeated",
    )
    images.add_arguments(parser)


def bare_images(engine: tenon.Engine, arguments: argparse.Namespace) -> list[Path]:
    """The images and folders, if those are all that is given, and each is a whole run's input."""
    sources = list(map(_name_and_path, arguments.inputs))
    is_bare = all(not name and path.suffix not in files.ARRAY_SUFFIXES for name, path in sources)
    is_whole = len(engine.inputs) == 1 and not arguments.shape
    return [path for _, path in sources] if is_bare and is_whole else []


def files_read(arguments: argparse.Namespace) -> list[Path]:
    return [Path(arguments.model), *(_name_and_path(source)[1] for source in arguments.inputs)]


def make_inputs(engine: tenon.Engine, arguments: argparse.Namespace) -> dict[str, Array]:
    infos = with_shapes(engine.inputs, arguments.shape)
    if not arguments.inputs:
        generator = np.random.default_rng(0)
        return {name: _seeded(info, generator) for name, info in infos.items()}
    inputs: dict[str, Array] = {}
    for source in arguments.inputs:
        for name, array in read(source, infos, arguments).items():
            if name in inputs:
                raise tenon.InvalidError(f"input {name!r} is given twice")
            inputs[name] = array
    return inputs


def _find(infos: dict[str, tenon.TensorInfo], name: str, usage: str) -> tenon.TensorInfo:
    """The input of this name; with no name, the only one."""
    if name in infos:
        return infos[name]
    if not name and len(infos) == 1:
        return next(iter(infos.values()))
    if name:
        raise tenon.InvalidError(f"the model has no input {name!r}; it has {list(infos)}")
    raise tenon.InvalidError(f"the model has the inputs {list(infos)}, so write {usage}")


def with_shapes(
    declared: list[tenon.TensorInfo], requests: list[tuple[str, tuple[int, ...]]]
) -> dict[str, tenon.TensorInfo]:
    """The inputs by name, with the sizes from --shape in the place of their symbols."""
    infos = {info.name: info for info in declared}
    symbols = {dim for info in declared for dim in info.shape if isinstance(dim, str)}
    known: dict[int | str, int] = {}
    for name, sizes in requests:
        if name in symbols and name not in infos and len(sizes) == 1:
            known[name] = sizes[0]
            continue
        info = _find(infos, name, "--shape NAME=SIZES")
        if len(sizes) != len(info.shape) or any(
            isinstance(dim, int) and dim != size
            for dim, size in zip(info.shape, sizes, strict=True)
        ):
            raise tenon.InvalidError(f"--shape {list(sizes)} does not fit input {info}")
        known.update(zip(info.shape, sizes, strict=True))
        infos[info.name] = replace(info, shape=sizes)
    return {
        name: replace(info, shape=tuple(known.get(dim, dim) for dim in info.shape))
        for name, info in infos.items()
    }


def sizes_of(info: tenon.TensorInfo) -> list[int]:
    """The shape, which may leave only its first size open. That becomes 1."""
    if any(isinstance(dim, str) for dim in info.shape[1:]):
        example = "x".join(str(dim) if isinstance(dim, int) else "N" for dim in info.shape)
        raise tenon.InvalidError(f"input {info} needs sizes: pass --shape {info.name}={example}")
    shape = [dim if isinstance(dim, int) else 1 for dim in info.shape]
    if math.prod(max(size, 1) for size in shape) > sys.maxsize // 8:
        raise tenon.InvalidError(f"input {info} is too large")
    return shape


def _seeded(info: tenon.TensorInfo, generator: np.random.Generator) -> Array:
    shape = sizes_of(info)
    if info.dtype.kind == "f":
        return generator.standard_normal(shape, np.float32).astype(info.dtype)
    if info.dtype.kind in "iu" and info.dtype.itemsize == 1:
        return generator.integers(256, size=shape, dtype=np.uint8).view(info.dtype)
    # Wide integers and booleans are mostly indices, lengths and masks, for all of which 1 is valid.
    return np.ones(shape, info.dtype)


def _name_and_path(source: str) -> tuple[str, Path]:
    name, equals, rest = source.partition("=")
    return (name, Path(rest)) if equals and not Path(source).exists() else ("", Path(source))


def read(
    source: str, infos: dict[str, tenon.TensorInfo], arguments: argparse.Namespace
) -> dict[str, Array]:
    name, path = _name_and_path(source)
    if path.suffix not in files.ARRAY_SUFFIXES:
        info = _find(infos, name, "NAME=FILE")
        return {info.name: images.read_image(path, info, arguments)}
    arrays = files.read_arrays(path)
    if isinstance(arrays, dict) and list(arrays) == ["arr_0"] and "arr_0" not in infos:
        arrays = arrays["arr_0"]  # What `np.savez` calls an array that was given no name.
    if not isinstance(arrays, dict):
        return {_find(infos, name, "NAME=FILE").name: arrays}
    if name:
        raise tenon.InvalidError(f"'{path}' names its own arrays, so leave out '{name}='")
    return arrays
