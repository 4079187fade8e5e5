#include "plugin/check/exercise.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "graph/builder.h"
#include "graph/reference/primitives.h"
#include "plugin/check/guarded.h"
#include "plugin/custom.h"

namespace tenon::plugin {
namespace {

/// One way to run a kernel.
struct Way {
  std::vector<Interval> windows;
  int vector_bytes = 0;
  bool in_place = false;
  std::byte fill = Guarded::kPoison;
};

/// Gives the outputs as they are stored.
std::vector<Tensor> run_guarded(const Launch& launch, const std::vector<Tensor>& inputs,
                                const Way& way, const Gpu* gpu) {
  std::vector<Guarded> guarded;
  std::vector<void*> sources;
  sources.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    guarded.emplace_back(fmt::format("input {}", sources.size()), input, way.fill, gpu);
    sources.push_back(guarded.back().address());
  }

  const std::vector<Type>& results = launch.signature().results;
  std::vector<Tensor> outputs(results.size());
  std::vector<void*> destinations(results.size());
  const auto make_output = [&](int index, const Shape& shape) {
    guarded.emplace_back(fmt::format("output {}", index), results[index].dtype, shape, way.fill,
                         gpu);
    outputs[index] = guarded.back().tensor();
    return guarded.back().address();
  };
  for (int index = 0; index < std::ssize(results); ++index) {
    if (const auto shape = launch.output_shape(index))
      destinations[index] = make_output(index, *shape);
  }
  for (const auto& [output, input] : launch.in_place()) {
    if (!way.in_place || std::ranges::contains(destinations, sources[input])) continue;
    outputs[output] = guarded[input].tensor();
    destinations[output] = sources[input];
  }

  for (const Interval window : way.windows) {
    const Guarded scratch("its workspace", DType::u8, {launch.scratch_bytes}, way.fill, nullptr);
    const Guarded on_gpu("its workspace", DType::u8, {gpu != nullptr ? launch.workspace_bytes : 0},
                         way.fill, gpu);
    launch.run({sources, destinations, window.begin, window.end,
                static_cast<std::byte*>(scratch.address()), way.vector_bytes, make_output,
                on_gpu.address()});
    scratch.collect();
    on_gpu.collect();
  }
  for (const Guarded& memory : guarded) memory.collect();
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].size() > 0 && !std::ranges::contains(destinations, sources[index]) &&
        std::memcmp(guarded[index].tensor().data(), inputs[index].data(), inputs[index].bytes()) !=
            0) {
      invalid("it changed input {}", index);
    }
  }
  return outputs;
}

/// Up to five windows that cover the units, in any order.
std::vector<Interval> random_windows(int64_t units, std::mt19937_64& random) {
  std::vector<int64_t> cuts{0, units};
  for (int cut = 0; cut < 4; ++cut)
    cuts.push_back(std::uniform_int_distribution<int64_t>(0, units)(random));
  std::ranges::sort(cuts);
  std::vector<Interval> windows;
  for (size_t index = 1; index < cuts.size(); ++index) {
    if (cuts[index] > cuts[index - 1]) windows.push_back({cuts[index - 1], cuts[index]});
  }
  std::ranges::shuffle(windows, random);
  return windows;
}

/// A byte that no window writes is garbage, and one that two windows write is a race between
/// threads. Whether one is written shows in two runs on memory with different contents.
void check_ownership(const Launch& launch, const std::vector<Tensor>& inputs,
                     const std::vector<Interval>& windows, const Gpu* gpu) {
  constexpr std::array kFills{Guarded::kPoison, std::byte{0x55}};
  std::vector<std::vector<int>> writers(launch.signature().results.size());
  for (const Interval window : windows) {
    const auto first = run_guarded(launch, inputs, {.windows = {window}, .fill = kFills[0]}, gpu);
    const auto second = run_guarded(launch, inputs, {.windows = {window}, .fill = kFills[1]}, gpu);
    for (size_t output = 0; output < writers.size(); ++output) {
      if (first[output].shape() != second[output].shape()) {
        invalid("the shape of output {} depends on memory that is not its input", output);
      }
      writers[output].resize(first[output].bytes());
      for (size_t at = 0; at < writers[output].size(); ++at) {
        writers[output][at] += static_cast<std::byte*>(first[output].data())[at] != kFills[0] ||
                               static_cast<std::byte*>(second[output].data())[at] != kFills[1];
      }
    }
  }
  for (size_t output = 0; output < writers.size(); ++output) {
    if (std::ranges::contains(writers[output], 0))
      invalid("it left part of output {} unwritten", output);
    if (std::ranges::count(writers[output], 1) != std::ssize(writers[output])) {
      invalid("two windows wrote the same part of output {}", output);
    }
  }
}

