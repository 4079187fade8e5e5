#pragma once

#include <stdexcept>

#define TENON_API __attribute__((visibility("default")))

namespace tenon {

/// Base of everything Tenon throws.
class TENON_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The model, input or option is wrong.
class TENON_API InvalidError : public Error {
 public:
  using Error::Error;
};

/// The request is valid, but Tenon cannot do it.
class TENON_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenon
