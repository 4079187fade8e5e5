// Convolution, matrix product and attention.

#include <algorithm>
#include <numeric>

#include "base/shape.h"
#include "expr/scalar.h"
#include "expr/trace.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"
#include "graph/reference/windows.h"

namespace tenon::reference {
namespace {

using expr::Traced;

/// Operand `index` in the accumulator's type, less its zero points.
Tensor centered(const Call& call, int index, DType dtype) {
  Tensor operand = cast(call.inputs[index], dtype);
  const std::optional<Quantization>& quantization = call.types[index]->quantization;
  if (!quantization) return operand;
  Shape shape(operand.rank(), 1);
  if (quantization->axis) shape[*quantization->axis] = std::ssize(quantization->zero_points);
  return compute(prim::Map{finish(Traced::input(0, dtype) - Traced::input(1, dtype))},
                 {operand, cast(Tensor::from(shape, quantization->zero_points), dtype)});
}

/// The output with the bias, or zero, in every row.
Tensor initial_sums(const Call& call, DType dtype) {
  Shape strides(call.shape.size(), 0);
  if (call.inputs.size() < 3) {
    return copy_view(cast(Tensor::from<int64_t>({}, {0}), dtype), call.shape, strides);
  }
  strides.back() = 1;
  return copy_view(cast(call.inputs[2], dtype), call.shape, strides);
}

template <class T>
T multiply_add(T a, T b, T sum) {
  return expr::scalar::add(sum, expr::scalar::multiply(a, b));
}

/// `weights` are [out, spatial..., in / groups].
template <class T>
void convolve(const prim::Conv& conv, const Tensor& image, const Tensor& weights,
              const Tensor& sums) {
  const int64_t channels = image.shape().back();
  const int64_t depth = weights.shape().back();
  const int64_t outputs = sums.shape().back();
  const int64_t image_size = count_from(image.shape(), 1);
  const int64_t filter_size = count_from(weights.shape(), 1);
  const int64_t output_size = count_from(sums.shape(), 1);
  const T* const images = image.values<T>().data();
  const T* const filters = weights.values<T>().data();
  T* pixel = sums.values<T>().data();

  const auto add_window = [&](const Shape& /*position*/, std::span<const Tap> taps) {
    for (int64_t batch = 0; batch < image.shape()[0]; ++batch) {
      for (int64_t output = 0; output < outputs; ++output) {
        const int64_t group = output / (outputs / conv.groups);
        T sum = pixel[batch * output_size + output];
        for (const Tap& tap : taps) {
          const T* in = images + batch * image_size + tap.in_image * channels + group * depth;
          const T* weight = filters + output * filter_size + tap.in_window * depth;
          for (int64_t i = 0; i < depth; ++i) sum = multiply_add(in[i], weight[i], sum);
        }
        pixel[batch * output_size + output] = sum;
      }
    }
    pixel += outputs;
  };
  for_each_window(conv.windows, conv.transposed, image.shape(), sums.shape(), add_window);
}

/// Where the matrix at `position` of the output's batch starts in an operand that broadcasts.
int64_t matrix_offset(const Tensor& operand, const Shape& position) {
  const Shape strides = broadcast_strides(operand.shape());
  return std::inner_product(strides.begin(), strides.end() - 2, position.begin(), int64_t{0});
}

template <class T>
void multiply(const Tensor& a, const Tensor& b, const Tensor& sums) {
  if (sums.size() == 0) return;
  const int64_t rows = sums.shape()[sums.rank() - 2];
  const int64_t columns = sums.shape().back();
  const int64_t depth = a.shape().back();
  T* out = sums.values<T>().data();
  Shape position(sums.rank() - 2);
  do {
    const T* left = a.values<T>().data() + matrix_offset(a, position);
    const T* right = b.values<T>().data() + matrix_offset(b, position);
    for (int64_t row = 0; row < rows; ++row, out += columns) {
      for (int64_t k = 0; k < depth; ++k) {
        const T factor = left[row * depth + k];
        for (int64_t column = 0; column < columns; ++column) {
          out[column] = multiply_add(factor, right[k * columns + column], out[column]);
        }
      }
    }
  } while (next_position(position, sums.shape()));
}

/// The order that moves one axis to the end.
std::vector<int> moved_last(int axis, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

}  // namespace

Tensor run(const prim::Conv& conv, const Call& call) {
  return with_accumulator(call.dtype, [&]<class T>(T) {
    constexpr DType kWide = dtype_of<T>();
    const Tensor sums = initial_sums(call, kWide);
    const Tensor weights = transposed(centered(call, 1, kWide), moved_last(1, sums.rank()));
    convolve<T>(conv, centered(call, 0, kWide), weights, sums);
    return cast(sums, call.dtype);
  });
}

Tensor run(const prim::MatMul& /*matmul*/, const Call& call) {
  return with_accumulator(call.dtype, [&]<class T>(T) {
    constexpr DType kWide = dtype_of<T>();
    const Tensor sums = initial_sums(call, kWide);
    multiply<T>(centered(call, 0, kWide), centered(call, 1, kWide), sums);
    return cast(sums, call.dtype);
  });
}

Tensor run(const prim::Attention& attention, const Call& call) {
  const auto operand = [&](int index) { return cast(call.inputs[index], DType::f64); };
  const int rank = call.inputs[0].rank();
  const Tensor keys = transposed(operand(1), moved_last(rank - 2, rank));

  std::vector<Tensor> terms{compute(prim::MatMul{}, {operand(0), keys})};
  Traced score = Traced::input(0, DType::f64) * attention.scale;
  if (call.inputs.size() == 4) {
    terms.push_back(operand(3));
    score = score + Traced::input(1, DType::f64);
  }
  const Tensor scores = compute(prim::Map{finish(score)}, terms);
  const Tensor weights = compute(prim::Softmax{rank - 1}, {scores});
  return cast(compute(prim::MatMul{}, {weights, operand(2)}), call.dtype);
}

}  // namespace tenon::reference
