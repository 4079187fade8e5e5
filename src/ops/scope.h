#pragma once

#include <unordered_map>

#include "ops/context.h"
#include "ops/model.h"

namespace tenon::ops {

/// Throws if functions and subgraphs nest this deep, which a thread's stack might not hold.
void check_nesting(int depth);

/// Lowers one body, and keeps what its names stand for.
class Scope {
 public:
  /// Of the whole model.
  struct Tally {
    /// Those that have been lowered.
    int64_t nodes = 0;
    /// The bodies that are being lowered, one inside the other.
    int depth = 0;
  };

  /// What a function's body, or the main graph, shares with the subgraphs inside it.
  struct Frame {
    const Model& model;
    const Opsets& opsets;
    Tally& tally;
    /// What references among attributes stand for.
    Attributes arguments;
    /// Inside a standard function, whose nodes the user never wrote: the node that called it.
    std::optional<Origin> caller;
  };

  Scope(const Frame& frame, Builder& builder) : frame_(frame), builder_(builder) {}

  Builder& builder() const { return builder_; }

  /// Without a value, the name is an optional input that a function's caller left out.
  void define(const std::string& name, std::optional<Object> value);
  /// Lowers a body whose inputs have been defined, and gives its outputs.
  Objects lower(const Body& body);
  /// As `Context::lower_in`.
  Objects lower_in(Region& region, const Body& body, const Objects& inputs) const;

 private:
  using Inputs = std::vector<std::optional<Object>>;

  struct Binding {
    std::optional<Object> value;
    /// Set for an output that its operator's lowering does not give: the error for using it.
    std::string refusal;
  };

  std::optional<Object> find(const std::string& name) const;
  /// `x`, with a symbol for each dimension whose formula has grown long.
  Array abbreviated(Array x);
  Attributes resolve(const Attributes& attributes) const;
  Objects lower_call(const Call& call, const Origin& origin) const;
  Objects lower_function(const Function& function, const Attributes& attributes,
                         const Inputs& inputs, std::optional<Origin> caller) const;

  const Frame& frame_;
  Builder& builder_;
  std::unordered_map<std::string, Binding> bindings_;
  /// Long formulas, and the symbols that stand for them.
  std::vector<std::pair<Dim, Dim>> abbreviations_;
};

}  // namespace tenon::ops
