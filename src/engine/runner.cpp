#include "engine/runner.h"

#include <algorithm>
#include <chrono>

#include "base/fail.h"
#include "engine/arguments.h"
#include "engine/specialize.h"
#include "graph/custom_kernel.h"
#include "graph/reference.h"
#include "graph/turns.h"

namespace tenon::engine {
namespace {

using Clock = std::chrono::steady_clock;

// Prompt enough for a person, and rare enough for a poll that has to wait for Python's lock.
constexpr auto kPollInterval = std::chrono::milliseconds(50);

StepRecord record_of(const Node& node, std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs, Clock::time_point start) {
  StepRecord record{.kernel = fmt::format("{} {}", runs_on_host(node.primitive) ? "host" : "device",
                                          name_of(node.primitive)),
                    .origins = node.origins,
                    .seconds = std::chrono::duration<double>(Clock::now() - start).count()};
  if (!inputs.empty()) record.detail = fmt::format("{}", inputs[0].shape());
  if (!outputs.empty()) record.detail += fmt::format(" -> {}", outputs[0].shape());
  for (const auto& tensors : {inputs, outputs}) {
    for (const Tensor& tensor : tensors) record.bytes += static_cast<double>(tensor.bytes());
  }
  return record;
}

std::vector<Tensor> run_plugin(const Graph& graph, const Node& node, std::span<const Tensor> inputs,
                               Workspace& workspace) {
  std::vector<Type> types;
  for (size_t i = 0; i < inputs.size(); ++i) {
    types.push_back(graph.type(node.inputs[i]));
    types.back().shape = to_dims(inputs[i].shape());
  }
  const auto allocate = [&](DType dtype, const Shape& shape) {
    return workspace.allocate(dtype, shape);
  };
  const prim::Custom& custom = *node.as<prim::Custom>();
  std::vector<Tensor> outputs;
  workspace.enqueue([&](void* stream) {
    outputs = custom.kernel->evaluate(custom, pointers_to(types), inputs, {stream, allocate});
  });
  return outputs;
}

}  // namespace

Runner::Runner(std::shared_ptr<Model> model)
    : model_(std::move(model)),
      workspace_(model_->backend->workspace()),
      device_(model_->backend->device()) {}

Tensors Runner::run(const Tensors& inputs, const Tensors& out, const RunOptions& options,
                    std::vector<StepRecord>* records) {
  const Graph& graph = model_->graph;
  bindings_ = check_inputs(graph, inputs);
  check_buffers(graph, out);
  const bool reads_gpu = check_devices("input", inputs, device_);
  const bool writes_gpu = check_devices("output", out, device_);
  records_ = records;
  options_ = &options;
  next_poll_ = Clock::now() + kPollInterval;

  Frame frame;
  for (const Port& port : graph.inputs) frame.emplace(port.value, inputs.at(port.name));
  // Runs that have only the host's tensors need not queue behind one another.
  const bool follows_caller = reads_gpu || writes_gpu || options.stream != nullptr;
  workspace_->begin(follows_caller ? std::optional(options.stream) : std::nullopt);
  Tensors results;
  try {
    run_stages(model_->program, frame);
    results = run_last_segment(frame, out, reads_gpu ? device_ : Device());
    workspace_->end(false);
  } catch (...) {
    workspace_->end(true);
    constants_.clear();  // Their copies may never have been filled.
    throw;
  }
  return results;
}

void Runner::run_stages(const Program& program, Frame& frame) {
  const Graph& graph = program.graph;
  for (const Program::Stage& stage : program.stages) {
    std::vector<Tensor> outputs = run_segment(graph, stage.segment, frame);
    for (size_t i = 0; i < outputs.size(); ++i) {
      frame.insert_or_assign(stage.segment.outputs[i], std::move(outputs[i]));
    }
    outputs = run_cut(graph, stage, frame);
    for (size_t i = 0; i < outputs.size(); ++i) {
      bind_output(graph, *stage.cut, i, outputs[i].shape(), bindings_);
      frame.emplace(stage.cut->outputs[i], std::move(outputs[i]));
    }
  }
}

std::vector<Tensor> Runner::run_cut(const Graph& graph, const Program::Stage& stage, Frame& frame) {
  if (stage.selection.bounded && device_ != Device()) return {run_selection(graph, stage, frame)};
  const Node& node = *stage.cut;
  const auto run = [&] {
    if (stage.body) return run_loop(graph, stage, frame);
    if (!node.as<prim::If>()) return run_node(graph, node, frame);
    const bool first = is_true(on_host(graph, node.inputs[0], frame));
    std::vector<Tensor> captures;
    for (const ValueId input : std::span(node.inputs).subspan(1)) {
      captures.push_back(on_device(graph, input, frame));
    }
    return run_subgraph(first ? *stage.then_branch : *stage.else_branch, captures);
  };
  return with_context([&] { return describe(node.origins); }, run);
}

std::vector<Tensor> Runner::run_node(const Graph& graph, const Node& node, Frame& frame) {
  const bool here = runs_on_host(node.primitive);
  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) {
    inputs.push_back(here ? on_host(graph, input, frame) : on_device(graph, input, frame));
  }
  const auto start = Clock::now();
  std::vector<Tensor> outputs = here ? evaluate(graph, node, inputs, bindings_)
                                     : run_plugin(graph, node, inputs, *workspace_);
  if (records_) {
    workspace_->wait();
    records_->push_back(record_of(node, inputs, outputs, start));
  }
  return outputs;
}

