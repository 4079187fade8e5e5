#include "cpu/kernels/integer_winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/integer_winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/square-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Shorts = hn::ScalableTag<int16_t>;
using Sums = hn::ScalableTag<int32_t>;
using ShortVector = hn::Vec<Shorts>;
using SumVector = hn::Vec<Sums>;
using hn::ShiftLeft;

// The transforms along one axis. Each filter is scaled to whole numbers.

struct Tile2 {
  static constexpr int kTile = 2;
  static constexpr int32_t kLargestWeight = INT16_MAX / 9;
  static constexpr int kShift = 2;

  static HWY_INLINE void filter(const ShortVector (&g)[3], ShortVector (&u)[4]) {
    u[0] = g[0] + g[0];
    u[1] = g[0] + g[2] + g[1];
    u[2] = g[0] + g[2] - g[1];
    u[3] = g[2] + g[2];
  }
  static HWY_INLINE void input(const ShortVector (&d)[4], ShortVector (&t)[4]) {
    t[0] = d[0] - d[2];
    t[1] = d[1] + d[2];
    t[2] = d[2] - d[1];
    t[3] = d[1] - d[3];
  }
  static HWY_INLINE void output(const SumVector (&m)[4], SumVector (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] - m[3];
  }
  static HWY_INLINE SumVector without_odd_factor(SumVector y) { return y; }
};

/// The points 0, 1, -1, 2 and -2. Inputs grow 100 times, and the result comes 576 times too large.
struct Tile4 {
  static constexpr int kTile = 4;
  static constexpr int32_t kLargestWeight = INT16_MAX / 144;
  static constexpr int kShift = 6;

  /// The last is a quarter of what it should be, so that it fits. `output` makes up for that.
  static HWY_INLINE void filter(const ShortVector (&g)[3], ShortVector (&u)[6]) {
    const ShortVector ends = g[0] + ShiftLeft<2>(g[2]);
    u[0] = g[0] * hn::Set(Shorts(), 6);
    u[1] = hn::Neg(ShiftLeft<2>(g[0] + g[2] + g[1]));
    u[2] = hn::Neg(ShiftLeft<2>(g[0] + g[2] - g[1]));
    u[3] = ends + ShiftLeft<1>(g[1]);
    u[4] = ends - ShiftLeft<1>(g[1]);
    u[5] = g[2] * hn::Set(Shorts(), 6);
  }
  static HWY_INLINE void input(const ShortVector (&d)[6], ShortVector (&t)[6]) {
    const ShortVector even = d[4] - d[2];
    const ShortVector odd = d[3] - d[1];
    const ShortVector far_even = d[4] - ShiftLeft<2>(d[2]);
    const ShortVector far_odd = d[3] - ShiftLeft<2>(d[1]);
    t[0] = ShiftLeft<2>(d[0] - d[2]) + even;
    t[1] = far_even + far_odd;
    t[2] = far_even - far_odd;
    t[3] = even + ShiftLeft<1>(odd);
    t[4] = even - ShiftLeft<1>(odd);
    t[5] = d[5] - d[3] - ShiftLeft<2>(odd);
  }
  static HWY_INLINE void output(const SumVector (&m)[6], SumVector (&y)[4]) {
    const SumVector near_sum = m[1] + m[2];
    const SumVector near_difference = m[1] - m[2];
    const SumVector far_sum = m[3] + m[4];
    const SumVector far_difference = ShiftLeft<1>(m[3] - m[4]);
    y[0] = m[0] + near_sum + far_sum;
    y[1] = near_difference + far_difference;
    y[2] = near_sum + ShiftLeft<2>(far_sum);
    y[3] = near_difference + ShiftLeft<2>(far_difference + m[5]);
  }
  /// Multiplies by the inverse of 9 modulo 2^32, which is right even if `y` has wrapped around.
  static HWY_INLINE SumVector without_odd_factor(SumVector y) {
    return y * hn::Set(Sums(), 0x38E38E39);
  }
};

template <class Form>
void transform_weights(const int16_t* taps, int64_t count, int16_t* to) {
  constexpr int kSize = Form::kTile + 2;
  for (int64_t i = 0; i < count; i += 2 * kLanes) {
    transform_square<3, kSize, Form::filter>(
        [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
          return hn::LoadU(Shorts(), taps + (row * 3 + column) * count + i);
        },
        [&](int64_t row, int64_t column, ShortVector x) TENON_INLINE_LAMBDA {
          hn::StoreU(x, Shorts(), to + (row * kSize + column) * count + i);
        });
  }
}

template <class Form>
void transform_input(const IntegerWinogradKernels::Input& shared) {
  constexpr int kSize = Form::kTile + 2;
  // A copy, which the compiler knows that no store changes.
  const IntegerWinogradKernels::Input call = shared;
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    for (int64_t channel = 0; channel < call.channels; channel += 2 * kLanes) {
      const int16_t* from = call.from + tile * Form::kTile * call.channels + channel;
      int16_t* to = call.to + tile * call.tile_stride + channel;
      transform_square<kSize, kSize, Form::input>(
          [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
            return hn::LoadU(Shorts(), from + row * call.row_stride + column * call.channels);
          },
          [&](int64_t /*row*/, int64_t /*column*/, ShortVector x) TENON_INLINE_LAMBDA {
            hn::StoreU(x, Shorts(), to);
            to += call.position_stride;
          });
    }
  }
}

template <class Form>
void transform_output(const IntegerWinogradKernels::Output& shared) {
  constexpr int kSize = Form::kTile + 2;
  const IntegerWinogradKernels::Output call = shared;
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
      const int32_t* from = call.from + tile * call.channels + channel;
      int32_t* to = call.to + tile * Form::kTile * call.channels + channel;
      const SumVector bias = hn::LoadU(Sums(), call.bias + channel);
      transform_square<kSize, Form::kTile, Form::output>(
          [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
            return hn::LoadU(Sums(), from + (row * kSize + column) * call.position_stride);
          },
          [&](int64_t row, int64_t column, SumVector y) TENON_INLINE_LAMBDA {
            const SumVector sum = hn::ShiftRight<Form::kShift>(Form::without_odd_factor(y));
            hn::StoreU(sum + bias, Sums(), to + row * call.row_stride + column * call.channels);
          });
    }
  }
}

template <class Form>
constexpr IntegerWinogradKernels kKernels{Form::kTile,
                                          Form::kLargestWeight,
                                          INT32_MAX >> Form::kShift,
                                          &transform_weights<Form>,
                                          &transform_input<Form>,
                                          &transform_output<Form>};

const IntegerWinogradKernels* integer_winograd_table(int64_t tile) {
  return tile == 2 ? &kKernels<Tile2> : &kKernels<Tile4>;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(integer_winograd_table);

const IntegerWinogradKernels& integer_winograd_kernels(int64_t tile) {
  return *HWY_DYNAMIC_DISPATCH(integer_winograd_table)(tile);
}

}  // namespace tenon::cpu
#endif
