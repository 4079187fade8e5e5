"""The `tenon` command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import tenon
from model_text import serialize
from tenon.cli import main

MODELS = {
    "double": "(float[n, m] x) => (float[n, m] y) { [twice] y = Add(x, x) }",
    "pair": "(float[n] a, float[n] b) => (float[n] file, float[n] y) "
    "{ file = Add(a, b) y = Sub(a, b) }",
    "planes": "(float[n, 3, h, w] x) => (float[n, 3, h, w] y) { y = Identity(x) }",
    "pixels": "(uint8[1, h, w, 3] x) => (uint8[1, h, w, 3] y) { y = Identity(x) }",
    "grey": "(uint8[1, 1, 2, w] x) => (uint8[1, 1, 2, w] y) { y = Identity(x) }",
    "colour": "(float[1, 3, 8, 8] x) => (float[1, 3] y) "
    "{ [pool] means = GlobalAveragePool(x) y = Flatten(means) }",
}
PIXELS = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3) * 3
X = np.array([[1, 2]], np.float32)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, graph in MODELS.items():
        Path(f"{name}.onnx").write_bytes(serialize(graph))
    np.save("x.npy", X)
    np.save("row.npy", X[0])
    np.save("pickle.npy", np.array([{}]))
    Image.fromarray(PIXELS).save("image.png")
    Path("cut.png").write_bytes(Path("image.png").read_bytes()[:50])
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-4])
    Path("two.txt").write_text("red\ngreen\n")


@pytest.fixture
def command(capsys):
    def run(line):
        status = main(shlex.split(line))
        captured = capsys.readouterr()
        assert (status, captured.err) == (0, "")
        return captured.out

    return run


@pytest.fixture
def output_of(command):
    def run(line):
        command(f"run {line} -o y.npy")
        return np.load("y.npy")

    return run


def test_run_prints_small_outputs_and_summarises_large_ones(command):
    assert command("run double.onnx x.npy") == "y: float32[1, 2] = [[2., 4.]]\n"
    np.save("large.npy", np.array([[*range(21), np.nan]], np.float32))
    assert "min 0, mean 20, max 40, 1 NaN or infinite" in command("run double.onnx large.npy")


def test_run_takes_and_saves_arrays_by_name(command):
    np.savez("b.npz", b=3 * X[0])
    command("run pair.onnx a=row.npy b.npz --output out.npz")
    with np.load("out.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {"file": [4, 8], "y": [-2, -4]}


def test_an_unnamed_array_in_an_archive_is_like_a_lone_one(output_of):
    np.savez("unnamed.npz", X)
    assert output_of("double.onnx unnamed.npz").tolist() == [[2, 4]]


@pytest.mark.parametrize("shapes", ["2x5", "x=2,5", "n=2 --shape m=5"])
def test_seeded_inputs_repeat(output_of, shapes):
    first = output_of(f"double.onnx --shape {shapes}")
    assert first.shape == (2, 5)
    assert first.std() > 0
    np.testing.assert_array_equal(first, output_of("double.onnx --shape 2x5"))


def test_a_shape_reaches_the_inputs_that_share_its_symbols(command):
    assert "y: float32[3]" in command("run pair.onnx --shape a=3")


def test_images_are_normalised_as_for_imagenet(output_of):
    expected = (PIXELS / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    planes = output_of("planes.onnx image.png")
    np.testing.assert_allclose(planes[0], expected.transpose(2, 0, 1), atol=1e-6)


def test_image_options(output_of):
    planes = output_of("planes.onnx image.png --range 255 --mean 1,2,3 --std 2 --bgr")
    expected = (PIXELS - np.array([1, 2, 3])) / 2
    np.testing.assert_allclose(planes[0], expected.transpose(2, 0, 1)[::-1], atol=1e-5)
    assert output_of("planes.onnx image.png --size 10x7").shape == (1, 3, 7, 10)
    assert output_of("planes.onnx image.png --shape 2x3x5x9").shape == (2, 3, 5, 9)
    assert output_of("grey.onnx image.png").shape == (1, 1, 2, 3)
    centre = output_of("pixels.onnx image.png --size 4 --crop 1")
    np.testing.assert_array_equal(centre[0], PIXELS[:, 1:5])
    assert output_of("pixels.onnx image.png --size 4 --stretch")[0, 0, 0, 0] < centre[0, 0, 0, 0]


def test_images_are_turned_upright(output_of):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save("turned.png", exif=exif)
    np.testing.assert_array_equal(output_of("pixels.onnx turned.png")[0], np.rot90(PIXELS, -1))


@pytest.mark.parametrize("name", ["deep.png", "deep.pgm", "deep.tif"])
def test_sixteen_bit_images_are_scaled(output_of, name):
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(name)
    assert (output_of(f"grey.onnx {name}") == 0x80).all()


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_pixels_of_unknown_range_are_refused(capsys, dtype):
    Image.fromarray(np.ones((2, 2), dtype)).save("wide.tif")
    assert main(["run", "grey.onnx", "wide.tif"]) == 1
    assert "32-bit pixels of unknown range" in capsys.readouterr().err


def test_top_classes(command):
    Image.new("RGB", (20, 30), (0, 255, 0)).save("green.jpg")
    assert re.match(r" +9\d\.\d%  class 1\n", command("run colour.onnx green.jpg"))
    names = ["red", "green", "blue"]
    Path("lines.txt").write_text("\n".join(names))
    Path("list.json").write_text(json.dumps(names))
    Path("config.json").write_text(json.dumps({"id2label": dict(enumerate(names))}))
    for labels in ("lines.txt", "list.json", "config.json"):
        text = command(f"run colour.onnx green.jpg --top 1 --labels {labels}")
        assert text.endswith("%  green (class 1)\n")


def test_inspect(command):
    summary = "inputs\n  x: float32[n, m]\noutputs\n  y: float32[n, m]\nprimitives (1)\n  map: 1\n"
    assert command("inspect double.onnx") == summary
    graph = tenon.load("double.onnx").graph_text().rstrip()
    assert command("inspect double.onnx --graph") == f"{summary}\n{graph}\n"


def test_bench(command):
    text = command("bench double.onnx --shape 4x4 --runs 7 --threads 1")
    assert ", 1 thread\nx: float32[4, 4]\n" in text
    assert re.search(r"median +[\d.]+ [um]s over 7 runs", text)


def test_profile(command):
    text = command("profile double.onnx --shape 64x64 --runs 3 --sort")
    assert re.search(r"^ +0 +[\d.]+ [um]s +100\.0% +\d+% .* twice$", text, re.MULTILINE)
    assert re.search(r"^ +1 +[\d.]+ [um]s +100\.0% .* total$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect absent.onnx", "absent.onnx"),
        ("inspect image.png", "image.png"),
        ("run double.onnx --device tpu", "device 'tpu'"),
        ("build double.onnx --arch sm_90", "add --device cuda"),
        ("run double.onnx", "pass --shape x=NxN"),
        ("run double.onnx --shape 3", "does not fit"),
        ("run double.onnx --shape z=3", "no input 'z'"),
        ("run double.onnx --shape 99999999999x99999999999", "too large"),
        ("run double.onnx absent.npy", "tenon: 'absent.npy': No such file"),
        ("build /", "is a folder"),
        ("run double.onnx cut.npy", "not a whole NumPy file"),
        ("run double.onnx pickle.npy", "not a whole NumPy file"),
        ("run double.onnx row.npy", "its rank is 1"),
        ("run double.onnx x.npy x.npy", "given twice"),
        ("run double.onnx image.png", "cannot take an image"),
        ("run double.onnx x.npy -o absent/y.npy", "absent/y.npy"),
        ("run double.onnx x.npy -o x.npy", "one of the files that are read"),
        ("run pair.onnx a=row.npy b=row.npy -o absent/y.npz", "no such folder"),
        ("profile double.onnx x.npy --html absent/page.html", "no such folder"),
        ("run pair.onnx row.npy", "NAME=FILE"),
        ("run pair.onnx a=row.npy", "'b' is missing"),
        ("run pair.onnx -o y.npy", "must end in .npz"),
        ("run planes.onnx two.txt", "not an image"),
        ("run planes.onnx cut.png", "cannot decode"),
        ("run planes.onnx image.png --std 0", "--std"),
        ("run planes.onnx image.png --top 3", "no output holds"),
        ("run colour.onnx image.png --labels two.txt", "2 labels for 3 classes"),
    ],
)
def test_an_error_is_one_line(capsys, line, message):
    assert main(line.split()) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert error.startswith("tenon: ")
    assert message in error


@pytest.mark.parametrize("line", ["", "fly", "run", "bench double.onnx --threads 0"])
def test_wrong_usage_is_one_line(line):
    package_folder = Path(tenon.__file__).parents[1]
    command = [sys.executable, "-m", "tenon", *line.split()]
    result = subprocess.run(command, cwd=package_folder, capture_output=True, text=True)
    assert result.returncode == 2
    (error,) = result.stderr.splitlines()
    assert "--help" in error
