#include "cpu/kernels/paired_dot.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/paired_dot.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/paired_operands-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace {

/// Sums that stay in registers.
template <int kVectors>
struct Tile {
  static constexpr int64_t kWidth = kVectors * kLanes;

  Vector sums[kTileRows][kVectors];

  HWY_INLINE void add_product(const float* inputs, const float* weights) {
    Vector panel[kVectors];
    TENON_UNROLLED(j, kVectors) panel[j] = pinned(load(weights + j * kLanes));
    TENON_UNROLLED(i, kTileRows) {
      const Vector input = pinned(splat(inputs[i * kLayout.group()]));
      TENON_UNROLLED(j, kVectors) accumulate_in_order(sums[i][j], input, panel[j]);
    }
  }

  HWY_INLINE void add_pair(const float* inputs, const float* weights) {
    Vector first[kVectors];
    Vector second[kVectors];
    TENON_UNROLLED(j, kVectors) {
      second[j] = pinned(load(weights + kWidth + j * kLanes));
      first[j] = pinned(load(weights + j * kLanes));
    }
    TENON_UNROLLED(i, kTileRows) {
      const Vector x = pinned(splat(inputs[i * kLayout.group()]));
      const Vector y = pinned(splat(inputs[i * kLayout.group() + 1]));
      Vector left[kVectors];
      Vector right[kVectors];
      TENON_UNROLLED(j, kVectors) {
        left[j] = add_in_order(x, second[j]);
        right[j] = add_in_order(y, first[j]);
      }
      TENON_UNROLLED(j, kVectors) accumulate_in_order(sums[i][j], left[j], right[j]);
    }
  }

  template <bool kInPairs>
  HWY_INLINE void step(const float* inputs, const float* weights) {
    if constexpr (kInPairs) {
      add_pair(inputs, weights);
    } else {
      TENON_UNROLLED(i, 2) add_product(inputs + i, weights + i * kWidth);
    }
    add_product(inputs + 2, weights + 2 * kWidth);
  }

  /// Undoes the scales, and does the rest of what a `DotCall` asks for from row `row` on.
  template <bool kWhole>
  HWY_INLINE void finish(const DotCall& call, int64_t row, const float* row_scales) {
    const auto lanes = [&](int64_t j) { return kWhole ? kLanes : call.columns - j * kLanes; };
    const int64_t rows = kWhole ? kTileRows : call.rows - row;
    TENON_UNROLLED(j, kVectors) {
      const Vector scales = load(static_cast<const float*>(call.weights) + kWidth + j * kLanes);
      const Vector bias =
          call.bias ? load(static_cast<const float*>(call.bias) + j * kLanes) : splat(0);
      TENON_UNROLLED(i, kTileRows)
      sums[i][j] = hn::MulAdd(sums[i][j], hn::Mul(splat(row_scales[i]), scales), bias);
    }
    if (call.addend) {
      const float* addend = static_cast<const float*>(call.addend) + row * call.addend_stride;
      TENON_UNROLLED(i, kTileRows) {
        if (i >= rows) break;
        TENON_UNROLLED(j, kVectors)
        sums[i][j] = hn::Add(sums[i][j], load(addend + j * kLanes, lanes(j)));
        addend += call.addend_stride;
        keep_in_register(addend);
      }
    }
    if (call.clamps()) {
      TENON_UNROLLED(i, kTileRows) {
        TENON_UNROLLED(j, kVectors)
        sums[i][j] = at_most(at_least(sums[i][j], splat(call.low)), splat(call.high));
      }
    }
    const int64_t stride = call.out_stride;
    float* out = static_cast<float*>(call.out) + row * stride;
    TENON_UNROLLED(i, kTileRows) {
      if (i >= rows) break;
      TENON_UNROLLED(j, kVectors) store(sums[i][j], out + j * kLanes, lanes(j));
      out += stride;
      keep_in_register(out);
    }
  }
};

template <int kVectors, bool kInPairs>
HWY_NOINLINE void tiles(const DotCall& call) {
  constexpr int64_t kWidth = Tile<kVectors>::kWidth;
  const auto* terms = static_cast<const float*>(call.weights);
  const int64_t depth = call.depth;
  const int64_t steps = divide_up(depth, 3);
  const auto* header = static_cast<const float*>(call.input);
  const std::byte* ahead =
      call.prefetch.empty() ? static_cast<const std::byte*>(call.weights) : call.prefetch.data();
  const int64_t iterations = divide_up(call.rows, kTileRows) * std::max<int64_t>(1, steps / 8 * 4);
  const int64_t stride = std::min<int64_t>(64, divide_up(std::ssize(call.prefetch), iterations));

  for (int64_t row = 0; row < call.rows; row += kTileRows, header += kLayout.tile_size(depth)) {
    Tile<kVectors> tile;
    TENON_UNROLLED(i, kTileRows) {
      TENON_UNROLLED(j, kVectors) {
        tile.sums[i][j] = kInPairs ? hn::Add(splat(header[i]), load(terms + j * kLanes)) : splat(0);
      }
    }
    if (call.addend && call.addend != call.out) {
      prefetch_tile<kTileRows, kVectors>(
          static_cast<const float*>(call.addend) + row * call.addend_stride, call.addend_stride);
    }
    prefetch_tile<kTileRows, kVectors>(static_cast<float*>(call.out) + row * call.out_stride,
                                       call.out_stride);

    const float* weights = terms + 2 * kWidth;
    const float* inputs = header + 2 * kTileRows;
    const auto take_steps = [&](auto count) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, count)
      tile.template step<kInPairs>(inputs + 3 * i, weights + 3 * i * kWidth);
      inputs += 3 * count;
      weights += 3 * count * kWidth;
    };
    for (int64_t group = 0; group < steps / kLanes; ++group) {
      // Decoding bounds this loop, so it has few instructions but the steps' own.
      TENON_ROLLED(part, kLanes / 8) {
        TENON_UNROLLED(i, 4) {
          __builtin_prefetch(ahead, 0, 2);
          ahead += stride;
        }
        take_steps(8);
      }
      inputs += kGroupStride - kLayout.group();
    }
    TENON_ROLLED(step, steps % kLanes) take_steps(1);

    if (row + kTileRows <= call.rows && call.columns == kWidth) {
      tile.template finish<true>(call, row, header + kTileRows);
    } else {
      tile.template finish<false>(call, row, header + kTileRows);
    }
  }
}

void multiply(const DotCall& call, bool in_pairs) {
  const bool wide = call.columns > kLanes;
  if (in_pairs && !std::isnan(*static_cast<const float*>(call.weights))) {
    (wide ? tiles<2, true> : tiles<1, true>)(call);
  } else {
    (wide ? tiles<2, false> : tiles<1, false>)(call);
  }
}

}  // namespace

const PairedKernels* paired_table() {
  static constexpr PairedKernels kTable{kLayout, &pack_panel, &prepare_rows, &multiply};
  return &kTable;
}
#else
const PairedKernels* paired_table() {
  return nullptr;
}
#endif

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(paired_table);

const PairedKernels* paired_kernels() {
  return HWY_DYNAMIC_DISPATCH(paired_table)();
}

}  // namespace tenon::cpu
#endif
