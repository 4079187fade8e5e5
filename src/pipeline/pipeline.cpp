#include "pipeline/pipeline.h"

#include <algorithm>

#include "graph/rewriter.h"
#include "pipeline/answers.h"
#include "pipeline/image.h"

namespace tenon::pipeline {
namespace {

using ops::Array;

/// The port of this name; with no name, the only one. `role` is "input" or "output".
const Port& find_port(const std::vector<Port>& ports, const std::string& name,
                      std::string_view role) {
  if (name.empty() && ports.size() == 1) return ports.front();
  if (const auto found = std::ranges::find(ports, name, &Port::name); found != ports.end()) {
    return *found;
  }
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  if (name.empty()) invalid("the model has the {0}s {1}, so name one as the '{0}'", role, names);
  invalid("the model has no {} '{}'; it has {}", role, name, names);
}

/// Declares the new graph's inputs, and gives the image's window if there is one.
std::optional<Framing> add_inputs(Rewriter& rewriter, const std::optional<ImageInput>& image) {
  const Graph& network = rewriter.old();
  const Port* replaced = image ? &find_port(network.inputs, image->input, "input") : nullptr;
  std::optional<Framing> framing;
  for (const Port& port : network.inputs) {
    if (&port != replaced) {
      rewriter.input(port.name, port.value);
      continue;
    }
    const PreparedImage prepared = with_context(
        [&] { return fmt::format("input '{}'", port.name); },
        [&] { return prepare_image(rewriter.builder(), network.type(port.value), *image); });
    rewriter.replace(port.value, prepared.tensor.id());
    framing = prepared.framing;
  }
  return framing;
}

template <class Kind>
Named answer_with(const Kind& kind, Rewriter& rewriter, const std::optional<Framing>& framing) {
  const Port& port = find_port(rewriter.old().outputs, kind.output, "output");
  const Array raw(rewriter.builder(), rewriter.translate(port.value));
  return with_context([&] { return fmt::format("output '{}'", port.name); },
                      [&] { return decode(raw, kind, framing); });
}

Named answer_with(std::monostate /*none*/, Rewriter& rewriter,
                  const std::optional<Framing>& /*framing*/) {
  Named outputs;
  for (const Port& port : rewriter.old().outputs) {
    outputs.emplace_back(port.name, Array(rewriter.builder(), rewriter.translate(port.value)));
  }
  return outputs;
}

}  // namespace

Graph attach(const Graph& network, const std::optional<ImageInput>& image, const Answer& answer) {
  Rewriter rewriter = Rewriter::part(network, {});
  const std::optional<Framing> framing = add_inputs(rewriter, image);
  for (const Node& node : network.nodes) rewriter.copy(node);
  const Named outputs =
      std::visit([&](const auto& kind) { return answer_with(kind, rewriter, framing); }, answer);
  for (const auto& [name, value] : outputs) rewriter.builder().output(name, value.id());
  return std::move(rewriter).finish();
}

}  // namespace tenon::pipeline
