#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace tenon::cuda {

/// A file of kernels/, by the name under which it is included.
struct Header {
  const char* name;
  const char* text;
};

/// All of them. The build generates this function.
std::span<const Header> embedded_headers();

/// Those of `headers` that `source` includes, directly or not, each once.
std::vector<Header> included_by(std::string_view source, std::span<const Header> headers);

}  // namespace tenon::cuda
