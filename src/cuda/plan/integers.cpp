#include "cuda/plan/integers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/expression.h"
#include "cuda/plan/plain.h"
#include "expr/affine.h"
#include "expr/algebra.h"
#include "expr/evaluate.h"

namespace tenon::cuda {
namespace {

using expr::Expr;
using expr::Instruction;
using expr::Op;
using expr::Traced;

/// A quantiser adds its zero point after it rounds. With that in front, rounding and saturating are
/// one instruction, and the zero point merges with the scale.
Expr with_zero_points_before_rounding(const Expr& expr) {
  const std::vector<Instruction>& code = expr.code;
  const auto adds_zero_point = [&](const Instruction& sum) {
    return sum.op == Op::add && sum.dtype == DType::f32 && code[sum.operands[0]].op == Op::round &&
           code[sum.operands[1]].op == Op::constant &&
           std::trunc(code[sum.operands[1]].real) == code[sum.operands[1]].real;
  };
  std::vector<Traced> values;
  values.reserve(code.size());
  for (const Instruction& instruction : code) {
    std::vector<Traced> operands;
    operands.reserve(instruction.operands.size());
    for (int i = 0; i < arity(instruction.op); ++i)
      operands.push_back(values[instruction.operands[i]]);
    if (instruction.op == Op::input) {
      values.push_back(Traced::input(static_cast<int>(instruction.integer), instruction.dtype));
    } else if (instruction.op == Op::constant) {
      values.push_back(expr::call({{instruction}}, {}));
    } else if (instruction.op != Op::cast) {
      values.push_back(Traced::apply(instruction.op, operands));
    } else {
      const Instruction& sum = code[instruction.operands[0]];
      if (is_byte(instruction.dtype) && adds_zero_point(sum))
        operands[0] = round(values[code[sum.operands[0]].operands[0]] + values[sum.operands[1]]);
      values.push_back(cast(operands[0], instruction.dtype));
    }
  }
  return finish(values.back());
}

/// As `find_exact`, but what is only rounded to bytes may change in its last bit.
std::vector<bool> find_exact_but_for_bytes(const Expr& expr) {
  Expr cut = expr;
  for (size_t i = 0; i < expr.code.size(); ++i) {
    if (rounds_to_byte(expr, expr.code[i]))
      cut.code[i].op = cut.code[expr.code[i].operands[0]].op = Op::input;
  }
  return expr::find_exact(cut, /*result_is_exact=*/false);
}

/// The position of the only instruction that reads the one at `position`, and that once; else -1.
int sole_reader(const Expr& expr, int position) {
  int reader = -1;
  for (int i = position + 1; i < std::ssize(expr.code); ++i) {
    for (const int operand : expr.code[i].operands) {
      if (operand != position) continue;
      if (reader >= 0) return -1;
      reader = i;
    }
  }
  return reader;
}

/// Of the instruction that gives the kernel's own value.
int own_position(const Pointwise& function) {
  const std::vector<Instruction>& code = function.expr.code;
  const auto is_own = [&](const Instruction& instruction) {
    return instruction.op == Op::input && !function.operands[instruction.integer];
  };
  return static_cast<int>(std::ranges::find_if(code, is_own) - code.begin());
}

/// What remains of the function if the kernel gives the value at `position`.
Pointwise starting_at(Pointwise function, int position) {
  Instruction& instruction = function.expr.code[position];
  instruction = {
      .op = Op::input, .dtype = instruction.dtype, .integer = std::ssize(function.operands)};
  function.operands.emplace_back();
  return pruned(function);
}

/// By channel, the values of a float32 instruction that is the same in all rows. Otherwise empty.
std::vector<float> channel_constants(const Graph& graph, const Node& map,
                                     const Instruction& instruction, int64_t channels) {
  if (instruction.op == Op::constant)
    return std::vector(channels, static_cast<float>(instruction.real));
  const Tensor* tensor =
      instruction.op == Op::input ? graph.constant(map.inputs[instruction.integer]) : nullptr;
  if (tensor == nullptr || tensor->size() != tensor->shape().back()) return {};
  const std::span<const float> values = tensor->values<const float>();
  return values.size() == 1 ? std::vector(channels, values[0])
                            : std::vector(values.begin(), values.end());
}

/// Moves into `terms` the conversion of the sums to floats, if that is their only use, and the
/// constant scales and shifts that follow it. The function is that of `map`.
void extract_rescaling(const Graph& graph, const Node& map, Pointwise& function,
                       IntegerTerms& terms) {
  const std::vector<Instruction>& code = function.expr.code;
  int last = sole_reader(function.expr, own_position(function));
  if (last < 0 || code[last].op != Op::cast || code[last].dtype != DType::f32) return;

  const std::vector<bool> exact = find_exact_but_for_bytes(function.expr);
  std::vector<expr::Affine> affines(terms.weight_zeros.size());
  for (int next = sole_reader(function.expr, last); next >= 0 && !exact[next];
       next = sole_reader(function.expr, last = next)) {
    const auto step = affine_step(code[next], [&](int position) { return position != last; });
    if (!step || step->constant < 0) break;
    const std::vector<float> constants =
        channel_constants(graph, map, code[step->constant], std::ssize(affines));
    if (constants.empty()) break;
    std::vector<expr::Affine> longer = affines;
    for (size_t i = 0; i < longer.size(); ++i)
      longer[i] = step->function(constants[i]).after(affines[i]);
    if (!std::ranges::all_of(longer, &expr::Affine::fits_weights)) break;
    affines = std::move(longer);
  }
  for (const auto& [scale, shift] : affines) {
    terms.scales.push_back(static_cast<float>(scale));
    terms.shifts.push_back(static_cast<float>(shift));
  }
  function = starting_at(function, last);
}

/// If the function rounds the kernel's value to a byte, and goes on to another byte that depends on
/// nothing else, as an activation does: the table of those, from the lowest, which it then takes.
std::optional<Tensor> extract_table(Pointwise& function, IntegerTerms& terms) {
  const Expr& expr = function.expr;
  const int rounding = sole_reader(expr, own_position(function));
  const int index = rounding < 0 ? -1 : sole_reader(expr, rounding);
  if (index < 0 || !rounds_to_byte(expr, expr.code[index])) return std::nullopt;
  for (int entry = static_cast<int>(expr.code.size()) - 1; entry > index; --entry) {
    if (!is_byte(expr.code[entry].dtype)) continue;
    const Pointwise head{{{expr.code.begin(), expr.code.begin() + entry + 1}}, function.operands};
    const Pointwise between = starting_at(head, index);
    Pointwise rest = starting_at(function, entry);
    if (between.operands.size() != 1 || between.operands[0] ||
        rest.operands.size() != rest.views().size() + 1) {
      continue;
    }
    const uint8_t offset = expr.code[index].dtype == DType::i8 ? 128 : 0;
    std::array<uint8_t, 256> bytes{};
    std::ranges::iota(bytes, offset);
    const void* input = bytes.data();
    Tensor table(expr.code[entry].dtype, {std::ssize(bytes)});
    expr::Evaluator(between.expr, table.size()).run({&input, 1}, table.data(), table.size());
    for (float& shift : terms.shifts) shift += static_cast<float>(offset);
    function = std::move(rest);
    return table;
  }
  return std::nullopt;
}

std::vector<int32_t> zero_points(const Type& type, int64_t count) {
  if (type.quantization && type.quantization->zero_points.size() > 1)
    return type.quantization->zero_points;
  return std::vector(count, type.quantization ? type.quantization->zero_points[0] : 0);
}

template <class T>
std::string_view bytes_of(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

}  // namespace

int64_t IntegerTerms::fingerprint() const {
  std::string all = std::to_string(input_zero);
  for (const auto part :
       {bytes_of(weight_zeros), bytes_of(bias), bytes_of(scales), bytes_of(shifts)})
    all.append(" " + std::to_string(part.size()) + " ").append(part);
  return static_cast<int64_t>(std::hash<std::string>()(all));
}

IntegerLayer take_integer_layer(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const int64_t channels = planner.shape(node.outputs[0]).back();
  IntegerTerms terms{zero_points(graph.type(node.inputs[0]), 1)[0],
                     zero_points(graph.type(node.inputs[1]), channels)};
  const Tensor* bias = node.inputs.size() > 2 ? graph.constant(node.inputs[2]) : nullptr;
  if (bias != nullptr) terms.bias.assign_range(bias->values<const int32_t>());
  if (node.inputs.size() > 2 && bias == nullptr)
    return {std::move(terms), biased_sink(planner, node)};

  const Node* map = planner.fusable_map();
  Sink sink = planner.sink();
  if (map != nullptr) {
    Expr& expr = sink.function.expr = with_zero_points_before_rounding(sink.function.expr);
    extract_rescaling(graph, *map, sink.function, terms);
    if (const auto table =
            terms.scales.empty() ? std::nullopt : extract_table(sink.function, terms)) {
      const auto* entries = static_cast<const uint8_t*>(table->data());
      sink.table = planner.pack(*graph.constant(node.inputs[1]),
                                fmt::format("cuda table of {}", name_of(table->dtype())),
                                Shape(entries, entries + table->size()), [&] { return *table; });
    }
    expr = expr::simplify(expr, find_exact_but_for_bytes(expr));
  }
  return {std::move(terms), std::move(sink)};
}

}  // namespace tenon::cuda
