#include "cuda/plan/dot/weights.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/cores.h"
#include "base/fail.h"
#include "base/thread_pool.h"
#include "cuda/plan/primitives.h"
#include "expr/evaluate.h"

namespace tenon::cuda {
namespace {

/// With the constant, these determine a pack of it.
Shape numbers_of(const View& view, Shape numbers) {
  numbers.push_back(view.offset);
  numbers.insert(numbers.end(), view.shape.begin(), view.shape.end());
  numbers.insert(numbers.end(), view.strides.begin(), view.strides.end());
  return numbers;
}

/// One unit of one block of columns. `filters` are the plane's, with these strides for the column,
/// the taps and the channel.
void gather_unit(const float* filters, const int64_t* strides, const DotProblem& problem,
                 const DotTile& tile, int64_t first_column, std::span<const WeightCell> cells,
                 float* to) {
  const int channels = problem.cell_elements() / tile.cell_pixels;
  for (const WeightCell& at : cells) {
    const int64_t column = first_column + at.column;
    const int64_t channel = int64_t{at.cell} * channels;
    for (int pixel = 0; pixel < tile.cell_pixels; ++pixel) {
      const int64_t tap_x = int64_t{at.tap_x} * tile.cell_pixels + pixel;
      const bool exists = at.cell >= 0 && column < problem.columns && tap_x < problem.x.taps;
      const int64_t start = column * strides[0] + at.tap_y * strides[1] + tap_x * strides[2];
      for (int64_t i = channel; i < channel + channels; ++i) {
        *to++ = exists && i < problem.channels ? filters[start + i * strides[3]] : 0;
      }
    }
  }
}

Tensor pack_on_host(const Filter& weights, const DotProblem& problem, const DotTile& tile,
                    const Shape& shape) {
  constexpr int64_t kElementsPerThread = 1 << 15;
  const Tensor source = converted(*weights.constant, DType::f32);
  if (const int offset = weight_offset(weights.constant->dtype()); offset != 0) {
    for (float& weight : source.values<float>()) weight -= static_cast<float>(offset);
  }
  const View& view = weights.view;
  const int batch_axes = view.rank() - 4;
  const int64_t units = shape[2];
  std::vector<WeightCell> cells(units * tile.unit_cells());
  for (int index = 0; index < std::ssize(cells); ++index) {
    cells[index] = tile.weight_cell(index / tile.unit_cells(), index % tile.unit_cells());
  }

  Tensor pack(problem.is_integer() ? DType::i8 : problem.dtype, shape);
  static const int cores = usable_cores();
  Team team(static_cast<int>(std::min<int64_t>(divide_up(pack.size(), kElementsPerThread), cores)));
  team.for_each(shape[0] * shape[1] * units, [&](int64_t index, int /*member*/) {
    const int64_t block = index / units;
    std::vector<float> unit(shape[3]);
    gather_unit(
        source.values<float>().data() + view.offset + offset_of(view, batch_axes, block / shape[1]),
        &view.strides[batch_axes], problem, tile, block % shape[1] * tile.columns(),
        std::span(cells).subspan(index % units * tile.unit_cells(), tile.unit_cells()),
        unit.data());
    expr::convert(DType::f32, unit.data(), pack.dtype(),
                  static_cast<std::byte*>(pack.data()) + index * tile.unit_bytes(), shape[3]);
  });
  return pack;
}

/// Of the weights of one column, counted over the batch, less their zero point.
int64_t centered_total(const Filter& weights, int64_t column, int32_t zero) {
  const View& view = weights.view;
  const int taps_end = view.rank() - 1;
  const int64_t taps = view.shape[taps_end - 2] * view.shape[taps_end - 1];
  const auto* bytes = static_cast<const uint8_t*>(weights.constant->data()) + view.offset;
  int64_t total = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const uint8_t* first = bytes + offset_of(view, taps_end, column * taps + tap);
    for (int64_t i = 0; i < view.shape.back(); ++i) {
      const uint8_t byte = first[i * view.strides.back()];
      total += (view.dtype == DType::i8 ? static_cast<int8_t>(byte) : byte) - zero;
    }
  }
  return total;
}

View pack_in_run(Planner& planner, const View& weights, const DotProblem& problem,
                 const DotTile& tile, const Shape& shape) {
  View packed = planner.temporary(problem.dtype, shape);
  const int64_t cells = packed.size() / problem.cell_elements();
  Call call = planner.call("pack_weights.cuh", fmt::format("pack_weights<{}>", literal(tile)));
  call.size(cells).size(shape[2]).size(shape[1]).size(problem.columns);
  call.source(Pointwise::of(weights)).writes(packed);
  call.grid[0] = divide_up(cells, call.threads);
  planner.emit({"pack weights", std::move(call)});
  return packed;
}

}  // namespace

