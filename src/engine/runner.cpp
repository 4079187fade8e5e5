#include "engine/runner.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/fail.h"
#include "engine/arguments.h"
#include "engine/host.h"

namespace tenon::engine {
namespace {

using Clock = std::chrono::steady_clock;

StepRecord record_of(const Node& node, std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs, Clock::time_point start) {
  StepRecord record{.kernel = fmt::format("host {}", name_of(node.primitive)),
                    .origins = node.origins,
                    .seconds = std::chrono::duration<double>(Clock::now() - start).count()};
  record.detail = fmt::format("{}", inputs[0].shape());
  if (!outputs.empty()) record.detail += fmt::format(" -> {}", outputs[0].shape());
  for (const auto& tensors : {inputs, outputs}) {
    for (const Tensor& tensor : tensors) record.bytes += static_cast<double>(tensor.bytes());
  }
  return record;
}

}  // namespace

Runner::Runner(std::shared_ptr<Model> model)
    : model_(std::move(model)), workspace_(model_->backend->workspace()) {}

Tensors Runner::run(const Tensors& inputs, const Tensors& out, std::vector<StepRecord>* records) {
  const Graph& graph = model_->graph;
  bindings_ = check_inputs(graph, inputs);
  check_buffers(graph, out);
  records_ = records;

  Frame frame;
  for (const Port& port : graph.inputs) frame.emplace(port.value, inputs.at(port.name));
  run_stages(model_->program, frame);
  return run_last_segment(frame, out);
}

void Runner::run_stages(const Program& program, Frame& frame) {
  for (const Program::Stage& stage : program.stages) {
    std::vector<Tensor> outputs = run_segment(program.graph, stage.segment, frame);
    for (size_t i = 0; i < outputs.size(); ++i) {
      frame.insert_or_assign(stage.segment.outputs[i], std::move(outputs[i]));
    }
    with_context([&] { return describe(stage.cut->origins); },
                 [&] { run_cut(program.graph, stage, frame); });
  }
}

void Runner::run_cut(const Graph& graph, const Program::Stage& stage, Frame& frame) {
  const Node& node = *stage.cut;
  std::vector<Tensor> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) {
    const Tensor* constant = graph.constant(input);
    inputs.push_back(constant ? *constant : frame.at(input));
  }

  std::vector<Tensor> outputs;
  if (node.as<prim::If>()) {
    const Program& branch = is_true(inputs[0]) ? *stage.then_branch : *stage.else_branch;
    outputs = run_branch(branch, std::span(inputs).subspan(1));
    for (size_t i = 0; i < outputs.size(); ++i) {
      bind_output(graph, node, i, outputs[i].shape(), bindings_);
    }
  } else {
    const auto start = Clock::now();
    outputs = run_on_host(graph, node, inputs, bindings_);
    if (records_) records_->push_back(record_of(node, inputs, outputs, start));
  }
  for (size_t i = 0; i < outputs.size(); ++i) frame.emplace(node.outputs[i], std::move(outputs[i]));
}

std::vector<Tensor> Runner::run_branch(const Program& branch, std::span<const Tensor> captures) {
  Frame frame;
  for (size_t i = 0; i < captures.size(); ++i) {
    frame.emplace(branch.graph.inputs[i].value, captures[i]);
  }
  run_stages(branch, frame);
  return run_segment(branch.graph, branch.last, frame);
}

std::vector<Tensor> Runner::run_segment(const Graph& graph, const Segment& segment,
                                        const Frame& frame) {
  if (segment.empty()) return {};
  const auto planned = prepare(graph, segment);
  std::vector<Tensor> outputs;
  outputs.reserve(planned->outputs.size());
  for (const auto& [dtype, shape] : planned->outputs) {
    outputs.emplace_back(dtype, shape);
  }
  execute(segment, *planned, frame, outputs);
  return outputs;
}

Tensors Runner::run_last_segment(const Frame& frame, const Tensors& out) {
  const Graph& graph = model_->graph;
  const Segment& segment = model_->program.last;
  const auto planned = prepare(graph, segment);

  // A plan must not write over what it reads, so a buffer that overlaps an input is filled later.
  const auto can_write = [&](const Tensor& buffer) {
    return std::ranges::none_of(segment.inputs,
                                [&](ValueId input) { return overlap(buffer, frame.at(input)); });
  };
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const auto& [dtype, shape] : planned->outputs) {
    const auto given = out.find(graph.outputs[outputs.size()].name);
    if (given != out.end()) check_fit(given->first, given->second, dtype, shape);
    const bool direct = given != out.end() && can_write(given->second);
    outputs.push_back(direct ? given->second : Tensor(dtype, shape));
  }
  execute(segment, *planned, frame, outputs);

  Tensors results = out;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto [result, is_new] = results.try_emplace(graph.outputs[i].name, outputs[i]);
    if (!is_new && result->second.data() != outputs[i].data()) {
      std::memcpy(result->second.data(), outputs[i].data(), outputs[i].bytes());
    }
  }
  return results;
}

std::shared_ptr<const PlannedSegment> Runner::prepare(const Graph& graph, const Segment& segment) {
  sizes_.clear();
  for (const int64_t symbol : segment.symbols) sizes_.push_back(bindings_.at(symbol));
  auto planned = model_->plans.get(graph, segment, sizes_);
  bindings_.insert(planned->bindings.begin(), planned->bindings.end());
  return planned;
}

void Runner::execute(const Segment& segment, const PlannedSegment& planned, const Frame& frame,
                     std::span<const Tensor> outputs) {
  if (!planned.plan) return;
  sources_.clear();
  destinations_.clear();
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    // The plan trusts the symbolic shapes, which rest on what the shape rules had to assume.
    const Tensor& input = frame.at(segment.inputs[i]);
    if (input.shape() != planned.input_shapes[i]) {
      invalid("these inputs give a tensor of shape {} where the model needs {}", input.shape(),
              planned.input_shapes[i]);
    }
    sources_.push_back(input.data());
  }
  for (const Tensor& output : outputs) destinations_.push_back(output.data());
  planned.plan->run(*workspace_, sources_, destinations_, records_);
}

}  // namespace tenon::engine
