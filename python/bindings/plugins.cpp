#include "plugins.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "pointwise.h"
#include "tenon/check.h"
#include "tenon/pointwise_source.h"

namespace tenon::python {
namespace {

OperatorCheck::Attribute to_attribute(nb::handle value) {
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return static_cast<float>(nb::cast<double>(value));
  if (nb::isinstance<nb::str>(value)) return from_python(value);
  if (!nb::isinstance<nb::list>(value)) return copy_to_tensor("attribute", value);
  std::vector<int64_t> integers;
  if (nb::try_cast(value, integers, /*convert=*/false)) return integers;
  return nb::cast<std::vector<float>>(value);
}

OperatorCheck::Input to_input(nb::handle input) {
  const nb::object dtype = input.attr("dtype");
  return {nb::cast<std::vector<Dimension>>(input.attr("shape")),
          dtype.is_none() ? std::nullopt : std::optional(to_dtype(dtype)),
          nb::cast<double>(input.attr("low")), nb::cast<double>(input.attr("high")),
          nb::cast<bool>(input.attr("weight"))};
}

std::vector<std::string> names_of(const std::vector<DType>& dtypes) {
  std::vector<std::string> names;
  names.reserve(dtypes.size());
  for (const DType dtype : dtypes) names.emplace_back(name_of(dtype));
  return names;
}

nb::tuple check(const nb::list& plugins, nb::handle given, const nb::dict& attributes,
                const nb::callable& reference, int trials, uint64_t seed,
                const std::string& device) {
  OperatorCheck wanted{.domain = from_python(given.attr("domain")),
                       .name = from_python(given.attr("name")),
                       .version = nb::cast<int64_t>(given.attr("version")),
                       .tolerance = nb::cast<double>(given.attr("tolerance")),
                       .trials = trials,
                       .seed = seed};
  for (const nb::handle input : given.attr("inputs")) wanted.inputs.push_back(to_input(input));
  for (const auto& [name, value] : attributes) {
    wanted.attributes.emplace(from_python(name), to_attribute(value));
  }
  wanted.reference = [&](const std::vector<Tensor>& inputs) {
    nb::list arrays;
    for (const Tensor& input : inputs) arrays.append(to_array(input));
    std::vector<Tensor> outputs;
    for (const nb::handle array : reference(arrays)) {
      outputs.push_back(copy_to_tensor("output", array));
    }
    return outputs;
  };
  const OperatorReport report =
      check_operator(wanted, {.device = device, .plugins = to_paths(plugins)});
  return nb::make_tuple(names_of(report.passed), names_of(report.declined), report.untried_devices);
}

/// Each case is a list of types and a dict of attributes.
std::string source_of(const PythonOperator& function, const nb::list& cases,
                      const nb::dict& defaults) {
  std::vector<PointwiseCase> wanted;
  for (const nb::handle given : cases) {
    PointwiseCase& each = wanted.emplace_back();
    for (const nb::handle name : given[0]) each.inputs.push_back(to_dtype(name));
    for (const auto& [name, value] : nb::cast<nb::dict>(given[1])) {
      each.attributes.emplace(from_python(name), to_attribute(value));
    }
  }
  AttributeDefaults known;
  for (const auto& [name, value] : defaults) {
    known[from_python(name)] = value.is_none() ? std::nullopt : std::optional(to_attribute(value));
  }
  return to_source(function.definition(), wanted, known);
}

}  // namespace

void define_plugins(nb::module_& module) {
  module.def("check_operator", check);
  module.def("pointwise_source", source_of);
}

}  // namespace tenon::python
