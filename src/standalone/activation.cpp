#include "base/fail.h"
#include "cpu/kernels/program.h"
#include "cpu/plan/strided_map.h"
#include "standalone/stored_function.h"
#include "standalone/tensors.h"
#include "standalone/work.h"

namespace tenon::kernels {
namespace {

/// Threads then write to different cache lines.
constexpr int64_t kGrain = 256;

/// All have the output's shape.
struct Operands {
  std::vector<Description> inputs;
  Description output;
};

Shape common_shape(const std::vector<Description>& inputs) {
  Shape shape;
  for (const Description& input : inputs) {
    shape.insert(shape.begin(), std::max(shape.size(), input.shape.size()) - shape.size(), 1);
    auto size = shape.end() - std::ssize(input.shape);
    for (const int64_t own : input.shape) {
      if (*size == 1) *size = own;
      ++size;
    }
  }
  return shape;
}

void broadcast(Description& input, const Shape& shape) {
  const int64_t missing = std::ssize(shape) - std::ssize(input.shape);
  Shape strides(shape.size());
  for (int64_t axis = 0; axis < std::ssize(input.shape); ++axis) {
    const int64_t size = input.shape[axis];
    if (missing < 0 || (size != 1 && size != shape[missing + axis])) {
      invalid("an input's shape {} does not broadcast to the output's, {}", input.shape, shape);
    }
    if (size != 1) strides[missing + axis] = input.strides[axis];
  }
  input.shape = shape;
  input.strides = std::move(strides);
}

Operands checked(std::vector<Description> inputs, const std::optional<Description>& given) {
  if (inputs.empty() || inputs.size() > cpu::kMaxInputs) {
    invalid("an activation takes 1 to {} inputs, not {}", cpu::kMaxInputs, inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = checked_input(std::move(inputs[i]), fmt::format("input {}", i));
  }
  Description output = given.value_or(inputs[0]);
  if (output.shape.empty()) output.shape = common_shape(inputs);
  output = checked_output(std::move(output));
  for (Description& input : inputs) broadcast(input, output.shape);
  return {std::move(inputs), std::move(output)};
}

bool has_the_places_of(const Description& input, const Description& output) {
  for (size_t axis = 0; axis < output.shape.size(); ++axis) {
    if (output.shape[axis] > 1 && input.strides[axis] != output.strides[axis]) return false;
  }
  return size_of(input.dtype) == size_of(output.dtype);
}

void check_addresses(const Operands& operands, std::span<const void* const> inputs, void* output) {
  check_address(operands.output, output, "the output");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Description& input = operands.inputs[i];
    check_address(input, inputs[i], "an input");
    if (inputs[i] == output && has_the_places_of(input, operands.output)) continue;
    if (may_overlap(input, inputs[i], operands.output, output)) {
      invalid(
          "the output may overlap input {}; to work in place, it needs that input's address, "
          "strides and element size",
          i);
    }
  }
}

}  // namespace

struct Activation::State {
  Operands operands;
  cpu::StridedMap map;
  Work work;
};

Status Activation::validate(const Function& function, const std::vector<Description>& inputs,
                            const std::optional<Description>& output) {
  return status_of([&] {
    Operands operands = checked(inputs, output);
    const StoredFunction traced(function, std::move(operands.inputs), std::move(operands.output));
  });
}

Activation Activation::configure(const Function& function, const std::vector<Description>& inputs,
                                 const std::optional<Description>& output, int threads) {
  Operands operands = checked(inputs, output);
  std::vector<View> views;
  views.reserve(inputs.size() + 1);
  for (const Description& input : operands.inputs) views.push_back(view_of(input));
  views.push_back(view_of(operands.output));
  cpu::StridedMap map(StoredFunction(function, operands.inputs, operands.output).prepare(),
                      std::move(views));
  const Work work(map.size(), kGrain, map.cycles(), threads);
  return Activation(std::make_shared<State>(State{std::move(operands), std::move(map), work}));
}

const Description& Activation::output() const {
  return state_->operands.output;
}

Window Activation::window() const {
  return state_->work.whole();
}

void Activation::run(std::span<const void* const> inputs, void* output,
                     std::optional<Window> window) const {
  const State& state = *state_;
  if (inputs.size() != state.operands.inputs.size()) {
    invalid("the activation was configured for {} inputs, but was given {}",
            state.operands.inputs.size(), inputs.size());
  }
  if (state.work.whole().end > 0) check_addresses(state.operands, inputs, output);
  state.work.run(window,
                 [&](Interval elements) { state.map.run(inputs.data(), output, elements); });
}

}  // namespace tenon::kernels
