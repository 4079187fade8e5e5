#include "core/gpu_map.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/call.h"
#include "cuda/plan/expression.h"
#include "expr/trace.h"
#include "plugin/tensors.h"

namespace tenon::hosts::gpu {
namespace {

std::string source_of(const expr::Expr& expr, std::span<const View> inputs) {
  std::vector<std::string> elements;
  for (const View& input : inputs) {
    elements.push_back(
        fmt::format("widen(static_cast<const {0}*>(given.inputs[{1}])[offsets[{1}]])",
                    cuda::type_name(input.dtype), elements.size()));
  }
  return fmt::format(R"(#include "math.cuh"
namespace tenon::cuda {{
constexpr int kInputs = {0};
constexpr int kRank = {1};
// Axes are listed from the innermost.
struct Given {{
  const void* inputs[kInputs];
  {2}* output;
  int64_t count, rank, sizes[kRank], strides[kInputs][kRank];
}};
__forceinline__ {3} compute(const Given& given, const int64_t* offsets) {{
{4}}}
extern "C" __global__ void tenon_kernel(const Given given) {{
  const int64_t step = static_cast<int64_t>(gridDim.x) * blockDim.x;
  for (int64_t index = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
       index < given.count; index += step) {{
    int64_t offsets[kInputs] = {{}};
    int64_t rest = index;
#pragma unroll
    for (int axis = 0; axis < kRank; ++axis) {{
      if (axis >= given.rank) break;
      const int64_t outer = axis + 1 < given.rank ? rest / given.sizes[axis] : 0;
#pragma unroll
      for (int input = 0; input < kInputs; ++input) {{
        offsets[input] += (rest - outer * given.sizes[axis]) * given.strides[input][axis];
      }}
      rest = outer;
    }}
    given.output[index] = narrow<{2}>(compute(given, offsets));
  }}
}}
}}
)",
                     inputs.size(), TENON_MAX_RANK, cuda::type_name(expr.dtype()),
                     cuda::wide_name(expr.dtype()), cuda::print_statements(expr, elements));
}

}  // namespace

Map::Map(const expr::Expr& expr, std::vector<View> inputs)
    : source_(source_of(expr, inputs)), count_(inputs.front().size()), words_(inputs.size() + 1) {
  coalesce(inputs);
  plugin::check_rank(inputs.front().rank());
  const auto append_axes = [&](const Shape& numbers) {
    words_.insert(words_.end(), numbers.rbegin(), numbers.rend());
    words_.insert(words_.end(), TENON_MAX_RANK - numbers.size(), 0);
  };
  words_.insert(words_.end(), {count_, inputs.front().rank()});
  append_axes(inputs.front().shape);
  for (const View& input : inputs) append_axes(input.strides);
}

Map Map::transpose(DType dtype, const Shape& shape, std::span<const int> order) {
  const View dense{.dtype = dtype, .shape = shape, .strides = dense_strides(shape)};
  return {expr::finish(expr::Traced::input(0, dtype)), {transposed(dense, order)}};
}

void Map::load() {
  if (!launch_ && count_ > 0) launch_ = compile(source_);
}

void Map::enqueue(std::span<const void* const> inputs, void* output, void* stream) {
  if (count_ == 0) return;
  load();
  const auto address = [](const void* pointer) { return reinterpret_cast<intptr_t>(pointer); };
  *std::ranges::transform(inputs, words_.begin(), address).out = address(output);
  constexpr int kThreads = 256;
  constexpr int64_t kMostBlocks = 1 << 16;
  launch_(std::min(divide_up(count_, kThreads), kMostBlocks), kThreads, words_, stream);
}

}  // namespace tenon::hosts::gpu