Tensor Runner::run_selection(const Graph& graph, const Program::Stage& stage, Frame& frame) {
  const std::vector<Tensor> outputs = run_segment(graph, stage.selection, frame);
  const Node& node = *stage.cut;
  bindings_[symbols_bound(node.primitive)[0].id] = on_host(outputs[1]).values<const int64_t>()[0];
  Shape shape;
  for (const Dim& dim : graph.type(node.outputs[0]).shape) {
    shape.push_back(dim.substitute(bindings_).value());
  }
  const Tensor& room = outputs[0];
  return {room.dtype(), std::move(shape), room.data(), std::make_shared<Tensor>(room), device_};
}

std::vector<Tensor> Runner::run_loop(const Graph& graph, const Program::Stage& stage,
                                     Frame& frame) {
  const prim::Loop& loop = *stage.cut->as<prim::Loop>();
  std::vector<Tensor> inputs;
  inputs.reserve(stage.cut->inputs.size());
  for (const ValueId input : stage.cut->inputs) {
    inputs.push_back(inputs.size() < 2 ? on_host(graph, input, frame)
                                       : on_device(graph, input, frame));
  }
  // With a constant condition, the host need not wait for a GPU between turns.
  const Tensor* condition = loop.body->constant(loop.body->outputs[0].value);
  return take_turns(loop, inputs, bindings_, *workspace_, [&](std::span<const Tensor> arguments) {
    std::vector<Tensor> outputs = run_subgraph(*stage.body, arguments);
    outputs[0] = condition != nullptr ? *condition : on_host(outputs[0]);
    return outputs;
  });
}

std::vector<Tensor> Runner::run_subgraph(const Program& program, std::span<const Tensor> inputs) {
  Frame frame;
  for (size_t i = 0; i < inputs.size(); ++i)
    frame.emplace(program.graph.inputs[i].value, inputs[i]);
  run_stages(program, frame);
  return run_segment(program.graph, program.last, frame);
}

std::vector<Tensor> Runner::run_segment(const Graph& graph, const Segment& segment, Frame& frame) {
  if (segment.empty()) return {};
  const auto planned = prepare(graph, segment);
  std::vector<Tensor> outputs;
  outputs.reserve(planned->outputs.size());
  for (const auto& [dtype, shape] : planned->outputs) {
    outputs.push_back(workspace_->allocate(dtype, shape));
  }
  execute(graph, segment, *planned, frame, outputs);
  return outputs;
}

