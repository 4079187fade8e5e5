"""Checks that the emulator runs correct kernels, and notices a planted mistake of each kind."""

import ctypes
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pytest

KERNELS = Path(__file__).parents[2] / "src/cuda/kernels"
SOURCE = """
#include "ptx/clusters.cuh"
#include "ptx/copies.cuh"
#include "ptx/matrices.cuh"
#include "ptx/warpgroups.cuh"
#include "vectors.cuh"
namespace tenon::cuda {
extern "C" __global__ void __cluster_dims__(2, 1, 1) kernel(const float* in, float* out) {
  const int i = threadIdx.x, lane = i % 32, rank = blockIdx.x;
  float* tile = reinterpret_cast<float*>(shared_memory());
  const uint32_t address = shared_address(tile), barrier = address + 1024;
  out += 128 * rank;
  BODY
}
}
"""
INPUT = np.arange(256, dtype=np.float32) % 11
PROGRAMMATIC_EDGE = struct.pack("3B5x", 1, 0, 1)


def run(body: str, launches: int = 1) -> npt.NDArray[np.float32]:
    """What the second of two blocks of 128 threads writes. Raises `RuntimeError` at a fault.

    Each launch reads the output of the one before it, and may start ahead of that.
    """
    nvrtc, cuda = ctypes.CDLL("libnvrtc.so.13"), ctypes.CDLL("libcuda.so.1")
    program, context, module, function, graph, instance = (ctypes.c_void_p() for _ in range(6))
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), SOURCE.replace("BODY", body).encode(), None, 0, None, None
    )
    flags = [b"-arch=sm_90a", b"-std=c++20", b"-default-device", b"-I" + bytes(KERNELS)]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    buffer = ctypes.create_string_buffer(1 << 20)
    nvrtc.nvrtcGetProgramLog(program, buffer)
    assert not failed, buffer.value.decode()
    nvrtc.nvrtcGetCUBIN(program, buffer)

    def call(name: str, *arguments: object) -> None:
        if error := getattr(cuda, name)(*arguments):
            message = ctypes.c_char_p()
            cuda.cuGetErrorString(error, ctypes.byref(message))
            raise RuntimeError((message.value or b"").decode())

    size = ctypes.c_size_t(INPUT.nbytes)
    output = np.empty_like(INPUT)
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), buffer)
    call("cuModuleGetFunction", ctypes.byref(function), module, b"kernel")
    arrays = [ctypes.c_void_p() for _ in range(launches + 1)]
    for array in arrays:
        call("cuMemAlloc_v2", ctypes.byref(array), size)
    call("cuMemcpyAsync", arrays[0], INPUT.ctypes, size, None)
    call("cuGraphCreate", ctypes.byref(graph), 0)
    nodes = []
    for pair in pairwise(arrays):
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pair))
        sizes = (2, 1, 1, 128, 1, 1, 1032)
        node = struct.pack("P7IP24x", function.value, *sizes, ctypes.addressof(parameters))
        nodes.append(ctypes.byref(ctypes.c_void_p()))
        call("cuGraphAddKernelNode_v2", nodes[-1], graph, None, None, node)
    for edge in pairwise(nodes):
        call("cuGraphAddDependencies_v2", graph, *edge, PROGRAMMATIC_EDGE, ctypes.c_size_t(1))
    call("cuGraphInstantiateWithFlags", ctypes.byref(instance), graph, None)
    call("cuGraphLaunch", instance, None)
    call("cuMemcpyAsync", output.ctypes, arrays[-1], size, None)
    call("cuStreamSynchronize", None)
    return output[128:]


