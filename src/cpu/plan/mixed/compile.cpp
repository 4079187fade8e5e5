#include <algorithm>
#include <unordered_map>

#include "base/dtype.h"
#include "cpu/plan/mixed/linear.h"
#include "expr/trace.h"

namespace tenon::cpu {
namespace {

using expr::Op;
using expr::Traced;

// Bounds the recursion. Expressions in real models have a few dozen instructions.
constexpr size_t kMostInstructions = 1024;

constexpr int kConstant = -1;
constexpr int kSeveral = -2;

/// For each instruction, the earliest byte of which it is a function, or one of the two above.
std::vector<int> find_byte_sources(const expr::Expr& expr) {
  std::vector<int> sources;
  for (const expr::Instruction& instruction : expr.code) {
    int source = instruction.op == Op::input ? kSeveral : kConstant;
    for (const int operand : instruction.operands) {
      if (operand < 0 || sources[operand] == kConstant) continue;
      source = source == kConstant || source == sources[operand] ? sources[operand] : kSeveral;
    }
    const bool starts = source == kSeveral && is_byte(instruction.dtype);
    sources.push_back(starts ? static_cast<int>(sources.size()) : source);
  }
  return sources;
}

/// A part of an expression, and the positions of the instructions that are its inputs.
struct Part {
  expr::Expr expr;
  std::vector<int> inputs;
};

Part part_of(const expr::Expr& expr, int result, const std::function<bool(int)>& is_input) {
  Part part;
  std::unordered_map<int, Traced> traced;
  const std::function<Traced(int)> trace = [&](int position) {
    if (const auto found = traced.find(position); found != traced.end()) return found->second;
    const expr::Instruction& instruction = expr.code[position];
    const auto remember = [&](const Traced& value) {
      return traced.emplace(position, value).first->second;
    };
    if (instruction.op == Op::constant) return remember(expr::call({{instruction}}, {}));
    if (instruction.op == Op::input || (position != result && is_input(position))) {
      part.inputs.push_back(position);
      return remember(Traced::input(static_cast<int>(part.inputs.size()) - 1, instruction.dtype));
    }
    std::vector<Traced> operands;
    for (const int operand : instruction.operands) {
      if (operand >= 0) operands.push_back(trace(operand));
    }
    return remember(instruction.op == Op::cast ? cast(operands[0], instruction.dtype)
                                               : Traced::apply(instruction.op, operands));
  };
  part.expr = finish(trace(result));
  return part;
}

std::vector<float> padded(const Columns& columns, size_t count) {
  std::vector<float> values(count + kRescaleOverrun, static_cast<float>(columns[0]));
  std::ranges::transform(columns, values.begin(), [](double k) { return static_cast<float>(k); });
  return values;
}

class Compiler {
 public:
  Compiler(const expr::Expr& expr, std::span<const MixedInput> inputs)
      : expr_(expr), inputs_(inputs), forms_(expr, inputs), sources_(find_byte_sources(expr)) {}

  std::optional<MixedProgram> run() && {
    place_of(static_cast<int>(expr_.code.size()) - 1);
    if (failed_ || passes_.empty() || passes_.size() > MixedProgram::kMostPasses)
      return std::nullopt;
    std::vector<DType> dtypes(inputs_.size());
    std::ranges::transform(inputs_, dtypes.begin(), &MixedInput::stored);
    return MixedProgram(std::move(dtypes), std::move(passes_));
  }

 private:
  using Pass = MixedProgram::Pass;

  /// Where an instruction's value is, once the passes that it needs have been added.
  int place_of(int position) {
    const expr::Instruction& instruction = expr_.code[position];
    if (instruction.op == Op::input) return static_cast<int>(instruction.integer);
    if (const auto found = places_.find(position); found != places_.end()) return found->second;
    std::optional<Pass> pass = pass_for(position);
    if (!pass) {
      failed_ = true;
      return 0;
    }
    pass->dtype = instruction.dtype;
    passes_.push_back(std::move(*pass));
    return places_[position] = static_cast<int>(inputs_.size() + passes_.size()) - 1;
  }

