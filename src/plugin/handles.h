#pragma once

#include <memory>
#include <vector>

#include "base/fail.h"
#include "tenon/op/status.h"

namespace tenon::plugin {

using op::detail::call;
using op::detail::guard;

/// Takes over what a plugin made, and frees with `release`. Either may be null.
inline std::shared_ptr<void> own(void* object, void (*release)(void*)) {
  return {object, [release](void* owned) {
            if (owned != nullptr && release != nullptr) release(owned);
          }};
}

/// Values that a plugin knows by number.
template <class T>
class Handles {
 public:
  int64_t add(T value) {
    values_.push_back(std::move(value));
    return std::ssize(values_) - 1;
  }

  const T& operator[](int64_t handle) const {
    if (handle < 0 || handle >= std::ssize(values_)) {
      invalid("the operator passed {}, which is not a handle that it was given", handle);
    }
    return values_[handle];
  }

 private:
  std::vector<T> values_;
};

/// Makes a function of the C interface, (host, arguments..., error), from a member function.
template <auto Member>
struct Callback;

template <class Host, class... Arguments, void (Host::*Member)(Arguments...)>
struct Callback<Member> {
  static TenonStatus function(void* host, Arguments... arguments, TenonError* error) noexcept {
    return guard(error, [&] { (static_cast<Host*>(host)->*Member)(arguments...); });
  }
};

template <auto Member>
inline constexpr auto kCallback = &Callback<Member>::function;

}  // namespace tenon::plugin
