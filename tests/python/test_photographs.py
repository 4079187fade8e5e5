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
    assert errors.splitlines()[-3:] == [
        "images 100%",
        "tenon: 'photos/broken.jpg' is not an image in JPEG, PNG, WEBP, AVIF, TIFF, GIF, BMP, PPM",
        "tenon: 1 of 3 images failed",
    ]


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
