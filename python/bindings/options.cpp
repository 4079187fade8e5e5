#include "options.h"

#include "convert.h"
#include "gil.h"
#include "pipeline.h"
#include "pointwise.h"

namespace tenon::python {

Options to_options(nb::handle given) {
  Options options{.device = from_python(given.attr("device")),
                  .precision = from_python(given.attr("precision")),
                  .threads = nb::cast<int>(given.attr("threads")),
                  .plugins = to_paths(given.attr("plugins")),
                  .architecture = from_python(given.attr("architecture")),
                  .choices = to_path(given.attr("choices")),
                  .image = to_image_input(given.attr("image")),
                  .answer = to_answer(given.attr("answer"))};
  for (const nb::handle entry : given.attr("operators")) {
    options.operators.push_back(nb::cast<const PythonOperator&>(entry).definition());
  }
  for (const auto [nodes, precision] : nb::cast<nb::dict>(given.attr("pins"))) {
    options.pins[from_python(nodes)] = from_python(precision);
  }
  return options;
}

OnnxSource to_source(nb::handle given) {
  if (nb::cast<bool>(given[1])) return to_path(given[0]);
  const auto bytes = nb::cast<nb::bytes>(given[0]);
  return std::as_bytes(std::span(bytes.c_str(), bytes.size()));
}

Progress to_progress(nb::handle progress) {
  return [progress](int64_t done, int64_t all) {
    check_signals();
    with_gil([&] {
      if (!progress.is_none()) progress(done, all);
    });
  };
}

}  // namespace tenon::python
