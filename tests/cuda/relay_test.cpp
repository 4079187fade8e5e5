// New shapes, which run part by part while they are planned.

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "cpu/harness.h"
#include "cuda/backend.h"
#include "cuda/plan/division.h"
#include "cuda/run/assembly_line.h"
#include "graph/builder.h"
#include "graph/reference.h"

namespace tenon::cuda {
namespace {

constexpr int64_t kChannels = 16;
constexpr int64_t kClasses = 600;

/// Has a value that crosses all cuts, an output that later layers read, an output that is its
/// input, a value that follows from the width, and late nodes that need an even width of 4 or more.
struct Network {
  Network() {
    test::Random random(1);
    Builder builder;
    const auto weights = [&](const Shape& shape) {
      Tensor tensor = random.tensor(shape);
      for (float& weight : tensor.values<float>()) weight /= 4;
      return builder.constant(tensor);
    };
    const auto layer = [&](ValueId x) {
      const ValueId sums =
          builder.add(prim::Conv{{{}, {}}}, {x, weights({kChannels, kChannels, 1, 1})});
      return builder.map({sums}, [](auto in) { return tanh(in[0]); });
    };
    const ValueId x = builder.input("x", {DType::f32, {1, 2, Dim(width), kChannels}});
    const ValueId places = builder.add(prim::Reshape{{1, 1, Dim(width), 1}},
                                       {builder.add(prim::Iota{Dim(width)}, {})});
    const ValueId ramp =
        builder.map({places}, [](auto in) { return cast(in[0], DType::f32) / 64; });
    const ValueId early = layer(x);
    ValueId y = early;
    for (int i = 0; i < 9; ++i) {
      y = layer(y);
      if (i % 4 == 0) y = builder.map({y, ramp}, [](auto in) { return in[0] + in[1]; });
      if (i == 3) builder.output("middle", y);
    }
    y = builder.add(prim::Concat{3}, {y, early});
    builder.set_origins({{"pairs", "Reshape"}});
    y = builder.add(prim::Reshape{{1, 2, floor_divide(Dim(width), 2), 4 * kChannels}}, {y});
    builder.set_origins({});
    y = builder.add(prim::Conv{{{}, {.size = 2}}}, {y, weights({kClasses, 4 * kChannels, 1, 2})});
    builder.output("classes", builder.add(prim::Softmax{3}, {y}));
    builder.output("same", x);
    graph = std::move(builder).finish();
  }

  Bindings at(int64_t size) const { return {{width.id, size}}; }

