// The private module under the `tenon` package, which checks Python's types before it calls here.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "convert.h"
#include "engine_files.h"
#include "formats.h"
#include "gil.h"
#include "kernels.h"
#include "plugins.h"
#include "pointwise.h"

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

template <class Item, class Convert>
nb::list to_list(const std::vector<Item>& items, const Convert& convert) {
  nb::list list;
  for (const Item& item : items) list.append(convert(item));
  return list;
}

nb::object dimension_to_python(const Dimension& dimension) {
  if (const auto* size = std::get_if<int64_t>(&dimension)) return nb::int_(*size);
  return to_python(std::get<std::string>(dimension));
}

nb::tuple info_to_python(const TensorInfo& info) {
  return nb::make_tuple(to_python(info.name), to_python(name_of(info.dtype)),
                        to_list(info.shape, dimension_to_python));
}

nb::tuple step_to_python(const ProfiledStep& step) {
  return nb::make_tuple(step.kernel, to_list(step.nodes, to_python),
                        to_list(step.operators, to_python), step.detail, step.flops, step.bytes,
                        step.floor_seconds, step.seconds);
}

Engine load_model(const nb::bytes& source, bool is_path, const std::string& device,
                  const std::string& precision, int threads, const nb::list& operators,
                  const nb::list& plugins) {
  Options options{
      .device = device, .precision = precision, .threads = threads, .plugins = to_paths(plugins)};
  for (const nb::handle entry : operators) {
    options.operators.push_back(nb::cast<const PythonOperator&>(entry).definition());
  }
  const std::string_view text(source.c_str(), source.size());
  return without_gil([&] {
    return is_path ? load(std::filesystem::path(text), options)
                   : load(std::as_bytes(std::span(text)), options);
  });
}

/// A context that knows the model's order of outputs.
struct BoundContext {
  explicit BoundContext(const Engine& source) : engine(source), context(source.context()) {}

  nb::dict run(const nb::dict& inputs, const nb::dict& out) {
    const Tensors sources = to_tensors(inputs);
    const Tensors buffers = to_tensors(out);
    const Tensors outputs = without_gil([&] { return context.run(sources, buffers); });
    nb::dict arrays;
    for (const TensorInfo& info : engine.outputs()) {
      const nb::str name = to_python(info.name);
      arrays[name] =
          buffers.contains(info.name) ? nb::object(out[name]) : to_array(outputs.at(info.name));
    }
    return arrays;
  }

  nb::list profile(const nb::dict& inputs, int runs) {
    const Tensors sources = to_tensors(inputs);
    return to_list(without_gil([&] { return context.profile(sources, runs); }), step_to_python);
  }

  Engine engine;
  Context context;
};

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  // Engines in daemon threads or in reference cycles are alive at exit, which is no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = TENON_VERSION;
  module.def("load", load_model);
  define_pointwise(module);
  define_kernels(module);
  define_engine_files(module);
  define_formats(module);
  define_plugins(module);

  nb::class_<Engine>(module, "Engine")
      .def("inputs", [](const Engine& self) { return to_list(self.inputs(), info_to_python); })
      .def("outputs", [](const Engine& self) { return to_list(self.outputs(), info_to_python); })
      .def("threads", &Engine::threads)
      .def("instruction_set", &Engine::instruction_set)
      .def("graph_text", [](const Engine& self) { return to_python(self.graph_text()); })
      .def("primitive_counts", &Engine::primitive_counts);

  nb::class_<BoundContext>(module, "Context")
      .def(nb::init<const Engine&>())
      .def("run", &BoundContext::run)
      .def("profile", &BoundContext::profile);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_core, module) {
  tenon::python::define(module);
}
