#include "cpu/plan/mixed/linear.h"

#include <algorithm>
#include <cmath>

#include "expr/algebra.h"
#include "graph/reference/arrays.h"

namespace tenon::cpu {
namespace {

using expr::Op;

bool is_narrow_integer(DType dtype) {
  return !is_float(dtype) && dtype != DType::boolean && size_of(dtype) <= 2;
}

bool is_zero_point(double value) {
  return value == std::trunc(value) && std::abs(value) <= UINT16_MAX;
}

template <class Combine>
Columns combined(const Columns& a, const Columns& b, const Combine& combine) {
  Columns result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = combine(a[a.size() > 1 ? i : 0], b[b.size() > 1 ? i : 0]);
  }
  return result;
}

bool is_clamped(const Linear& x) {
  return std::isfinite(x.low) || std::isfinite(x.high);
}

/// Whether it is one term, with no more than its zero point taken off.
bool is_bare(const Linear& x) {
  return x.terms.size() == 1 && x.terms[0].scale == Columns{1} && x.shift == Columns{0} &&
         !is_clamped(x);
}

bool fits_floats(const Linear& x) {
  const auto fit = [](const Columns& columns) {
    return std::ranges::all_of(columns,
                               [](double k) { return std::isfinite(static_cast<float>(k)); });
  };
  return fit(x.shift) && std::ranges::all_of(x.terms, fit, &Linear::Term::scale);
}

}  // namespace

std::optional<Rounding> rounding_at(const expr::Expr& expr, int position) {
  const auto& code = expr.code;
  if (code[position].op != Op::cast || !is_narrow_integer(code[position].dtype))
    return std::nullopt;
  const expr::Instruction* real = &code[code[position].operands[0]];
  if (real->dtype != DType::f32) return std::nullopt;
  std::optional<int32_t> zero_point;
  if (real->op == Op::add) {
    const expr::Instruction& addend = code[real->operands[1]];
    if (addend.op != Op::constant || !is_zero_point(addend.real)) return std::nullopt;
    zero_point = static_cast<int32_t>(addend.real);
    real = &code[real->operands[0]];
  }
  if (real->op != Op::round) return std::nullopt;
  return Rounding{real->operands[0], zero_point};
}

LinearForms::LinearForms(const expr::Expr& expr, std::span<const MixedInput> inputs)
    : code_(expr.code), inputs_(inputs), readers_(code_.size()) {
  bool quantizes = false;
  for (int position = 0; position < std::ssize(code_); ++position) {
    for (const int operand : code_[position].operands) {
      if (operand >= 0) ++readers_[operand];
    }
    const std::optional<Rounding> rounding = rounding_at(expr, position);
    quantizes = quantizes || (rounding && rounding->zero_point);
  }
  // Constants are combined only behind a dot or between quantised tensors. So a QuantizeLinear of
  // the caller's floats, and arithmetic on pixels, give the reference's bits.
  const bool has_sums = std::ranges::any_of(inputs, &MixedInput::is_sum);
  const bool has_integers = !std::ranges::all_of(inputs, is_float, &MixedInput::stored);
  const std::vector<bool> exact = expr::find_exact(expr, /*result_is_exact=*/false);
  for (int position = 0; position < std::ssize(code_); ++position) {
    const bool reorders = quantizes ? has_sums || has_integers : has_sums && !exact[position];
    std::optional<Linear> form = form_of(code_[position], reorders);
    forms_.push_back(form && fits_floats(*form) ? std::move(*form) : Linear::of(position));
  }
}

std::optional<Columns> LinearForms::constant(int position) const {
  const expr::Instruction& instruction = code_[position];
  if (instruction.op == Op::constant) return Columns{instruction.real};
  if (instruction.op != Op::input || !inputs_[instruction.integer].per_column) return std::nullopt;
  const Tensor values = reference::cast(*inputs_[instruction.integer].per_column, DType::f64);
  return Columns(values.values<double>().begin(), values.values<double>().end());
}

