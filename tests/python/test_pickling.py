"""Engines in other processes."""

import copy
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tenon
from pipeline_models import COLOUR
from plugin_models import CPU_TEST_OPS, serialize

X = np.array([1, 2], np.float32)
PLUGIN_MODEL = "(float[n] x) => (float[n] y) { y = test.Shift(x) }"


def run_elsewhere(pickled):
    """In a process that has only the pickle. It pickles the engine once more on the way."""
    script = (
        "import pickle, sys, numpy\n"
        "engine = pickle.loads(pickle.dumps(pickle.load(sys.stdin.buffer)))\n"
        "sys.stdout.buffer.write(pickle.dumps(engine.run(numpy.float32([1, 2]))['y']))\n"
    )
    return pickle.loads(subprocess.check_output([sys.executable, "-c", script], input=pickled))


@pytest.mark.every_device
def test_settings_steps_and_metadata_survive(tmp_path):
    steps = {"image": tenon.ImageInput(), "answer": tenon.TopClasses(count=1)}
    tenon.load(COLOUR, **steps).save(tmp_path / "colour.tenon", {"owner": "me"})
    engine = tenon.load(tmp_path / "colour.tenon", threads=3)
    twin = pickle.loads(pickle.dumps(engine))
    assert (twin.threads, twin.instruction_set) == (engine.threads, engine.instruction_set)
    assert twin.metadata == {"owner": "me"}
    assert twin.run(np.uint8([[[0, 9, 0]]]))["classes"].tolist() == [1]
    assert copy.deepcopy(engine) is engine


def test_a_python_operator_travels():
    operator = tenon.pointwise("com.example", "Cube")(lambda x: x * x * x)
    try:
        engine = tenon.load(serialize("(float[n] x) => (float[n] y) { y = com.example.Cube(x) }"))
    finally:
        operator.unregister()
    assert run_elsewhere(pickle.dumps(engine)).tolist() == [1, 8]


def test_a_plugin_travels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CPU_TEST_OPS, "ops.so")
    engine = tenon.load(serialize(PLUGIN_MODEL), plugins=["./ops.so"])
    monkeypatch.chdir(tmp_path.parent)
    pickled = pickle.dumps(engine)
    (tmp_path / "ops.so").unlink()
    np.testing.assert_array_equal(run_elsewhere(pickled), engine.run(X)["y"])
    with pytest.raises(tenon.Error, match=r"cannot pickle.*ops\.so"):
        pickle.dumps(engine)