BARRIER = "if (i == 0) { initialize_barrier(barrier, 1); publish_barriers(); }"
# Each kernel reverses the input, and fails to without the statement.
REVERSALS = {
    "__syncthreads();": "__shared__ float a[128], b[2]; a[i] = in[i]; # out[i] = a[127 - i];",
    "wait_for_copies<0>();": """if (i < 32) copy_async(address + 16 * i, in + 4 * i);
        commit_copies(); # __syncthreads(); out[i] = tile[127 - i];""",
    "wait_for_copies<1>();": """if (i < 32) copy_async(address + 16 * i, in + 4 * i);
        commit_copies(); wait_for_copies<1>(); commit_copies(); #
        __syncthreads(); out[i] = tile[127 - i];""",
    "wait_for_barrier(barrier, 0);": f"""{BARRIER}
        if (i == 0) {{ arrive_and_expect(barrier, 512); copy_bulk(address, in, 512, barrier); }}
        __syncthreads(); # out[i] = tile[127 - i];
        __syncthreads(); wait_for_barrier(barrier, 0);""",
    "arrive_and_expect(barrier, 512);": f"""{BARRIER} synchronize_cluster();
        if (i == 0) {{ # }}
        const int other = 1 - rank;
        send<1>(address_in_block(address + 4 * i, other), in + i, address_in_block(barrier, other));
        wait_for_barrier(barrier, 0); out[i] = tile[127 - i];""",
}


@pytest.mark.parametrize("statement", REVERSALS)
def test_a_missing_wait_shows(statement: str) -> None:
    assert np.array_equal(run(REVERSALS[statement].replace("#", statement)), INPUT[127::-1])
    without = REVERSALS[statement].replace("#", "")
    if statement.startswith("arrive"):
        with pytest.raises(RuntimeError, match="deadlock"):
            run(without)
    else:
        assert np.isnan(run(without)).any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("out[i] = in[i + 200];", "out of bounds\n  at kernel.cu:13"),
        ("out[i] = Packed<float, 4>::load(in + 2).at(0);", "misaligned"),
        ("__shared__ float a[100]; a[i] = 0;", "outside of an array"),
        ("tile[258] = 0;", "outside of shared memory"),
        ("copy_async(address + 1024, in);", "outside of the 1032 bytes"),
        ("if (lane == 0) __syncthreads(); else __syncwarp();", "deadlock"),
    ],
)
def test_a_fault_is_reported(body: str, message: str) -> None:
    with pytest.raises(RuntimeError, match=message):
        run(body)


def test_a_read_before_the_wait_for_an_earlier_kernel_shows() -> None:
    early = "const float x = in[i]; wait_for_dependencies(); out[i] = x + 1;"
    assert np.isnan(run(early, launches=2)).all()
    assert np.array_equal(run("wait_for_dependencies(); " + early, launches=3), INPUT[:128] + 3)


def test_shuffles_and_votes() -> None:
    result = run("""out[i] = __shfl_xor_sync(~0U, i, 5) + __shfl_down_sync(~0U, i, 2, 8) +
        __shfl_up_sync(~0U, i, 1) + __shfl_sync(~0U, i, 3, 16) + __popc(__ballot_sync(~0U, i < 40));
        """)
    i = np.arange(128)
    votes = np.repeat([32, 8, 0, 0], 32)
    expected = (i ^ 5) + i + 2 * (i % 8 < 6) + i - (i % 32 > 0) + i // 16 * 16 + 3 + votes
    assert np.array_equal(result, expected)


@pytest.mark.parametrize(
    "product",
    [
        "multiply_tile<half>(sums[0], a, a[0], a[2]);",
        """begin_products(); start_product<8>(sums, a, matrix_descriptor(address, 256, 128));
           commit_products(); wait_for_products<0>(); for (float& sum : sums[0]) pin(sum);""",
    ],
)
def test_products(product: str) -> None:
    """Multiplies a matrix by the transpose of its first eight rows."""
    result = run(f"""
        for (int at = i; at < 256; at += 128) {{
          const int row = at / 16, k = at % 16;
          reinterpret_cast<half*>(tile)[k / 8 * 128 + row * 8 + k % 8] = narrow<half>(in[at]);
        }}
        publish_barriers();
        __syncthreads();
        uint32_t a[4];
        load_pieces(a, address + 16 * lane);
        float sums[1][4] = {{}};
        {product}
        for (int k = 0; k < 4; ++k) out[k / 2 * 64 + lane * 2 + k % 2] = sums[0][k];
        """)
    matrix = INPUT.reshape(16, 16)
    assert np.array_equal(result.reshape(16, 8), matrix @ matrix[:8].T)
