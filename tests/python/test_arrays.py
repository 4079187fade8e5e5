"""How NumPy's arrays go in and come out."""

import tracemalloc

import numpy as np
import pytest

import tenon
from model_text import load_text

pytestmark = pytest.mark.every_device

X = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture(scope="module")
def negate():
    return load_text("(float[m, n] x) => (float[m, n] y) { y = Neg(x) }")


def misaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    assert not view.flags.aligned
    return view


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def field_of_records(array):
    records = np.zeros(array.shape, [("tag", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "transposed": X.T,
    "fortran": np.asfortranarray(X),
    "stepped": X[::2, 1::3],
    "reversed": X[::-1, ::-1],
    "one reversed row": X[::-1][:1],
    "one column": X[:, 2:3],
    "new axis": X[0][:, None],
    "broadcast": np.broadcast_to(X[0], (5, 6)),
    "swapped bytes": X.astype(X.dtype.newbyteorder()),
    "misaligned": misaligned(X),
    "field": field_of_records(X),
    "read-only": read_only(X),
    "no rows": X[:0],
    "no columns": X[:, :0],
    "memoryview": memoryview(X),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reads_any_layout(negate, layout):
    array = LAYOUTS[layout]
    expected = -np.array(array, np.float32)
    np.testing.assert_array_equal(negate.run(array)["y"], expected, strict=True)


@pytest.mark.parametrize(
    "name",
    ["float16", "float", "double", "bool"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)],
)
def test_every_type_goes_in_and_out(name):
    engine = load_text(f"({name}[2, 3] x) => ({name}[3, 2] y) {{ y = Transpose(x) }}")
    dtype = np.dtype(np.float32 if name == "float" else name)
    assert engine.inputs[0].dtype == engine.outputs[0].dtype == dtype
    x = np.array([[0, 1, 2], [100, 0, 5]], dtype)
    np.testing.assert_array_equal(engine.run(x)["y"], x.T, strict=True)


@pytest.mark.parametrize("x", [np.float32(3), np.array(3, np.float32), np.array(3, ">f4")])
def test_scalars(x):
    y = load_text("(float x) => (float y) { y = Neg(x) }").run(x)["y"]
    assert (y.shape, y.dtype, y) == ((), np.float32, -3)


def test_only_inputs_that_are_not_dense_are_copied(negate):
    def numpy_bytes_used(x):
        tracemalloc.start()
        try:
            negate.run(x)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    x = np.ones((512, 512), np.float32)
    assert numpy_bytes_used(x) < x.nbytes / 10
    assert numpy_bytes_used(read_only(x)) < x.nbytes / 10
    assert numpy_bytes_used(x.T) >= x.nbytes


def test_writes_into_the_callers_buffers(negate):
    outputs = negate.run(X)
    buffer = outputs["y"]
    assert negate.run(2 * X, out=outputs)["y"] is buffer
    np.testing.assert_array_equal(buffer, -2 * X)
    assert negate.run(3 * X, out=buffer)["y"] is buffer
    np.testing.assert_array_equal(buffer, -3 * X)


def test_a_buffer_may_overlap_an_input(negate):
    memory = np.arange(30, dtype=np.float32).reshape(5, 6)
    negate.run(memory[:4], out=memory[1:])
    np.testing.assert_array_equal(memory[1:], -X)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"z": X.copy()}, "no output 'z'"),
        (X.tolist(), "NumPy array or a tensor on the GPU, not list"),
        (read_only(X), "writable"),
        (np.asfortranarray(X), "C-contiguous"),
        (misaligned(X), "aligned"),
        (X.astype(X.dtype.newbyteorder()), "byte order"),
        (X.astype(np.float64), r"must be float32\[4, 6\], but is float64\[4, 6\]"),
        (X[:3].copy(), r"but is float32\[3, 6\]"),
    ],
)
def test_refuses_buffers_that_do_not_fit(negate, out, message):
    with pytest.raises(tenon.InvalidError, match=message):
        negate.run(X, out=out)
