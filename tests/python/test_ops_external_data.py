"""External data: where its links may lead, and more of it than protobuf could hold."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import tenon
from op_cases import Case, i64, noise

SUM = Case("sum", 18, "y = Add(x, w)", {"x": noise(3)}, {"w": noise(3)})


def save(path, location="weights.bin"):
    path.parent.mkdir(parents=True)
    (path.parent / location).parent.mkdir(exist_ok=True)
    onnx.save(SUM.model(), path, save_as_external_data=True, location=location, size_threshold=0)
    return path


def move_and_link(path, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    path.rename(target)
    path.symlink_to(target.relative_to(path.parent, walk_up=True))
    return target


def check(path):
    right = SUM.inputs["x"] + SUM.weights["w"]
    np.testing.assert_array_equal(tenon.load(path).run(SUM.inputs)["y"], right)


@pytest.mark.parametrize("shared", [[], ["weights.bin"], ["model.onnx", "weights.bin"]])
def test_the_hugging_face_cache_loads(tmp_path, shared):
    repository = tmp_path / "hub/models--acme--net"
    model = save(repository / "snapshots/abc/onnx/model.onnx")
    for index, name in enumerate(["model.onnx", "weights.bin"]):
        blob = move_and_link(model.with_name(name), repository / f"blobs/{index}")
        if name in shared:
            move_and_link(blob, tmp_path / f"hub/blobs/0{index}/{index}")
    check(model)


def test_links_within_the_folder_and_to_the_folder_load(tmp_path):
    model = save(tmp_path / "net/model.onnx")
    move_and_link(model.with_name("weights.bin"), tmp_path / "net/data/1")
    (tmp_path / "latest").symlink_to("net")
    check(tmp_path / "latest/model.onnx")


@pytest.mark.parametrize("link", ["data/weights.bin", "data"])
@pytest.mark.parametrize("model_is_link", [False, True])
def test_a_link_cannot_lead_to_other_files(tmp_path, link, model_is_link):
    model = save(tmp_path / "archive/net/model.onnx", "data/weights.bin")
    if model_is_link:
        move_and_link(model, tmp_path / "archive/blobs/0")
    move_and_link(model.parent / link, tmp_path / "archive-private/secret")
    with pytest.raises(tenon.InvalidError, match=r"leads to .*secret.*outside the model's folder"):
        tenon.load(model)


def test_a_model_of_over_2_gib(tmp_path):
    rows, columns = 2**19 + 1, 1024
    with (tmp_path / "table.bin").open("wb") as file:
        file.seek((rows - 1) * columns * 4)  # What is skipped takes no room on the disk.
        file.write(np.arange(columns, dtype=np.float32).tobytes())
    table = TensorProto(name="table", data_type=TensorProto.FLOAT, dims=[rows, columns])
    table.data_location = TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "x"], ["y"])],
        "large",
        [helper.make_tensor_value_info("x", TensorProto.INT64, [2])],
        [helper.make_empty_tensor_value_info("y")],
        [table],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    y = tenon.load(tmp_path / "model.onnx").run(i64([0, -1]))["y"]
    np.testing.assert_array_equal(y, [np.zeros(columns), np.arange(columns)])
