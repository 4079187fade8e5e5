#include "precision.h"

#include <nanobind/stl/optional.h>

#include "convert.h"
#include "gil.h"
#include "options.h"
#include "tenon/precision.h"

namespace tenon::python {
namespace {

Tensors copy_arrays(const nb::dict& arrays) {
  Tensors tensors;
  for (const auto [key, array] : arrays) {
    const std::string name = from_python(key);
    tensors[name] = copy_to_tensor(name, array);
  }
  return tensors;
}

nb::tuple deviation_to_python(const Deviation& each) {
  return nb::make_tuple(to_python(each.tensor), to_python(each.node), to_python(each.op_type),
                        each.error, each.non_finite);
}

nb::tuple verify_model(const nb::tuple& model, const nb::dict& arrays, const nb::tuple& given,
                       std::optional<double> tolerance, nb::handle reference) {
  const OnnxSource source = to_source(model);
  const Tensors inputs = copy_arrays(arrays);
  const Options options = to_options(given);
  VerifyOptions verifying{tolerance};
  if (!reference.is_none()) verifying.reference = to_source(reference);
  const Verification result =
      without_gil([&] { return verify(source, inputs, options, verifying); });
  return nb::make_tuple(
      result.tolerance, to_list(result.outputs, deviation_to_python),
      to_list(result.steps, deviation_to_python),
      result.first_failure ? deviation_to_python(*result.first_failure) : nb::none());
}

nb::tuple layer_to_python(const QuantizedLayer& layer) {
  return nb::make_tuple(to_python(layer.node), to_python(layer.op_type),
                        static_cast<int>(layer.choice), layer.multiplications, layer.error);
}

nb::tuple quantize_model(const nb::tuple& model, const nb::bytes& encoded, int64_t count,
                         const nb::callable& get, const nb::tuple& given,
                         std::optional<double> max_error, nb::handle progress) {
  const OnnxSource source = to_source(model);
  const std::filesystem::path path = to_path(encoded);
  const Options options = to_options(given);
  const Samples samples{
      count, [&](int64_t index) {
        return with_gil([&] { return copy_arrays(nb::cast<nb::dict>(get(index))); });
      }};
  QuantizeOptions quantizing{.progress = to_progress(progress)};
  quantizing.max_error = max_error.value_or(quantizing.max_error);
  const QuantizeReport report =
      without_gil([&] { return quantize(source, path, samples, quantizing, options); });
  return nb::make_tuple(to_list(report.layers, layer_to_python), report.error, quantizing.max_error,
                        report.calibration_samples, report.held_out_samples);
}

}  // namespace

void define_precision(nb::module_& module) {
  module.def("verify", verify_model, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none());
  module.def("quantize", quantize_model, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg().none());
}

}  // namespace tenon::python
