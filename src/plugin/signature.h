#pragma once

#include "plugin/attributes.h"
#include "plugin/handles.h"
#include "plugin/tensors.h"

namespace tenon::plugin {

/// An input of a node.
struct Operand {
  /// With the axes in the operator's order. Absent for an input that is left out.
  std::optional<Type> type;
  /// The elements of a weight, and how they are stored.
  std::optional<Tensor> constant;
  Layout constant_layout = Layout::row_major;
};

/// What a kernel's `validate` answered. Axes are in the operator's order.
struct Signature {
  std::vector<Layout> input_layouts;
  std::vector<Layout> output_layouts;
  std::vector<Type> results;
  /// The dimensions that a run sizes, and the most that each may be.
  std::vector<Symbol> symbols;
  Dims most;
  /// (output, input)
  std::vector<std::pair<int, int>> in_place;
};

/// A node as the C interface shows it. It points into its arguments.
class NodeView {
 public:
  NodeView(const AttributeTable& attributes, std::span<const Operand> operands, Device device = {});
  NodeView(const NodeView&) = delete;
  NodeView& operator=(const NodeView&) = delete;

  const TenonNode* get() const { return &node_; }
  /// Throws if the kernel refuses the node, or answers nonsense.
  Signature validate(const TenonOperator& definition);

 private:
  void constant(int64_t value, TenonDim* result);
  void apply(TenonOperation operation, TenonDim a, TenonDim b, TenonDim* result);
  void sized_by_run(TenonDim most, TenonDim* result);
  static int32_t known(void* host, TenonDim dim, int64_t* value) noexcept;
  const Dim& known_before_run(TenonDim handle) const;

  void add_output(const TenonType* type, TenonLayout layout);
  void set_input_layout(int32_t input, TenonLayout layout);
  void allow_in_place(int32_t output, int32_t input);
  const Type& input_type(int32_t input) const;

  std::span<const Operand> operands_;
  Handles<Dim> dims_;
  Signature signature_;

  std::deque<TenonQuantization> quantizations_;
  std::deque<TenonType> types_;
  std::deque<TenonTensor> tensors_;
  std::vector<const TenonType*> inputs_;
  std::vector<const TenonTensor*> constants_;
  TenonDimBuilder builder_;
  TenonNode node_;
};

}  // namespace tenon::plugin
