#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "tenon/error.h"
#include "tenon/op/abi.h"

namespace tenon::op {

/// Refuses a node, or its data, as wrong.
inline void require(bool condition, std::string_view message) {
  if (!condition) throw InvalidError(std::string(message));
}

/// Refuses a node that is valid, but that this operator does not handle.
[[noreturn]] inline void decline(const std::string& message) {
  throw UnsupportedError(message);
}

}  // namespace tenon::op

/// Exceptions become statuses on one side of the C interface, and exceptions again on the other.
namespace tenon::op::detail {

inline TenonStatus report(TenonError* error, TenonStatus status, const char* message) noexcept {
  error->message[0] = '\0';
  std::strncat(error->message, message, sizeof error->message - 1);
  return status;
}

/// The body of a function that is called through the C interface.
template <class Work>
TenonStatus guard(TenonError* error, const Work& work) noexcept {
  try {
    work();
    return TENON_OK;
  } catch (const InvalidError& exception) {
    return report(error, TENON_INVALID, exception.what());
  } catch (const UnsupportedError& exception) {
    return report(error, TENON_UNSUPPORTED, exception.what());
  } catch (const std::exception& exception) {
    return report(error, TENON_FAILED, exception.what());
  } catch (...) {
    return report(error, TENON_FAILED, "it threw something that is not a std::exception");
  }
}

[[noreturn]] inline void raise(TenonStatus status, TenonError& error) {
  error.message[sizeof error.message - 1] = '\0';
  const std::string message =
      error.message[0] != '\0' ? error.message : "it failed without saying why";
  if (status == TENON_INVALID) throw InvalidError(message);
  if (status == TENON_UNSUPPORTED) throw UnsupportedError(message);
  throw Error(message);
}

/// Calls a function of the C interface, adding its last argument.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  TenonError error;
  error.message[0] = '\0';
  if (const TenonStatus status = function(arguments..., &error); status != TENON_OK) {
    raise(status, error);
  }
}

}  // namespace tenon::op::detail
