// Graphs, streams, memory and threads, under a few simple kernels.

#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <numeric>
#include <thread>

#include "cuda/backend.h"
#include "cuda/driver/resources.h"
#include "graph/builder.h"
#include "tenon/cuda.h"

namespace tenon::cuda {
namespace {

constexpr Device kGpu{Device::Kind::cuda, 0};
constexpr int64_t kSize = 1000;

/// 3 x + 1, by way of two branches.
Graph diamond(int64_t size) {
  Builder builder;
  const ValueId x = builder.input("x", {DType::f32, {size}});
  const ValueId twice = builder.map({x}, [](auto in) { return in[0] * 2; });
  const ValueId more = builder.map({x}, [](auto in) { return in[0] + 1; });
  builder.output("y", builder.map({twice, more}, [](auto in) { return in[0] + in[1]; }));
  return std::move(builder).finish();
}

Tensor counting(int64_t size, float first) {
  Tensor tensor(DType::f32, {size});
  std::iota(tensor.values<float>().begin(), tensor.values<float>().end(), first);
  return tensor;
}

testing::AssertionResult is_result(const Tensor& y, float first, void* stream = nullptr) {
  const Tensor host = copy_to({}, y, stream);
  for (int64_t i = 0; i < y.size(); ++i) {
    const float value = host.values<float>()[i];
    if (value != 3 * (first + static_cast<float>(i)) + 1) {
      return testing::AssertionFailure() << "element " << i << " is " << value;
    }
  }
  return testing::AssertionSuccess();
}

/// `x` and `y` are on the device.
void enqueue(const Plan& plan, Workspace& workspace, const Tensor& x, const Tensor& y,
             void* stream = nullptr) {
  workspace.begin(stream);
  plan.run(workspace, std::array<const void*, 1>{x.data()}, std::array{y.data()}, nullptr);
  workspace.end(false);
}

testing::AssertionResult runs_from_host(const Plan& plan, Workspace& workspace, int64_t size,
                                        float first = 0) {
  const Tensor input = counting(size, first);
  const Tensor output(DType::f32, {size});
  workspace.begin(std::nullopt);
  const Tensor x = workspace.allocate(DType::f32, {size});
  const Tensor y = workspace.allocate(DType::f32, {size});
  workspace.copy(input, x);
  plan.run(workspace, std::array<const void*, 1>{x.data()}, std::array{y.data()}, nullptr);
  workspace.copy(y, output);
  workspace.end(false);
  return is_result(output, first);
}

int64_t count_kernels(Backend& backend) {
  return std::ranges::count_if(backend.blobs(),
                               [](const Blob& blob) { return blob.name.starts_with("kernel"); });
}

class Runtime : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(); !reason.empty()) GTEST_SKIP() << reason;
    backend = make_backend({});
    workspace = backend->workspace();
  }

  std::unique_ptr<Backend> backend;
  std::unique_ptr<Workspace> workspace;
};

TEST_F(Runtime, QueuedRunsKeepTheirOwnPointers) {
  const auto plan = backend->plan(diamond(kSize), Occasion::only);
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (int i = 0; i < 6; ++i) {
    inputs.push_back(copy_to(kGpu, counting(kSize, i)));
    outputs.push_back(copy_to(kGpu, counting(kSize, 0)));
  }
  for (int i = 0; i < 6; ++i) enqueue(*plan, *workspace, inputs[i / 2], outputs[i]);
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(is_result(outputs[i], static_cast<int>(i / 2))) << i;
}

TEST_F(Runtime, TensorsNeedOnlyTheAlignmentOfTheirElements) {
  const auto plan = backend->plan(diamond(kSize), Occasion::only);
  const Tensor x = copy_to(kGpu, counting(kSize + 3, 0));
  const Tensor y = copy_to(kGpu, counting(kSize + 3, 0));
  const auto from = [](const Tensor& tensor, int start) {
    return Tensor(DType::f32, {kSize}, static_cast<float*>(tensor.data()) + start, {}, kGpu);
  };
  for (const auto& [in, out] : {std::pair{1, 0}, {0, 3}, {2, 1}, {0, 0}}) {
    enqueue(*plan, *workspace, from(x, in), from(y, out));
    EXPECT_TRUE(is_result(from(y, out), in));
  }
}

TEST_F(Runtime, RunsOnDifferentStreamsFollowOneAnother) {
  const auto plan = backend->plan(diamond(kSize), Occasion::only);
  const Gpu::Scope scope(Gpu::open(0));
  const Owned<api::Stream> first = make_stream(Gpu::open(0));
  const Owned<api::Stream> second = make_stream(Gpu::open(0));
  const std::array<void*, 4> streams{first.get(), nullptr, second.get(), first.get()};
  const Tensor x = copy_to(kGpu, counting(kSize, 5));
  std::vector<Tensor> outputs(streams.size());
  std::ranges::generate(outputs, [] { return copy_to(kGpu, counting(kSize, 0)); });
  for (size_t i = 0; i < streams.size(); ++i) enqueue(*plan, *workspace, x, outputs[i], streams[i]);
  for (const Tensor& y : outputs) EXPECT_TRUE(is_result(y, 5, streams.back()));
}