  Symbol width = Symbol::fresh("width");
  Graph graph;
};

/// The outputs have the shapes of `models`.
std::vector<Tensor> run(const Plan& plan, Workspace& workspace, const Tensor& input,
                        const std::vector<Tensor>& models) {
  workspace.begin(std::nullopt);
  const Tensor x = workspace.allocate(DType::f32, input.shape());
  workspace.copy(input, x);
  std::vector<Tensor> on_device;
  std::vector<void*> addresses;
  addresses.reserve(models.size());
  for (const Tensor& model : models) {
    addresses.push_back(
        on_device.emplace_back(workspace.allocate(DType::f32, model.shape())).data());
  }
  plan.run(workspace, std::array<const void*, 1>{x.data()}, addresses, nullptr);
  std::vector<Tensor> outputs;
  for (const Tensor& y : on_device) workspace.copy(y, outputs.emplace_back(DType::f32, y.shape()));
  workspace.end(false);
  return outputs;
}

/// Two runs go by the relay, and the third by the whole graph.
void expect_right_from_the_first_run(const Network& network, const Outline& outline,
                                     Workspace& workspace, int64_t width, double tolerance) {
  const std::shared_ptr<const Plan> plan = outline(network.at(width));
  ASSERT_NE(plan, nullptr);
  test::Random random(width);
  for (int i = 0; i < 3; ++i) {
    const std::vector inputs{random.tensor({1, 2, width, kChannels})};
    const std::vector<Tensor> expected = evaluate(network.graph, inputs, network.at(width));
    const std::vector<Tensor> outputs = run(*plan, workspace, inputs[0], expected);
    for (size_t j = 0; j < expected.size(); ++j) {
      EXPECT_TRUE(test::close(outputs[j], expected[j], tolerance))
          << "width " << width << ", run " << i << ", output " << j;
    }
  }
}

Outline outline_of(Backend& backend, const Network& network) {
  backend.plan(with_sizes(network.graph, network.at(8)), Occasion::first);
  return backend.outline(network.graph, network.at(8));
}

TEST(HostRelay, ValuesCrossCutsInTheirStoredTypes) {
  const Network network;
  for (const Precision precision : {Precision::fp32, Precision::half}) {
    const Division division = divide(network.graph, precision).value_or(Division());
    ASSERT_GE(division.parts.size(), 4U);
    int64_t longest = 0;
    for (const auto& [buffer, dtype, shape, life] : division.handovers) {
      const bool is_between = buffer.kind == Buffer::Kind::temporary;
      EXPECT_EQ(dtype, is_between && precision == Precision::half ? DType::f16 : DType::f32);
      if (is_between) longest = std::max(longest, life.size());
    }
    EXPECT_EQ(longest, std::ssize(division.parts));
  }
}

TEST(HostRelay, PartsAreUsedInOrderByTheCallerUntilOneFails) {
  const std::thread::id caller = std::this_thread::get_id();
  for (int trial = 0; trial < 200; ++trial) {
    constexpr int kCount = 7;
    const int failing = trial % 10;
    const auto make = [&](int index) {
      if (index >= failing) throw InvalidError(std::to_string(index));
      auto executable = std::make_shared<Executable>();
      executable->order.arena_bytes = index;
      return executable;
    };
    int used = -1;
    std::string error;
    try {
      const auto use = [&](int index, const Executable& executable) {
        EXPECT_EQ(index, used++);
        EXPECT_EQ(executable.order.arena_bytes, index);
        EXPECT_EQ(std::this_thread::get_id(), caller);
      };
      make_and_use(kCount, 1 + trial / 10 % 4, make, use, [&] { EXPECT_EQ(used++, -1); });
    } catch (const InvalidError& thrown) {
      error = thrown.what();
    }
    EXPECT_EQ(used, std::min(failing, kCount));
    EXPECT_EQ(error, failing < kCount ? std::to_string(failing) : "");
  }
}

TEST(Relay, NewWidthsAreRightAndCompileNothing) {
  const Network network;
  for (const auto& [precision, threads, tolerance] :
       {std::tuple(Precision::fp32, 1, 2e-5), {Precision::half, 4, 1e-2}}) {
    const auto backend = make_backend({.precision = precision, .threads = threads});
    const Outline outline = outline_of(*backend, network);
    const size_t blobs = backend->blobs().size();
    const auto work = [&](int64_t least) {
      const auto workspace = backend->workspace();
      for (const int64_t width : {least, least + 30, least + 8}) {
        expect_right_from_the_first_run(network, outline, *workspace, width, tolerance);
      }
    };
    std::future<void> other = std::async(std::launch::async, work, 6);
    work(4);
    other.get();
    EXPECT_EQ(backend->blobs().size(), blobs);
  }
}

TEST(Relay, SavedKernelsServeNewWidths) {
  const Network network;
  const auto builder = make_backend({});
  outline_of(*builder, network);
  const auto backend = make_backend({});
  backend->restore(builder->blobs());
  const Outline outline = outline_of(*backend, network);
  expect_right_from_the_first_run(network, outline, *backend->workspace(), 10, 2e-5);
  EXPECT_EQ(backend->blobs().size(), builder->blobs().size());
  EXPECT_EQ(outline(network.at(8)), nullptr) << "this width has kernels of its own";
}

TEST(Relay, ImpossibleSizesAreLeftToTheShapeRules) {
  const Network network;
  const auto backend = make_backend({});
  const Outline outline = outline_of(*backend, network);
  for (const int64_t width : {int64_t{0}, int64_t{1}, int64_t{2}, int64_t{1} << 60}) {
    EXPECT_EQ(outline(network.at(width)), nullptr) << width;
  }

  const auto workspace = backend->workspace();
  const std::vector<Tensor> odd{{DType::f32, {1, 2, 5, kChannels}},
                                {DType::f32, {1, 2, 1, kClasses}},
                                {DType::f32, {1, 2, 5, kChannels}}};
  try {
    run(*outline(network.at(5)), *workspace, test::Random(1).tensor(odd[0].shape()), odd);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InvalidError& error) {
    workspace->end(true);
    EXPECT_TRUE(std::string_view(error.what()).starts_with("node 'pairs'")) << error.what();
  }
  expect_right_from_the_first_run(network, outline, *workspace, 6, 2e-5);
}

}  // namespace
}  // namespace tenon::cuda
