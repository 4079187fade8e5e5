#pragma once

#include <optional>
#include <vector>

#include "graph/resample.h"

/// A row's taps, arranged for the kernels that take dense pixels of fewer channels than a vector
/// has.
namespace tenon::cpu {

/// The tables of a `MixElementsCall`.
struct ElementTables {
  std::vector<int32_t> patterns;
  std::vector<int32_t> windows;
  std::vector<int32_t> indices;
  std::vector<float> weights;
};

/// For a dense row of `input_floats`. Empty unless each vector's taps lie within one vector.
std::optional<ElementTables> element_tables(const Resampling& table, int64_t channels,
                                            int64_t input_floats, int64_t lanes);

/// The tables of a `MixNeighboursCall`, for the first pixels of a row.
struct NeighbourTables {
  std::vector<int32_t> offsets;
  std::vector<float> left_weights;
  std::vector<float> right_weights;

  bool empty() const { return offsets.empty(); }
};

/// They end where the kernel would leave either dense row.
NeighbourTables neighbour_tables(const Resampling& table, int64_t channels, int64_t input_elements,
                                 bool bytes);

}  // namespace tenon::cpu
