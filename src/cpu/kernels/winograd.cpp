#include "cpu/kernels/winograd.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/square-inl.h"
#include "cpu/kernels/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

template <class Form, bool kWhole>
HWY_INLINE void input_tile(const WinogradInput& call, int64_t first_column, int64_t channel,
                           float* out) {
  constexpr int kSize = Form::kForm.size();
  const int64_t position_stride = call.position_stride;
  const int64_t pixel_stride = call.pixel_stride;
  transform_square<kSize, kSize, Form::input>(
      [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
        const int64_t x = first_column + column;
        if (kWhole) return load(call.rows[row] + channel + x * pixel_stride);
        if (!call.rows[row] || x < 0 || x >= call.width) return hn::Zero(kFloats);
        return load(call.rows[row] + channel + x * pixel_stride, call.channels - channel);
      },
      [&](int64_t row, int64_t column, Vector value)
          TENON_INLINE_LAMBDA { store(value, out + (row * kSize + column) * position_stride); });
}

/// Looks at a few values of each channel rather than at all.
template <class Form>
HWY_INLINE bool is_even(const WinogradInput& call, int64_t first_column, const float* transformed) {
  constexpr float kLargestRatio = 32 * Form::kNoiseGain;
  constexpr int kSize = Form::kForm.size();
  constexpr int kCount = Form::kCovering.size();
  const float* pixels[4];
  TENON_UNROLLED(i, 4) {
    // For padding, the nearest pixel stands in.
    int64_t row = Form::kInEveryWindow[i / 2];
    if (!call.rows[row]) {
      row = kSize - 1;
      while (row > 0 && !call.rows[row]) --row;
      if (!call.rows[row]) return true;
    }
    pixels[i] = call.rows[row] +
                std::clamp<int64_t>(first_column + Form::kInEveryWindow[i % 2], 0, call.width - 1) *
                    call.pixel_stride;
  }
  Vector covering[4];
  Vector centres[4];
  TENON_UNROLLED(i, 4) covering[i] = centres[i] = hn::Zero(kFloats);
  for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
    TENON_UNROLLED(i, kCount * kCount) {
      const int64_t position = Form::kCovering[i / kCount] * kSize + Form::kCovering[i % kCount];
      covering[i % 4] = hn::Add(
          covering[i % 4], hn::Abs(load(transformed + position * call.position_stride + channel)));
    }
    TENON_UNROLLED(i, 4) {
      centres[i] = hn::Add(centres[i], hn::Abs(load(pixels[i] + channel, call.channels - channel)));
    }
  }
  const float largest = hn::ReduceSum(
      kFloats, hn::Add(hn::Add(covering[0], covering[1]), hn::Add(covering[2], covering[3])));
  float least = hn::ReduceSum(kFloats, centres[0]);
  TENON_UNROLLED(i, 3) least = std::min(least, hn::ReduceSum(kFloats, centres[i + 1]));
  return largest < kLargestRatio * least || largest == 0;
}

template <class Form>
bool input(const WinogradInput& shared) {
  // A copy, which the compiler knows that no store changes.
  const WinogradInput call = shared;
  constexpr WinogradForm kForm = Form::kForm;
  const bool all_rows = call.rows[0] && call.rows[kForm.size() - 1];
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    const int64_t column = call.column + tile * kForm.tile * kForm.stride;
    float* out = call.out + tile * call.tile_stride;
    int64_t channel = 0;
    if (all_rows && column >= 0 && column + kForm.size() <= call.width) {
      for (; channel + kLanes <= call.channels; channel += kLanes)
        input_tile<Form, true>(call, column, channel, out + channel);
    }
    for (; channel < call.channels; channel += kLanes)
      input_tile<Form, false>(call, column, channel, out + channel);
    if (!is_even<Form>(call, column, out)) return false;
  }
  return true;
}

template <class Form, bool kWhole>
HWY_INLINE void output_tile(const WinogradOutput& call, int64_t tile, int64_t channel) {
  constexpr int kSize = Form::kForm.size();
  constexpr int kTile = Form::kForm.tile;
  const float* products = call.products + tile * call.tile_stride + channel;
  const Vector bias = load(call.bias + channel);
  const int64_t lanes = kWhole ? kLanes : call.channels - channel;
  transform_square<kSize, kTile, Form::output>(
      [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
        return load(products + (row * kSize + column) * call.position_stride);
      },
      [&](int64_t row, int64_t column, Vector value) TENON_INLINE_LAMBDA {
        const int64_t x = tile * kTile + column;
        if (!kWhole && (row >= call.rows || x >= call.width)) return;
        const int64_t pixel = row * call.row_pixels + x;
        value = hn::Add(value, bias);
        if (call.addend)
          value = hn::Add(value, load(call.addend + pixel * call.addend_stride + channel, lanes));
        store(at_most(at_least(value, splat(call.low)), splat(call.high)),
              call.out + pixel * call.out_stride + channel, lanes);
      });
}

template <class Form>
void output(const WinogradOutput& shared) {
  constexpr int kTile = Form::kForm.tile;
  const WinogradOutput call = shared;
  for (int64_t tile = 0; tile * kTile < call.width; ++tile) {
    int64_t channel = 0;
    if (call.rows == kTile && (tile + 1) * kTile <= call.width) {
      for (; channel + kLanes <= call.channels; channel += kLanes)
        output_tile<Form, true>(call, tile, channel);
    }
    for (; channel < call.channels; channel += kLanes)
      output_tile<Form, false>(call, tile, channel);
  }
}

template <class Form>
void weights(const float* taps, int64_t size, float* out) {
  constexpr int kFilters = Form::kForm.filters();
  for (int64_t i = 0; i < size; i += kLanes) {
    transform_square<3, kFilters, Form::weights>(
        [&](int64_t row, int64_t column)
            TENON_INLINE_LAMBDA { return load(taps + (row * 3 + column) * size + i); },
        [&](int64_t row, int64_t column, Vector value)
            TENON_INLINE_LAMBDA { store(value, out + (row * kFilters + column) * size + i); });
  }
}

template <class Form>
constexpr WinogradKernels kKernels{&input<Form>, &output<Form>, &weights<Form>};

}  // namespace

const WinogradKernels* winograd_table() {
  static constexpr std::array kTable{kKernels<UnitStride<2>>, kKernels<UnitStride<4>>,
                                     kKernels<StrideTwo>};
  return kTable.data();
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(winograd_table);

const WinogradKernels& winograd_kernels(WinogradForm form) {
  return HWY_DYNAMIC_DISPATCH(
      winograd_table)()[std::ranges::find(kWinogradForms, form) - kWinogradForms.begin()];
}

}  // namespace tenon::cpu
#endif
