#pragma once

#include <span>

#include "tenon/tensor.h"

/// The array operations from which the plain implementations are composed.
namespace tenon::reference {

inline std::byte* bytes_of(const Tensor& tensor) {
  return static_cast<std::byte*>(tensor.data());
}

/// The number of elements in the axes [first, last).
int64_t count_between(const Shape& shape, size_t first, size_t last);
inline int64_t count_from(const Shape& shape, size_t first) {
  return count_between(shape, first, shape.size());
}

/// Steps through the positions of `shape` in row-major order. False after the last.
bool next_position(std::span<int64_t> position, std::span<const int64_t> shape);

/// Row-major strides, but 0 along dimensions of 1.
Shape broadcast_strides(std::span<const int64_t> shape);

/// Reads a strided view of a tensor in row-major order, a piece at a time.
class StridedReader {
 public:
  /// `strides` and `offset` are in elements. `source` must outlive this.
  StridedReader(const Tensor& source, const Shape& shape, const Shape& strides, int64_t offset = 0);

  /// Copies the next `count` elements.
  void read(std::byte* destination, int64_t count);

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
    int64_t position = 0;
  };

  const std::byte* source_;
  int64_t width_;
  int64_t offset_;
  /// Innermost first, with neighbours merged where they can be.
  std::vector<Axis> axes_;
};

/// A dense copy of a strided view.
Tensor copy_view(const Tensor& source, const Shape& shape, const Shape& strides,
                 int64_t offset = 0);
Tensor clone(const Tensor& source);
Tensor transposed(const Tensor& source, std::span<const int> order);

/// The slices at `positions` along an axis. Position -1 gives the one element of `fill`.
Tensor take(const Tensor& source, int axis, std::span<const int64_t> positions,
            const Tensor& fill = {});

/// The tensor itself, or a converted copy.
Tensor cast(const Tensor& source, DType dtype);
/// As `cast` from float64, but rounding to the nearest integer.
Tensor rounded(const Tensor& source, DType dtype);

/// Calls `work` with a zero of the type to accumulate `dtype` in: double, int64 or uint64.
template <class Work>
auto with_accumulator(DType dtype, const Work& work) {
  if (is_float(dtype)) return work(double{});
  return dtype == DType::u64 ? work(uint64_t{}) : work(int64_t{});
}

/// A tensor seen as a matrix, each of whose rows runs through the given axes.
class Rows {
 public:
  Rows(const Shape& shape, std::span<const int> axes);

  int64_t count() const { return count_; }
  int64_t length() const { return length_; }

  /// A copy of `tensor` that is laid out as the matrix.
  Tensor gather(const Tensor& tensor, DType dtype) const;
  /// The inverse, for a matrix whose rows may have another length than before.
  Tensor scatter(const Tensor& matrix, const Shape& shape) const;

 private:
  std::vector<int> order_;
  int64_t count_ = 1;
  int64_t length_ = 1;
};

}  // namespace tenon::reference
