"""Saving engines and loading them again."""

import os
import resource
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import tenon
from model_text import load_text, serialize
from tenon.cli import main

SAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "runtime" / "save_sample.py"))
PRODUCT = (
    "(float[{0}, 2] x) => (float[{0}, 2] y) <float[2, 2] w = {{1, 2, 3, 4}}> {{ y = MatMul(x, w) }}"
)
FIXED, FREE = PRODUCT.format(1), PRODUCT.format("n")
X = np.array([[1, 2]], np.float32)
Y = [[7, 10]]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(engine: tenon.Engine, metadata=None) -> Path:
    engine.save("model.tenon", metadata)
    return Path("model.tenon")


def kinds(path) -> list[str]:
    return [section.kind for section in tenon.read_engine_info(path).sections]


def bits(outputs):
    return {name: (array.shape, array.tobytes()) for name, array in outputs.items()}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("as_bytes", [False, True])
def test_every_primitive_gives_the_same_bits(packed, as_bytes):
    engine = tenon.load(SAMPLE["model"]())
    assert len(engine.primitive_counts()) == 25
    if packed:
        engine.run(SAMPLE["cases"]()[0])
    path = saved(engine)
    assert ("pack" in kinds(path)) == packed

    again = tenon.load(path.read_bytes() if as_bytes else path)
    assert again.graph_text() == engine.graph_text()
    assert (again.inputs, again.outputs) == (engine.inputs, engine.outputs)
    for inputs in SAMPLE["cases"]():
        assert bits(again.run(inputs)) == bits(engine.run(inputs))


def test_negative_zero_and_empty_constants_survive():
    engine = load_text("""(float[2] x) => (float[2] y, float[0] e)
        <float z = {-0.0}, float[0] none = {}> { y = Mul(x, z) e = Identity(none) }""")
    assert bits(tenon.load(saved(engine)).run(X[0])) == bits(engine.run(X[0]))


def test_the_same_engine_gives_the_same_file():
    contents = []
    for _ in range(2):
        engine = tenon.load(SAMPLE["model"]())
        engine.run(SAMPLE["cases"]()[0])
        contents.append(saved(engine).read_bytes())
    assert contents[0] == contents[1] == saved(tenon.load("model.tenon")).read_bytes()


def test_contents_decide_and_not_the_name():
    load_text(FIXED).save("engine.onnx")
    Path("onnx.tenon").write_bytes(serialize(FIXED))
    for path in ("engine.onnx", "onnx.tenon"):
        assert tenon.load(path).run(X)["y"].tolist() == Y
    assert tenon.read_engine_info("onnx.tenon") is None


def test_fixed_shapes_are_packed_at_once_and_free_ones_when_prepared():
    assert kinds(saved(load_text(FIXED))) == [
        *("graph", "weights", "plugin_state"),
        *("pack", "pack_index"),
    ]
    engine = load_text(FREE)
    assert "pack" not in kinds(saved(engine))
    engine.prepare((3, 2))
    assert "pack" in kinds(saved(engine))
    sections = tenon.read_engine_info("model.tenon").sections
    assert all(section.offset % 4096 == 0 and not section.stale for section in sections)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({}, "input 'x' is missing"),
        ({"z": [1, 2]}, "has no input 'z'"),
        ([1, 3], "axis 1 has size 3"),
        ([-1, 2], "must be a sequence of sizes"),
        (7, "must be a sequence of sizes"),
    ],
)
def test_bad_shapes(shapes, message):
    with pytest.raises(tenon.InvalidError, match=message):
        load_text(FREE).prepare(shapes)


def test_metadata():
    metadata = {"labels": "cat\ndog", "": "", "größe": "\0\udcff"}
    engine = tenon.load(saved(load_text(FIXED), metadata))
    assert engine.metadata == tenon.read_engine_info("model.tenon").metadata == metadata
    assert tenon.load(saved(engine)).metadata == metadata
    assert tenon.load(saved(engine, {})).metadata == {}
    with pytest.raises(tenon.InvalidError, match="'n' maps to int"):
        engine.save("model.tenon", {"n": 1})


