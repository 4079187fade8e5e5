#include "plugin/trace.h"

#include <algorithm>

#include "plugin/attributes.h"
#include "plugin/handles.h"
#include "plugin/operator_set.h"
#include "plugin/tensors.h"

namespace tenon::plugin {
namespace {

using expr::Op;
using expr::Traced;

/// By `TenonOperation`, whose numbers are fixed while those of `Op` are not.
constexpr std::array kOperations{
    Op::negate,    Op::abs,        Op::floor,       Op::ceil,     Op::round,    Op::sqrt,
    Op::exp,       Op::log,        Op::sin,         Op::cos,      Op::tanh,     Op::erf,
    Op::sigmoid,   Op::bit_not,    Op::add,         Op::subtract, Op::multiply, Op::divide,
    Op::remainder, Op::pow,        Op::min,         Op::max,      Op::bit_and,  Op::bit_or,
    Op::bit_xor,   Op::shift_left, Op::shift_right, Op::equal,    Op::less,     Op::less_equal,
    Op::select};
static_assert(kOperations.size() == TENON_SELECT + 1);

struct Recorder {
  Handles<Traced> values;

  void real(double value, TenonTraced* result) { *result = values.add(value); }
  void integer(int64_t value, TenonTraced* result) { *result = values.add(value); }

  void apply(TenonOperation operation, const TenonTraced* handles, int32_t count,
             TenonTraced* result) {
    if (operation < 0 || operation >= std::ssize(kOperations)) {
      unsupported("operation {} is unknown: the plugin needs a newer Tenon", operation);
    }
    std::vector<Traced> operands;
    for (const TenonTraced handle : std::span(handles, std::max(count, 0))) {
      operands.push_back(values[handle]);
    }
    *result = values.add(Traced::apply(kOperations[operation], operands));
  }

  void cast(TenonTraced value, TenonDType dtype, TenonTraced* result) {
    *result = values.add(expr::cast(values[value], to_dtype(dtype)));
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): `Callback` takes no const member.
  void dtype(TenonTraced value, TenonDType* result) {
    *result = static_cast<TenonDType>(values[value].dtype());
  }
};

}  // namespace

TenonOperation to_operation(Op op) {
  return static_cast<TenonOperation>(std::ranges::find(kOperations, op) - kOperations.begin());
}

Traced trace(const TenonOperator& definition, std::span<const Traced> inputs,
             const Attributes& attributes) {
  if (definition.trace == nullptr) invalid("{} is not a pointwise operator", full_name(definition));
  Recorder recorder;
  std::vector<TenonTraced> handles;
  for (const Traced& input : inputs) handles.push_back(recorder.values.add(input));
  const TenonTracer tracer{sizeof tracer,
                           &recorder,
                           kCallback<&Recorder::real>,
                           kCallback<&Recorder::integer>,
                           kCallback<&Recorder::apply>,
                           kCallback<&Recorder::cast>,
                           kCallback<&Recorder::dtype>};
  const AttributeTable table(attributes);
  TenonTraced result = -1;
  call(definition.trace, definition.self, &tracer, handles.data(),
       static_cast<int32_t>(handles.size()), table.get(), &result);
  return recorder.values[result];
}

expr::Expr to_expr(const TenonOperator& definition, std::span<const DType> inputs,
                   const Attributes& attributes) {
  std::vector<Traced> values;
  for (const DType dtype : inputs) {
    values.push_back(Traced::input(static_cast<int>(values.size()), dtype));
  }
  return expr::finish(trace(definition, values, attributes));
}

}  // namespace tenon::plugin
