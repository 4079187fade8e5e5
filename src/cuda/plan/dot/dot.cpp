#include "cuda/plan/dot/dot.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/expression.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

/// For each element, of the operands that are not the same in all rows.
int bytes_fetched(const Pointwise& function) {
  int bytes = 0;
  for (const View& view : function.views()) {
    const bool varies = std::any_of(view.strides.begin(), view.strides.end() - 1,
                                    [](int64_t stride) { return stride != 0; });
    if (varies) bytes += static_cast<int>(size_of(view.dtype));
  }
  return bytes;
}

void describe_operands(const Planner& planner, Dot& dot) {
  DotProblem& problem = dot.problem;
  problem.compensated = is_compensated(planner, problem.dtype);
  problem.copies_cells =
      has_cells(dot.input, problem) && (planner.exact() || dot.weights.constant != nullptr);
  problem.has_bias = dot.bias.has_value();
  if (dot.terms) {
    const auto is_offset = [&](int32_t zero) {
      return zero == weight_offset(dot.weights.view.dtype);
    };
    problem.has_bias = !dot.terms->bias.empty() || dot.terms->input_zero != 0;
    problem.input_zero = problem.flat ? 0 : dot.terms->input_zero;
    problem.has_weight_zeros = !std::ranges::all_of(dot.terms->weight_zeros, is_offset);
    problem.rescales = !dot.terms->scales.empty();
  }
  problem.constant_weights = dot.weights.constant != nullptr;
  problem.source_bytes = std::max(bytes_fetched(dot.input), problem.is_integer() ? 1 : 2);
  problem.operand_bytes = bytes_fetched(dot.output.function);
  problem.result_bytes = static_cast<int>(size_of(dot.output.output.dtype));
  problem.result_work =
      work_of(dot.output) + (vector_width(dot.output.output) < 4 && planner.exact() ? 8 : 0);
}

DotTile choose_tile(Planner& planner, const DotProblem& problem) {
  if (!planner.exact()) return generic_dot_tile(problem, planner.target());
  const std::vector<DotTile> tiles = dot_candidates(problem, planner.target());
  std::vector<std::string> names;
  names.reserve(tiles.size());
  for (const DotTile& tile : tiles) names.push_back(name_of(tile));
  return tiles[planner.choose(problem.text(), std::move(names))];
}

/// Blocks that stream take several tiles each, as equally as can be.
int64_t grid_rows(const DotProblem& problem, const DotTile& tile, int64_t room) {
  const DotCover cover(problem, tile);
  if (tile.streams == 0 || tile.splits() > 1) return cover.tiles;
  const int64_t most =
      std::clamp<int64_t>(room / (cover.column_blocks * problem.batch), 1, kMostGridRows);
  return divide_up(cover.tiles, divide_up(cover.tiles, most));
}

Pointwise dot_input(Planner& planner, const Node& node, bool has_window) {
  // Every block of columns reads the input again, and with a window its neighbours' edges too.
  constexpr int kMostInstructions = 4;
  const Pointwise source = planner.source(node.inputs[0]);
  const std::vector<View> views = source.views();
  const bool is_costly =
      instruction_count(source.expr) > (has_window ? 0 : kMostInstructions) || views.size() > 2;
  const bool is_scattered =
      views[0].shape.back() > 4 && std::ranges::any_of(views, [](const View& view) {
        return view.strides.back() != 0 && view.strides.back() != 1;
      });
  return is_costly || is_scattered ? Pointwise::of(stored(planner, node, source)) : source;
}

/// Zero points are folded into the bias, which takes constant weights, and one matrix of them.
bool takes_bytes(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.inputs[1]);
  if (weights == nullptr) return false;
  const auto axis_of = [&](int input) {
    const std::optional<Quantization>& quantization = graph.type(node.inputs[input]).quantization;
    return quantization ? quantization->axis : std::nullopt;
  };
  const auto* conv = node.as<prim::Conv>();
  const int columns = conv != nullptr ? 0 : 1;
  return (conv != nullptr ? !conv->transposed : weights->rank() == 2) && !axis_of(0) &&
         axis_of(1).value_or(columns) == columns;
}

}  // namespace

std::optional<DType> dot_type(const Planner& planner, const Node& node) {
  const DType dtype = planner.graph().type(node.inputs[0]).dtype;
  const auto is_empty = [&](ValueId value) { return element_count(planner.shape(value)) == 0; };
  if (std::ranges::any_of(node.inputs, is_empty)) return std::nullopt;
  if (is_byte(dtype) && (node.as<prim::Pool>() || takes_bytes(planner.graph(), node))) return dtype;
  if (!is_float(dtype) || dtype == DType::f64) return std::nullopt;
  return dtype == DType::f32 && planner.precision() == Precision::half ? DType::f16 : dtype;
}

