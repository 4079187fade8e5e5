#include "engine_files.h"

#include <nanobind/stl/vector.h>

#include "convert.h"
#include "gil.h"
#include "options.h"

namespace tenon::python {
namespace {

nb::dict to_dict(const Metadata& metadata) {
  nb::dict entries;
  for (const auto& [key, value] : metadata) entries[to_python(key)] = to_python(value);
  return entries;
}

Shapes to_shapes(const nb::dict& given) {
  Shapes shapes;
  for (const auto [name, shape] : given) shapes[from_python(name)] = nb::cast<Shape>(shape);
  return shapes;
}

void prepare(const Engine& engine, const nb::dict& given) {
  const Shapes shapes = to_shapes(given);
  without_gil([&] { engine.prepare(shapes); });
}

void tune(const Engine& engine, const nb::dict& given, nb::handle progress) {
  const Shapes shapes = to_shapes(given);
  without_gil([&] { engine.tune(shapes, to_progress(progress)); });
}

void save(const Engine& engine, const nb::bytes& encoded, const nb::dict& entries) {
  const std::filesystem::path path = to_path(encoded);
  Metadata metadata;
  for (const auto [key, value] : entries) metadata[from_python(key)] = from_python(value);
  without_gil([&] { engine.save(path, metadata); });
}

nb::object read_info(const nb::bytes& path) {
  const std::optional<EngineFileInfo> info = read_engine_info(to_path(path));
  if (!info) return nb::none();
  nb::list sections;
  for (const auto& [kind, offset, size, made_for, stale] : info->sections) {
    sections.append(nb::make_tuple(to_python(kind), offset, size, to_python(made_for), stale));
  }
  return nb::make_tuple(info->format_version, to_python(info->release), sections,
                        to_dict(info->metadata));
}

}  // namespace

void define_engine_files(nb::module_& module) {
  module.def("prepare", prepare);
  module.def("tune", tune, nb::arg(), nb::arg(), nb::arg().none());
  module.def("save", save);
  module.def("metadata", [](const Engine& engine) { return to_dict(engine.metadata()); });
  module.def("read_engine_info", read_info);
}

}  // namespace tenon::python
