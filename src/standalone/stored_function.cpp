#include "standalone/stored_function.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/dtype.h"
#include "base/fail.h"
#include "expr/algebra.h"
#include "expr/evaluate.h"
#include "plugin/trace.h"
#include "standalone/spline.h"

namespace tenon::kernels {
namespace {

using expr::Traced;

plugin::Attributes attributes_of(const Function& function) {
  plugin::Attributes attributes;
  for (const auto& entry : function.attributes) {
    std::visit([&](const auto& value) { attributes.emplace(entry.first, value); }, entry.second);
  }
  return attributes;
}

expr::Expr trace(const Function& function, const plugin::Attributes& attributes, size_t count,
                 DType precision) {
  if (!function.definition) invalid("the function is null");
  std::vector<Traced> inputs;
  inputs.reserve(count);
  for (size_t i = 0; i < count; ++i)
    inputs.push_back(Traced::input(static_cast<int>(i), precision));
  return finish(cast(plugin::trace(*function.definition, inputs, attributes), precision));
}

/// A function does not list its attributes. One that reads an attribute refuses a kind that
/// `Function` cannot give, and one that only asks whether it is there computes something else
/// without it.
void check_attributes(const Function& function, size_t count, const expr::Expr& traced) {
  const auto is_the_same_with = [&](const plugin::Attributes& attributes) {
    try {
      // As text, in which a NaN equals itself.
      return to_string(trace(function, attributes, count, DType::f32)) == to_string(traced);
    } catch (const Error&) {
      return false;
    }
  };
  for (const auto& [name, value] : function.attributes) {
    plugin::Attributes changed = attributes_of(function);
    changed[name] = std::vector<int64_t>{0};
    if (!is_the_same_with(changed)) continue;
    changed.erase(name);
    if (is_the_same_with(changed)) {
      invalid("the function does not read the attribute '{}': correct its name or leave it out",
              name);
    }
  }
}

bool can_be_tabulated(const std::vector<Description>& inputs) {
  return inputs.size() == 1 && size_of(inputs[0].dtype) <= 2;
}

/// The place of a 16-bit element among its type's values. All NaNs have one, far from the others.
int32_t rank_of(uint16_t bits, DType dtype) {
  if (!is_float(dtype)) return static_cast<int16_t>(bits);
  const int32_t magnitude = bits & 0x7FFF;
  const int32_t infinity = dtype == DType::f16 ? 0x7C00 : 0x7F80;
  if (magnitude > infinity) return 0x10000;
  return magnitude == bits ? magnitude : -magnitude;
}

/// Tries the map on every value of the table's own 16-bit type.
bool is_within_one_step(const cpu::DenseMap& map, const Tensor& table) {
  const Tensor values = expr::every_value(table.dtype());
  const void* data = values.data();
  std::vector<uint16_t> results(table.size());
  map.run(&data, {results.data(), table.size()});
  const std::span exact(static_cast<const uint16_t*>(table.data()), results.size());
  return std::ranges::equal(results, exact, [dtype = table.dtype()](uint16_t a, uint16_t b) {
    return std::abs(rank_of(a, dtype) - rank_of(b, dtype)) <= 1;
  });
}

}  // namespace

StoredFunction::StoredFunction(const Function& function, std::vector<Description> inputs,
                               Description output)
    : inputs_(std::move(inputs)),
      output_(std::move(output)),
      in_float32_(trace(function, attributes_of(function), inputs_.size(), DType::f32)) {
  check_attributes(function, inputs_.size(), in_float32_);
  if (!can_be_tabulated(inputs_)) return;
  try {
    in_float64_ = trace(function, attributes_of(function), inputs_.size(), DType::f64);
  } catch (const Error&) {
    in_float64_.reset();
  }
}

cpu::DenseMap StoredFunction::prepare() const {
  if (!can_be_tabulated(inputs_)) return in_float32();
  const DType input = inputs_[0].dtype;
  const Tensor table = expr::tabulate(
      in_float64_ ? whole(*in_float64_, DType::f64) : whole(in_float32_, DType::f32), input);
  // Only these are faster than a table. Not even two instructions between conversions are.
  if (const auto ramp = by_ramp(); ramp && is_within_one_step(*ramp, table)) return *ramp;
  if (input == DType::i16 && output_.dtype == DType::i16) {
    const auto spline = cpu::map_by_spline(fit_spline(table.values<const int16_t>()));
    if (spline && is_within_one_step(*spline, table)) return *spline;
  }
  return cpu::map_by_table(table);
}

cpu::DenseMap StoredFunction::in_float32() const {
  if (std::optional<cpu::DenseMap> map = by_machine()) return *std::move(map);
  return cpu::map_by_evaluator(whole(in_float32_, DType::f32), inputs_.size());
}

expr::Expr StoredFunction::whole(const expr::Expr& real, DType precision) const {
  std::vector<Traced> values;
  values.reserve(inputs_.size());
  for (const Description& input : inputs_) {
    const Traced stored = Traced::input(static_cast<int>(values.size()), input.dtype);
    values.push_back((cast(stored, precision) - input.zero_point) * input.scale);
  }
  const Traced result = call(real, values);
  if (is_float(output_.dtype)) return finish(cast(result, output_.dtype));
  // NOLINTNEXTLINE(misc-redundant-expression): NaN becomes the zero point.
  const Traced steps = where(result == result, round(result / output_.scale), 0);
  return finish(cast(steps + output_.zero_point, output_.dtype));
}

std::optional<cpu::DenseMap> StoredFunction::by_ramp() const {
  const DType dtype = output_.dtype;
  const bool has_kernel = is_half(dtype) || dtype == DType::i16;
  if (!in_float64_ || inputs_[0].dtype != dtype || !has_kernel) return std::nullopt;
  constexpr double kStep = 0x1p-14;
  std::array points{-DBL_MAX, -kStep, 0.0, kStep, DBL_MAX};
  const void* data = points.data();
  expr::Evaluator(*in_float64_).run({&data, 1}, points.data(), points.size());
  for (double& y : points) y /= output_.scale;
  const auto [far_left, left, middle, right, far_right] = points;

  // A slope of 0 would turn an infinity into NaN. The other side's serves, and a bound cuts it off.
  const auto slope = [&](double rise, double other_rise) {
    return static_cast<float>((rise != 0 ? rise : other_rise) * inputs_[0].scale / kStep);
  };
  const float limit = is_float(dtype) ? HUGE_VALF : INT16_MAX;
  const auto bound = [&](double y) { return std::clamp(static_cast<float>(y), -limit - 1, limit); };
  return cpu::map_by_ramp({.left_slope = slope(middle - left, right - middle),
                           .right_slope = slope(right - middle, middle - left),
                           .offset = middle == 0 ? -0.0F : static_cast<float>(middle),
                           .low = bound(std::min({far_left, middle, far_right})),
                           .high = bound(std::max({far_left, middle, far_right}))},
                          dtype);
}

std::optional<cpu::DenseMap> StoredFunction::by_machine() const {
  std::vector<Traced> values;
  std::vector<cpu::Encoding> encodings;
  for (const Description& input : inputs_) {
    values.push_back(Traced::input(static_cast<int>(values.size()), DType::f32) * input.scale);
    encodings.push_back({input.dtype, input.zero_point});
  }
  const expr::Expr scaled = finish(call(in_float32_, values) / output_.scale);
  return cpu::map_by_machine(simplify(scaled, find_exact(scaled, /*result_is_exact=*/false)),
                             std::move(encodings), {output_.dtype, output_.zero_point});
}

}  // namespace tenon::kernels
