#pragma once

#include <unordered_map>

#include "engine/model.h"

namespace tenon::engine {

/// Runs a model's program, stage by stage, for one caller.
class Runner {
 public:
  explicit Runner(std::shared_ptr<Model> model);

  /// As `Context::run`. With `records`, each step is timed and appended.
  Tensors run(const Tensors& inputs, const Tensors& out, const RunOptions& options,
              std::vector<StepRecord>* records);

 private:
  /// The tensors that pass between the stages of one program, on the device or the host.
  using Frame = std::unordered_map<ValueId, Tensor>;

  void run_stages(const Program& program, Frame& frame);
  std::vector<Tensor> run_cut(const Graph& graph, const Program::Stage& stage, Frame& frame);
  std::vector<Tensor> run_node(const Graph& graph, const Node& node, Frame& frame);
  Tensor run_selection(const Graph& graph, const Program::Stage& stage, Frame& frame);
  std::vector<Tensor> run_loop(const Graph& graph, const Program::Stage& stage, Frame& frame);
  std::vector<Tensor> run_subgraph(const Program& program, std::span<const Tensor> inputs);
  std::vector<Tensor> run_segment(const Graph& graph, const Segment& segment, Frame& frame);
  /// Outputs that are not in `out` end on `destination`.
  Tensors run_last_segment(Frame& frame, const Tensors& out, Device destination);

  /// Throws if the caller wants the run to end.
  void check_stop();
  /// Finds the plan for the present bindings, and adds the bindings that follow from them.
  std::shared_ptr<const PlannedSegment> prepare(const Graph& graph, const Segment& segment);
  void execute(const Graph& graph, const Segment& segment, const PlannedSegment& planned,
               Frame& frame, std::span<const Tensor> outputs);

  /// The value, copied if it is not there yet.
  const Tensor& on_device(const Graph& graph, ValueId value, Frame& frame);
  Tensor on_host(const Graph& graph, ValueId value, const Frame& frame);
  Tensor on_host(const Tensor& tensor);

  std::shared_ptr<Model> model_;
  std::unique_ptr<Workspace> workspace_;
  Device device_;
  /// The constants that cuts have read on a GPU.
  std::unordered_map<const Tensor*, Tensor> constants_;

  // Of the run in progress.
  Bindings bindings_;
  std::vector<StepRecord>* records_ = nullptr;
  const RunOptions* options_ = nullptr;
  std::chrono::steady_clock::time_point next_poll_;

  // Kept for their capacity.
  std::vector<int64_t> sizes_;
  std::vector<const void*> sources_;
  std::vector<void*> destinations_;
};

}  // namespace tenon::engine
