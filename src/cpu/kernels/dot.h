#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace tenon::cpu {

/// out = clamp(bias + addend + input x weights), for any number of rows and one panel of columns.
/// Float operands give float. Int16 operands give int32, as do uint8 input and int8 weights.
/// Strides and offsets count elements. On Arm, byte inputs count as 128 less, which cancels out
/// when the result for the zero point is taken off.
struct DotCall {
  int64_t rows = 0;
  /// At most `DotKernels::max_vectors` vectors. The panel's width is this, rounded up to vectors.
  int64_t columns = 0;
  /// The length of each run. A multiple of the group: the elements in four bytes.
  int64_t depth = 0;

  /// Row i starts at `row_offsets[i]` if those are given, else at i * `input_stride`.
  const void* input = nullptr;
  int64_t input_stride = 0;
  const int64_t* row_offsets = nullptr;
  /// A row is made of runs at these offsets from its start: the taps of a convolution.
  static constexpr int64_t kOneRun[] = {0};
  std::span<const int64_t> runs = kOneRun;

  /// [runs * depth / group][width][group].
  const void* weights = nullptr;
  /// Optional: [width].
  const void* bias = nullptr;
  /// For `scaled_shorts`: [rows] and [width].
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;
  /// Optional: [rows][columns]. It may be `out`.
  const void* addend = nullptr;
  int64_t addend_stride = 0;

  void* out = nullptr;
  int64_t out_stride = 0;
  /// For floats only.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// Optional: memory to bring into cache meanwhile, usually the next panel.
  std::span<const std::byte> prefetch;

  int64_t row_offset(int64_t row) const {
    return row_offsets ? row_offsets[row] : row * input_stride;
  }
  bool clamps() const {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    return low != -kInfinity || high != kInfinity;
  }
};

/// Has `pass` run `call`, which is a part of the depth of `whole` with `bytes` of weights, and
/// makes it ready for the next part. Sums wait in `out` between parts.
template <class Pass>
void run_chunk(DotCall& call, const DotCall& whole, int64_t bytes, bool last, const Pass& pass) {
  const std::byte* next = static_cast<const std::byte*>(call.weights) + bytes;
  call.low = last ? whole.low : DotCall{}.low;
  call.high = last ? whole.high : DotCall{}.high;
  call.prefetch = last ? whole.prefetch.first(std::min<size_t>(bytes, whole.prefetch.size()))
                       : std::span(next, bytes);
  pass();
  call.weights = next;
  call.bias = nullptr;
  call.addend = call.out;
  call.addend_stride = call.out_stride;
}

struct DotKernels {
  /// Highway's number for the instruction set.
  int64_t target = 0;
  int lanes = 0;
  /// The panel width that runs fastest, and the widest there is.
  int best_vectors = 0;
  int max_vectors = 0;
  /// Row counts that are a multiple of this fill whole tiles at the best width.
  int tile_rows = 0;
  void (*floats)(const DotCall&) = nullptr;
  void (*shorts)(const DotCall&) = nullptr;
  /// Multiplies the sums of `shorts` by the scales, and goes on in floats. Null where `floats` is
  /// as fast.
  void (*scaled_shorts)(const DotCall&) = nullptr;
  /// Null where `shorts` is faster.
  void (*bytes)(const DotCall&) = nullptr;
};

/// The kernels for the best instruction set that this CPU has.
const DotKernels& dot_kernels();

}  // namespace tenon::cpu