Filter::Filter(Planner& planner, ValueId value) : constant(planner.graph().constant(value)) {
  view = constant == nullptr ? planner.input(value)
                             : View{.dtype = constant->dtype(),
                                    .shape = constant->shape(),
                                    .strides = dense_strides(constant->shape())};
}

Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const Tensor result(dtype, tensor.shape());
  expr::convert(tensor.dtype(), tensor.data(), dtype, result.data(), tensor.size());
  return result;
}

View bias_or_zeros(Planner& planner, const Node& layer, int64_t columns) {
  if (layer.inputs.size() > 2) return pack_bias(planner, {planner, layer.inputs[2]}, columns);
  return planner.pack(*planner.graph().constant(layer.inputs[1]), "cuda zero bias", {columns},
                      [&] { return Tensor::from({columns}, std::vector<float>(columns)); });
}

View pack_weights(Planner& planner, const Filter& weights, const DotProblem& problem,
                  const DotTile& tile) {
  const DotCover cover(problem, tile);
  const Shape shape{problem.batch, cover.column_blocks, cover.units * tile.depth_blocks,
                    int64_t{tile.unit_cells()} * problem.cell_elements()};
  if (weights.constant == nullptr) return pack_in_run(planner, weights.view, problem, tile, shape);

  const Shape parameters{static_cast<int64_t>(problem.dtype),
                         tile.y.apart,
                         tile.x.apart,
                         tile.cell_pixels,
                         tile.columns(),
                         tile.run(),
                         tile.cells,
                         tile.depth_warps,
                         shape[2]};
  return planner.pack(*weights.constant, "cuda dot", numbers_of(weights.view, parameters),
                      [&] { return pack_on_host(weights, problem, tile, shape); });
}

View pack_terms(Planner& planner, const Filter& weights, const IntegerTerms& terms,
                const DotProblem& problem, const DotTile& tile) {
  const int64_t width = tile.columns();
  const int64_t blocks = divide_up(problem.columns, width);
  return planner.pack(
      *weights.constant, "cuda terms", numbers_of(weights.view, {terms.fingerprint(), width}), [&] {
        const Tensor pack(DType::i32, {problem.batch * blocks, tile.term_rows(), width});
        std::ranges::fill(pack.values<int32_t>(), 0);
        for (int64_t i = 0; i < problem.batch * problem.columns; ++i) {
          const int64_t column = i % problem.columns;
          const int64_t block = i / problem.columns * blocks + column / width;
          const auto term = [&](int row) -> int32_t& {
            return pack
                .values<int32_t>()[(block * tile.term_rows() + row) * width + column % width];
          };
          const int32_t zero = terms.weight_zeros[i];
          int64_t bias = terms.bias.empty() ? 0 : terms.bias[i];
          if (terms.input_zero != 0) bias -= terms.input_zero * centered_total(weights, i, zero);
          if (tile.has_bias != 0) term(0) = static_cast<int32_t>(bias);
          if (tile.has_weight_zeros != 0)
            term(tile.zeros_row()) = zero - weight_offset(weights.view.dtype);
          if (tile.rescales == 0) continue;
          term(tile.scales_row()) = std::bit_cast<int32_t>(terms.scales[i]);
          term(tile.scales_row() + 1) = std::bit_cast<int32_t>(terms.shifts[i]);
        }
        return pack;
      });
}

View pack_bias(Planner& planner, const Filter& bias, int64_t columns) {
  const View& view = bias.view;
  const int last = view.rank() - 1;
  Shape shape = view.shape;
  shape[last] = columns;
  if (bias.constant == nullptr) {
    View padded = planner.temporary(DType::f32, shape);
    planner.copy(view, sliced(padded, last, 0, view.shape[last]));
    return padded;
  }
  return planner.pack(*bias.constant, "cuda bias", numbers_of(view, {columns}), [&] {
    const Tensor source = converted(*bias.constant, DType::f32);
    const Tensor pack(DType::f32, shape);
    std::ranges::fill(pack.values<float>(), 0.0F);
    for (int64_t i = 0; i < view.size(); ++i) {
      pack.values<float>()[i / view.shape[last] * columns + i % view.shape[last]] =
          source.values<float>()[view.offset + offset_of(view, view.rank(), i)];
    }
    return pack;
  });
}

}  // namespace tenon::cuda
