#include "formats.h"

#include "convert.h"
#include "gil.h"
#include "tenon/export.h"
#include "tenon/operators.h"

namespace tenon::python {
namespace {

void export_to(const Engine& engine, const nb::bytes& encoded, const nb::str& host,
               const nb::str& precision) {
  const std::filesystem::path path = to_path(encoded);
  const ExportOptions options{from_python(host), from_python(precision)};
  without_gil([&] { export_onnx(engine, path, options); });
}

nb::str mlir_of(const Engine& engine, bool weights) {
  return to_python(without_gil(
      [&] { return to_mlir(engine, weights ? MlirWeights::included : MlirWeights::elided); }));
}

nb::list operators() {
  return to_list(builtin_operators(), [](const OperatorInfo& info) {
    return nb::make_tuple(to_python(info.domain), to_python(info.name), info.since);
  });
}

}  // namespace

void define_formats(nb::module_& module) {
  module.def("export_onnx", export_to);
  module.def("to_mlir", mlir_of);
  module.def("builtin_operators", operators);
}

}  // namespace tenon::python
