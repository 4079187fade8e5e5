#pragma once

#include <flatbuffers/vector.h>

#include <cstring>
#include <vector>

namespace tenon::file {

/// Copies bytes, since FlatBuffers' verifier lets a list of 8-byte numbers lie at any multiple
/// of 4.
template <class Number>
std::vector<Number> numbers(const flatbuffers::Vector<Number>* stored) {
  std::vector<Number> copy(stored->size());
  if (!copy.empty()) std::memcpy(copy.data(), stored->Data(), copy.size() * sizeof(Number));
  return copy;
}

}  // namespace tenon::file
