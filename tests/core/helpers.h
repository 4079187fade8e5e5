#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <string>

#include "base/shape.h"
#include "graph/reference.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace tenon {

inline void PrintTo(const Dim& dim, std::ostream* stream) {
  *stream << dim.to_string();
}

namespace test {

inline Dim symbolic(std::string name) {
  return Dim(Symbol::fresh(std::move(name)));
}

inline Tensor floats(Shape shape, const std::vector<float>& values) {
  return Tensor::from(std::move(shape), values);
}

inline Tensor integers(Shape shape, const Shape& values) {
  return Tensor::from(std::move(shape), values);
}

/// Holds 0, 1, 2, and so on.
inline Tensor counting(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return floats(shape, values);
}

/// Evaluates a primitive whose first inputs have these quantisations.
inline std::vector<Tensor> run_all(const Primitive& primitive, const std::vector<Tensor>& inputs,
                                   const std::vector<Quantization>& quantizations = {}) {
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    types[i] = {inputs[i].dtype(), to_dims(inputs[i].shape())};
    if (i < quantizations.size()) types[i].quantization = quantizations[i];
    pointers[i] = &types[i];
  }
  return evaluate(primitive, pointers, inputs);
}

inline Tensor run(const Primitive& primitive, const std::vector<Tensor>& inputs,
                  const std::vector<Quantization>& quantizations = {}) {
  return run_all(primitive, inputs, quantizations).at(0);
}

}  // namespace test
}  // namespace tenon
