#pragma once

#include <nanobind/nanobind.h>

#include "tenon/cuda.h"

namespace tenon::python {

/// An output on a GPU.
struct DeviceArray {
  Tensor tensor;
  /// The end of the run that last wrote it. That run's stream may be gone by now.
  cuda::Event written;
};

void define_device_array(nanobind::module_& module);

}  // namespace tenon::python
