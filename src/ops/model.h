#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/type.h"
#include "ops/attributes.h"
#include "plugin/operator_set.h"

/// The graph of operators: a model as its author wrote it, free of any file format.
namespace tenon::ops {

/// The domain of ONNX's own operators.
inline constexpr std::string_view kOnnx;

struct OperatorName {
  std::string domain;
  std::string type;

  auto operator<=>(const OperatorName&) const = default;
};

/// Text such as "Conv" or "com.acme::Warp".
std::string to_string(const OperatorName& name);

/// One node. Values are named, and an empty name is an optional input or output that is left out.
struct Call {
  std::string name;
  OperatorName op;
  /// Chooses among functions of one name.
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
};

/// A model's main graph, a branch or a function's body.
struct Body {
  std::vector<std::string> inputs;
  std::vector<std::pair<std::string, Tensor>> constants;
  /// Each comes after those whose outputs it reads; see `sort_calls`.
  std::vector<Call> calls;
  std::vector<std::string> outputs;
};

/// Puts the calls in an order in which they can run, as near to the given one as possible. Throws
/// if they form a cycle, or if two of them give a value the same name.
void sort_calls(Body& body);

/// The names that `body`, and the graphs inside it, take from the graphs around it, sorted.
std::vector<std::string> captures_of(const Body& body);

/// The version of each domain.
using Opsets = std::map<std::string, int64_t, std::less<>>;

/// An operator that is defined by others.
struct Function {
  Body body;
  Opsets opsets;
  Attributes defaults;
};

/// The functions by which the standard defines some of its operators.
struct StandardFunctions {
  /// The function for a call with these inputs, if there is one.
  std::function<std::optional<Function>(const Call&, int64_t version,
                                        std::span<const std::optional<Type>> inputs)>
      expand;
  /// Before types are known: nothing if the operator has no function, otherwise one that shows
  /// which operators it needs, as far as that can be told.
  std::function<std::optional<Function>(const Call&, int64_t version)> preview;
};

struct Model {
  Body body;
  /// One per input of the body.
  std::vector<Type> input_types;
  Opsets opsets;
  /// By name and overload.
  std::map<std::pair<OperatorName, std::string>, Function> functions;
  StandardFunctions standard;
  /// The caller's, which come before the built-in ones and the model's functions.
  plugin::OperatorSet operators;

  /// The model's own function that `call` names, or null.
  const Function* function_for(const Call& call) const;
};

/// The version of the call's domain. Throws if `opsets` has none.
int64_t version_for(const Call& call, const Opsets& opsets);

}  // namespace tenon::ops
