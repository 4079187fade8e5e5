#pragma once

#include <tuple>

#include "tenon/op/run.h"

#ifdef __CUDACC__
#include <cuda_runtime.h>
#endif

#if defined(__clang__)
#define TENON_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__CUDA_ARCH__)
#define TENON_INDEPENDENT_ITERATIONS
#else
#define TENON_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace tenon::op {

/// A place in the first output of a portable kernel.
template <int Rank>
struct Position {
  std::array<int64_t, Rank> indices;
  std::array<int64_t, Rank> shape;

  TENON_PORTABLE int64_t operator[](int axis) const { return indices[axis]; }
  TENON_PORTABLE int64_t size(int axis) const { return shape[axis]; }
};

/// The loops around a portable kernel's function. A `Body` has `kRank`, `kLayout`, the `extent` to
/// cover, `start_row(position)`, which gives a function of the innermost index, and
/// `cover_in_strips(begin, end)`, which may decline. Units count the positions in the stored order.
namespace detail {

template <class Body, int Place>
inline constexpr int kAxisAt = axis_stored_at(Place, Body::kRank, Body::kLayout);

template <class Body>
TENON_PORTABLE Position<Body::kRank> position_of(const Body& body, int64_t unit) {
  Position<Body::kRank> at{{}, body.shape};
  // Unrolled, so that the indices can stay in registers.
  [&]<int... Step>(std::integer_sequence<int, Step...>) {
    constexpr int kLast = Body::kRank - 1;
    ((at.indices[kAxisAt<Body, kLast - Step>] = unit % body.extent[kAxisAt<Body, kLast - Step>],
      unit /= body.extent[kAxisAt<Body, kLast - Step>]),
     ...);
  }(std::make_integer_sequence<int, Body::kRank>{});
  return at;
}

template <class Body>
inline constexpr int kInnerAxis = kAxisAt<Body, Body::kRank - 1>;
template <class Body>
inline constexpr int kOuterAxis = kAxisAt<Body, (Body::kRank > 1 ? Body::kRank - 2 : 0)>;

/// Plain loops over the two innermost axes, out of which a compiler can lift whatever the function
/// computes from the other indices.
template <class Body>
void cover_rows(const Body& body, Position<Body::kRank> at, int64_t rows, int64_t columns) {
  const int64_t first = at[kInnerAxis<Body>];
  for (int64_t row = 0; row < rows; ++row, ++at.indices[kOuterAxis<Body>]) {
    const auto compute = body.start_row(at);
    TENON_INDEPENDENT_ITERATIONS
    for (int64_t column = 0; column < columns; ++column) compute(first + column);
  }
}

/// `body` is a copy, which no store can alias.
template <class Body>
void cover(const Body body, int64_t begin, int64_t end) {  // NOLINT(performance-*)
  if (body.cover_in_strips(begin, end)) return;
  constexpr int kInner = kInnerAxis<Body>;
  constexpr int kOuter = kOuterAxis<Body>;
  const int64_t width = body.extent[kInner];
  while (begin < end) {
    const Position<Body::kRank> start = position_of(body, begin);
    const int64_t count = std::min(width - start[kInner], end - begin);
    const int64_t rows = count < width || Body::kRank == 1
                             ? 1
                             : std::min(body.extent[kOuter] - start[kOuter], (end - begin) / width);
    // Starting a loop of unknown length costs as much as a short row, such as a pixel of a colour
    // image or of the narrowest usual feature map.
    switch (count) {
      case 3: cover_rows(body, start, rows, 3); break;
      case 16: cover_rows(body, start, rows, 16); break;
      default: cover_rows(body, start, rows, count);
    }
    begin += rows * count;
  }
}

// `flatten` inlines the author's function, and so compiles it for each instruction set.

template <class Body>
__attribute__((flatten, noinline)) void cover_baseline(const Body& body, const Run& run) {
  cover(body, run.begin(), run.end());
}

#ifdef __x86_64__
template <class Body>
__attribute__((flatten, target("avx2,fma"))) void cover_avx2(const Body& body, const Run& run) {
  cover(body, run.begin(), run.end());
}

template <class Body>
__attribute__((flatten, target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl"))) void cover_avx512(
    const Body& body, const Run& run) {
  cover(body, run.begin(), run.end());
}

inline int widest_vector_bytes() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 16;
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  return avx512 ? 64 : 32;
}
#endif

template <class Body>
void cover_on_cpu(const Body& body, const Run& run) {
#ifdef __x86_64__
  const int bytes =
      std::min(widest_vector_bytes(), run.vector_bytes() > 0 ? run.vector_bytes() : 64);
  if (bytes >= 64) return cover_avx512(body, run);
  if (bytes >= 32) return cover_avx2(body, run);
#endif
  cover_baseline(body, run);
}

#ifdef __CUDACC__
template <class Body>
__global__ void cover_with_threads(const Body body, int64_t begin, int64_t end) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t unit = begin + int64_t{blockIdx.x} * blockDim.x + threadIdx.x; unit < end;
       unit += step) {
    const Position<Body::kRank> at = position_of(body, unit);
    body.start_row(at)(at[kInnerAxis<Body>]);
  }
}

template <class Body>
void cover_on_cuda(const Body& body, const Run& run) {
  constexpr int64_t kThreads = 256;
  constexpr int64_t kMostBlocks = 1 << 16;
  const int64_t blocks = std::min((run.end() - run.begin() + kThreads - 1) / kThreads, kMostBlocks);
  if (blocks <= 0) return;
  const auto stream = static_cast<cudaStream_t>(run.stream());
  cover_with_threads<<<blocks, kThreads, 0, stream>>>(body, run.begin(), run.end());
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    throw Error(std::string("its launch failed: ") + cudaGetErrorString(status));
  }
}
#endif

}  // namespace detail
}  // namespace tenon::op
