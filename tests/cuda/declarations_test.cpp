// Compares cuda/driver/api.h with the toolkit's headers, while this file compiles.

#include <gtest/gtest.h>

#include <type_traits>

#include "cuda/driver/api.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

namespace tenon::cuda::api {
namespace {

#if CUDA_VERSION >= 12040

/// Whether the two are passed alike, and point to things of one size.
template <class Ours, class Theirs>
constexpr bool agree() {
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (std::is_pointer_v<Ours>) {
    using Pointee = std::remove_pointer_t<Ours>;
    if constexpr (requires { sizeof(Pointee); } && !std::is_void_v<Pointee>) {
      return agree<Pointee, std::remove_pointer_t<Theirs>>();
    }
    return true;
  } else {
    return sizeof(Ours) == sizeof(Theirs);
  }
}

template <class... Ours, class Returned, class... Theirs>
constexpr bool functions_agree(std::type_identity<Result(Ours...)> /*ours*/,
                               std::type_identity<Returned(Theirs...)> /*theirs*/) {
  return agree<Result, Returned>() && (agree<Ours, Theirs>() && ...);
}

#define EXPECT_DECLARED(name, ...)                                       \
  EXPECT_TRUE(functions_agree(std::type_identity<Result(__VA_ARGS__)>(), \
                              std::type_identity<decltype(::name)>()))   \
      << #name;
#define EXPECT_AT(Ours, ours, Theirs, theirs) \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs))
#define EXPECT_SAME(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

TEST(HostDeclarations, MatchTheToolkit) {
  TENON_DRIVER_FUNCTIONS(EXPECT_DECLARED)
  TENON_NVRTC_FUNCTIONS(EXPECT_DECLARED)

  EXPECT_EQ(sizeof(EarlyStart), sizeof(CUlaunchAttribute));
  EXPECT_AT(EarlyStart, allowed, CUlaunchAttribute, value);
  EXPECT_AT(LaunchConfig, block, CUlaunchConfig, blockDimX);
  EXPECT_AT(LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes);
  EXPECT_AT(LaunchConfig, stream, CUlaunchConfig, hStream);
  EXPECT_AT(LaunchConfig, attributes, CUlaunchConfig, attrs);
  EXPECT_AT(LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);
  EXPECT_AT(KernelNode, grid, CUDA_KERNEL_NODE_PARAMS_v2, gridDimX);
  EXPECT_AT(KernelNode, block, CUDA_KERNEL_NODE_PARAMS_v2, blockDimX);
  EXPECT_AT(KernelNode, shared_bytes, CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes);
  EXPECT_AT(KernelNode, parameters, CUDA_KERNEL_NODE_PARAMS_v2, kernelParams);
  EXPECT_AT(Edge, from_port, CUgraphEdgeData, from_port);
  EXPECT_AT(Edge, type, CUgraphEdgeData, type);

  EXPECT_SAME(kSuccess, CUDA_SUCCESS);
  EXPECT_SAME(kSuccess, NVRTC_SUCCESS);
  EXPECT_SAME(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_SAME(kNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_SAME(kNotReady, CUDA_ERROR_NOT_READY);
  EXPECT_SAME(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  EXPECT_SAME(kHostMemory, CU_MEMORYTYPE_HOST);
  EXPECT_SAME(kNonBlockingStream, CU_STREAM_NON_BLOCKING);
  EXPECT_SAME(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
  EXPECT_SAME(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_SAME(EarlyStart().id, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  EXPECT_SAME(kProgrammaticEdge.from_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
  EXPECT_SAME(kProgrammaticEdge.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);

  using enum DeviceAttribute;
  EXPECT_SAME(multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_SAME(memory_kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  EXPECT_SAME(memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  EXPECT_SAME(l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_SAME(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_SAME(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_SAME(shared_bytes_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  using enum FunctionAttribute;
  EXPECT_SAME(dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_SAME(large_clusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
}

#else

TEST(HostDeclarations, MatchTheToolkit) {
  GTEST_SKIP() << "the build found no headers of CUDA 12.4 or later";
}

#endif

}  // namespace
}  // namespace tenon::cuda::api
