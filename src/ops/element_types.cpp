#include "ops/element_types.h"

#include <algorithm>
#include <array>
#include <variant>

#include "base/fail.h"

namespace tenon::ops {
namespace {

/// A type that Tenon has, or the name of one that it lacks.
using Entry = std::variant<DType, std::string_view>;

constexpr auto kByCode = std::to_array<Entry>(
    {"undefined",      DType::f32,  DType::u8,      DType::i8,        DType::u16,
     DType::i16,       DType::i32,  DType::i64,     "string",         DType::boolean,
     DType::f16,       DType::f64,  DType::u32,     DType::u64,       "complex64",
     "complex128",     DType::bf16, "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
     "float8e5m2fnuz", "uint4",     "int4",         "float4e2m1",     "float8e8m0",
     "uint2",          "int2"});

}  // namespace

DType dtype_from_code(int64_t code) {
  if (code <= 0 || code >= std::ssize(kByCode)) invalid("{} is not an ONNX element type", code);
  const Entry& entry = kByCode[code];
  if (const DType* dtype = std::get_if<DType>(&entry)) return *dtype;
  unsupported("Tenon has no element type {}", std::get<std::string_view>(entry));
}

int code_of(DType dtype) {
  return static_cast<int>(std::ranges::find(kByCode, Entry(dtype)) - kByCode.begin());
}

}  // namespace tenon::ops
