#include "cpu/kernels/sparse_dot.h"

#include <array>
#include <bit>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/sparse_dot.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace {

constexpr int64_t kWidth = kBestVectors * kLanes;
// Eight sums fill two FMA pipes, and each of the panels takes a general register.
constexpr int kBestPanels = 8 / kBestVectors;
constexpr int kMostPanels = 12 / kBestVectors;
// The rows by which the addend and the output are fetched early.
constexpr int64_t kAhead = 2;

int64_t count_nonzero(const float* values, int64_t count) {
  int64_t found = 0;
  for (int64_t i = 0; i < count; i += kLanes)
    found += static_cast<int64_t>(
        hn::CountTrue(kFloats, hn::Not(hn::Eq(load(values + i, count - i), splat(0)))));
  return found;
}

void compress(const DotCall& call, const float* first, int64_t depth, const SparseRows& to) {
  const hn::RebindToSigned<Floats> integers;
  constexpr int32_t kStep = kWidth * sizeof(float);
  const auto lanes = hn::Iota(integers, 0);
  const auto [ends, values, offsets] = to;
  int32_t count = 0;
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* from = first + call.row_offset(row);
    auto start = hn::Zero(integers);
    for (int64_t k = 0; k < depth; k += kLanes) {
      const Vector x = load(from + k, depth - k);
      const auto kept = hn::Not(hn::Eq(x, splat(0)));
      const auto places = hn::Compress(lanes, hn::RebindMask(integers, kept));
      store(hn::TableLookupLanes(x, hn::IndicesFromVec(kFloats, places)), values + count);
      hn::StoreU(hn::ShiftLeft<std::countr_zero(uint32_t{kStep})>(hn::Add(places, start)), integers,
                 offsets + count);
      start = hn::Add(start, hn::Set(integers, kLanes));
      count += static_cast<int32_t>(hn::CountTrue(kFloats, kept));
    }
    ends[row] = count;
  }
}

template <int kPanels>
void rows_by_panels(const DotCall& shared, const SparseRows& rows, int64_t panel_bytes) {
  constexpr int kVectors = kPanels * kBestVectors;
  // A copy, which the compiler knows that no store changes.
  const DotCall call = shared;
  const auto [ends, values, offsets] = rows;
  const std::byte* panels[kPanels];
  TENON_UNROLLED(p, kPanels)
  panels[p] = static_cast<const std::byte*>(call.weights) + p * panel_bytes;
  const auto* bias = static_cast<const float*>(call.bias);
  const auto* addend = static_cast<const float*>(call.addend);
  auto* out = static_cast<float*>(call.out);
  const std::byte* ahead = call.prefetch.data();
  const std::byte* const stop = ahead + call.prefetch.size();
  const int64_t lines = divide_up(std::ssize(call.prefetch), call.rows * kCacheLine);

  int64_t entry = 0;
  for (int64_t row = 0; row < call.rows; ++row, out += call.out_stride) {
    for (int64_t line = 0; line < lines && ahead < stop; ++line, ahead += kCacheLine) {
      TENON_UNROLLED(p, kPanels) __builtin_prefetch(ahead + p * panel_bytes, 0, 2);
    }
    if (addend && addend != out)
      prefetch_tile<1, kVectors>(addend + kAhead * call.addend_stride, 0);
    prefetch_tile<1, kVectors>(out + kAhead * call.out_stride, 0);

    Vector sums[kVectors];
    TENON_UNROLLED(j, kVectors) sums[j] = bias ? load(bias + j * kLanes) : splat(0);
    for (const int64_t end = ends[row]; entry < end; ++entry) {
      const Vector value = splat(values[entry]);
      const int64_t offset = offsets[entry];
      TENON_UNROLLED(j, kVectors) {
        const auto* weights = reinterpret_cast<const float*>(panels[j / kBestVectors] + offset);
        sums[j] = hn::MulAdd(value, load(weights + j % kBestVectors * kLanes), sums[j]);
      }
    }
    if (addend) {
      TENON_UNROLLED(j, kVectors) sums[j] = hn::Add(sums[j], load(addend + j * kLanes));
      addend += call.addend_stride;
    }
    clamp_tile<kVectors>(sums, call.low, call.high);
    TENON_UNROLLED(j, kVectors) store(sums[j], out + j * kLanes);
  }
}

void multiply(const DotCall& call, const SparseRows& rows, int64_t panel_bytes) {
  static constexpr auto kKernels = []<int... kPanels>(std::integer_sequence<int, kPanels...>) {
    return std::array{&rows_by_panels<kPanels + 1>...};
  }(std::make_integer_sequence<int, kMostPanels>());
  kKernels[call.columns / kWidth - 1](call, rows, panel_bytes);
}

}  // namespace

const SparseKernels* sparse_table() {
  static constexpr SparseKernels kTable{kBestPanels, kMostPanels, &count_nonzero, &compress,
                                        &multiply};
  return &kTable;
}
#else
const SparseKernels* sparse_table() {
  return nullptr;
}
#endif

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(sparse_table);

const SparseKernels* sparse_kernels() {
  return HWY_DYNAMIC_DISPATCH(sparse_table)();
}

}  // namespace tenon::cpu
#endif
