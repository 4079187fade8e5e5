"""`tenon.ray` on a real cluster."""

import io
import os
import signal
import socket

import numpy as np
import onnx.parser
import pytest
import ray
import requests
from PIL import Image
from ray import serve

import tenon
import tenon.ray
from tenon.ray import _data


def load(graph, **options):
    text = f'<ir_version: 8, opset_import: ["" : 18, "com.example" : 1]> model {graph}'
    return tenon.load(onnx.parser.parse_model(text).SerializeToString(), **options)


@pytest.fixture(scope="module")
def doubler():
    """Twice the mean of each channel, by an operator that only this process has defined."""
    tenon.pointwise("com.example", "Twice")(lambda x: x * 2)
    return load(
        "(float[n, 3, 8, 8] x) => (float[n, 3] y)"
        "{ means = GlobalAveragePool(x) flat = Flatten(means) y = com.example.Twice(flat) }",
        image=tenon.ImageInput(range=255, batched=True),
    )


def test_each_result_comes_once_although_a_worker_is_killed(doubler, tmp_path, monkeypatch):
    count, marker = 2000, tmp_path / "killed"

    class Mortal(_data.Predictor):
        def __call__(self, batch):
            results = super().__call__(batch)
            if count // 2 in batch["id"] and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            place = {
                "node": ray.get_runtime_context().get_node_id(),
                "threads": self.engine.threads,
            }
            return results | {name: [value] * len(batch["id"]) for name, value in place.items()}

    def paint(row):
        size = (10 + row["id"] % 3, 12, 3)
        return row | {"image": np.full(size, (*divmod(row["id"], 100), 0), np.uint8)}

    monkeypatch.setattr(_data, "Predictor", Mortal)
    images = ray.data.range(count, override_num_blocks=20).map(paint).materialize()
    rows = tenon.ray.predict(images, doubler, "image", cpus=2, workers=2).take_all()

    assert marker.exists()
    assert sorted(row["id"] for row in rows) == list(range(count))
    assert all(round(row["y"] @ [50, 0.5, 0]) == row["id"] for row in rows)
    assert len({row["node"] for row in rows}) == 2
    assert {row["threads"] for row in rows} == {2}


def test_a_folder_of_images(doubler, tmp_path):
    for level in (5, 9):
        Image.new("L", (level, 7), level).save(tmp_path / f"{level}.png")
    images = ray.data.read_images(str(tmp_path), mode="RGB", include_paths=True)
    rows = tenon.ray.predict(images, doubler, "image").take_all()
    assert {row["path"][-5:]: round(row["y"][0]) for row in rows} == {"5.png": 10, "9.png": 18}


def test_outputs_may_differ_in_length():
    engine = load("(int64[1, m] x) => (int64[2, k] y) { y = NonZero(x) }")
    data = ray.data.from_items([{"x": np.array(row)} for row in ([0, 0], [0, 7], [7, 7])])
    rows = tenon.ray.predict(data.repartition(1), engine, workers=1).take_all()
    assert [row["y"][1].tolist() for row in rows] == [[], [1], [0, 1]]


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve.start(http_options={"host": "127.0.0.1", "port": port}, proxy_location="HeadOnly")
    yield f"http://127.0.0.1:{port}"
    serve.shutdown()


def post(url, **body):
    with requests.Session() as session:
        session.trust_env = False
        response = session.post(url, timeout=60, **body)
    return response.status_code, response.json()


def test_requests_run_together_and_fail_alone(address):
    engine = load("(int64[n, 2] x) => (int64[n, 2] y) { y = Neg(x) }")
    # The wait is long, so it is the fourth request that starts the batch.
    application = tenon.ray.deployment(engine, cpus=2, batch_size=4, batch_wait=3)
    handle = serve.run(application, name="numbers", route_prefix="/numbers")
    *good, bad = (handle.run.remote(x) for x in ([0, 1], [2, 3], {"x": np.array([4, 5])}, [6]))
    assert [each.result()["y"].tolist() for each in good] == [[0, -1], [-2, -3], [-4, -5]]
    with pytest.raises(tenon.InvalidError, match="axis 1 has size 1"):
        bad.result()
    assert handle.status.remote().result() == {"threads": 2, "samples": 4, "batches": 1}

    assert post(f"{address}/numbers", json={"x": [1, 2]}) == (200, {"y": [-1, -2]})
    for body in ("{", '{"x": [1.5, 2]}', '{"x": ["a", 2]}', '{"x": [[1], 2]}', "null"):
        assert post(f"{address}/numbers", data=body)[0] == 400


def test_an_image_is_posted_as_a_file(address, doubler):
    serve.run(tenon.ray.deployment(doubler), name="images", route_prefix="/images")
    Image.new("RGB", (40, 30), (1, 2, 3)).save(file := io.BytesIO(), "png")
    status, result = post(f"{address}/images", data=file.getvalue())
    assert (status, result["y"]) == (200, pytest.approx([2, 4, 6]))
    assert post(f"{address}/images", data=b"text")[0] == 400