  bool reads_integers(int position) const {
    const auto is_integer = [&](const Linear::Term& term) {
      return expr_.code[term.value].dtype != DType::f32;
    };
    return expr_.code[position].dtype == DType::f32 &&
           std::ranges::any_of(forms_.at(position).terms, is_integer);
  }

  std::optional<Pass> pass_for(int position) {
    const DType dtype = expr_.code[position].dtype;
    if (reads_integers(position)) return rescale(forms_.at(position), {});
    if (dtype == DType::f32) return machine(position);
    if (const int source = sources_[position];
        is_byte(dtype) && source >= 0 && source != position) {
      const Part part = part_of(expr_, position, [&](int other) { return other == source; });
      return Pass{map_by_table(tabulate(part.expr, expr_.code[source].dtype)), {place_of(source)}};
    }
    const std::optional<Rounding> rounding = rounding_at(expr_, position);
    if (!rounding) return std::nullopt;
    return rescale(forms_.operand(rounding->steps), {dtype, rounding->zero_point.value_or(0)});
  }

  std::optional<Pass> machine(int position) {
    const Part part = part_of(expr_, position, [&](int other) { return reads_integers(other); });
    std::optional<Program> program = assemble(part.expr, static_cast<int>(part.inputs.size()));
    if (!program) return std::nullopt;
    Pass pass{std::move(*program)};
    for (const int input : part.inputs) pass.operands.push_back(place_of(input));
    return pass;
  }

  Pass rescale(const Linear& form, Encoding output) {
    const auto encoding_of = [&](const Linear::Term& term) -> Encoding {
      const expr::Instruction& value = expr_.code[term.value];
      return {value.op == Op::input ? inputs_[value.integer].stored : value.dtype, term.zero_point};
    };
    Rescaling rescaling{.first = encoding_of(form.terms[0]),
                        .low = static_cast<float>(form.low),
                        .high = static_cast<float>(form.high),
                        .output = output};
    if (form.terms.size() > 1) {
      rescaling.second = encoding_of(form.terms[1]);
      rescaling.second_scale = static_cast<float>(form.terms[1].scale[0]);
    }
    const size_t columns = std::max(form.terms[0].scale.size(), form.shift.size());
    Pass pass{MixedProgram::Rescale{rescaling, padded(form.terms[0].scale, columns),
                                    padded(form.shift, columns), columns > 1}};
    for (const Linear::Term& term : form.terms) pass.operands.push_back(place_of(term.value));
    return pass;
  }

  const expr::Expr& expr_;
  std::span<const MixedInput> inputs_;
  LinearForms forms_;
  std::vector<int> sources_;
  std::unordered_map<int, int> places_;
  std::vector<Pass> passes_;
  bool failed_ = false;
};

}  // namespace

std::optional<MixedProgram> compile_mixed(const expr::Expr& expr,
                                          std::span<const MixedInput> inputs) {
  if (inputs.size() > kMaxInputs || expr.code.size() > kMostInstructions) return std::nullopt;
  return Compiler(expr, inputs).run();
}

std::optional<MixedProgram> compile_mixed(const Graph& graph, const Node& map,
                                          std::optional<ValueId> as_floats) {
  const Dims& shape = graph.type(map.outputs[0]).shape;
  std::vector<MixedInput> inputs;
  for (const ValueId value : map.inputs) {
    const Node* producer = graph.producer(value);
    const Tensor* constant = graph.constant(value);
    const bool is_per_column = constant != nullptr && !shape.empty() &&
                               shape.back() == constant->size() &&
                               shape.back() == constant->shape().back();
    inputs.push_back({value == as_floats ? DType::f32 : graph.type(value).dtype,
                      producer && (producer->as<prim::Conv>() || producer->as<prim::MatMul>()),
                      is_per_column ? constant : nullptr});
  }
  return compile_mixed(map.as<prim::Map>()->expr, inputs);
}

}  // namespace tenon::cpu
