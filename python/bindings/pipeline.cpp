#include "pipeline.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "gil.h"

namespace tenon::python {
namespace {

/// Copies attributes into the fields of the same names.
struct Reader {
  nb::handle source;

  template <class Field>
  const Reader& operator()(const char* name, Field& field) const {
    const nb::object value = source.attr(name);
    if (nb::try_cast(value, field)) return *this;
    throw InvalidError(from_python(source.type().attr("__name__")) + "." + name + " cannot be " +
                       from_python(nb::repr(value)));
  }

  /// One number may stand for all three.
  const Reader& per_channel(const char* name, std::array<float, 3>& field) const {
    if (!nb::try_cast(source.attr(name), field[0])) return (*this)(name, field);
    field.fill(field[0]);
    return *this;
  }
};

Engine make_preprocessor(nb::handle name, nb::handle dtype, const std::vector<Dimension>& shape,
                         nb::handle image) {
  const TensorInfo input{from_python(name), to_dtype(dtype), shape};
  const Options options{.image = to_image_input(image)};
  return without_gil([&] { return preprocessor(input, options); });
}

}  // namespace

std::optional<ImageInput> to_image_input(nb::handle image) {
  if (image.is_none()) return std::nullopt;
  ImageInput result;
  const Reader read{image};
  read("fit", result.fit)("width", result.width)("height", result.height)("crop", result.crop);
  read("fill", result.fill)("stride", result.stride)("antialias", result.antialias);
  read("channels", result.channels)("model_channels", result.model_channels);
  read("range", result.range)("batched", result.batched)("input", result.input);
  read.per_channel("mean", result.mean).per_channel("deviation", result.deviation);
  return result;
}

Answer to_answer(nb::handle answer) {
  if (answer.is_none()) return {};
  const Reader read{answer};
  const auto with_common_fields = [&](auto kind) -> Answer {
    read("count", kind.count)("classes", kind.classes)("output", kind.output);
    return kind;
  };
  if (nb::hasattr(answer, "softmax")) {
    TopClasses top;
    read("softmax", top.softmax);
    return with_common_fields(top);
  }
  Detections detections;
  read("min_score", detections.min_score)("max_overlap", detections.max_overlap);
  read("per_class", detections.per_class)("layout", detections.layout);
  return with_common_fields(detections);
}

void define_pipeline(nb::module_& module) {
  module.def("preprocessor", make_preprocessor);
}

}  // namespace tenon::python
