#include "cuda/harness.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>
#include <thread>

#include "base/fail.h"
#include "cuda/backend.h"
#include "graph/reference.h"

namespace tenon::test {
namespace {

using cuda::Precision;

/// Floats made of this byte are NaN, so that reading one or failing to overwrite one shows.
constexpr uint8_t kGuardByte = 0xFF;
constexpr int64_t kGuardBytes = 256;
/// A few roundings to float16.
constexpr double kHalfTolerance = 4e-3;

std::deque<std::future<void>> running;
/// In the current test.
size_t graphs_seen = 0;

/// The bytes of `contents`, or guard bytes in their place, between two guards.
Tensor guarded(const Tensor& contents, bool is_input) {
  Tensor bytes(DType::u8, {static_cast<int64_t>(contents.bytes()) + 2 * kGuardBytes});
  std::ranges::fill(bytes.values<uint8_t>(), kGuardByte);
  if (is_input) {
    std::copy_n(static_cast<const uint8_t*>(contents.data()), contents.bytes(),
                bytes.values<uint8_t>().begin() + kGuardBytes);
  }
  return bytes;
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

bool guards_are_intact(const Tensor& tensor) {
  const std::span<uint8_t> bytes = tensor.values<uint8_t>();
  return std::ranges::count(bytes.first(kGuardBytes), kGuardByte) == kGuardBytes &&
         std::ranges::count(bytes.last(kGuardBytes), kGuardByte) == kGuardBytes;
}

/// `before` is the guarded inputs and then the outputs. Returns them as the run left them.
std::vector<Tensor> run_once(const Plan& plan, Workspace& workspace,
                             const std::vector<Tensor>& before, size_t inputs,
                             std::vector<StepRecord>* records) {
  std::vector<Tensor> on_device;
  std::vector<void*> addresses;
  std::vector<Tensor> after;
  workspace.begin(std::nullopt);
  try {
    for (const Tensor& tensor : before) {
      on_device.push_back(workspace.allocate(DType::u8, tensor.shape()));
      workspace.copy(tensor, on_device.back());
      addresses.push_back(static_cast<char*>(on_device.back().data()) + kGuardBytes);
    }
    plan.run(workspace, std::span(addresses).first(inputs), std::span(addresses).subspan(inputs),
             records);
    for (const Tensor& tensor : on_device) {
      workspace.copy(tensor, after.emplace_back(DType::u8, tensor.shape()));
    }
  } catch (const Error&) {
    workspace.end(true);
    throw;
  }
  workspace.end(false);
  return after;
}

bool has_products(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.as<prim::Conv>() || node.as<prim::MatMul>() || node.as<prim::Attention>();
  });
}

double tolerance_of(DType dtype) {
  if (dtype == DType::f16) return kHalfTolerance;
  if (dtype == DType::bf16) return 8 * kHalfTolerance;
  return dtype == DType::f64 ? 1e-12 : 2e-5;
}

void start_comparison(const Graph& graph, const std::vector<Tensor>& inputs, const Mode& mode,
                      double tolerance, const std::string& kernel = "") {
  const bool rounds = mode.precision != Precision::fp32 && has_products(graph) &&
                      graph.type(graph.outputs[0].value).dtype != DType::f64;
  start_check([=] {
    SCOPED_TRACE(fmt::format(
        "{} kernels at {} for\n{}", mode.exact ? "exact" : "generic",
        std::array{"fp32", "tf32", "half"}.at(static_cast<int>(mode.precision)), to_string(graph)));
    const std::vector<Tensor> expected = evaluate(graph, inputs);
    Results results;
    ASSERT_NO_THROW(results = run_on_gpu(graph, inputs, expected, mode));
    const std::string kernels = fmt::format("{}", results.kernels);
    EXPECT_NE(kernels.find(kernel), std::string::npos) << kernel << " is not among " << kernels;
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(close(results.outputs[i], expected[i],
                        rounds ? std::max(tolerance, kHalfTolerance) : tolerance))
          << "output " << i << " from " << kernels;
    }
  });
}

}  // namespace

Results run_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs,
                   const std::vector<Tensor>& models, const Mode& mode) {
  const auto backend = cuda::make_backend({.precision = mode.precision, .threads = 2});
  backend->restore(mode.blobs);
  const auto plan = backend->plan(graph, mode.exact ? Occasion::only : Occasion::later);
  const auto workspace = backend->workspace();
  std::vector<Tensor> before;
  before.reserve(inputs.size() + models.size());
  for (const Tensor& input : inputs) before.push_back(guarded(input, true));
  for (const Tensor& model : models) before.push_back(guarded(model, false));

  std::vector<StepRecord> records;
  const std::vector<Tensor> first = run_once(*plan, *workspace, before, inputs.size(), nullptr);
  const std::vector<Tensor> second = run_once(*plan, *workspace, before, inputs.size(), &records);
  EXPECT_TRUE(std::ranges::equal(first, second, same_bytes)) << "two runs differ";
  EXPECT_TRUE(std::ranges::all_of(first, guards_are_intact)) << "wrote outside a tensor";
  for (size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_TRUE(same_bytes(first[i], before[i])) << "input " << i << " was overwritten";
  }

  Results results;
  for (size_t i = inputs.size(); const Tensor& model : models) {
    const auto bytes = std::make_shared<Tensor>(first[i++]);
    results.outputs.emplace_back(model.dtype(), model.shape(),
                                 static_cast<char*>(bytes->data()) + kGuardBytes, bytes);
  }
  for (const StepRecord& record : records) results.kernels.push_back(record.kernel);
  return results;
}

void expect_matches_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs,
                           double tolerance) {
  // Five, so that the turns do not keep step with what a test varies by its seed.
  static const std::array kTurns{Mode{Precision::fp32, true}, Mode{Precision::half, true},
                                 Mode{Precision::fp32, false}, Mode{Precision::half, false},
                                 Mode{Precision::half, true}};
  const size_t turn = graphs_seen++;
  for (const Mode& mode : std::span(kTurns).subspan(turn % kTurns.size(), turn == 0 ? 4 : 1)) {
    start_comparison(graph, inputs, mode, tolerance);
  }
}

void expect_matches_on_gpu(RandomGraph& graph, ValueId result, std::optional<double> tolerance) {
  const Graph whole = graph.finish(result);
  expect_matches_on_gpu(whole, graph.inputs(),
                        tolerance.value_or(tolerance_of(whole.type(whole.outputs[0].value).dtype)));
}

void expect_matches_on_gpu(const Graph& graph, const std::vector<Tensor>& inputs, const Mode& mode,
                           const std::string& kernel) {
  start_comparison(graph, inputs, mode, tolerance_of(graph.type(graph.outputs[0].value).dtype),
                   kernel);
}

void start_check(std::function<void()> check) {
  // The program is usually run in several shards as well.
  constexpr unsigned kMostRunning = 8;
  if (running.size() >= std::clamp(std::thread::hardware_concurrency(), 1U, kMostRunning)) {
    running.pop_front();
  }
  running.push_back(
      std::async(std::launch::async, [check = std::move(check)] { EXPECT_NO_THROW(check()); }));
}

void finish_checks() {
  running.clear();
  graphs_seen = 0;
}

DType random_dtype(Random& random) {
  return static_cast<DType>(random.integer(0, static_cast<int>(DType::boolean)));
}

DType random_float_dtype(Random& random) {
  return random.pick({DType::f32, DType::f16, DType::f16, DType::bf16, DType::f64});
}

}  // namespace tenon::test