std::optional<Linear> LinearForms::form_of(const expr::Instruction& instruction,
                                           bool reorders) const {
  if (instruction.dtype != DType::f32) return std::nullopt;
  const Op op = instruction.op;
  const auto [left, right, unused] = instruction.operands;
  if (op == Op::cast) {
    const DType from = code_[left].dtype;
    return is_narrow_integer(from) || from == DType::i32 ? std::optional(Linear::of(left))
                                                         : std::nullopt;
  }
  if (expr::arity(op) != 2) return std::nullopt;

  for (const auto& [x, k] : {std::pair(left, right), std::pair(right, left)}) {
    if (x != left && op != Op::add && op != Op::multiply) break;
    if (const std::optional<Columns> columns = constant(k)) {
      return with_constant(op, operand(x), *columns, reorders);
    }
  }
  if (!reorders || (op != Op::add && op != Op::subtract)) return std::nullopt;
  return sum(left, right, op == Op::add ? 1 : -1);
}

std::optional<Linear> LinearForms::with_constant(Op op, Linear x, const Columns& k,
                                                 bool reorders) const {
  if (!std::ranges::all_of(k, [](double each) { return std::isfinite(each); })) return std::nullopt;
  const bool is_scalar = k.size() == 1;
  switch (op) {
    case Op::min:
    case Op::max:
      if (!is_scalar) return std::nullopt;
      for (double* bound : {&x.low, &x.high}) {
        *bound = op == Op::min ? std::min(*bound, k[0]) : std::max(*bound, k[0]);
      }
      return x;
    case Op::subtract:
      if (is_bare(x) && is_scalar && is_zero_point(k[0]) && x.terms[0].zero_point == 0 &&
          is_narrow_integer(code_[x.terms[0].value].dtype)) {
        x.terms[0].zero_point = static_cast<int32_t>(k[0]);
        return x;
      }
      return with_constant(Op::add, std::move(x), combined({0}, k, std::minus()), reorders);
    case Op::add:
      if (!(reorders || is_bare(x)) || (is_clamped(x) && !is_scalar)) return std::nullopt;
      x.shift = combined(x.shift, k, std::plus());
      x.low += k[0];
      x.high += k[0];
      return x;
    case Op::divide:
      if (!reorders) return std::nullopt;
      return with_constant(Op::multiply, std::move(x), combined({1}, k, std::divides()), reorders);
    case Op::multiply:
      if (!reorders && !is_bare(x)) return std::nullopt;
      if ((is_clamped(x) && !(is_scalar && k[0] > 0)) || (x.terms.size() > 1 && !is_scalar)) {
        return std::nullopt;
      }
      if (x.shift != Columns{0}) x.shift = combined(x.shift, k, std::multiplies());
      for (Linear::Term& term : x.terms) term.scale = combined(term.scale, k, std::multiplies());
      if (is_clamped(x)) {
        x.low *= k[0];
        x.high *= k[0];
      }
      return x;
    default: return std::nullopt;
  }
}

std::optional<Linear> LinearForms::sum(int left, int right, double sign) const {
  const auto one_term = [&](int position) {
    Linear x = operand(position);
    return is_clamped(x) || x.terms.size() > 1 ? Linear::of(position) : x;
  };
  const auto may_be_second = [&](const Linear& x) {
    return size_of(code_[x.terms[0].value].dtype) == 1 && x.terms[0].scale.size() == 1;
  };
  Linear first = one_term(left);
  Linear second = with_constant(Op::multiply, one_term(right), {sign}, true).value();
  if (!may_be_second(second)) std::swap(first, second);
  if (!may_be_second(second)) return std::nullopt;
  first.terms.push_back(std::move(second.terms[0]));
  first.shift = combined(first.shift, second.shift, std::plus());
  return first;
}

}  // namespace tenon::cpu
