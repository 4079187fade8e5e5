#include "fuzz/exercise.h"

#include <random>

#include "base/memory_limit.h"
#include "base/shape.h"
#include "expr/evaluate.h"

namespace tenon::test {
namespace {

constexpr size_t kMostMemory = size_t{8} << 20U;
constexpr int64_t kMostInputElements = 20'000;
constexpr auto kMostRunTime = std::chrono::milliseconds(20);

/// Small numbers, which can also serve as indices, axes and sizes.
Tensor small_numbers(DType dtype, const Shape& shape, std::minstd_rand& random) {
  Tensor tensor(dtype, shape);
  std::vector<double> numbers(tensor.size());
  for (double& number : numbers) {
    const auto draw = static_cast<double>(random() % 16);
    number = is_float(dtype) ? draw / 4 - 1.5 : std::floor(draw / 6);
  }
  expr::convert(DType::f64, numbers.data(), dtype, tensor.data(), tensor.size());
  return tensor;
}

/// Nothing if they would be large.
std::optional<Tensors> inputs_for(const Engine& engine, int64_t free_size) {
  std::minstd_rand random(free_size);
  Tensors inputs;
  for (const TensorInfo& input : engine.inputs()) {
    Shape shape;
    for (const Dimension& dimension : input.shape) {
      const int64_t* size = std::get_if<int64_t>(&dimension);
      shape.push_back(size != nullptr ? *size : free_size);
    }
    if (element_count(shape) > kMostInputElements) return std::nullopt;
    inputs[input.name] = small_numbers(input.dtype, shape, random);
  }
  return inputs;
}

void run(const Engine& engine, int64_t free_size) {
  try {
    const std::optional<Tensors> inputs = inputs_for(engine, free_size);
    if (!inputs) return;
    engine.context().run(*inputs, {},
                         {.deadline = std::chrono::steady_clock::now() + kMostRunTime});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A clear refusal is what a bad model should get.
  }
}

bool has_free_size(const TensorInfo& input) {
  return std::ranges::any_of(input.shape, [](const Dimension& size) { return size.index() != 0; });
}

}  // namespace

std::optional<Engine> exercise(std::span<const std::byte> file) {
  set_memory_limit(kMostMemory);
  try {
    Engine engine = load(file, {.threads = 1});
    run(engine, 4);
    if (std::ranges::any_of(engine.inputs(), has_free_size)) run(engine, std::ssize(file) % 4);
    return engine;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tenon::test
