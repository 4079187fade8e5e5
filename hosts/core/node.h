#pragma once

#include <functional>

#include "core/operators.h"
#include "tenon/node_description.h"

namespace tenon::hosts {

using Attribute = NodeDescription::Attribute;
using Input = NodeDescription::Input;
using State = std::optional<std::vector<std::byte>>;

/// One use of an operator in a host's model.
struct Site {
  Operator exposed;
  NodeDescription description;
  /// Finds attributes that the description does not list. `kind` is as in `TenonAttributes::find`.
  /// It may be called by any thread, for as long as a node that was made of this lives.
  std::function<std::optional<Attribute>(const std::string& name, int32_t kind)> lookup;
  /// Whether the host keeps its tensors on a GPU; see core/cuda.h.
  bool on_gpu = false;
};

inline bool is_pointwise(const Site& site) {
  return site.exposed.definition->kernel == nullptr;
}

/// Unfixes the dimensions of each input that does not fit its shape here, since what a model
/// declares is a hint. If there was one, it drops the saved state and gives true.
TENON_API bool loosen(NodeDescription& description, std::span<const Shape> shapes);

/// A dimension of an output, in terms of the inputs' dimensions.
struct Formula {
  enum class Kind : uint8_t {
    constant,  // `value`
    input,     // dimension `axis` of input `value`
    found,     // size `value` of those that a run finds
    // Of two operands.
    add,
    multiply,
    divide,  // rounds down
    min,
    max,
    broadcast,
  };

  Kind kind = Kind::constant;
  int64_t value = 0;
  int axis = 0;
  std::vector<Formula> operands;
};

struct Outputs {
  struct Output {
    DType dtype = DType::f32;
    std::vector<Formula> shape;
  };

  std::vector<Output> tensors;
  /// For each size that a run finds, the most that it may be.
  std::vector<Formula> most;
};

/// The shape rule. It has no side effects, and throws if the operator refuses the node.
TENON_API Outputs infer(const Site& site);
/// The same but for the outputs' element types. A pointwise operator needs none of its inputs'.
TENON_API Outputs infer_shapes(const Site& site);

/// A node, made ready for one set of shapes on the CPU. Any thread may run it.
class Task {
 public:
  /// Gives memory to an output.
  using Allocate = std::function<void*(int output, DType dtype, const Shape& shape)>;
  /// Calls `work` for each index below `count`, on the host's threads. `work` does not throw.
  using Parallel = std::function<void(int64_t count, const std::function<void(int64_t)>& work)>;

  virtual ~Task() = default;

  /// Tensors are row-major, whatever layout the kernel wants. `parallel` may be empty.
  virtual void run(std::span<const Tensor> inputs, const Allocate& allocate,
                   const Parallel& parallel) const = 0;
};

/// An operator of any level, initialised for one site. Any thread may call it.
class Node {
 public:
  virtual ~Node() = default;

  /// The shapes must have the ranks, and the fixed dimensions, of the site's inputs.
  virtual std::shared_ptr<const Task> prepare(std::span<const Shape> shapes) const = 0;
  virtual State save() const = 0;
};

TENON_API std::unique_ptr<const Node> make_node(const Site& site);

/// The sizes that a run found, from the shapes that it gave to outputs.
std::vector<int32_t> found_sizes(const Outputs& outputs, std::span<const Shape> shapes);

/// For hosts that allocate outputs before a run: gives the outputs, and after them an int32 scalar
/// for each size that the run found.
TENON_API std::vector<Tensor> run_with_sizes(const Task& task, const Outputs& outputs,
                                             std::span<const Tensor> inputs);

/// The tensor itself, or a copy of another type. Throws if an integer does not fit that.
TENON_API Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace tenon::hosts
