#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/dim.h"

namespace tenon {

/// real = (stored - zero_point) * scale, with one pair for the tensor or one per index of `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  std::optional<int> axis;

  bool operator==(const Quantization&) const = default;
};

struct Type {
  DType dtype = DType::f32;
  Dims shape;
  std::optional<Quantization> quantization;

  int rank() const { return static_cast<int>(shape.size()); }
  bool operator==(const Type&) const = default;
};

/// Text such as "float32[batch, 3, 224, 224]".
std::string to_string(const Type& type);

}  // namespace tenon
