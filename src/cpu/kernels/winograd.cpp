#include "cpu/kernels/winograd.h"

#include <algorithm>
#include <utility>

#include "cpu/kernels/winograd_points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// sum + factor * x, for a factor that is known once loops are unrolled.
HWY_INLINE Vector add_scaled(Vector sum, double factor, Vector x) {
  if (factor == 1) return hn::Add(sum, x);
  if (factor == -1) return hn::Sub(sum, x);
  return factor < 0 ? hn::NegMulAdd(splat(static_cast<float>(-factor)), x, sum)
                    : hn::MulAdd(splat(static_cast<float>(factor)), x, sum);
}

/// The three transforms along one axis.
template <int kTile>
struct Transform {
  using Points = WinogradPoints<kTile>;
  static constexpr int kPairs = Points::kPairs;
  static constexpr int kSize = Points::kSize;

  template <class Function>
  static constexpr auto per_pair(Function function) {
    std::array<decltype(function(0)), kPairs> table{};
    for (int pair = 0; pair < kPairs; ++pair) table[pair] = function(pair);
    return table;
  }
  static constexpr auto kPoint = per_pair(Points::point);
  static constexpr auto kScale = per_pair(Points::scale);
  static constexpr auto kOthers = per_pair(Points::vanishing);
  static constexpr auto kAll = Points::vanishing(-1);
  static constexpr auto kPowers = per_pair([](int pair) {
    std::array<double, kTile + 1> powers{};
    for (int i = 0; i <= kTile; ++i) powers[i] = Points::power(pair, i);
    return powers;
  });

  /// Every other element of `x`, weighted by a polynomial whose leading coefficient is 1.
  template <int kDegree>
  static HWY_INLINE Vector combine(const typename Points::Polynomial& polynomial, const Vector* x) {
    Vector sum = x[2 * kDegree];
    TENON_UNROLLED(i, kDegree) sum = add_scaled(sum, polynomial[i], x[2 * i]);
    return sum;
  }

  static HWY_INLINE void input(const Vector* x, Vector* out) {
    out[0] = combine<kPairs>(kAll, x);
    out[kSize - 1] = combine<kPairs>(kAll, x + 1);
    TENON_UNROLLED(pair, kPairs) {
      const Vector even = combine<kPairs - 1>(kOthers[pair], x + 2);
      const Vector odd = combine<kPairs - 1>(kOthers[pair], x + 1);
      out[2 * pair + 1] = add_scaled(even, kPoint[pair], odd);
      out[2 * pair + 2] = add_scaled(even, -kPoint[pair], odd);
    }
  }

  static HWY_INLINE void weights(const Vector* x, Vector* out) {
    out[0] = hn::Mul(x[0], splat(static_cast<float>(1 / kAll[0])));
    out[kSize - 1] = x[2];
    TENON_UNROLLED(pair, kPairs) {
      const Vector even = add_scaled(x[0], kPowers[pair][2], x[2]);
      const Vector scale = splat(static_cast<float>(kScale[pair]));
      out[2 * pair + 1] = hn::Mul(scale, add_scaled(even, kPoint[pair], x[1]));
      out[2 * pair + 2] = hn::Mul(scale, add_scaled(even, -kPoint[pair], x[1]));
    }
  }

  static HWY_INLINE void output(const Vector* x, Vector* out) {
    TENON_UNROLLED(pair, kPairs) {
      const Vector parts[] = {hn::Add(x[2 * pair + 1], x[2 * pair + 2]),
                              hn::Sub(x[2 * pair + 1], x[2 * pair + 2])};
      TENON_UNROLLED(i, kTile) {
        if (pair > 0 || i == 0 || i == kTile - 1) {
          out[i] = add_scaled(pair > 0 ? out[i] : x[i == 0 ? 0 : kSize - 1], kPowers[pair][i],
                              parts[i % 2]);
        } else {
          out[i] = kPoint[0] == 1 ? parts[i % 2]
                                  : hn::Mul(splat(static_cast<float>(kPowers[0][i])), parts[i % 2]);
        }
      }
    }
  }
};

/// A transform along both axes, from get(row, column) to put(row, column, value). It goes down the
/// columns first, and holds them in L1.
template <int kFrom, int kTo, void (*kTransform)(const Vector*, Vector*), class Get, class Put>
HWY_INLINE void transform_square(const Get& get, const Put& put) {
  Vector middle[kFrom][kTo];
  TENON_ROLLED(column, kFrom) {
    Vector x[kFrom];
    TENON_UNROLLED(row, kFrom) x[row] = get(row, column);
    Vector result[kTo];
    kTransform(x, result);
    TENON_UNROLLED(row, kTo) middle[column][row] = result[row];
  }
  TENON_ROLLED(row, kTo) {
    Vector x[kFrom];
    TENON_UNROLLED(column, kFrom) x[column] = middle[column][row];
    Vector result[kTo];
    kTransform(x, result);
    TENON_UNROLLED(column, kTo) put(row, column, result[column]);
  }
}

