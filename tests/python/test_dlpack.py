"""Tensors on the GPU, from and to PyTorch and CuPy, and their order on streams."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import devices
import tenon
from model_text import load_text, serialize

pytestmark = pytest.mark.gpu

NEGATE = "(float[m, n] x) => (float[m, n] y) { y = Neg(x) }"
X = np.arange(24, dtype=np.float32).reshape(4, 6)
# Tens of milliseconds, in which the host gets far ahead of the stream.
LONG_CYCLES = 100_000_000


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch")
    torch.cuda.set_device(devices.index())
    return torch


@pytest.fixture(scope="module")
def cupy():
    cupy = pytest.importorskip("cupy")
    cupy.cuda.Device(devices.index()).use()
    return cupy


@pytest.fixture(scope="module")
def negate():
    engine = load_text(NEGATE)
    engine.run(X)
    return engine


@pytest.fixture
def x(torch):
    tensor = torch.tensor(X, device="cuda")
    torch.cuda.synchronize()
    return tensor


class Plain:
    """A producer that has only the protocol's two methods, as they were before DLPack 1.0."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__(stream=stream)


def test_a_result_describes_and_shares_itself(torch, cupy, negate, x):
    y = negate.run(x)["y"]
    assert isinstance(y, tenon.DeviceArray)
    assert (y.shape, y.dtype, y.device) == ((4, 6), np.float32, f"cuda:{devices.index()}")
    assert repr(y) == f"<tenon.DeviceArray float32[4, 6] on {y.device}>"
    np.testing.assert_array_equal(np.asarray(y), -X, strict=True)
    shared = torch.from_dlpack(y)
    assert (
        shared.data_ptr() == cupy.from_dlpack(y).data.ptr == torch.from_dlpack(Plain(y)).data_ptr()
    )
    assert torch.equal(shared, -x)
    with pytest.raises(BufferError, match=r"numpy\.asarray"):
        y.__dlpack__(dl_device=(1, 0))


def test_each_producer_goes_in(cupy, negate, x):
    for source in (x, Plain(x), cupy.asarray(X), negate.run(-x)["y"], x.clone().requires_grad_()):
        np.testing.assert_array_equal(negate.run(source)["y"], -X)
    assert isinstance(negate.run(x.cpu())["y"], np.ndarray)


@pytest.mark.parametrize("name", ["float16", "double", "bool", "int8", "uint8", "int32", "int64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,)])
def test_types_scalars_and_empty_tensors(torch, name, shape):
    sizes = f"[{', '.join(map(str, shape))}]" if shape else ""
    engine = load_text(f"({name}{sizes} x) => ({name}{sizes} y) {{ y = Identity(x) }}")
    x = torch.tensor(np.ones(shape, name), device="cuda")
    y = torch.from_dlpack(engine.run(x)["y"])
    assert y.dtype == x.dtype
    assert torch.equal(y, x)


def test_results_outlive_later_runs_and_the_engine(torch, x):
    engine = load_text(NEGATE)
    kept = [torch.from_dlpack(engine.run(x + step)["y"]) for step in range(20)]
    del engine
    gc.collect()
    assert all(torch.equal(y, -(x + step)) for step, y in enumerate(kept))


def test_buffers_on_either_side(torch, cupy, negate, x):
    for buffer in (torch.zeros_like(x), cupy.zeros_like(cupy.asarray(X)), negate.run(x * 0)["y"]):
        for source, scale in ((x, -1), (2 * X, -2)):
            assert negate.run(source, out=buffer)["y"] is buffer
            np.testing.assert_array_equal(torch.from_dlpack(buffer).cpu(), scale * X)
    np.testing.assert_array_equal(negate.run(x, out=np.zeros_like(X))["y"], -X)
    negate.run(x, out=x)
    np.testing.assert_array_equal(x.cpu(), -X)


def test_views_that_are_dense_but_barely_aligned(torch):
    engine = load_text("(float[8, 64] x) => (float[8, 64] y) { y = Neg(x) }")
    source = torch.arange(515, dtype=torch.float32, device="cuda")
    room = torch.zeros_like(source)
    engine.run(source[1:513].view(8, 64), out=room[3:].view(8, 64))
    assert torch.equal(room[3:], -source[1:513])
    assert not room[:3].any()


def test_bad_tensors_are_named(torch, cupy, negate, x):
    for arguments, message in [
        ({"inputs": x.T}, "input 'x' .* must be C-contiguous"),
        ({"inputs": cupy.asarray(X)[:, ::2]}, "input 'x' .* must be C-contiguous"),
        ({"inputs": x[:1].expand(4, 6)}, "input 'x' .* must be C-contiguous"),
        ({"inputs": x, "out": x.T}, "the buffer for output 'y' .* must be C-contiguous"),
        ({"inputs": x.to(torch.complex64)}, "input 'x' must hold real numbers"),
        ({"inputs": x.double()}, "convert it to float32"),
        ({"inputs": x.to_sparse()}, "input 'x'"),
        ({"inputs": x, "stream": "fast"}, "stream must be a CUDA stream"),
    ]:
        with pytest.raises(tenon.InvalidError, match=message):
            negate.run(**arguments)
    with pytest.raises(tenon.InvalidError, match=r"'x' is on cuda:\d, but .* runs on the CPU"):
        tenon.load(serialize(NEGATE), "cpu").run(x)
    np.testing.assert_array_equal(negate.run(x[1:2].T)["y"], -X[1:2].T)


@pytest.mark.parametrize("way", ["current", "named", "plain"])
def test_a_run_follows_its_producer_and_precedes_its_consumer(torch, negate, x, way):
    producer, runner, consumer = (torch.cuda.Stream() for _ in range(3))
    # Once to warm up: loading a kernel for the first time waits for the GPU.
    for cycles in (0, LONG_CYCLES):
        with torch.cuda.stream(producer):
            torch.cuda._sleep(cycles)
            x += 1
            source = Plain(x) if way == "plain" else x
            y = negate.run(source, stream=runner if way == "named" else None)["y"]
        with torch.cuda.stream(consumer):
            copy = torch.from_dlpack(y).clone()
        is_ahead = not producer.query()
        torch.cuda.synchronize()
        assert torch.equal(copy, -x)
    assert is_ahead


def test_cupys_current_stream_is_followed_and_may_go_away(torch, cupy, negate):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, buffer = cupy.asarray(X), cupy.zeros(X.shape, X.dtype)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(LONG_CYCLES)
        x += 1
        negate.run(x, out=buffer)
        y = negate.run(buffer * 2)["y"]
    del stream
    gc.collect()
    np.testing.assert_array_equal(cupy.from_dlpack(y).get(), 2 * (X + 1))


def test_an_input_lives_until_the_run_has_read_it(torch, x):
    engine = load_text(NEGATE)
    slow = torch.cuda.Stream()
    before = torch.cuda.memory_allocated()
    for cycles in (0, LONG_CYCLES):
        with torch.cuda.stream(slow):
            torch.cuda._sleep(cycles)
        y = engine.run(x.clone(), stream=slow)["y"]
        # PyTorch would give these the memory of an input that had been let go.
        others = [torch.full_like(x, 99) for _ in range(4)]
        np.testing.assert_array_equal(y, -X)
    del engine, others
    assert torch.cuda.memory_allocated() == before


def test_threads_with_streams_of_their_own(torch, negate, x):
    def negates(step):
        with torch.cuda.stream(torch.cuda.Stream(x.device)):
            return torch.equal(torch.from_dlpack(negate.run(x + step)["y"]), -(x + step))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(negates, range(100)))
