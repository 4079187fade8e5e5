#pragma once

#include <unordered_map>

#include "ops/context.h"
#include "ops/model.h"

namespace tenon::ops {

/// Lowers one body, and keeps what its names stand for.
class Scope {
 public:
  /// What a function's body, or the main graph, shares with the subgraphs inside it.
  struct Frame {
    const Model& model;
    const Opsets& opsets;
    /// What references among attributes stand for.
    Attributes arguments;
    /// Inside a standard function, whose nodes the user never wrote: the node that called it.
    std::optional<Origin> caller;
  };

  /// Names that this scope lacks are looked up in `parent`, which has the same builder.
  Scope(const Frame& frame, Builder& builder, const Scope* parent = nullptr)
      : frame_(frame), builder_(builder), parent_(parent) {}

  Builder& builder() const { return builder_; }

  /// Without a value, the name is an optional input that a function's caller left out.
  void define(const std::string& name, std::optional<Array> value);
  /// Lowers a body whose inputs have been defined, and gives its outputs.
  Arrays lower(const Body& body);

  Arrays lower_inline(const Body& body) const;
  Branches lower_branches(const std::vector<Subgraph>& bodies) const;

 private:
  using Inputs = std::vector<std::optional<Array>>;

  struct Binding {
    std::optional<Array> value;
    /// Set for an output that its operator's lowering does not give: the error for using it.
    std::string refusal;
  };

  std::optional<Array> find(const std::string& name) const;
  Attributes resolve(const Attributes& attributes) const;
  Arrays lower_call(const Call& call, const Origin& origin) const;
  Arrays lower_function(const Function& function, const Attributes& attributes,
                        const Inputs& inputs, std::optional<Origin> caller) const;

  const Frame& frame_;
  Builder& builder_;
  const Scope* parent_;
  std::unordered_map<std::string, Binding> bindings_;
};

}  // namespace tenon::ops