template <int kTile, bool kWhole>
HWY_INLINE void input_tile(const WinogradInput& call, int64_t first_column, int64_t channel,
                           float* out) {
  constexpr int kSize = kTile + 2;
  const int64_t position_stride = call.position_stride;
  const int64_t pixel_stride = call.pixel_stride;
  transform_square<kSize, kSize, Transform<kTile>::input>(
      [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
        const int64_t x = first_column + column;
        if (kWhole) return load(call.rows[row] + channel + x * pixel_stride);
        if (!call.rows[row] || x < 0 || x >= call.width) return hn::Zero(kFloats);
        return load(call.rows[row] + channel + x * pixel_stride, call.channels - channel);
      },
      [&](int64_t row, int64_t column, Vector value)
          TENON_INLINE_LAMBDA { store(value, out + (row * kSize + column) * position_stride); });
}

/// Looks at eight values of each channel rather than at all. Each input counts in one of the four
/// corners of the transformed tile, and each window holds one of the four central pixels.
template <int kTile>
HWY_INLINE bool is_even(const WinogradInput& call, int64_t first_column, const float* transformed) {
  // For noise the corners are about 30 times a pixel.
  constexpr float kLargestRatio = 1024;
  constexpr int64_t kLast = kTile + 1;
  constexpr int64_t kCorners[] = {0, kLast, kLast * (kLast + 1), kLast * (kLast + 2)};
  const float* pixels[4];
  TENON_UNROLLED(i, 4) {
    // For padding, the nearest pixel stands in.
    int64_t row = kTile / 2 + i / 2;
    if (!call.rows[row]) {
      row = kLast;
      while (row > 0 && !call.rows[row]) --row;
      if (!call.rows[row]) return true;
    }
    pixels[i] =
        call.rows[row] + std::clamp<int64_t>(first_column + kTile / 2 + i % 2, 0, call.width - 1) *
                             call.pixel_stride;
  }
  Vector corners[4];
  Vector centres[4];
  TENON_UNROLLED(i, 4) corners[i] = centres[i] = hn::Zero(kFloats);
  for (int64_t channel = 0; channel < call.channels; channel += kLanes) {
    TENON_UNROLLED(i, 4) {
      corners[i] = hn::Add(
          corners[i], hn::Abs(load(transformed + kCorners[i] * call.position_stride + channel)));
      centres[i] = hn::Add(centres[i], hn::Abs(load(pixels[i] + channel, call.channels - channel)));
    }
  }
  const float largest = hn::ReduceSum(
      kFloats, hn::Add(hn::Add(corners[0], corners[1]), hn::Add(corners[2], corners[3])));
  float least = hn::ReduceSum(kFloats, centres[0]);
  TENON_UNROLLED(i, 3) least = std::min(least, hn::ReduceSum(kFloats, centres[i + 1]));
  return largest < kLargestRatio * least || largest == 0;
}

template <int kTile>
bool input(const WinogradInput& shared) {
  // A copy, which the compiler knows that no store changes.
  const WinogradInput call = shared;
  const bool all_rows = call.rows[0] && call.rows[kTile + 1];
  for (int64_t tile = 0; tile < call.tiles; ++tile) {
    const int64_t column = call.column + tile * kTile;
    float* out = call.out + tile * call.tile_stride;
    int64_t channel = 0;
    if (all_rows && column >= 0 && column + kTile + 2 <= call.width) {
      for (; channel + kLanes <= call.channels; channel += kLanes)
        input_tile<kTile, true>(call, column, channel, out + channel);
    }
    for (; channel < call.channels; channel += kLanes)
      input_tile<kTile, false>(call, column, channel, out + channel);
    if (!is_even<kTile>(call, column, out)) return false;
  }
  return true;
}

template <int kTile, bool kWhole>
HWY_INLINE void output_tile(const WinogradOutput& call, int64_t tile, int64_t channel) {
  constexpr int kSize = kTile + 2;
  const float* products = call.products + tile * call.tile_stride + channel;
  const Vector bias = load(call.bias + channel);
  const int64_t lanes = kWhole ? kLanes : call.channels - channel;
  transform_square<kSize, kTile, Transform<kTile>::output>(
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

template <int kTile>
void output(const WinogradOutput& shared) {
  const WinogradOutput call = shared;
  for (int64_t tile = 0; tile * kTile < call.width; ++tile) {
    int64_t channel = 0;
    if (call.rows == kTile && (tile + 1) * kTile <= call.width) {
      for (; channel + kLanes <= call.channels; channel += kLanes)
        output_tile<kTile, true>(call, tile, channel);
    }
    for (; channel < call.channels; channel += kLanes)
      output_tile<kTile, false>(call, tile, channel);
  }
}

template <int kTile>
void weights(const float* taps, int64_t size, float* out) {
  for (int64_t i = 0; i < size; i += kLanes) {
    transform_square<3, kTile + 2, Transform<kTile>::weights>(
        [&](int64_t row, int64_t column)
            TENON_INLINE_LAMBDA { return load(taps + (row * 3 + column) * size + i); },
        [&](int64_t row, int64_t column, Vector value)
            TENON_INLINE_LAMBDA { store(value, out + (row * (kTile + 2) + column) * size + i); });
  }
}

template <int kTile>
constexpr WinogradKernels kKernels{&input<kTile>, &output<kTile>, &weights<kTile>};

}  // namespace

const WinogradKernels* winograd_table() {
  static constexpr std::array kTable{kKernels<2>, kKernels<4>};
  return kTable.data();
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(winograd_table);

const WinogradKernels& winograd_kernels(int tile) {
  return HWY_DYNAMIC_DISPATCH(winograd_table)()[tile / 2 - 1];
}

}  // namespace tenon::cpu
#endif
