#pragma once

#include <cstddef>
#include <cstdint>

// The part of the CUDA driver and of NVRTC that Tenon calls, declared here so that building needs
// no toolkit. tests/cuda/declarations_test.cpp compares it with cuda.h and nvrtc.h where those
// exist.

namespace tenon::cuda::api {

using Result = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphExec = struct OpaqueGraphExec*;
using Program = struct OpaqueProgram*;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kNotReady = 600;

enum class DeviceAttribute : int {
  multiprocessors = 16,
  memory_kilohertz = 36,
  memory_bus_bits = 37,
  l2_bytes = 38,
  major = 75,
  minor = 76,
  shared_bytes_per_block = 97,
};

enum class FunctionAttribute : int { dynamic_shared_bytes = 8, large_clusters = 14 };

inline constexpr int kPointerMemoryType = 2;
inline constexpr unsigned kHostMemory = 1;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr int kRelaxedCapture = 2;

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// `CUlaunchAttribute`, as the one that lets a kernel start before the one ahead of it has ended.
struct EarlyStart {
  int id = 6;
  alignas(8) int allowed = 1;
  char unused[60] = {};
};

/// `CUlaunchConfig`
struct LaunchConfig {
  Extent grid;
  Extent block;
  unsigned shared_bytes = 0;
  Stream stream = nullptr;
  const EarlyStart* attributes = nullptr;
  unsigned attribute_count = 0;
};

/// `CUDA_KERNEL_NODE_PARAMS_v2`
struct KernelNode {
  Function function = nullptr;
  Extent grid;
  Extent block;
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  void* kernel = nullptr;
  Context context = nullptr;
};

/// `CUgraphEdgeData`
struct Edge {
  uint8_t from_port = 0;
  uint8_t to_port = 0;
  uint8_t type = 0;
  uint8_t reserved[5] = {};
};
inline constexpr Edge kProgrammaticEdge{.from_port = 1, .type = 1};

// Each function by its exported name. All return a `Result`.
#define TENON_DRIVER_FUNCTIONS(X)                                                              \
  X(cuInit, unsigned)                                                                          \
  X(cuDriverGetVersion, int*)                                                                  \
  X(cuGetErrorString, Result, const char**)                                                    \
  X(cuDeviceGetCount, int*)                                                                    \
  X(cuDeviceGet, int*, int)                                                                    \
  X(cuDeviceGetName, char*, int, int)                                                          \
  X(cuDeviceGetAttribute, int*, DeviceAttribute, int)                                          \
  X(cuDevicePrimaryCtxRetain, Context*, int)                                                   \
  X(cuCtxGetCurrent, Context*)                                                                 \
  X(cuCtxGetDevice, int*)                                                                      \
  X(cuCtxSetCurrent, Context)                                                                  \
  X(cuMemAlloc_v2, Address*, size_t)                                                           \
  X(cuMemFree_v2, Address)                                                                     \
  X(cuMemHostAlloc, void**, size_t, unsigned)                                                  \
  X(cuMemFreeHost, void*)                                                                      \
  X(cuMemcpyAsync, Address, Address, size_t, Stream)                                           \
  X(cuMemsetD8Async, Address, unsigned char, size_t, Stream)                                   \
  X(cuPointerGetAttributes, unsigned, int*, void**, Address)                                   \
  X(cuStreamCreate, Stream*, unsigned)                                                         \
  X(cuStreamDestroy_v2, Stream)                                                                \
  X(cuStreamGetId, Stream, unsigned long long*)                                                \
  X(cuStreamSynchronize, Stream)                                                               \
  X(cuStreamWaitEvent, Stream, Event, unsigned)                                                \
  X(cuStreamBeginCapture_v2, Stream, int)                                                      \
  X(cuStreamEndCapture, Stream, Graph*)                                                        \
  X(cuEventCreate, Event*, unsigned)                                                           \
  X(cuEventDestroy_v2, Event)                                                                  \
  X(cuEventRecord, Event, Stream)                                                              \
  X(cuEventQuery, Event)                                                                       \
  X(cuEventSynchronize, Event)                                                                 \
  X(cuModuleLoadData, Module*, const void*)                                                    \
  X(cuModuleUnload, Module)                                                                    \
  X(cuModuleGetFunction, Function*, Module, const char*)                                       \
  X(cuFuncSetAttribute, Function, FunctionAttribute, int)                                      \
  X(cuLaunchKernelEx, const LaunchConfig*, Function, void**, void**)                           \
  X(cuGraphCreate, Graph*, unsigned)                                                           \
  X(cuGraphDestroy, Graph)                                                                     \
  X(cuGraphAddKernelNode_v2, GraphNode*, Graph, const GraphNode*, size_t, const KernelNode*)   \
  X(cuGraphAddChildGraphNode, GraphNode*, Graph, const GraphNode*, size_t, Graph)              \
  X(cuGraphAddDependencies_v2, Graph, const GraphNode*, const GraphNode*, const Edge*, size_t) \
  X(cuGraphInstantiateWithFlags, GraphExec*, Graph, unsigned long long)                        \
  X(cuGraphExecDestroy, GraphExec)                                                             \
  X(cuGraphExecKernelNodeSetParams_v2, GraphExec, GraphNode, const KernelNode*)                \
  X(cuGraphLaunch, GraphExec, Stream)

#define TENON_NVRTC_FUNCTIONS(X)                                                     \
  X(nvrtcVersion, int*, int*)                                                        \
  X(nvrtcCreateProgram, Program*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                              \
  X(nvrtcDestroyProgram, Program*)                                                   \
  X(nvrtcCompileProgram, Program, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, Program, size_t*)                                        \
  X(nvrtcGetProgramLog, Program, char*)                                              \
  X(nvrtcGetCUBINSize, Program, size_t*)                                             \
  X(nvrtcGetCUBIN, Program, char*)

#define TENON_DECLARE_FUNCTION(name, ...) Result (*name)(__VA_ARGS__) = nullptr;

struct Driver {
  TENON_DRIVER_FUNCTIONS(TENON_DECLARE_FUNCTION)
};

struct Nvrtc {
  TENON_NVRTC_FUNCTIONS(TENON_DECLARE_FUNCTION)
};

#undef TENON_DECLARE_FUNCTION

}  // namespace tenon::cuda::api
