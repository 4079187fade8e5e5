#include "precision/names.h"

#include <ranges>
#include <set>

#include "ops/quantized/wiring.h"
#include "precision/discrepancy.h"
#include "precision/judge.h"
#include "precision/layers.h"
#include "precision/models.h"

namespace tenon::precision {
namespace {

/// The source's name for each of some tensors.
using Renaming = std::map<std::string, std::string>;

/// Unless another call has that name.
void rename_call(ops::Body& body, size_t position, const std::string& name) {
  if (!std::ranges::contains(body.calls, name, &ops::Call::name)) body.calls[position].name = name;
}

/// What each layer reads, with what its node read, where calls compute both.
Renaming inputs_of(const std::vector<Layer>& layers, const ops::Body& body,
                   const ops::Body& source) {
  const ops::Wiring wiring(body);
  const ops::Wiring source_wiring(source);
  Renaming renaming;
  for (const Layer& layer : layers) {
    const auto node =
        std::ranges::find(source.calls, body.calls[layer.call].name, &ops::Call::name);
    if (node != source.calls.end() && Layer::may_be(*node) && wiring.producer(layer.input) &&
        !wiring.escapes(layer.input) && source_wiring.producer(ops::input_of(*node, 0))) {
      renaming.emplace(layer.input, node->inputs[0]);
    }
  }
  return renaming;
}

/// A rewrite may have moved a scale or a transpose across a layer's input.
void keep_equal_tensors(Renaming& renaming, const ops::Model& exported, const ops::Model& source,
                        const Tensors& inputs, const Options& options) {
  const auto run = [&](const ops::Model& model, auto names) {
    Context context = engine_for(model, options, std::ranges::to<std::vector>(names)).context();
    return run_sample(context, inputs, 0);
  };
  const Tensors actual = run(exported, std::views::keys(renaming));
  const Tensors expected = run(source, std::views::values(renaming));
  std::erase_if(renaming, [&](const auto& names) {
    constexpr double kRounding = 1e-3;
    Discrepancy discrepancy;
    discrepancy.add(actual.at(names.first), expected.at(names.second), /*by_channels=*/false);
    return discrepancy.error() > kRounding;
  });
}

}  // namespace

void restore_names(ops::Model& exported, const exporter::Document& document,
                   const ops::Model& source, const Samples& samples, const Options& options) {
  ops::Body& body = exported.body;
  const std::vector<Layer> layers = Layer::find(body);
  for (const Layer& layer : layers) {
    // The exporter names a call after its node, its own operator and a number.
    const std::string& name = body.calls[layer.call].name;
    rename_call(body, layer.call, name.substr(0, name.rfind('/')));
  }

  Renaming renaming = inputs_of(layers, body, source.body);
  if (renaming.empty()) return;
  keep_equal_tensors(renaming, exported, source, samples.get(0), options);

  const ops::Wiring wiring(body);
  const ops::Wiring source_wiring(source.body);
  std::set<std::string> taken;
  for (const auto& [name, original] : renaming) {
    if (document.declared.contains(name) || wiring.producer(original) ||
        !taken.insert(original).second) {
      continue;
    }
    const size_t producer = *wiring.producer(name);
    std::ranges::replace(body.calls[producer].outputs, name, original);
    for (const size_t reader : wiring.readers(name)) {
      std::ranges::replace(body.calls[reader].inputs, name, original);
    }
    if (!std::ranges::contains(layers, producer, &Layer::call)) {
      rename_call(body, producer, source.body.calls[*source_wiring.producer(original)].name);
    }
  }
}

}  // namespace tenon::precision
