// The private module under the `tenon` package, which checks Python's types before it calls here.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "context.h"
#include "convert.h"
#include "device_array.h"
#include "dlpack.h"
#include "engine_files.h"
#include "formats.h"
#include "gil.h"
#include "kernels.h"
#include "options.h"
#include "pipeline.h"
#include "plugins.h"
#include "pointwise.h"
#include "precision.h"

namespace tenon::python {
namespace {

void set_error(const char* class_name, const Error& error) {
  const nb::object type = nb::module_::import_("tenon._errors").attr(class_name);
  PyErr_SetObject(type.ptr(), to_python(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidError& error) {
    set_error("InvalidError", error);
  } catch (const UnsupportedError& error) {
    set_error("UnsupportedError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

nb::object dimension_to_python(const Dimension& dimension) {
  if (const auto* size = std::get_if<int64_t>(&dimension)) return nb::int_(*size);
  return to_python(std::get<std::string>(dimension));
}

nb::tuple info_to_python(const TensorInfo& info) {
  return nb::make_tuple(to_python(info.name), to_python(name_of(info.dtype)),
                        to_list(info.shape, dimension_to_python));
}

nb::tuple provenance_of(const Engine& engine) {
  const auto& [producer, domain, version, description, graph_name, graph_description] =
      engine.provenance();
  return nb::make_tuple(to_python(producer), to_python(domain), version, to_python(description),
                        to_python(graph_name), to_python(graph_description));
}

Engine load_model(const nb::tuple& model, const nb::tuple& given) {
  const OnnxSource source = to_source(model);
  const Options options = to_options(given);
  return without_gil(
      [&] { return std::visit([&](const auto& each) { return load(each, options); }, source); });
}

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  // Engines in daemon threads or in reference cycles are alive at exit, which is no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = TENON_VERSION;
  module.def("load", load_model);
  module.def("is_on_gpu", is_on_gpu, nb::arg().none());
  module.def("look_for_nvrtc_in",
             [](const nb::list& folders) { cuda::look_for_nvrtc_in(to_paths(folders)); });
  module.def("why_no_gpu", cuda::why_unavailable);
  define_pointwise(module);
  define_kernels(module);
  define_engine_files(module);
  define_formats(module);
  define_pipeline(module);
  define_plugins(module);
  define_precision(module);

  nb::class_<Engine>(module, "Engine")
      .def("inputs", [](const Engine& self) { return to_list(self.inputs(), info_to_python); })
      .def("outputs", [](const Engine& self) { return to_list(self.outputs(), info_to_python); })
      .def("provenance", provenance_of)
      .def("release_memory",
           [](const Engine& self) { without_gil([&] { self.release_memory(); }); })
      .def("threads", &Engine::threads)
      .def("instruction_set", &Engine::instruction_set)
      .def("graph_text", [](const Engine& self) { return to_python(self.graph_text()); })
      .def("primitive_counts", &Engine::primitive_counts);
  define_context(module);
  define_device_array(module);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_core, module) {
  tenon::python::define(module);
}
