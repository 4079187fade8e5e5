#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tenon/error.h"

namespace tenon {

template <class... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> message, Args&&... args) {
  throw InvalidError(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> message, Args&&... args) {
  throw UnsupportedError(fmt::format(message, std::forward<Args>(args)...));
}

/// Calls `work`. An error from it keeps its class and gains "`where()`: " in front.
template <class Where, class Work>
decltype(auto) with_context(const Where& where, const Work& work) {
  try {
    return work();
  } catch (const InvalidError& error) {
    invalid("{}: {}", where(), error.what());
  } catch (const UnsupportedError& error) {
    unsupported("{}: {}", where(), error.what());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", where(), error.what()));
  }
}

}  // namespace tenon
