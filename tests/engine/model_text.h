#pragma once

#include <gtest/gtest.h>

#include <string>

#include "support/errors.h"
#include "tenon/tenon.h"

namespace tenon::test {

/// The model of a graph written in ONNX's text format, at opset 18.
std::string serialize(const std::string& graph);
Engine load_text(const std::string& graph, const Options& options = {});

/// Floats that count up from `first`.
Tensor counting(const Shape& shape, float first = 0);

template <class T = float>
std::vector<T> elements(const Tensor& tensor) {
  const auto values = tensor.values<const T>();
  return {values.begin(), values.end()};
}

}  // namespace tenon::test
