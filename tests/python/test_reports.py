"""What the commands write for programs and browsers."""

import json
import shlex
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest

from model_text import serialize
from tenon.cli import main

MARKUP = '</title></svg><script>alert(1)</script><img src="x">&amp;$title \x1b[2J字'


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = "(float[64, 64] x) => (float[64, 64] y) { p = MatMul(x, x) y = Softmax(p) }"
    model = onnx.load_from_string(serialize(graph))
    model.graph.node[0].name = MARKUP
    onnx.save(model, "<b>.onnx")
    Path("log.onnx").write_bytes(serialize("(float[n] x) => (float[n] y) { y = Log(x) }"))


@pytest.fixture
def record_of(capsys):
    def run(line):
        assert main([*shlex.split(line), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.ids, self.text = set(), set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("href", "src")}
        self.ids |= {f"#{value}" for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_keeps_names_as_text(record_of):
    steps = record_of("profile '<b>.onnx' --runs 1 --html page.html")["steps"]
    page = Page(Path("page.html").read_text(encoding="utf-8"))
    assert {"rect", "circle", "polyline", "details"} <= page.tags
    assert not {"script", "img", "link"} & page.tags
    assert page.links == page.ids == {f"#step{index}" for index in range(len(steps))}
    assert MARKUP.replace("\x1b", r"\x1b") in page.text
    assert "<b>.onnx" in page.text


def test_a_page_of_a_model_without_counted_arithmetic(record_of):
    record_of("profile log.onnx --shape 0 --runs 1 --html page.html")
    assert "No step does arithmetic" in Path("page.html").read_text(encoding="utf-8")


def test_the_trace_has_the_steps_end_to_end(record_of):
    record = record_of("profile '<b>.onnx' --runs 1 --trace trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [each["name"] for each in slices] == [step["kernel"] for step in record["steps"]]
    assert MARKUP in slices[0]["args"]["nodes"]
    assert all(a["ts"] + a["dur"] == pytest.approx(b["ts"]) for a, b in pairwise(slices))
    assert sum(each["dur"] for each in slices) == pytest.approx(record["seconds"] * 1e6, abs=1e-3)


def test_names_cannot_drive_the_terminal(capsys):
    assert main(["profile", "<b>.onnx", "--runs", "1"]) == 0
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize("option", ["--html", "--trace"])
def test_a_report_does_not_replace_a_model(option):
    before = Path("log.onnx").read_bytes()
    assert main(["profile", "<b>.onnx", option, "log.onnx"]) == 1
    assert Path("log.onnx").read_bytes() == before


def test_json_has_null_for_what_is_not_finite(record_of):
    np.save("x.npy", np.float32([1, 0, -1]))
    (result,) = record_of("run log.onnx x.npy")["results"]
    assert result == {
        "outputs": [{"name": "y", "dtype": "float32", "shape": [3], "values": [0, None, None]}]
    }


def test_json_of_the_other_commands(record_of):
    bench = record_of("bench log.onnx --shape 5 --runs 3 --threads 1")
    assert (bench["runs"], bench["threads"], bench["inputs"][0]["shape"]) == (3, 1, [5])
    assert 0 < bench["seconds"]["fastest"] <= bench["seconds"]["median"]
    for line, name in (("build log.onnx", "log.tenon"), ("export log.onnx -o a.onnx", "a.onnx")):
        assert record_of(line) == {"file": name, "bytes": Path(name).stat().st_size}
    inspected = record_of("inspect log.tenon")
    assert inspected["inputs"] == [{"name": "x", "dtype": "float32", "shape": ["n"]}]
    assert inspected["file"]["sections"][0]["kind"] == "graph"
    assert record_of("plugin new mine")["commands"][0] == "cd mine"


def test_every_command_has_json_and_examples(capsys):
    def help_of(*words):
        with pytest.raises(SystemExit, match="0"):
            main([*words, "--help"])
        return capsys.readouterr().out

    for name in help_of().partition("{")[2].partition("}")[0].split(","):
        assert f"\n  tenon {name} " in help_of(name)
        for action in (["new"], ["check"]) if name == "plugin" else ([],):
            assert "--json" in help_of(name, *action)
