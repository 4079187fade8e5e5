#include "precision/judge.h"

#include <cmath>
#include <set>

#include "graph/reference/arrays.h"
#include "precision/discrepancy.h"
#include "precision/models.h"

namespace tenon::precision {
namespace {

// Samples and their results are kept up to this size. Others are read and run again.
constexpr size_t kCacheBytes = size_t{256} << 20U;

/// How many of its first inputs a call chooses by. Its result jumps at the least change in those.
size_t deciding_inputs(const ops::Call& call) {
  const std::set<std::string_view> choices{"ArgMax", "ArgMin", "NonZero", "TopK"};
  return call.op.type == "NonMaxSuppression" ? 2 : choices.contains(call.op.type) ? 1 : 0;
}

std::vector<std::string> measured_tensors(const ops::Body& body) {
  std::set<std::string> measured(body.outputs.begin(), body.outputs.end());
  std::set<std::string> decided;
  const auto is_decided = [&](const std::string& name) { return decided.contains(name); };
  for (const ops::Call& call : body.calls) {
    measured.insert(call.inputs.begin(),
                    call.inputs.begin() + static_cast<int64_t>(deciding_inputs(call)));
    if (deciding_inputs(call) > 0 || std::ranges::any_of(call.inputs, is_decided)) {
      decided.insert(call.outputs.begin(), call.outputs.end());
    }
  }
  std::erase_if(measured, is_decided);
  return {measured.begin(), measured.end()};
}

}  // namespace

Judge::Judge(const ops::Model& model, const Samples& samples, const Options& options)
    : model_(model),
      samples_(samples),
      options_(options),
      measured_(measured_tensors(model.body)),
      floats_(engine_of(model.body).context()) {}

Engine Judge::engine_of(ops::Body body) const {
  ops::Model model = model_;
  model.body = std::move(body);
  model.body.outputs = measured_;
  return engine_for(std::move(model), options_);
}

Judge::Case Judge::case_at(int64_t sample) {
  if (const auto found = cache_.find(sample); found != cache_.end()) return found->second;
  Case made{samples_.get(sample)};
  made.expected = run_sample(floats_, made.inputs, sample);
  size_t bytes = cached_bytes_;
  for (const Tensors* tensors : {&made.inputs, &made.expected}) {
    for (const auto& [name, tensor] : *tensors) bytes += tensor.bytes();
  }
  if (bytes <= kCacheBytes) {
    // The caller may fill the same memory with the next sample.
    for (auto& [name, tensor] : made.inputs) tensor = reference::clone(tensor);
    cache_.emplace(sample, made);
    cached_bytes_ = bytes;
  }
  return made;
}

double Judge::error(ops::Body body, std::span<const int64_t> samples) {
  Context context = engine_of(std::move(body)).context();
  std::map<std::string, Discrepancy> discrepancies;
  for (const int64_t sample : samples) {
    const auto [inputs, expected] = case_at(sample);
    for (const auto& [name, tensor] : run_sample(context, inputs, sample)) {
      discrepancies[name].add(tensor, expected.at(name), /*by_channels=*/true);
    }
  }
  double worst = 0;
  for (const auto& [name, each] : discrepancies) worst = std::max(worst, each.error());
  return worst;
}

Tensors run_sample(Context& context, const Tensors& inputs, int64_t sample) {
  return with_context(
      [&] { return fmt::format("sample {}", sample); },
      [&] {
        for (const auto& [name, tensor] : inputs) {
          if (tensor.device() != Device()) invalid("input '{}' must be on the host", name);
          if (tensor.dtype() == DType::f32 &&
              std::ranges::any_of(tensor.values<float>(), [](float x) { return std::isnan(x); })) {
            invalid("input '{}' has a NaN", name);
          }
        }
        return context.run(inputs);
      });
}

}  // namespace tenon::precision
