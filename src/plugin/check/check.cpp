#include "plugin/check/check.h"

#include <algorithm>
#include <cmath>

#include "graph/builder.h"
#include "graph/reference.h"
#include "graph/reference/arrays.h"
#include "plugin/check/exercise.h"
#include "plugin/operator_set.h"
#include "plugin/trace.h"

namespace tenon::plugin {
namespace {

constexpr std::array kFloats{DType::f32, DType::f16, DType::bf16, DType::f64};

/// A few roundings' worth for the narrow types, since each step of a formula may round.
double tolerance_for(DType dtype, double stated) {
  if (dtype == DType::f16) return std::max(stated, 1e-2);
  if (dtype == DType::bf16) return std::max(stated, 8e-2);
  return is_float(dtype) ? stated : 0;
}

Shape indices_of(int64_t position, const Shape& shape) {
  Shape indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    indices[axis] = position % shape[axis];
  }
  return indices;
}

void compare(size_t output, const Tensor& actual, const Tensor& expected, double stated) {
  if (actual.shape() != expected.shape()) {
    invalid("output {} has the shape {}, but the reference gives {}", output, actual.shape(),
            expected.shape());
  }
  const Tensor wide = reference::cast(actual, DType::f64);
  // Through the output's type, so that a value beyond its range is expected as an infinity.
  const Tensor rounded = reference::cast(reference::cast(expected, actual.dtype()), DType::f64);
  const double tolerance = tolerance_for(actual.dtype(), stated);
  const std::span<const double> values = wide.values<const double>();
  const std::span<const double> wanted = rounded.values<const double>();
  for (int64_t at = 0; at < actual.size(); ++at) {
    const bool same =
        values[at] == wanted[at] || (std::isnan(values[at]) && std::isnan(wanted[at]));
    const bool close = std::isfinite(wanted[at]) &&
                       std::abs(values[at] - wanted[at]) <= tolerance * (1 + std::abs(wanted[at]));
    if (!same && !close) {
      invalid("output {} is {:.7g} at {}, but the reference gives {:.7g}", output, values[at],
              indices_of(at, actual.shape()), wanted[at]);
    }
  }
}

/// One set of random inputs.
class Trial {
 public:
  Trial(const OperatorCheck& check, DType dtype, std::mt19937_64& random, const Gpu* gpu)
      : check_(check), random_(random), gpu_(gpu) {
    for (const OperatorCheck::Input& input : check.inputs) {
      Type type{input.dtype.value_or(dtype)};
      Shape shape;
      for (const Dimension& dimension : input.shape) {
        type.shape.push_back(dim_for(dimension));
        shape.push_back(type.shape.back().substitute(sizes_).value());
      }
      const Tensor& tensor = inputs_.emplace_back(draw(input, type.dtype, shape));
      operands_.push_back(input.weight ? Operand{Type{type.dtype, to_dims(shape)}, tensor}
                                       : Operand{type});
    }
  }

  std::string describe() const {
    std::vector<std::string> types;
    types.reserve(inputs_.size());
    for (const Tensor& input : inputs_)
      types.push_back(fmt::format("{}{}", name_of(input.dtype()), input.shape()));
    return fmt::format("{}", fmt::join(types, ", "));
  }

  /// Why the operator declines these types, if it does.
  std::optional<std::string> refusal(const TenonOperator& definition) const {
    try {
      if (definition.kernel == nullptr) {
        traced(definition);
      } else {
        const AttributeTable table(check_.attributes);
        NodeView(table, operands_, device_of(gpu_)).validate(definition);
      }
      return std::nullopt;
    } catch (const UnsupportedError& error) {
      return error.what();
    }
  }

  void run(const op::Definition& definition) const {
    std::vector<Tensor> wide = inputs_;
    for (Tensor& input : wide) {
      if (is_float(input.dtype())) input = reference::cast(input, DType::f64);
    }
    const std::vector<Tensor> expected = check_.reference(wide);
    const Judge judge = [&](const std::vector<Tensor>& outputs) {
      if (outputs.size() != expected.size()) {
        invalid("it has {} outputs, but the reference gives {}", outputs.size(), expected.size());
      }
      for (size_t index = 0; index < outputs.size(); ++index) {
        compare(index, outputs[index], expected[index], check_.tolerance);
      }
    };
    if (definition->kernel == nullptr) {
      const Graph graph = traced(*definition);
      return judge(gpu_ != nullptr ? gpu_->run(graph, inputs_) : evaluate(graph, inputs_));
    }
    exercise(definition, check_.attributes, operands_, inputs_, sizes_, random_, judge, gpu_);
  }

