#include "pointwise.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "gil.h"
#include "tenon/op/pointwise.h"

namespace tenon::python {
namespace {

using op::Traced;

nb::object value_of(const op::Attributes& given, const TenonAttribute& entry) {
  switch (entry.kind) {
    case TENON_ATTRIBUTE_INTEGER: return nb::int_(given.integer(entry.name));
    case TENON_ATTRIBUTE_REAL: return nb::float_(given.real(entry.name));
    case TENON_ATTRIBUTE_TEXT: return to_python(given.text(entry.name));
    case TENON_ATTRIBUTE_INTEGERS: return nb::cast(given.integers(entry.name));
    case TENON_ATTRIBUTE_REALS: return nb::cast(given.reals(entry.name));
    default:
      throw UnsupportedError("the attribute '" + std::string(entry.name) +
                             "' is a tensor, which a Python operator takes only as an input");
  }
}

Traced call(nb::handle function, std::span<const Traced> inputs, const op::Attributes& given) {
  const nb::object values = nb::cast(std::vector<Traced>(inputs.begin(), inputs.end()));
  nb::dict attributes;
  for (const TenonAttribute* entry : given.entries()) {
    attributes[to_python(entry->name)] = value_of(given, *entry);
  }
  // Python's own call, which leaves no C++ destructor between the function and the wait.
  const nb::object result = nb::steal(or_wait_for_exit([&] {
    return PyObject_CallFunctionObjArgs(function.ptr(), values.ptr(), attributes.ptr(), nullptr);
  }));
  if (!result.is_valid()) throw Error(nb::python_error().what());
  if (nb::isinstance<nb::str>(result)) throw InvalidError(from_python(result));
  return nb::cast<Traced>(result);
}

}  // namespace

PythonOperator::PythonOperator(const std::string& domain, const std::string& name, int64_t version,
                               bool replaces, nb::callable function)
    : function_(std::make_shared<nb::callable>(std::move(function))) {
  const auto trace = [weak = std::weak_ptr(function_)](std::span<const Traced> inputs,
                                                       const op::Attributes& given) {
    return with_gil([&] {
      const std::shared_ptr<nb::callable> alive = weak.lock();
      if (!alive) throw Error("a Python operator was traced after the call that it was given to");
      return call(*alive, inputs, given);
    });
  };
  definition_ = op::variadic_pointwise(domain, name, trace, {version, replaces});
}

void define_pointwise(nb::module_& module) {
  nb::class_<PythonOperator>(module, "Operator")
      .def(nb::init<const std::string&, const std::string&, int64_t, bool, nb::callable>());

  nb::class_<Traced>(module, "Traced")
      .def_static("integer", [](int64_t value) { return Traced(value); })
      .def_static("real", [](double value) { return Traced(value); })
      .def_static("apply", &Traced::apply)
      .def("cast", [](const Traced& self, nb::handle name) { return self.cast(to_dtype(name)); })
      .def("dtype", [](const Traced& self) { return to_python(name_of(self.dtype())); });
}

}  // namespace tenon::python
