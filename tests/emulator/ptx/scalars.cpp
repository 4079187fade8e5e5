// Instructions that concern one thread's registers.

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ptx/interpreter.h"

namespace emulator {
namespace {

uint32_t to_half(float x) {
  return _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT);
}

float from_half(uint32_t bits) {
  return _cvtsh_ss(static_cast<uint16_t>(bits));
}

uint32_t to_bfloat16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::isnan(x) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

float flush(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

/// The first source goes to the upper half.
template <uint32_t (*kRound)(float)>
void convert_pair(const Operation& operation) {
  operation.set(0, kRound(operation.get<float>(1)) << 16 | kRound(operation.get<float>(2)));
}

void convert_half(const Operation& operation) {
  if (operation.name().ends_with("f16")) {
    operation.set(0, from_half(operation.get(1)));
  } else {
    operation.set(0, to_half(operation.get<float>(1)));
  }
}

/// To the nearest `T`. A NaN gives 0.
template <class T>
void convert_to_integer(const Operation& operation) {
  using Limits = std::numeric_limits<T>;
  const double whole = std::rint(operation.get<float>(1));
  const double clamped = std::clamp<double>(whole, Limits::min(), Limits::max());
  operation.set(0, std::isnan(whole) ? 0 : static_cast<int32_t>(clamped));
}

void pack_signed_bytes(const Operation& operation) {
  const auto byte = [&](int index) {
    return static_cast<uint8_t>(std::clamp(operation.get<int32_t>(index), -128, 127));
  };
  operation.set(0, operation.get(3) << 16 | byte(1) << 8 | byte(2));
}

float extreme(const Operation& operation, float a, float b) {
  if ((std::isnan(a) || std::isnan(b)) && operation.has("NaN")) return NAN;
  return operation.name().starts_with("max") ? std::fmax(a, b) : std::fmin(a, b);
}

void extreme_of_floats(const Operation& operation) {
  operation.set(0, extreme(operation, operation.get<float>(1), operation.get<float>(2)));
}

/// Applies the function to the lower halves of the sources, and to the upper ones.
template <class Function>
void on_pairs(const Operation& operation, Function function) {
  uint32_t pair = 0;
  for (const int shift : {0, 16}) {
    const auto source = [&](int index) { return from_half(operation.get(index) >> shift); };
    pair |= to_half(function(source)) << shift;
  }
  operation.set(0, pair);
}

void extreme_of_pairs(const Operation& operation) {
  on_pairs(operation, [&](auto source) { return extreme(operation, source(1), source(2)); });
}

void add_pairs(const Operation& operation) {
  on_pairs(operation, [](auto source) { return source(1) + source(2); });
}

void multiply_pairs(const Operation& operation) {
  on_pairs(operation, [](auto source) { return source(1) * source(2); });
}

void multiply_and_add_pairs(const Operation& operation) {
  on_pairs(operation, [](auto source) { return std::fma(source(1), source(2), source(3)); });
}

/// With no more bits than the hardware promises.
void approximate_tanh(const Operation& operation) {
  const auto bits = std::bit_cast<uint32_t>(std::tanh(operation.get<float>(1)));
  operation.set(0, (bits & 0x7FFFFFFF) > 0x7F800000 ? bits : (bits + 0x400) & ~0x7FFU);
}

void move(const Operation& operation) {
  if (operation.size() != 2) fault("the emulator's mov does not pack or unpack");
  operation.set(0, operation.get<uint64_t>(1));
}

void nothing(const Operation& /*operation*/) {}

using Op = const Operation&;
constexpr Definition kDefinitions[] = {
    {"mov", move},
    {"cvt.f32.f16", convert_half},
    {"cvt.rn.f16x2.f32", convert_pair<to_half>},
    {"cvt.rn.bf16x2.f32", convert_pair<to_bfloat16>},
    {"cvt.rna.tf32.f32", [](Op op) { op.set(0, (op.get(1) + 0x1000) & ~0x1FFFU); }},
    {"cvt.rni.sat.u8.f32", convert_to_integer<uint8_t>},
    {"cvt.rni.s32.f32", convert_to_integer<int32_t>},
    {"cvt.pack.sat.s8.s32.b32", pack_signed_bytes},
    {"max.f32", extreme_of_floats},
    {"min.f32", extreme_of_floats},
    {"max.f16x2", extreme_of_pairs},
    {"min.f16x2", extreme_of_pairs},
    {"add.f16x2", add_pairs},
    {"mul.f16x2", multiply_pairs},
    {"fma.rn.f16x2", multiply_and_add_pairs},
    {"ex2.approx.ftz.f32", [](Op op) { op.set(0, flush(std::exp2(op.get<float>(1)))); }},
    {"rcp.approx.ftz.f32", [](Op op) { op.set(0, flush(1 / flush(op.get<float>(1)))); }},
    {"tanh.approx.f32", approximate_tanh},
    {"setp.ne.b32", [](Op op) { op.set(0, op.get(1) != op.get(2)); }},
    // The only loops are round `mbarrier.try_wait`, which here waits until it succeeds.
    {"bra", [](Op /*op*/) { fault("the emulator takes no branches"); }},
    // Hints, and orders that hold anyway where one thread runs at a time.
    {"prefetch", nothing},
    {"cp.async.bulk.prefetch", nothing, 90},
    {"fence", nothing},
    {"fence.proxy.async", nothing, 90},
    {"fence.mbarrier_init", nothing, 90},
    {"griddepcontrol.launch_dependents", nothing, 90},
    {"setmaxnreg", nothing, 90},
};

}  // namespace

std::span<const Definition> scalar_instructions() {
  return kDefinitions;
}

}  // namespace emulator
