"""Photographs as people have them, in `tenon.read_image`, `tenon run` and `tenon build`."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tenon
from model_text import serialize
from pipeline_models import COLOUR, detector
from tenon.cli import main

ORANGE = (250, 120, 10)
BOX = {"class": 1, "score": 0.9, "label": "dog", "box": [160, 80, 480, 240]}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("colour.onnx").write_bytes(COLOUR)
    names = {"names": "{0: 'cat', 1: 'dog'}"}
    Path("yolo.onnx").write_bytes(detector([(32, 32, 32, 16, 1, 0.9)], metadata=names))
    Path("photos/more").mkdir(parents=True)
    Image.new("RGB", (640, 320), "red").save("photos/a.png")


@pytest.fixture
def command(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("name", "mode", "expected"),
    [
        ("ÉTÉ à Noël.JPG", "RGB", ORANGE),
        ("print.jpg", "CMYK", ORANGE),
        ("print.tif", "CMYK", ORANGE),
        ("web.webp", "RGB", ORANGE),
        ("opaque.png", "RGBA", ORANGE),
        ("palette.gif", "P", ORANGE),
        ("grey.jpeg", "L", (146, 146, 146)),
        ("grey.png", "LA", (146, 146, 146)),
        ("ink.bmp", "1", (255, 255, 255)),
    ],
)
def test_kinds_of_file(name, mode, expected):
    image = Image.new("RGB", (6, 4), ORANGE)
    image.convert(mode, dither=Image.Dither.NONE, palette=Image.Palette.ADAPTIVE).save(name)
    for source in (name, Path(name).read_bytes()):
        # JPEG and WebP lose a few levels.
        np.testing.assert_allclose(tenon.read_image(source), np.full((4, 6, 3), expected), atol=3)


def test_what_is_transparent_is_white():
    ink = Image.fromarray(np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255]]]))
    ink.save("ink.png")
    ink.quantize().save("palette.png")
    for name in ("ink.png", "palette.png"):
        assert tenon.read_image(name).tolist() == [[[255] * 3, [0] * 3]]


def test_a_bad_file_is_reported_and_the_rest_are_done(command):
    Image.new("RGB", (9, 9), "blue").save("photos/more/ÉTÉ 1.JPG")
    Path("photos/broken.jpg").write_text("<html>")
    Path("photos/notes.txt").write_text("no image")
    Path("photos/._a.png").write_text("a Mac's")
    output, errors = command("run colour.onnx photos --json", status=1)
    best = {
        r["file"]: "error" in r or r["classes"][0]["class"] for r in json.loads(output)["results"]
    }
    assert best == {"photos/a.png": 0, "photos/broken.jpg": True, "photos/more/ÉTÉ 1.JPG": 2}
    *_, progress, reason, summary = errors.splitlines()
    assert (progress, summary) == ("images 100%", "tenon: 1 of 3 images failed")
    assert reason.startswith("tenon: 'photos/broken.jpg' is not an image in JPEG, PNG, WEBP")


def test_boxes_as_text_and_json(command):
    text = command("run yolo.onnx photos/a.png --detect").out
    assert text == "  90.0%  dog (class 1) from 160, 80 to 480, 240\n"
    assert command("run yolo.onnx photos/a.png --detect --min-score 0.95").out == "no boxes\n"
    (result,) = json.loads(command("run yolo.onnx photos --detect --json").out)["results"]
    assert result == {"file": "photos/a.png", "width": 640, "height": 320, "boxes": [BOX]}


def test_drawn_pictures_do_not_collide_and_are_not_read_again(command):
    for name in ("photos/a.jpg", "photos/more/a.png"):
        Image.new("RGB", (640, 320), "red").save(name)
    for _ in range(2):
        command("run yolo.onnx photos --detect --draw photos/drawn")
    drawn = sorted(str(path) for path in Path("photos/drawn").rglob("*.jpg"))
    assert drawn == [f"photos/drawn/{name}.jpg" for name in ("a.jpg", "a.png", "more/a.png")]
    green = tenon.read_image(drawn[1])[..., 1]
    assert green[240, 320] > 100 > green[160, 320]


def test_the_outputs_of_a_folder_go_into_one_archive(command):
    Image.new("RGB", (9, 9), "blue").save("elsewhere.png")
    Path("photos/more/b.png").symlink_to("../../elsewhere.png")
    command("run colour.onnx photos --mean 0 --std 1 -o all.npz")
    with np.load("all.npz") as saved:
        means = {name: saved[name].round(3).tolist() for name in saved}
    assert means == {"a.png/y": [[1, 0, 0]], "more/b.png/y": [[0, 0, 1]]}


def test_only_drawn_pictures_are_passed_over_in_the_folder_for_them(command):
    Image.new("RGB", (9, 9), "blue").save("photos/more/mine.jpg")
    for _ in range(2):
        results = json.loads(command("run colour.onnx photos --draw photos/more --json").out)
        assert [r["file"] for r in results["results"]] == ["photos/a.png", "photos/more/mine.jpg"]


def test_linked_folders_are_followed_and_closed_ones_reported(command, monkeypatch):
    Path("set").mkdir()
    Path("set/linked").symlink_to("../photos")
    Path("photos/back").symlink_to("../set")
    listing = Path.iterdir

    def guarded(folder):
        if folder.name == "more":
            raise PermissionError
        return listing(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    results = json.loads(command("run colour.onnx set --json", status=1).out)["results"]
    failed = {result["file"]: "error" in result for result in results}
    assert failed == {"set/linked/a.png": False, "set/linked/more": True}


def test_an_archive_outlasts_a_run_that_gives_nothing(command, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    command("run colour.onnx photos -o all.npz")
    before = Path("all.npz").read_bytes(), sorted(Path().iterdir())
    Path("photos/more/broken.jpg").touch()
    command("run colour.onnx photos/more -o all.npz", status=1)
    monkeypatch.setattr(np, "save", interrupt)
    command("run colour.onnx photos -o all.npz", status=130)
    assert (Path("all.npz").read_bytes(), sorted(Path().iterdir())) == before


def test_a_size_that_the_network_cannot_take_asks_for_another(command):
    graph = "(float[1, 3, h, w] x) => (float[1, 3, h, h] y) { y = MatMul(x, x) }"
    Path("square.onnx").write_bytes(serialize(graph))
    assert "--size gives another" in command("run square.onnx photos/a.png", status=1).err
    assert "float32[1, 3, 8, 8]" in command("run square.onnx photos/a.png --size 8").out


def test_images_may_follow_options(command):
    Image.new("RGB", (9, 9), "blue").save("b.png")
    output = command("run colour.onnx --top 1 photos/a.png --json b.png").out
    assert [result["file"] for result in json.loads(output)["results"]] == ["photos/a.png", "b.png"]


def test_damaged_exif_is_a_warning_of_one_line(command):
    Image.new("RGB", (9, 9), "blue").save("b.jpg", exif=b"Exif\0\0MM\0*\0\0\0\x08" + b"\xff" * 30)
    output, errors = command("run colour.onnx b.jpg --top 1")
    assert output.endswith("class 2\n")
    assert [line[:25] for line in errors.splitlines()] == ["tenon: warning: 'b.jpg': "]


def test_read_image_gives_pixels_to_draw_on_or_tenons_error():
    assert tenon.read_image(bytearray(Path("photos/a.png").read_bytes())).flags.writeable
    for source, message in (("absent.png", "No such file"), ("photos", "directory"), (3, "a Path")):
        with pytest.raises(tenon.InvalidError, match=message):
            tenon.read_image(source)


def test_a_name_that_is_not_utf8(command):
    Path("photos/a.png").rename(os.fsdecode(b"photos/\xe9t\xe9.png"))
    command("run colour.onnx photos --top 1 -o all.npz --draw drawn")
    with np.load("all.npz") as saved:
        assert saved[r"\udce9t\udce9.png/classes"].tolist() == [0]


def test_steps_replace_an_engine_only_if_it_is_named_as_the_output(command):
    command("build colour.onnx")
    for steps in ("--images rgb", "--top 1"):
        assert "needs an --output" in command(f"build colour.tenon {steps}", status=1).err
    assert tenon.load("colour.tenon").inputs[0].name == "x"
    command("build colour.tenon --images rgb -o colour.tenon")
    assert tenon.load("colour.tenon").inputs[0].name == "rgb_image"


@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_a_built_engine_keeps_its_steps_and_labels(command, order):
    Path("labels.txt").write_text("it's red\ngreen\nblue\n")
    command(f"build colour.onnx --images {order} --labels labels.txt --top 1")
    assert tenon.load("colour.tenon").inputs[0].name == f"{order}_image"
    assert command("run colour.tenon photos/a.png").out.endswith("%  it's red (class 0)\n")
    assert "uint8[320, 640, 3]" in command("bench colour.tenon photos/a.png --runs 1").out
    assert "leave out --bgr" in command("run colour.tenon photos --bgr", status=1).err
    assert "own steps for answers" in command("run colour.tenon photos --top 2", status=1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run colour.onnx photos/more", "has no images"),
        ("run colour.onnx photos --draw photos", "needs another folder"),
        ("run colour.onnx photos -o all.npy", "must end in .npz"),
        ("run colour.onnx photos --draw yolo.onnx", "--draw needs a folder"),
        ("run yolo.onnx photos --draw drawn", "--draw needs"),
        ("run yolo.onnx photos --top 3", "add --detect"),
        ("run yolo.onnx photos --min-score 0.5", "--min-score goes with --detect"),
        ("run yolo.onnx photos --detect --layout v5", "does not have the layout"),
        ("build colour.onnx --stretch", "--stretch goes with --images"),
    ],
)
def test_mistakes(command, line, message):
    assert message in command(line, status=1).err


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "\ufeffred \r\ngreen\r\nblue\r\n  \r\n"), ("A.JSON", '["red", "green", "blue"]')],
)
def test_labels_as_editors_save_them(command, name, text):
    Path(name).write_bytes(text.encode())
    output = command(f"run colour.onnx photos/a.png --top 1 --labels {name}").out
    assert output.endswith("%  red (class 0)\n")


def test_an_empty_file_of_labels_is_refused(command):
    Path("empty.txt").touch()
    assert "has no labels" in command("run colour.onnx photos --labels empty.txt", status=1).err


def test_a_terminal_without_a_letter_gets_an_escape():
    Path("labels.txt").write_text("grün\nb\nc\n", encoding="utf-8")
    line = "-m tenon run colour.onnx photos/a.png --top 1 --labels labels.txt"
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"gr\xfcn" in subprocess.check_output([sys.executable, *line.split()], env=environment)