 private:
  Dim dim_for(const Dimension& dimension) {
    if (const auto* size = std::get_if<int64_t>(&dimension)) return *size;
    const auto& name = std::get<std::string>(dimension);
    const auto [entry, is_new] = symbols_.try_emplace(name, Symbol::fresh(name));
    if (is_new) sizes_[entry->second.id] = draw_size();
    return Dim(entry->second);
  }

  /// Mostly small, where edges matter, and at times longer than a few vectors.
  int64_t draw_size() {
    constexpr int64_t kMostProduct = 20000;
    const int64_t most = random_() % 3 == 0 ? 70 : 6;
    const int64_t room = std::max<int64_t>(2, kMostProduct / product_);
    const int64_t size = std::uniform_int_distribution<int64_t>(1, std::min(most, room))(random_);
    product_ *= size;
    return size;
  }

  Tensor draw(const OperatorCheck::Input& input, DType dtype, const Shape& shape) {
    Tensor tensor(DType::f64, shape);
    std::uniform_real_distribution<double> uniform(input.low,
                                                   input.high + (is_float(dtype) ? 0 : 1));
    for (double& value : tensor.values<double>()) {
      value = is_float(dtype) ? uniform(random_) : std::floor(uniform(random_));
    }
    return reference::cast(tensor, dtype);
  }

  Graph traced(const TenonOperator& definition) const {
    Builder builder;
    std::vector<ValueId> values;
    values.reserve(inputs_.size());
    for (const Tensor& input : inputs_) {
      values.push_back(
          builder.input(std::to_string(values.size()), {input.dtype(), to_dims(input.shape())}));
    }
    builder.output("", builder.map(values, [&](std::span<const expr::Traced> x) {
      return trace(definition, x, check_.attributes);
    }));
    return std::move(builder).finish();
  }

  const OperatorCheck& check_;
  std::mt19937_64& random_;
  const Gpu* gpu_;
  std::map<std::string, Symbol> symbols_;
  Bindings sizes_;
  int64_t product_ = 1;
  std::vector<Tensor> inputs_;
  std::vector<Operand> operands_;
};

void check_arguments(const OperatorCheck& check) {
  if (!check.reference || check.inputs.empty() || check.trials < 1 || !(check.tolerance >= 0)) {
    invalid("a check needs a reference, an input, a trial, and a tolerance of at least 0");
  }
  for (const OperatorCheck::Input& input : check.inputs) {
    if (!std::isfinite(input.high - input.low) || input.low > input.high) {
      invalid("there is no range from {} to {} to draw an input from", input.low, input.high);
    }
  }
}

OperatorReport run_trials(const OperatorCheck& check, const op::Definition& definition,
                          const Gpu* gpu) {
  const bool typed =
      std::ranges::all_of(check.inputs, [](const auto& input) { return input.dtype.has_value(); });
  std::mt19937_64 random(check.seed);
  OperatorReport report;
  std::optional<std::string> refusal;
  for (const DType dtype : typed ? std::span<const DType>(&*check.inputs[0].dtype, 1) : kFloats) {
    bool passed = false;
    for (int count = 0; count < check.trials; ++count) {
      const Trial trial(check, dtype, random, gpu);
      with_context(
          [&] { return fmt::format("{} on {}", full_name(*definition), trial.describe()); },
          [&] {
            if (const auto why = trial.refusal(*definition)) {
              if (!refusal) refusal = why;
            } else {
              trial.run(definition);
              passed = true;
            }
          });
    }
    (passed ? report.passed : report.declined).push_back(dtype);
  }
  if (report.passed.empty())
    unsupported("{} declined every trial: {}", full_name(*definition), *refusal);
  if (gpu == nullptr && definition->kernel != nullptr && runs_on(*definition->kernel, TENON_CUDA)) {
    report.untried_devices.emplace_back("cuda");
  }
  return report;
}

}  // namespace

OperatorReport check_on(const Gpu* gpu, const OperatorCheck& check, const Options& options) {
  check_arguments(check);
  const OperatorSet operators(options.plugins, options.operators);
  const op::Definition definition = operators.find(check.domain, check.name, check.version);
  if (!definition) {
    invalid("no plugin defines {}::{} for version {}", check.domain, check.name, check.version);
  }
  return run_trials(check, definition, gpu);
}

}  // namespace tenon::plugin