Tensors Runner::run_last_segment(Frame& frame, const Tensors& out, Device destination) {
  const Graph& graph = model_->graph;
  const Segment& segment = model_->program.last;
  const auto planned = prepare(graph, segment);

  // A plan must not write over what it reads, so a buffer that overlaps an input is filled later.
  const auto can_write = [&](const Tensor& buffer) {
    return buffer.device() == device_ && std::ranges::none_of(segment.inputs, [&](ValueId input) {
             return overlap(buffer, frame.at(input));
           });
  };
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const auto& [dtype, shape] : planned->outputs) {
    const auto given = out.find(graph.outputs[outputs.size()].name);
    if (given != out.end()) check_fit(given->first, given->second, dtype, shape);
    const bool direct = given != out.end() && can_write(given->second);
    outputs.push_back(direct ? given->second : workspace_->allocate(dtype, shape));
  }
  execute(graph, segment, *planned, frame, outputs);

  Tensors results = out;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto [result, is_new] = results.try_emplace(graph.outputs[i].name, outputs[i]);
    if (is_new && destination != device_) {
      result->second = Tensor(outputs[i].dtype(), outputs[i].shape());
    }
    if (result->second.data() != outputs[i].data()) workspace_->copy(outputs[i], result->second);
  }
  return results;
}

void Runner::check_stop() {
  const Clock::time_point now = Clock::now();
  if (options_->deadline && now > *options_->deadline)
    throw Error("the run has passed its deadline");
  if (!options_->poll || now < next_poll_) return;
  options_->poll();
  next_poll_ = Clock::now() + kPollInterval;
}

std::shared_ptr<const PlannedSegment> Runner::prepare(const Graph& graph, const Segment& segment) {
  check_stop();
  sizes_.clear();
  for (const int64_t symbol : segment.symbols) sizes_.push_back(bindings_.at(symbol));
  auto planned = model_->plans.get(graph, segment, sizes_);
  // An earlier turn of a loop may have bound them otherwise.
  for (const auto& [symbol, size] : planned->bindings) bindings_[symbol] = size;
  return planned;
}

void Runner::execute(const Graph& graph, const Segment& segment, const PlannedSegment& planned,
                     Frame& frame, std::span<const Tensor> outputs) {
  if (!planned.plan) return;
  sources_.clear();
  destinations_.clear();
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    // The plan trusts the symbolic shapes, which rest on what the shape rules had to assume.
    const Tensor& input = on_device(graph, segment.inputs[i], frame);
    if (input.shape() != planned.input_shapes[i]) {
      invalid("these inputs give a tensor of shape {} where the model needs {}", input.shape(),
              planned.input_shapes[i]);
    }
    sources_.push_back(input.data());
  }
  for (const Tensor& output : outputs) destinations_.push_back(output.data());
  planned.plan->run(*workspace_, sources_, destinations_, records_);
}

const Tensor& Runner::on_device(const Graph& graph, ValueId value, Frame& frame) {
  const Tensor* constant = graph.constant(value);
  if (constant != nullptr && device_ == Device()) return *constant;
  Tensor& tensor = constant != nullptr ? constants_.try_emplace(constant, *constant).first->second
                                       : frame.at(value);
  if (tensor.device() != device_) {
    Tensor copy = workspace_->allocate(tensor.dtype(), tensor.shape());
    workspace_->copy(tensor, copy);
    tensor = std::move(copy);
  }
  return tensor;
}

Tensor Runner::on_host(const Graph& graph, ValueId value, const Frame& frame) {
  const Tensor* constant = graph.constant(value);
  return constant != nullptr ? *constant : on_host(frame.at(value));
}

Tensor Runner::on_host(const Tensor& tensor) {
  if (tensor.device() == Device()) return tensor;
  Tensor copy(tensor.dtype(), tensor.shape());
  workspace_->copy(tensor, copy);
  workspace_->wait();
  return copy;
}

}  // namespace tenon::engine
