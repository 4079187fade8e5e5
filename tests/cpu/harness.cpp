#include "cpu/harness.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "base/arithmetic.h"
#include "cpu/backend.h"
#include "graph/reference.h"

namespace tenon::test {
namespace {

/// Floats made of this byte are NaN, so that reading one or failing to overwrite one shows.
constexpr int kGuardByte = 0xFF;
constexpr int64_t kGuardBytes = 256;

/// A tensor like `model` that has guard bytes before it, and after it a page that faults.
Tensor guarded_like(const Tensor& model) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto bytes = static_cast<int64_t>(model.bytes());
  const int64_t usable = round_up(kGuardBytes + bytes, page);
  void* pages = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages, usable, PROT_READ | PROT_WRITE) != 0) {
    throw std::runtime_error("cannot map guarded memory");
  }
  const std::shared_ptr<void> owner(pages, [=](void* start) { munmap(start, usable + page); });
  std::memset(pages, kGuardByte, usable);
  return {model.dtype(), model.shape(), static_cast<char*>(pages) + usable - bytes, owner};
}

Tensor guarded_copy(const Tensor& tensor) {
  Tensor copy = guarded_like(tensor);
  std::copy_n(static_cast<const char*>(tensor.data()), tensor.bytes(),
              static_cast<char*>(copy.data()));
  return copy;
}

bool guard_is_intact(const Tensor& guarded) {
  const auto* start = static_cast<const uint8_t*>(guarded.data());
  return std::all_of(start - kGuardBytes, start, [](uint8_t byte) { return byte == kGuardByte; });
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.bytes() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

/// The outputs are shaped like `expected`.
std::vector<Tensor> run_guarded(const Plan& plan, Workspace& workspace,
                                const std::vector<Tensor>& inputs,
                                const std::vector<Tensor>& expected,
                                std::vector<StepRecord>* records) {
  std::vector<Tensor> copies(inputs.size());
  std::vector<Tensor> outputs(expected.size());
  std::ranges::transform(inputs, copies.begin(), guarded_copy);
  std::ranges::transform(expected, outputs.begin(), guarded_like);
  std::vector<const void*> input_data(copies.size());
  std::vector<void*> output_data(outputs.size());
  std::ranges::transform(copies, input_data.begin(), &Tensor::data);
  std::ranges::transform(outputs, output_data.begin(), &Tensor::data);

  plan.run(workspace, input_data, output_data, records);
  EXPECT_TRUE(std::ranges::equal(copies, inputs, same_bits)) << "an input was overwritten";
  EXPECT_TRUE(std::ranges::all_of(copies, guard_is_intact)) << "wrote before an input";
  EXPECT_TRUE(std::ranges::all_of(outputs, guard_is_intact)) << "wrote before an output";
  return outputs;
}

}  // namespace

void for_each_target(const std::function<void()>& check) {
  struct Pin {
    explicit Pin(int64_t target) { hwy::SetSupportedTargetsForTest(target); }
    ~Pin() { hwy::SetSupportedTargetsForTest(before); }
    int64_t before = hwy::SupportedTargets();
  };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    const Pin pin(target);
    check();
  }
}

int trials(int all) {
  const char* percent = std::getenv("TENON_TEST_PERCENT");
  return percent == nullptr ? all : static_cast<int>(divide_up(all * std::stoll(percent), 100));
}

std::vector<Tensor> random_inputs(const Graph& graph, Random& random) {
  std::vector<Tensor> inputs;
  for (const Port& port : graph.inputs) {
    const Type& type = graph.type(port.value);
    inputs.push_back(random.tensor(to_shape(type.shape), type.dtype));
  }
  return inputs;
}

std::vector<std::string> expect_matches_reference(const Graph& graph,
                                                  const std::vector<Tensor>& inputs,
                                                  double tolerance) {
  if (also_check) also_check(graph, inputs, tolerance);
  const std::vector<Tensor> expected = evaluate(graph, inputs);
  std::vector<std::string> kernels;
  for_each_target([&] {
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(fmt::format("{} threads", threads));
      const std::unique_ptr<Backend> backend = cpu::make_backend(threads);
      const std::shared_ptr<const Plan> plan = backend->plan(graph, Occasion::only);
      const std::unique_ptr<Workspace> workspace = backend->workspace();
      std::vector<StepRecord> records;
      const std::vector<Tensor> first = run_guarded(*plan, *workspace, inputs, expected, &records);
      const std::vector<Tensor> second = run_guarded(*plan, *workspace, inputs, expected, nullptr);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(close(first[i], expected[i], tolerance)) << "output " << i << " of\n"
                                                             << to_string(graph);
        EXPECT_TRUE(same_bits(first[i], second[i])) << "two runs differ in output " << i << " of\n"
                                                    << to_string(graph);
      }
      for (const StepRecord& record : records) {
        if (!std::ranges::contains(kernels, record.kernel)) kernels.push_back(record.kernel);
      }
    }
  });
  return kernels;
}

bool any_contains(const std::vector<std::string>& kernels, std::string_view part) {
  return std::ranges::any_of(kernels,
                             [&](const std::string& kernel) { return kernel.contains(part); });
}

testing::AssertionResult ran(const std::vector<std::string>& kernels, const std::string& kernel) {
  if (std::ranges::contains(kernels, kernel) && !std::ranges::contains(kernels, "reference")) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << fmt::format("wanted '{}', but {} ran", kernel, kernels);
}

}  // namespace tenon::test
