#include "graph/builder/allowance.h"

#include <utility>

#include "base/fail.h"

namespace tenon::building {
namespace {

// The largest real models make some hundred thousand.
constexpr int64_t kMostPrimitives = 4'000'000;
// Enough for a dozen steps on a mask of 8192 x 8192.
constexpr double kFreeOperations = 0x1p30;
// Unpacking 4-bit weights takes about 50, and adding a product of low rank about twice that rank.
constexpr double kOperationsPerWeight = 1024;

thread_local Allowance* current = nullptr;

double operations_of(const Primitive& primitive, std::span<const Tensor> inputs,
                     std::span<const Type> outputs) {
  const auto real = [](int64_t number) { return static_cast<double>(number); };
  const double read = inputs.empty() ? 0 : real(inputs[0].size());
  const double written =
      is_constant(outputs[0].shape) ? real(product(outputs[0].shape).value()) : read;
  if (std::holds_alternative<prim::MatMul>(primitive))
    return written * real(inputs[0].shape().back());
  if (std::holds_alternative<prim::Conv>(primitive)) {
    return written * real(inputs[1].size()) / std::max(real(inputs[1].shape()[0]), 1.0);
  }
  if (std::holds_alternative<prim::Attention>(primitive)) {
    return (read + written) * real(inputs[1].shape().end()[-2]);
  }
  if (std::holds_alternative<prim::Nms>(primitive)) {
    return real(inputs[1].size()) * real(inputs[1].shape().back());
  }
  if (const auto* pool = std::get_if<prim::Pool>(&primitive)) {
    double operations = written;
    for (const prim::Window& window : pool->windows) operations *= real(window.size);
    return operations;
  }
  const bool reads_part = std::holds_alternative<prim::Slice>(primitive) ||
                          std::holds_alternative<prim::Gather>(primitive);
  return reads_part ? written : std::max(read, written);
}

}  // namespace

Allowance::Allowance(int64_t weights)
    : outer_(std::exchange(current, this)),
      most_operations_(kFreeOperations + kOperationsPerWeight * static_cast<double>(weights)) {}

Allowance::~Allowance() {
  current = outer_;
}

void Allowance::charge_primitive() {
  if (current != nullptr && ++current->primitives_ > kMostPrimitives) {
    unsupported("the model's operators stand for over {} primitives", kMostPrimitives);
  }
}

void Allowance::charge_folding(const Primitive& primitive, std::span<const Tensor> inputs,
                               std::span<const Type> outputs) {
  if (current == nullptr) return;
  current->operations_ += operations_of(primitive, inputs, outputs);
  if (current->operations_ > current->most_operations_) {
    unsupported(
        "working out the model's constants takes over {:.0f} operations. Store the results in the "
        "model, or make the sizes that they come from inputs.",
        current->most_operations_);
  }
}

}  // namespace tenon::building
