#pragma once

#include <string_view>

namespace tenon::plugin {

/// A function of one of Tenon's optional libraries. That lies beside the library which this code is
/// in, and is never closed. Throws `UnsupportedError`, starting with `advice`, if it is not there.
void* find_in_component(const char* file, const char* function, std::string_view advice);

}  // namespace tenon::plugin
