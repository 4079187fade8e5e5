#include "ops/lower.h"

#include <algorithm>
#include <set>

#include "graph/builder/allowance.h"
#include "ops/definitions.h"
#include "ops/scope.h"

namespace tenon::ops {
namespace {

/// Counts the nodes that cannot be lowered, in subgraphs and functions too. It also refuses
/// recursion, on which lowering would never end, and counts the weights.
class Survey {
 public:
  explicit Survey(const Model& model, int depth = 0) : model_(model), depth_(depth) {}

  void visit(const Body& body, const Opsets& opsets) {
    check_nesting(depth_++);
    for (const auto& [name, tensor] : body.constants) weights_ += tensor.size();
    for (const Call& call : body.calls) {
      if (!is_defined(call, version_for(call, opsets))) ++missing_[call.op];
      for (const auto& [name, attribute] : call.attributes.entries()) {
        if (const auto* graph = std::get_if<Subgraph>(&attribute)) visit(**graph, opsets);
        if (const auto* tensor = std::get_if<Tensor>(&attribute)) weights_ += tensor->size();
      }
    }
    --depth_;
  }

  int64_t weights() const { return weights_; }

  void throw_if_missing() const {
    if (missing_.empty()) return;
    std::vector<std::pair<OperatorName, int>> counts(missing_.begin(), missing_.end());
    std::ranges::stable_sort(counts, std::greater(),
                             [](const auto& entry) { return entry.second; });
    std::vector<std::string> entries;
    for (const auto& [name, count] : counts) {
      const char* unit = count == 1 ? " node" : " nodes";
      entries.push_back(
          fmt::format("{} ({}{})", to_string(name), count, entries.empty() ? unit : ""));
    }
    const bool one = entries.size() == 1;
    unsupported(
        "this model needs {} operator{} that Tenon lacks: {}. Pass a plugin that defines {}.{}",
        entries.size(), one ? "" : "s", fmt::join(entries, ", "), one ? "it" : "them",
        newer_definitions());
  }

 private:
  /// A sentence for each missing operator that the caller defines, but only for later opsets.
  std::string newer_definitions() const {
    std::string text;
    for (const auto& [definition, source] : model_.operators.entries()) {
      if (missing_.contains({std::string(plugin::domain_of(*definition)), definition->name})) {
        text += fmt::format(
            " {} from {} needs version {} of its domain, which is newer than the model's.",
            plugin::full_name(*definition), source, definition->version);
      }
    }
    return text;
  }

  bool is_defined(const Call& call, int64_t version) {
    if (find_lowering(model_, call.op, version)) return true;
    if (const Function* function = model_.function_for(call)) {
      visit(*function, call.op);
      return true;
    }
    // The user knows the operator, not the inside of its definition, so the operator is named.
    const std::optional<Function> standard = model_.standard.preview(call, version);
    if (!standard) return false;
    // A model may give a function of its own the name of an operator in that definition.
    Survey inner(model_, depth_);
    inner.visit(standard->body, standard->opsets);
    return inner.missing_.empty();
  }

  void visit(const Function& function, const OperatorName& name) {
    if (finished_.contains(&function)) return;
    if (!open_.insert(&function).second) invalid("the function {} calls itself", to_string(name));
    visit(function.body, function.opsets);
    open_.erase(&function);
    finished_.insert(&function);
  }

  const Model& model_;
  int depth_;
  std::map<OperatorName, int> missing_;
  std::set<const Function*> open_;
  std::set<const Function*> finished_;
  int64_t weights_ = 0;
};

}  // namespace

Graph lower(const Model& model) {
  check_replacements(model);
  Survey survey(model);
  survey.visit(model.body, model.opsets);
  survey.throw_if_missing();

  const building::Allowance allowance(survey.weights());
  Builder builder;
  Scope::Tally tally;
  const Scope::Frame frame{model, model.opsets, tally};
  Scope scope(frame, builder);
  for (size_t index = 0; index < model.body.inputs.size(); ++index) {
    const std::string& name = model.body.inputs[index];
    scope.define(name, Array(builder, builder.input(name, model.input_types[index])));
  }
  const Objects outputs = scope.lower(model.body);
  for (size_t index = 0; index < outputs.size(); ++index) {
    const std::string& name = model.body.outputs[index];
    const auto* tensor = std::get_if<Array>(&outputs[index]);
    if (tensor == nullptr) {
      unsupported("output '{}' is {}, and Tenon gives only tensors", name, kind_of(outputs[index]));
    }
    builder.output(name, tensor->id());
  }
  return std::move(builder).finish();
}

}  // namespace tenon::ops
