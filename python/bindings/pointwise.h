#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "tenon/op/module.h"

namespace tenon::python {

namespace nb = nanobind;

/// A pointwise operator that calls Python. Its definition holds no Python object, so it can be
/// dropped on any thread at any time, and it works only while this lives.
class PythonOperator {
 public:
  /// `function(inputs, attributes)` gives a traced value, or the text of an error.
  PythonOperator(const std::string& domain, const std::string& name, int64_t version, bool replaces,
                 nb::callable function);

  const op::Definition& definition() const { return definition_; }

 private:
  std::shared_ptr<nb::callable> function_;
  op::Definition definition_;
};

void define_pointwise(nb::module_& module);

}  // namespace tenon::python
