#include "mlir/literals.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "graph/fields.h"
#include "graph/reference/arrays.h"

namespace tenon::mlir {
namespace {

/// A tensor of at most this many elements is written in decimals, and never elided.
constexpr int64_t kMostReadable = 16;

/// MLIR takes a number for a float only if it has a point.
std::string with_point(std::string text) {
  if (!text.contains('.')) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string element_text(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  const Tensor element(dtype, {}, reference::bytes_of(tensor) + index * size_of(dtype));
  uint64_t bits = 0;
  std::memcpy(&bits, element.data(), element.bytes());
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  if (dtype == DType::u64) return std::to_string(bits);
  if (!is_float(dtype)) {
    return std::to_string(reference::cast(element, DType::i64).values<int64_t>()[0]);
  }
  const double value = reference::cast(element, DType::f64).values<double>()[0];
  if (!std::isfinite(value)) return fmt::format("0x{:X}", bits);
  return dtype == DType::f64 ? with_point(fmt::format("{}", value))
                             : float_literal(static_cast<float>(value));
}

void append_nested(std::string& text, const Tensor& tensor, int axis, int64_t& next) {
  if (axis == tensor.rank()) {
    text += element_text(tensor, next++);
    return;
  }
  text += '[';
  for (int64_t index = 0; index < tensor.shape()[axis]; ++index) {
    if (index > 0) text += ", ";
    append_nested(text, tensor, axis + 1, next);
  }
  text += ']';
}

void append_hexadecimal(std::string& text, const Tensor& tensor) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  text += "\"0x";
  size_t next = text.size();
  text.resize(next + 2 * tensor.bytes());
  for (const std::byte byte : std::span(reference::bytes_of(tensor), tensor.bytes())) {
    text[next++] = kDigits[std::to_integer<size_t>(byte) / 16];
    text[next++] = kDigits[std::to_integer<size_t>(byte) % 16];
  }
  text += '"';
}

}  // namespace

std::string type_text(const Type& type) {
  std::string text = "tensor<";
  for (const Dim& dim : type.shape) text += (dim.is_constant() ? dim.to_string() : "?") + "x";
  return fmt::format("{}{}>", text, enumerator_name(type.dtype));
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    literal += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:02X}", byte);
  }
  return literal + '"';
}

std::string float_literal(float value) {
  if (!std::isfinite(value)) return fmt::format("0x{:X}", std::bit_cast<uint32_t>(value));
  // MLIR reads a double and rounds that, which takes the shortest digits of a few floats elsewhere.
  const std::string shortest = fmt::format("{}", value);
  double read = 0;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), read);
  return with_point(static_cast<float>(read) == value ? shortest : fmt::format("{:.9g}", value));
}

std::string tensor_literal(const Tensor& tensor, bool whole) {
  const std::string type = type_text({tensor.dtype(), to_dims(tensor.shape())});
  const bool is_small = tensor.size() <= kMostReadable;
  if (!whole && !is_small) return "dense_resource<__elided__> : " + type;
  std::string text = "dense<";
  // Releases of MLIR differ in how they pack booleans into bytes.
  if (is_small || tensor.dtype() == DType::boolean) {
    int64_t next = 0;
    if (tensor.size() > 0) append_nested(text, tensor, 0, next);
  } else {
    append_hexadecimal(text, tensor);
  }
  return std::move(text) + "> : " + type;
}

}  // namespace tenon::mlir
