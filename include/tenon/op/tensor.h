#pragma once

#include <array>
#include <span>
#include <type_traits>
#include <utility>

#include "tenon/dtype.h"
#include "tenon/op/half.h"
#include "tenon/op/status.h"

namespace tenon::op {

enum class Device : TenonDevice { cpu = TENON_CPU, cuda = TENON_CUDA };

/// How a kernel wants a tensor stored. Either way it sees the axes in the model's order.
enum class Layout : TenonLayout {
  row_major = TENON_ROW_MAJOR,
  /// Axis 1 is innermost, from rank 3 on. Tenon's convolutions read and write this.
  channels_last = TENON_CHANNELS_LAST,
};

/// The axis that is stored at `place`, counted from the outermost.
constexpr int axis_stored_at(int place, int rank, Layout layout) {
  if (layout == Layout::row_major || rank < 3 || place == 0) return place;
  return place == rank - 1 ? 1 : place + 1;
}

/// Elements by their indices, which are not checked. `UnitAxis`, unless it is -1, has a stride
/// of 1.
template <class T, int Rank, int UnitAxis = -1>
struct View {
  T* data;
  std::array<int64_t, Rank> shape;
  std::array<int64_t, Rank> strides;

  TENON_PORTABLE int64_t size(int axis) const { return shape[axis]; }

  /// A reference if `T` is mutable, and otherwise the value, with a `Half` widened to float.
  template <class... Indices>
  TENON_PORTABLE decltype(auto) operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "a view takes one index per axis");
    return (*this)[{static_cast<int64_t>(indices)...}];
  }

  TENON_PORTABLE decltype(auto) operator[](const std::array<int64_t, Rank>& indices) const {
    T* element = data + offset_of(indices, std::make_integer_sequence<int, Rank>{});
    if constexpr (std::is_same_v<T, const Half>) {
      return static_cast<float>(*element);
    } else if constexpr (std::is_const_v<T>) {
      return static_cast<std::remove_const_t<T>>(*element);
    } else {
      return *element;
    }
  }

 private:
  template <int... Axis>
  TENON_PORTABLE int64_t offset_of(const std::array<int64_t, Rank>& indices,
                                   std::integer_sequence<int, Axis...> /*axes*/) const {
    return (int64_t{0} + ... + (indices[Axis] * (Axis == UnitAxis ? 1 : strides[Axis])));
  }
};

/// A tensor of the host's, for the length of the call that was given it.
class Tensor {
 public:
  explicit Tensor(const TenonTensor& tensor) : tensor_(&tensor) {}

  DType dtype() const { return static_cast<DType>(tensor_->dtype); }
  int rank() const { return tensor_->rank; }
  std::span<const int64_t> shape() const { return {tensor_->shape, static_cast<size_t>(rank())}; }
  /// In elements.
  std::span<const int64_t> strides() const { return {tensor_->strides, shape().size()}; }
  Device device() const { return static_cast<Device>(tensor_->device); }
  /// Null unless it is quantised.
  const TenonQuantization* quantization() const { return tensor_->quantization; }

  int64_t size(int axis) const {
    require(axis >= 0 && axis < rank(), "the operator asked for an axis that a tensor lacks");
    return tensor_->shape[axis];
  }
  int64_t size() const {
    int64_t count = 1;
    for (const int64_t size : shape()) count *= size;
    return count;
  }

  /// For types that C++ lacks.
  void* untyped_data() const { return tensor_->data; }

  /// The elements in the order in which they are stored. Throws unless `T` is their type.
  template <class T>
  std::span<T> values() const {
    if constexpr (std::is_same_v<const T, const Half>) {
      check_dtype(DType::f16);
    } else {
      check_dtype(dtype_of<std::remove_const_t<T>>());
    }
    return {static_cast<T*>(tensor_->data), static_cast<size_t>(size())};
  }

  /// Throws unless the type, the rank and the stride fit.
  template <class T, int Rank, int UnitAxis = -1>
  View<T, Rank, UnitAxis> view() const {
    require(rank() == Rank, "the operator viewed a tensor with another rank than it has");
    View<T, Rank, UnitAxis> view{values<T>().data(), {}, {}};
    for (int axis = 0; axis < Rank; ++axis) {
      view.shape[axis] = tensor_->shape[axis];
      view.strides[axis] = tensor_->strides[axis];
      require(axis != UnitAxis || view.shape[axis] <= 1 || view.strides[axis] == 1,
              "a tensor is not in the layout that the operator expects");
    }
    return view;
  }

 private:
  void check_dtype(DType wanted) const {
    require(dtype() == wanted, "the operator read a tensor as another type than it has");
  }

  const TenonTensor* tensor_;
};

}  // namespace tenon::op