bool is_compensated(const Planner& planner, DType dtype) {
  return dtype == DType::f32 && planner.precision() != Precision::tf32;
}

bool has_cells(const Pointwise& input, const DotProblem& problem) {
  const View* plain = input.plain();
  return plain != nullptr && plain->dtype == problem.dtype &&
         vector_width(*plain) >= problem.cell_elements();
}

DotSizes dot_sizes(const DotProblem& problem, const DotTile& tile) {
  const DotCover cover(problem, tile);
  return {narrow(problem.images),     narrow(problem.y.input),  narrow(problem.x.input),
          narrow(problem.channels),   narrow(problem.y.output), narrow(problem.x.output),
          narrow(problem.y.pad),      narrow(problem.x.pad),    narrow(cover.units),
          narrow(cover.column_blocks)};
}

bool has_constant_weights(const Planner& planner, const Node& node) {
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId value) { return planner.graph().constant(value) != nullptr; });
}

bool is_pointwise_layer(const Planner& planner, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  const auto is_point = [](const prim::Window& window) {
    return window.size == 1 && window.stride == 1 && window.pad_before.value() == 0 &&
           window.pad_after.value() == 0;
  };
  return conv != nullptr && conv->groups == 1 && conv->windows.size() == 2 &&
         std::ranges::all_of(conv->windows, is_point) &&
         is_float(dot_type(planner, node).value_or(DType::i32)) &&
         has_constant_weights(planner, node);
}

Dot take_dot(Planner& planner, const Node& node, bool has_window) {
  Dot dot{.input = dot_input(planner, node, has_window), .weights = {planner, node.inputs[1]}};
  if (is_byte(dot.weights.view.dtype)) {
    auto [terms, sink] = take_integer_layer(planner, node);
    dot.terms = std::move(terms);
    dot.output = std::move(sink);
  } else {
    if (node.inputs.size() > 2) dot.bias.emplace(planner, node.inputs[2]);
    dot.output = planner.sink();
  }
  return dot;
}

View stored(Planner& planner, const Node& node, const Pointwise& source) {
  View copy = planner.temporary(dot_type(planner, node).value(), source.views()[0].shape);
  emit_map(planner, {source, copy});
  return copy;
}

void emit_dot(Planner& planner, Dot dot) {
  describe_operands(planner, dot);
  const DotProblem& problem = dot.problem;
  DotTile tile = choose_tile(planner, problem);
  tile.backwards = planner.goes_backwards(dot.input.views()[0], dot.output.output);
  const DotCover cover(problem, tile);
  const View weights = pack_weights(planner, dot.weights, problem, tile);
  if (dot.bias && dot.bias->constant == nullptr) tile.constant_weights = 0;
  View terms{weights.buffer, 0, DType::f32, {1}, {1}};
  if (dot.bias) {
    terms = pack_bias(planner, *dot.bias, cover.column_blocks * tile.columns());
  } else if (tile.term_rows() > 0) {
    terms = pack_terms(planner, dot.weights, dot.terms.value(), problem, tile);
  }

  Call call =
      planner.call("dot.cuh", fmt::format("dot<{}, {}>", literal(tile), type_name(problem.dtype)));
  call.sizes(dot_sizes(problem, tile));
  call.source(dot.input).reads(weights).reads(terms).sink(dot.output);
  const int resident = std::max(resident_blocks(problem, tile, planner.target()), 1);
  call.grid = {cover.column_blocks * tile.depth_blocks,
               grid_rows(problem, tile, int64_t{resident} * planner.target().multiprocessors),
               problem.batch};
  call.threads = tile.threads();
  call.resident_blocks = std::min(resident, 512 / tile.threads());
  call.cluster = tile.depth_blocks;
  call.shared_bytes = tile.shared_bytes();
  planner.emit({fmt::format("dot{}{} {}", problem.is_integer() ? "-int8" : "",
                            dot.output.table ? "+table" : "", name_of(tile)),
                std::move(call), problem.flops()});
}

View split_axis(const View& view, int axis, const Shape& sizes) {
  View result = view;
  Shape strides = dense_strides(sizes);
  for (int64_t& stride : strides) stride *= view.strides[axis];
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), sizes.begin(), sizes.end());
  result.strides.insert(result.strides.erase(result.strides.begin() + axis), strides.begin(),
                        strides.end());
  return result;
}

}  // namespace tenon::cuda
