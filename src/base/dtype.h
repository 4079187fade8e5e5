#pragma once

#include "tenon/dtype.h"

namespace tenon {

constexpr bool is_byte(DType dtype) {
  return dtype == DType::i8 || dtype == DType::u8;
}

constexpr bool is_half(DType dtype) {
  return dtype == DType::f16 || dtype == DType::bf16;
}

}  // namespace tenon