def test_a_traced_operator_is_not_needed_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tenon._pointwise, "_registered", {})
        tenon.pointwise("my", "Cube")(lambda x: x * x * x)
        model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["my" : 1]>
            model (float[1, 2] x) => (float[1, 2] y) { y = my.Cube(x) }""")
        path = saved(tenon.load(model.SerializeToString()))
    assert tenon.load(path).run(X)["y"].tolist() == [[1, 8]]


def test_each_flipped_byte_is_noticed_or_harmless():
    path = saved(load_text(FIXED, threads=1), {"key": "value"})
    original = path.read_bytes()
    promised = set(range(24 + int.from_bytes(original[8:16], "little")))
    for section in tenon.read_engine_info(path).sections:
        if not section.made_for:
            promised.update(range(section.offset, section.offset + section.size))

    for position in range(len(original)):
        flipped = bytearray(original)
        flipped[position] ^= 1 << position % 8
        if position in promised:
            with pytest.raises(tenon.InvalidError, match="the data is damaged"):
                tenon.load(flipped, threads=1)
        elif any(original[max(position - 64, 0) : position + 64]):
            assert tenon.load(flipped, threads=1).run(X)["y"].tolist() == Y


def test_a_damaged_pack_is_not_handed_on():
    path = saved(load_text(FREE))
    engine = tenon.load(path)
    engine.prepare((1, 2))
    contents = bytearray(saved(engine).read_bytes())
    contents[tenon.read_engine_info(path).sections[3].offset + 3] ^= 0x40
    assert "pack" not in kinds(saved(tenon.load(contents)))


def test_a_file_that_is_cut_short():
    contents = saved(load_text(FIXED)).read_bytes()
    for size in (7, 8, 23, 100, 4096, len(contents) - 1):
        Path("cut.tenon").write_bytes(contents[:size])
        with pytest.raises(tenon.InvalidError, match=r"'cut\.tenon' is damaged: it is cut short"):
            tenon.load("cut.tenon")


@pytest.mark.parametrize("contents", [b"", b"version https://git-lfs", bytes(range(255, 0, -1))])
def test_not_an_engine(contents):
    Path("other.tenon").write_bytes(contents)
    with pytest.raises(tenon.InvalidError, match=r"'other\.tenon' is not an engine: it"):
        tenon.load("other.tenon")


def test_the_file_is_mapped_and_may_be_replaced_or_removed():
    path = saved(load_text(FIXED))
    engine = tenon.load(path)
    assert str(path.resolve()) in Path("/proc/self/maps").read_text()
    engine.save(path, {"note": "moves every section" * 1000})
    assert tenon.load(path).run(X)["y"].tolist() == Y
    path.unlink()
    assert engine.run(X)["y"].tolist() == Y


def test_readers_see_only_whole_files():
    engine = load_text(FIXED)
    path = saved(engine)

    def save_and_load(number):
        engine.save(path, {"padding": "." * 3000 * number})
        return tenon.load(path).run(X)["y"].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(save_and_load, range(16))) == [Y] * 16
    assert list(Path().iterdir()) == [path]


def test_links_and_permissions_are_kept():
    Path("link.tenon").symlink_to("model.tenon")
    engine = load_text(FIXED)
    engine.save("link.tenon")
    Path("model.tenon").chmod(0o660)
    engine.save("link.tenon")
    assert Path("link.tenon").is_symlink()
    assert Path("model.tenon").stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing/model.tenon", "No such file or directory"),
        ("folder", "it is a folder"),
        ("pipe", "it is not a regular file"),
        ("loop", "form a loop"),
        ("", "give a file's name"),
        ("n" * 300, "too long"),
        ("a\0b", "null character"),
        (None, "must be a str or a Path"),
    ],
)
def test_bad_paths(path, message):
    Path("folder").mkdir()
    os.mkfifo("pipe")
    Path("loop").symlink_to("loop")
    with pytest.raises(tenon.Error, match=message):
        load_text(FIXED).save(path)
    assert sorted(map(str, Path().iterdir())) == ["folder", "loop", "pipe"]


def test_running_out_of_room_changes_nothing():
    path = saved(load_text(FIXED))
    before = path.read_bytes()
    result = subprocess.run(
        [sys.executable, "-B", "-c", "import tenon; tenon.load('model.tenon').save('model.tenon')"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert "cannot save to 'model.tenon': File too large" in result.stderr
    assert list(Path().iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["model.onnx", "weights.bin"])
def test_another_kind_of_file_is_not_replaced(name):
    Path(name).write_bytes(serialize(FIXED))
    with pytest.raises(tenon.InvalidError, match="another kind of file is there"):
        load_text(FIXED).save(name)
    assert Path(name).read_bytes() == serialize(FIXED)


def test_build_and_inspect(capsys):
    Path("model.onnx").write_bytes(serialize(FREE))
    assert main(["build", "model.onnx"]) == 0
    assert "With --shape" in capsys.readouterr().err
    assert "pack" not in kinds("model.tenon")

    shapes = ["--shape", "n=1", "--shape", "n=64"]
    assert main(["build", "model.onnx", *shapes, "--metadata", "formula=y=xw"]) == 0
    assert main(["build", "model.tenon", "--metadata", "second=2"]) == 0
    assert tenon.load("model.tenon").metadata == {"formula": "y=xw", "second": "2"}
    capsys.readouterr()
    assert main(["inspect", "model.tenon"]) == 0
    text = capsys.readouterr().out
    for part in ("format 1", "weights: 16 B", "  pack: ", "formula: y=xw", "x: float32[n, 2]"):
        assert part in text


def test_build_does_not_overwrite_its_onnx_model(capsys):
    Path("model.onnx").write_bytes(serialize(FIXED))
    assert main(["build", "model.onnx", "-o", "model.onnx"]) == 1
    assert "is the model itself" in capsys.readouterr().err
    assert Path("model.onnx").read_bytes() == serialize(FIXED)
