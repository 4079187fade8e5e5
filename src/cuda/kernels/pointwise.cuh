#pragma once

#include "math.cuh"
#include "turn.cuh"

// Strided tensors seen as matrices, with an expression applied as they are read or written.
//
// A kernel moves `kCount` neighbouring columns at a time, from a column that is a multiple of that.
// The first of them must exist; others that do not are read as 0 and are not written. Any `kCount`
// is right for any tensor: single instructions move them where strides and alignment allow it.

namespace tenon::cuda {

/// One element of a matrix. `axes` are those that make up the row, innermost first.
template <int kAxes>
struct Place {
  int axes[kAxes];
  int column;
  /// How many columns there are from this one on.
  int left;
};

template <int kAxes>
struct Domain {
  int rows;
  int columns;
  /// How many of the axes are in use.
  int rank;
  int sizes[kAxes];

  Place<kAxes> place(int row, int column) const {
    Place<kAxes> place{{}, column, columns - column};
    auto rest = static_cast<uint32_t>(row);
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis) {
      if (axis + 1 < kAxes && axis + 1 < rank) {
        place.axes[axis] = static_cast<int>(rest % static_cast<uint32_t>(sizes[axis]));
        rest /= static_cast<uint32_t>(sizes[axis]);
      } else {
        place.axes[axis] = static_cast<int>(rest);
        rest = 0;
      }
    }
    return place;
  }
};

template <class T, int kAxes>
struct Matrix {
  T* data;
  int column_stride;
  /// As the host's `vector_width`.
  int width;
  int strides[kAxes];

  T* address(const Place<kAxes>& place) const {
    int offset = place.column * column_stride;
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis) offset += place.axes[axis] * strides[axis];
    return data + offset;
  }

  template <int kCount>
  __forceinline__ Packed<T, kCount> load(const Place<kAxes>& place) const {
    return load_parts<kCount, kCount>(address(place), place.left);
  }

  template <int kCount>
  __forceinline__ void store(const Place<kAxes>& place, const Vector<T, kCount>& elements) const {
    store_parts<kCount>(address(place), place.left, elements);
  }

  /// Moves `kPart` columns at a time, or fewer if `width` says so.
  template <int kPart, int kCount>
  __forceinline__ Packed<T, kCount> load_parts(const T* from, int left) const {
    if constexpr (kPart > 1) {
      if (width < kPart) return load_parts<kPart / 2, kCount>(from, left);
    }
    Vector<Packed<T, kPart>, kCount / kPart> parts;
#pragma unroll
    for (int i = 0; i < kCount; i += kPart) {
      parts[i / kPart] = i == 0 || i < left
                             ? Packed<T, kPart>::load(from + i * (kPart > 1 ? 1 : column_stride))
                             : Packed<T, kPart>{};
    }
    return bit_cast<Packed<T, kCount>>(parts);
  }

  template <int kPart, int kCount>
  __forceinline__ void store_parts(T* to, int left, const Vector<T, kCount>& elements) const {
    if constexpr (kPart > 1) {
      if (width < kPart) return store_parts<kPart / 2>(to, left, elements);
    }
    const auto parts = bit_cast<Vector<Packed<T, kPart>, kCount / kPart>>(elements);
#pragma unroll
    for (int i = 0; i < kCount; i += kPart) {
      if (i == 0 || i < left) parts[i / kPart].store(to + i * (kPart > 1 ? 1 : column_stride));
    }
  }
};

/// `Function` is generated from an expression. It holds the operands' matrices, and has
///
///   Result, the expression's wide type;
///   Fetched<kCount> fetch<kCount>(place), which only loads; and
///   Result apply(fetched, index, own), where `own` is the kernel's value.
///
/// A kernel that has other work to do, or many loads to make, fetches first and applies later.
template <class Function, int kAxes>
struct Source {
  using Result = typename Function::Result;
  template <int kCount>
  using Fetched = typename Function::template Fetched<kCount>;

  Domain<kAxes> domain;
  Function function;

  template <int kCount>
  __forceinline__ Fetched<kCount> fetch(int row, int column) const {
    return function.template fetch<kCount>(domain.place(row, column));
  }

  template <int kCount>
  __forceinline__ static Vector<Result, kCount> apply(const Fetched<kCount>& fetched) {
    Vector<Result, kCount> results;
#pragma unroll
    for (int i = 0; i < kCount; ++i) results[i] = Function::apply(fetched, i, 0);
    return results;
  }

  /// Columns that do not exist give whatever the expression makes of zeros.
  template <int kCount>
  __forceinline__ Vector<Result, kCount> load(int row, int column) const {
    return apply<kCount>(fetch<kCount>(row, column));
  }
};

template <class Function, int kAxes, class T>
struct Sink : Source<Function, kAxes> {
  using Stored = T;
  using typename Source<Function, kAxes>::Result;
  template <int kCount>
  using Fetched = typename Function::template Fetched<kCount>;

  Matrix<T, kAxes> output;

  template <int kCount, class Own>
  __forceinline__ static Vector<Result, kCount> compute(const Vector<Own, kCount>& own,
                                                        const Fetched<kCount>& fetched) {
    Vector<Result, kCount> results;
#pragma unroll
    for (int i = 0; i < kCount; ++i) results[i] = Function::apply(fetched, i, own[i]);
    return results;
  }

  /// Returns what it stored, before that was rounded to `T`.
  template <int kCount, class Own>
  __forceinline__ Vector<Result, kCount> store(int row, int column, const Vector<Own, kCount>& own,
                                               const Fetched<kCount>& fetched) const {
    const Vector<Result, kCount> results = compute(own, fetched);
    output.store(this->domain.place(row, column), narrow<T>(results));
    return results;
  }

  template <int kCount, class Own>
  __forceinline__ Vector<Result, kCount> store(int row, int column,
                                               const Vector<Own, kCount>& own) const {
    return store(row, column, own, this->template fetch<kCount>(row, column));
  }
};

/// A sink that rounds each of the kernel's values to 0 to 255, and gives `Output` that entry.
template <class Output, class Entry>
struct LookingUp : Output {
  const Entry* table;

  template <int kCount, class... Fetched>
  __forceinline__ void store(int row, int column, const Vector<float, kCount>& own,
                             const Fetched&... fetched) const {
    Vector<Entry, kCount> entries;
#pragma unroll
    for (int i = 0; i < kCount; ++i) entries[i] = __ldg(table + round_to_byte<uint8_t>(own[i]));
    Output::store(row, column, entries, fetched...);
  }
};

}  // namespace tenon::cuda
