#pragma once

#include <gtest/gtest.h>

#include <string>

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

/// Succeeds if `work` throws a `Kind` whose message holds `text`.
template <class Kind = InvalidError>
testing::AssertionResult fails_with(std::string_view text, const std::function<void()>& work) {
  try {
    work();
  } catch (const Kind& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tenon::test