Tensor transpose(const Tensor& tensor, std::vector<int> order) {
  return reference::compute(prim::Transpose{std::move(order)}, {tensor});
}

Graph graph_of(const prim::Custom& custom, const std::vector<Type>& types) {
  Builder builder;
  std::vector<ValueId> inputs;
  inputs.reserve(types.size());
  for (const Type& type : types)
    inputs.push_back(builder.input(std::to_string(inputs.size()), type));
  for (const ValueId output : builder.add_node(custom, inputs))
    builder.output(std::to_string(output), output);
  return std::move(builder).finish();
}

}  // namespace

void exercise(const op::Definition& definition, const prim::Custom::Attributes& attributes,
              const std::vector<Operand>& operands, const std::vector<Tensor>& inputs,
              const Bindings& sizes, std::mt19937_64& random, const Judge& judge, const Gpu* gpu) {
  const auto custom = std::get<prim::Custom>(
      substitute(make_custom(definition, attributes, operands, device_of(gpu)), sizes));
  std::vector<Tensor> stored;
  std::vector<Type> types;
  for (const Tensor& input : inputs) {
    stored.push_back(
        transpose(input, stored_order(custom.input_layouts[stored.size()], input.rank())));
    types.push_back({input.dtype(), to_dims(stored.back().shape())});
  }
  std::vector<const Type*> pointers(types.size());
  std::ranges::transform(types, pointers.begin(), [](const Type& type) { return &type; });

  const auto configure = [&](const CustomKernel& kernel) {
    return std::dynamic_pointer_cast<const Launch>(kernel.configure(custom, pointers));
  };
  const auto judge_stored = [&](std::vector<Tensor> outputs) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index] = transpose(
          outputs[index], operator_order(custom.output_layouts[index], outputs[index].rank()));
    }
    judge(outputs);
  };
  const auto attempt = [&](std::string_view how, const Launch& launch, const Way& way) {
    with_context([&] { return how; }, [&] { judge_stored(run_guarded(launch, stored, way, gpu)); });
  };

  const auto launch = configure(*custom.kernel);
  const std::vector<Interval> whole{{0, launch->units}};
  const auto windows = [&] {
    return custom.symbols.empty() && gpu == nullptr ? random_windows(launch->units, random) : whole;
  };
  check_ownership(*launch, stored, whole, gpu);
  attempt("in one window", *launch, {whole});
  if (gpu != nullptr) {
    with_context([] { return "on an engine's stream"; },
                 [&] { judge_stored(gpu->run(graph_of(custom, types), stored)); });
  } else {
    check_ownership(*launch, stored, windows(), gpu);
    for (const int bytes : {16, 32, 64}) {
      attempt(fmt::format("in windows, on vectors of up to {} bytes", bytes), *launch,
              {windows(), bytes});
    }
  }
  if (!launch->in_place().empty())
    attempt("in place", *launch, {.windows = windows(), .in_place = true});

  const std::vector<std::byte> state = save_state(custom);
  const auto restored =
      std::make_shared<const Instance>(definition, attributes, operands, state, device_of(gpu));
  const auto relaunch = configure(*restored);
  attempt("restored from its saved state", *relaunch, {{{0, relaunch->units}}});
}

}  // namespace tenon::plugin
