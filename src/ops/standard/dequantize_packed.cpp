// GGUF's formats whose blocks hold 32 weights. With constant bytes, all of this folds at load.

#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// A block is a float16 scale, a float16 offset if `has_offset`, and then the codes.
struct Format {
  int bits = 4;
  bool has_offset = false;
  /// What the codes stand for, if they are not evenly spaced.
  Reals levels;

  int64_t header_bytes() const { return has_offset ? 4 : 2; }
  int64_t block_bytes() const { return header_bytes() + 4 * bits; }
};

Format format_of(const Context& node) {
  const std::map<std::string, Format> formats{
      {"gguf:q4_0", {4}},
      {"gguf:q4_1", {4, true}},
      {"gguf:q5_0", {5}},
      {"gguf:q5_1", {5, true}},
      {"gguf:q8_0", {8}},
      {"gguf:iq4_nl",
       {4, false, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}}},
  };
  const auto found = formats.find(node.text("format"));
  if (found == formats.end()) unsupported("Tenon has no format {:?}", node.text("format"));
  return found->second;
}

/// float32 [blocks, 1], from two bytes of each block.
Array half_at(Array blocks, int64_t start) {
  const auto word = [](auto low, auto high) {
    return cast(high, DType::u16) * 256 + cast(low, DType::u16);
  };
  const Array words = map(word, slice(blocks, 1, {start, 1}), slice(blocks, 1, {start + 1, 1}));
  return cast(emit(prim::BitCast{DType::f16}, {words}), DType::f32);
}

/// [blocks, 32]. The low halves of 16 bytes come before their high halves, and fifth bits before
/// both.
Array codes_of(const Context& node, const Format& format, Array blocks) {
  if (format.bits == 8) return cast(slice(blocks, 1, {format.header_bytes(), 32}), DType::i8);
  const Array bytes = slice(blocks, 1, {format.block_bytes() - 16, 16});
  const Array codes = concat(
      {map([](auto x) { return x & 15; }, bytes), map([](auto x) { return x / 16; }, bytes)}, 1);
  if (format.bits == 4) return codes;
  const Array fifths = node.call(
      "Unpack", {slice(blocks, 1, {format.header_bytes(), 4}), scalar(node.builder(), 32)},
      {{"bits", int64_t{1}}});
  return map([](auto low, auto high) { return high * 16 + low; }, codes, fifths);
}

Array dequantize_packed(const Context& node) {
  const Format format = format_of(node);
  const Dims shape = to_dims(node.integers("shape"));
  const Array blocks =
      reshape(node.input(0), {floor_divide(product(shape), 32), format.block_bytes()});
  Array values = codes_of(node, format, blocks);
  if (!format.levels.empty()) {
    values =
        take(constant(node.builder(), Tensor::from({16}, format.levels)), cast(values, DType::i32));
  }
  const int zero =
      format.has_offset || format.bits == 8 || !format.levels.empty() ? 0 : 1 << (format.bits - 1);
  values = map([&](auto code, auto scale) { return (cast(code, DType::f32) - zero) * scale; },
               values, half_at(blocks, 0));
  if (format.has_offset) values = values + half_at(blocks, 2);
  return cast(reshape(values, shape), node.dtype("output_dtype", DType::f32));
}

TENON_OPERATOR(kOnnx, "DequantizePacked", 29, dequantize_packed);

}  // namespace
}  // namespace tenon::ops
