// Pack and Unpack: codes become the digits of groups, groups bits, and bits the digits of words.

#include <bit>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// A number of `count` digits, the least significant first.
struct Digits {
  int64_t radix;
  int64_t count;
};

Array place_values(Builder& builder, const Digits& digits) {
  Integers values{1};
  while (std::ssize(values) < digits.count) values.push_back(values.back() * digits.radix);
  return constant(builder, Tensor::from({digits.count}, values));
}

/// Along the last axis, which is filled up with zeros.
Array joined(Array x, const Digits& digits) {
  const int last = x.rank() - 1;
  Dims shape = x.shape();
  shape.back() = ceil_divide(x.dim(last), digits.count);
  x = pad(x, last, 0, shape.back() * digits.count - x.dim(last));
  shape.emplace_back(digits.count);
  return sum(reshape(x, shape) * place_values(x.builder(), digits), last + 1);
}

/// The first `count` digits along the last axis.
Array spelled(Array x, const Digits& digits, std::optional<Dim> count = {}) {
  Dims shape = x.shape();
  shape.back() = shape.back() * digits.count;
  const auto digit = [&](auto number, auto place) {
    return remainder(number / place, digits.radix);
  };
  const Array all =
      reshape(map(digit, unsqueeze(x, {x.rank()}), place_values(x.builder(), digits)), shape);
  return count ? slice(all, x.rank() - 1, {0, *count}) : all;
}

/// The codes of a group, and its bits.
std::pair<Digits, Digits> group_of(const Context& node) {
  if (node.has("bits")) {
    const int64_t bits = node.integer("bits");
    if (bits < 1 || bits > 8) invalid("'bits' must be 1 to 8, but is {}", bits);
    return {{int64_t{1} << bits, 1}, {2, bits}};
  }
  const Digits codes{node.integer("radix"), node.integer("group_size")};
  int64_t numbers = 1;
  bool fits = codes.radix >= 2 && codes.radix <= 256 && codes.count >= 1;
  for (int64_t i = 0; fits && i < codes.count; ++i)
    fits = !__builtin_mul_overflow(numbers, codes.radix, &numbers);
  if (!fits) invalid("groups of {} codes of radix {} are out of range", codes.count, codes.radix);
  return {codes, {2, std::bit_width(static_cast<uint64_t>(numbers - 1))}};
}

Digits bits_of(DType word) {
  if (word != DType::u8 && word != DType::u32)
    invalid("words must be uint8 or uint32, not {}", name_of(word));
  return {2, word == DType::u8 ? 8 : 32};
}

/// Applies `convert` to the node's input as int64, with the node's axis last.
Array along_last_axis(const Context& node, DType result,
                      const std::function<Array(Array)>& convert) {
  const Array x = node.input(0);
  const int axis = node.axis(x.rank(), -1);
  return cast(
      move_axis(convert(cast(move_axis(x, axis, x.rank() - 1), DType::i64)), x.rank() - 1, axis),
      result);
}

Array pack(const Context& node) {
  const auto [codes, bits] = group_of(node);
  const DType word = node.dtype("output_type", DType::u8);
  return along_last_axis(
      node, word, [&](Array x) { return joined(spelled(joined(x, codes), bits), bits_of(word)); });
}

Array unpack(const Context& node) {
  const auto [codes, bits] = group_of(node);
  const Dim count = as_scalar(node.input(1), "count").elements().front();
  return along_last_axis(node, DType::u8, [&](Array x) {
    const Array stream =
        spelled(x, bits_of(node.input(0).dtype()), ceil_divide(count, codes.count) * bits.count);
    return spelled(joined(stream, bits), codes, count);
  });
}

TENON_OPERATOR(kOnnx, "Pack", 29, pack);
TENON_OPERATOR(kOnnx, "Unpack", 29, unpack);

}  // namespace
}  // namespace tenon::ops
