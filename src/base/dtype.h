#pragma once

#include "tenon/dtype.h"

namespace tenon {

constexpr bool is_byte(DType dtype) {
  return dtype == DType::i8 || dtype == DType::u8;
}

}  // namespace tenon
