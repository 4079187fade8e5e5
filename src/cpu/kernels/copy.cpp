#include "cpu/kernels/copy.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/copy.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Axis = CopyCall::Axis;

/// From this length on, the C library's aligned and streaming stores repay the call.
constexpr int64_t kLongRunBytes = 2048;

/// Calls `work(from, to)` at each position along the axis.
template <class T, class Work>
HWY_INLINE void along(Axis axis, const T* from, T* to, const Work& work) {
  for (int64_t i = 0; i < axis.count; ++i) {
    work(from + i * axis.from_stride, to + i * axis.to_stride);
  }
}

template <class T, class Work>
HWY_INLINE void for_each_plane(const CopyCall& call, const Work& work) {
  along(call.planes, static_cast<const T*>(call.from), static_cast<T*>(call.to), work);
}

template <class T, class Work>
HWY_INLINE void for_each_row(const CopyCall& call, const Work& work) {
  for_each_plane<T>(call, [&, rows = call.rows](const T* from, T* to)
                              TENON_INLINE_LAMBDA { along(rows, from, to, work); });
}

void copy_runs(CopyCall call) {
  for (Axis* axis : {&call.planes, &call.rows}) {
    axis->from_stride *= call.element_bytes;
    axis->to_stride *= call.element_bytes;
  }
  const int64_t bytes = call.columns.count * call.element_bytes;
  if (bytes >= kLongRunBytes) {
    for_each_row<uint8_t>(call, [&](auto* from, auto* to) { std::memcpy(to, from, bytes); });
    return;
  }
  with_widest_tag<hn::ScalableTag<uint8_t>>(bytes, [&](auto tag) TENON_INLINE_LAMBDA {
    for_each_row<uint8_t>(call, [&](const uint8_t* from, uint8_t* to) TENON_INLINE_LAMBDA {
      cover(bytes, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        hn::StoreU(hn::LoadU(tag, from + i), tag, to + i);
      });
    });
  });
}

/// `T` only gives the size: the elements may be of any type.
template <class T>
void copy_elements(CopyCall call) {
  using Tag = hn::ScalableTag<T>;
  if (call.columns.count < 8 && call.rows.count > call.columns.count) {
    std::swap(call.rows, call.columns);
  }
  const Axis columns = call.columns;
  if (columns.from_stride == 0 && columns.to_stride == 1 && columns.count >= kLanesOf<Tag>) {
    for_each_row<T>(call, [&](const T* from, T* to) TENON_INLINE_LAMBDA {
      T element;
      std::memcpy(&element, from, sizeof(T));
      cover(columns.count, kLanesOf<Tag>, [&](int64_t i) TENON_INLINE_LAMBDA {
        hn::StoreU(hn::Set(Tag(), element), Tag(), to + i);
      });
    });
    return;
  }
  for_each_row<T>(call, [&](const T* from_row, T* to_row) TENON_INLINE_LAMBDA {
    along(columns, from_row, to_row,
          [](const T* from, T* to) { std::memcpy(to, from, sizeof(T)); });
  });
}

/// A vector whose 128-bit blocks lie `stride` apart in memory.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* from, int64_t stride) {
  if constexpr (kLanesOf<Tag> == 4) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + kLanesOf<Tag> / 8 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

/// Transposes 4 rows by one vector of columns. The loads put each block in its place, which leaves
/// only the cheap shuffles within blocks.
template <class Tag>
HWY_INLINE void transpose_tile(Tag tag, const float* from, int64_t from_stride, float* to,
                               int64_t to_stride) {
  hn::Vec<Tag> columns[4];
  TENON_UNROLLED(i, 4) columns[i] = load_blocks(tag, from + i * from_stride, 4 * from_stride);
  const hn::Vec<Tag> even[] = {hn::InterleaveLower(tag, columns[0], columns[2]),
                               hn::InterleaveUpper(tag, columns[0], columns[2])};
  const hn::Vec<Tag> odd[] = {hn::InterleaveLower(tag, columns[1], columns[3]),
                              hn::InterleaveUpper(tag, columns[1], columns[3])};
  TENON_UNROLLED(i, 2) {
    hn::StoreU(hn::InterleaveLower(tag, even[i], odd[i]), tag, to + 2 * i * to_stride);
    hn::StoreU(hn::InterleaveUpper(tag, even[i], odd[i]), tag, to + (2 * i + 1) * to_stride);
  }
}

/// For at least 4 rows and columns.
void transpose(const CopyCall& call) {
  const int64_t rows = call.rows.count;
  const int64_t columns = call.columns.count;
  const int64_t from_stride = call.columns.from_stride;
  const int64_t to_stride = call.rows.to_stride;
  with_widest_tag<Floats, 4>(columns, [&](auto tag) TENON_INLINE_LAMBDA {
    const int64_t lanes = hn::MaxLanes(tag);
    for_each_plane<float>(call, [&](const float* from, float* to) TENON_INLINE_LAMBDA {
      const auto tile = [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
        transpose_tile(tag, from + column * from_stride + row, from_stride,
                       to + row * to_stride + column, to_stride);
      };
      // Lines that lie far apart may share a cache set, so those are the ones to finish at once.
      if (std::abs(to_stride) >= std::abs(from_stride)) {
        cover(rows, 4, [&](int64_t row) TENON_INLINE_LAMBDA {
          cover(columns, lanes, [&](int64_t column) TENON_INLINE_LAMBDA { tile(row, column); });
        });
      } else {
        cover(columns, lanes, [&](int64_t column) TENON_INLINE_LAMBDA {
          cover(rows, 4, [&](int64_t row) TENON_INLINE_LAMBDA { tile(row, column); });
        });
      }
    });
  });
}

/// Transposes at least 4 rows into a dense matrix of 2 or 3 columns.
void interleave(const CopyCall& call) {
  const int64_t rows = call.rows.count;
  const int64_t stride = call.columns.from_stride;
  const bool pairs = call.columns.count == 2;
  with_widest_tag<Floats, 4>(rows, [&](auto tag) TENON_INLINE_LAMBDA {
    for_each_plane<float>(call, [&](const float* from, float* to) TENON_INLINE_LAMBDA {
      cover(rows, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        const auto first = hn::LoadU(tag, from + i);
        const auto second = hn::LoadU(tag, from + stride + i);
        if (pairs) {
          hn::StoreInterleaved2(first, second, tag, to + 2 * i);
        } else {
          const auto third = hn::LoadU(tag, from + 2 * stride + i);
          hn::StoreInterleaved3(first, second, third, tag, to + 3 * i);
        }
      });
    });
  });
}

/// The inverse of `interleave`.
void deinterleave(const CopyCall& call) {
  const int64_t columns = call.columns.count;
  const int64_t stride = call.rows.to_stride;
  const bool pairs = call.rows.count == 2;
  with_widest_tag<Floats, 4>(columns, [&](auto tag) TENON_INLINE_LAMBDA {
    for_each_plane<float>(call, [&](const float* from, float* to) TENON_INLINE_LAMBDA {
      cover(columns, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        auto first = hn::Undefined(tag);
        auto second = hn::Undefined(tag);
        if (pairs) {
          hn::LoadInterleaved2(tag, from + 2 * i, first, second);
        } else {
          auto third = hn::Undefined(tag);
          hn::LoadInterleaved3(tag, from + 3 * i, first, second, third);
          hn::StoreU(third, tag, to + 2 * stride + i);
        }
        hn::StoreU(first, tag, to + i);
        hn::StoreU(second, tag, to + stride + i);
      });
    });
  });
}

void copy(const CopyCall& call) {
  const Axis& rows = call.rows;
  const Axis& columns = call.columns;
  if (columns.to_stride == 1 && columns.from_stride == 1) return copy_runs(call);
  if (columns.to_stride == 1 && rows.from_stride == 1 && call.element_bytes == sizeof(float) &&
      rows.count > 1 && columns.count > 1) {
    if (rows.count >= 4 && columns.count >= 4) return transpose(call);
    if (rows.count >= 4 && rows.to_stride == columns.count) return interleave(call);
    if (columns.count >= 4 && columns.from_stride == rows.count) return deinterleave(call);
  }
  switch (call.element_bytes) {
    case 1: return copy_elements<uint8_t>(call);
    case 2: return copy_elements<uint16_t>(call);
    case 4: return copy_elements<uint32_t>(call);
    default: return copy_elements<uint64_t>(call);
  }
}

const CopyKernels* copy_table() {
  static constexpr CopyKernels kTable{copy};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(copy_table);

const CopyKernels& copy_kernels() {
  return *HWY_DYNAMIC_DISPATCH(copy_table)();
}

}  // namespace tenon::cpu
#endif