TEST_F(Runtime, ThreadsShareABackEndAndKeepTheirCurrentContext) {
  const auto work = [&](float first) {
    const auto own = backend->workspace();
    const auto plan = backend->plan(diamond(kSize), Occasion::only);
    for (int i = 0; i < 10; ++i) EXPECT_TRUE(runs_from_host(*plan, *own, kSize, first + i));
    api::Context current = nullptr;
    driver().cuCtxGetCurrent(&current);
    EXPECT_EQ(current, nullptr);
  };
  std::vector<std::future<void>> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, work, 100.F * i);
  for (auto& thread : threads) thread.get();
}

TEST_F(Runtime, CopiesOfAnySizeComeBack) {
  for (const int64_t size : {0, 1, 70001, 1300003, 5}) {
    const Tensor sent = counting(size, 1);
    const Tensor received(DType::f32, {size});
    workspace->begin(std::nullopt);
    const Tensor there = workspace->allocate(DType::f32, {size});
    workspace->copy(sent, there);
    workspace->copy(there, received);
    workspace->end(false);
    EXPECT_TRUE(std::ranges::equal(sent.values<float>(), received.values<float>())) << size;
  }
}

TEST_F(Runtime, MemoryIsRecycledOnlyOnItsStream) {
  const auto address_on = [&](std::optional<void*> stream) {
    workspace->begin(stream);
    void* address = workspace->allocate(DType::f32, {kSize}).data();
    workspace->end(false);
    return address;
  };
  void* first = address_on(nullptr);
  EXPECT_NE(address_on(std::nullopt), first);
  EXPECT_EQ(address_on(nullptr), first);
}

TEST_F(Runtime, AResultOutlivesItsEngine) {
  auto plan = backend->plan(diamond(kSize), Occasion::only);
  const Tensor x = copy_to(kGpu, counting(kSize, 0));
  workspace->begin(nullptr);
  const Tensor y = workspace->allocate(DType::f32, {kSize});
  enqueue(*plan, *workspace, x, y);
  workspace.reset();
  plan.reset();
  backend.reset();
  EXPECT_TRUE(is_result(y, 0));
}

TEST_F(Runtime, NewShapesCompileNothingUntilTheyKeepRecurring) {
  const auto first = backend->plan(diamond(64), Occasion::first);
  const int64_t kernels = count_kernels(*backend);
  std::shared_ptr<const Plan> plan;
  for (const int64_t size : {128, 4096, 256}) {
    plan = backend->plan(diamond(size), Occasion::later);
    for (int i = 0; i < 4; ++i) {
      EXPECT_TRUE(runs_from_host(*plan, *workspace, size, i));
      // The arena moves under this one's graph.
      EXPECT_TRUE(runs_from_host(*first, *workspace, 64, i));
    }
  }
  EXPECT_EQ(count_kernels(*backend), kernels);

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (count_kernels(*backend) < kernels + 3) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "no exact kernels came";
    ASSERT_TRUE(runs_from_host(*plan, *workspace, 256));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(runs_from_host(*plan, *workspace, 256, i));
}

TEST_F(Runtime, SavedKernelsServeTheirShapeAndOthers) {
  const auto builder = make_backend({.architecture = Gpu::open(0).target().architecture});
  const auto declared = builder->plan(diamond(64), Occasion::declared);
  backend->restore(builder->blobs());
  const int64_t kernels = count_kernels(*backend);
  for (const int64_t size : {128, 64}) {
    const auto plan = backend->plan(diamond(size), Occasion::first);
    EXPECT_TRUE(runs_from_host(*plan, *workspace, size));
    EXPECT_EQ(count_kernels(*backend), kernels);
  }
  EXPECT_THROW(builder->workspace()->begin(nullptr), UnsupportedError);
}

TEST_F(Runtime, AKernelsErrorNamesItsNodeAndPasses) {
  Builder builder;
  builder.set_origins({{"pick", "Gather"}});
  const ValueId table = builder.constant(counting(5, 10));
  builder.output("y", builder.add(prim::Gather(), {table, builder.input("i", {DType::i64, {1}})}));
  const auto plan = backend->plan(std::move(builder).finish(), Occasion::only);
  const Tensor y = copy_to(kGpu, counting(1, 0));
  const auto pick = [&](int64_t index) {
    enqueue(*plan, *workspace, copy_to(kGpu, Tensor::from<int64_t>({1}, {index})), y);
    return copy_to({}, y).values<float>()[0];
  };
  try {
    pick(77);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InvalidError& error) {
    workspace->end(true);
    EXPECT_TRUE(std::string_view(error.what()).starts_with("node 'pick' (Gather): the index 77"))
        << error.what();
  }
  EXPECT_EQ(pick(3), 13);
}

TEST_F(Runtime, WhatIsNotThereGivesAnError) {
  EXPECT_TRUE(why_unavailable(1000).starts_with("there is no cuda:1000"));
  workspace->begin(nullptr);
  try {
    workspace->allocate(DType::u8, {int64_t{1} << 45});
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_TRUE(std::string_view(error.what()).starts_with("out of memory")) << error.what();
  }
  workspace->end(true);
  EXPECT_TRUE(runs_from_host(*backend->plan(diamond(kSize), Occasion::only), *workspace, kSize));
}

}  // namespace
}  // namespace tenon::cuda
