#include <cmath>
#include <set>

#include "base/dtype.h"
#include "engine/boundary.h"
#include "graph/reference.h"
#include "graph/reference/arrays.h"
#include "ops/quantized/wiring.h"
#include "precision/discrepancy.h"
#include "precision/lower.h"
#include "precision/models.h"

namespace tenon {
namespace precision {
namespace {

using Names = std::vector<std::string>;

bool converts(const ops::Call& call) {
  return call.op.type == "QuantizeLinear" || call.op.type == "DequantizeLinear";
}

/// False for constants, and for what may be a sequence or an optional.
bool gives_tensor(const ops::Call& call) {
  const std::string& type = call.op.type;
  const std::set<std::string_view> others{"Constant", "Identity", "If", "Loop", "Optional"};
  return !call.outputs.empty() && !call.outputs[0].empty() && !others.contains(type) &&
         !type.starts_with("Sequence") && !type.ends_with("Sequence");
}

double default_tolerance(const ops::Model& model, const Engine& engine, const Options& options) {
  const auto dtype_of = [](const auto& constant) { return constant.second.dtype(); };
  if (quantized_call(model) != nullptr) return 1e-1;
  if (options.precision == "half" || std::ranges::any_of(model.body.constants, is_half, dtype_of) ||
      std::ranges::any_of(engine.inputs(), is_half, &TensorInfo::dtype)) {
    return 2e-2;
  }
  return options.precision == "tf32" ? 1e-2 : 1e-4;
}

/// A tensor to compare.
struct Probe {
  /// The call that computes it, unless it is an input or a constant.
  std::optional<size_t> call;
  std::string tensor;
  std::string in_reference;
  bool is_output = false;
};

class Verifier {
 public:
  Verifier(const OnnxSource& source, const Tensors& inputs, const Options& options,
           const VerifyOptions& verifying)
      : inputs_(inputs),
        options_(options),
        model_(read(source, options).model),
        reference_(read(verifying.reference.value_or(source), on_cpu(options)).model),
        wiring_(model_.body),
        reference_wiring_(reference_.body),
        tolerance_(verifying.tolerance) {}

  Verification run() {
    const Engine engine = engine_for(model_, options_);
    const Tensors actual = engine.context().run(inputs_);
    Verification result{tolerance_.value_or(default_tolerance(model_, engine, options_))};

    std::vector<Probe> outputs;
    for (const std::string& name : model_.body.outputs) {
      if (!std::ranges::contains(reference_.body.outputs, name)) {
        invalid("the reference has no output '{}'", name);
      }
      outputs.push_back({source_of(name), name, name, true});
    }
    const std::vector<Probe> steps = probes_for(step_ends(engine));
    const Tensors expected = run_reference(steps);
    result.outputs = compare(outputs, actual, expected);
    // What a step ends with is stored anyway, so making that an output undoes no fusion.
    result.steps = compare(steps, run_model(steps), expected);

    const bool seeks_non_finite = std::ranges::any_of(result.outputs, &Deviation::non_finite);
    const auto fails = [&](const Deviation& each) {
      return seeks_non_finite ? each.non_finite > 0 : each.error > result.tolerance;
    };
    const auto first_failure = [&](const std::vector<Deviation>& deviations) -> size_t {
      return std::ranges::find_if(deviations, fails) - deviations.begin();
    };
    const size_t output = first_failure(result.outputs);
    if (output == outputs.size()) return result;
    const size_t step = first_failure(result.steps);
    const bool is_step = step < steps.size();
    result.first_failure = is_step ? result.steps[step] : result.outputs[output];

    // Only the failing step is taken apart. If none of its nodes fails then, its fusion is at
    // fault.
    const std::vector<Probe> inside =
        probes_for(calls_before((is_step ? steps[step] : outputs[output]).call, steps));
    if (inside.empty()) return result;
    const std::vector<Deviation> nodes = compare(inside, run_model(inside), run_reference(inside));
    if (const size_t node = first_failure(nodes); node < nodes.size())
      result.first_failure = nodes[node];
    return result;
  }

 private:
  static Options on_cpu(const Options& options) {
    return {.plugins = options.plugins, .operators = options.operators};
  }

  const ops::Call& call_at(size_t position) const { return model_.body.calls[position]; }

  /// The call that computes a tensor, before any quantising and dequantising.
  std::optional<size_t> source_of(const std::string& name) const {
    const std::optional<size_t> call = wiring_.producer(name);
    return call && converts(call_at(*call)) ? source_of(ops::input_of(call_at(*call), 0)) : call;
  }

  /// The tensor as its readers see it, if they all see it quantised and dequantised.
  std::string as_read(const std::string& name) const {
    const std::vector<size_t>& readers = wiring_.readers(name);
    if (readers.size() != 1 || !ops::is_quantize(call_at(readers[0]))) return name;
    for (const size_t reader : wiring_.readers(call_at(readers[0]).outputs[0])) {
      if (ops::is_dequantize(call_at(reader))) return call_at(reader).outputs[0];
    }
    return name;
  }

  std::set<size_t> step_ends(const Engine& engine) const {
    std::unordered_map<std::string, size_t> positions;
    for (size_t position = 0; position < model_.body.calls.size(); ++position) {
      if (!converts(call_at(position))) positions.emplace(call_at(position).name, position);
    }
    std::set<size_t> ends;
    for (const ProfiledStep& step : engine.context().profile(inputs_, 1)) {
      std::optional<size_t> last;
      for (const std::string& node : step.nodes) {
        if (positions.contains(node)) last = std::max(last.value_or(0), positions.at(node));
      }
      if (last) ends.insert(*last);
    }
    return ends;
  }

  /// The calls between those of `known` and this one, which depends on them.
  std::set<size_t> calls_before(std::optional<size_t> last, const std::vector<Probe>& known) const {
    std::set<size_t> calls;
    std::vector<size_t> pending;
    if (last) pending.push_back(*last);
    while (!pending.empty()) {
      const ops::Call& call = call_at(pending.back());
      pending.pop_back();
      for (const std::string& input : call.inputs) {
        const std::optional<size_t> source = source_of(input);
        if (source && !std::ranges::contains(known, source, &Probe::call) &&
            calls.insert(*source).second) {
          pending.push_back(*source);
        }
      }
    }
    return calls;
  }

  /// Those of the calls' first results that the reference has too.
  std::vector<Probe> probes_for(const std::set<size_t>& calls) const {
    std::vector<Probe> probes;
    for (const size_t position : calls) {
      const ops::Call& call = call_at(position);
      if (!gives_tensor(call)) continue;
      const std::string tensor = as_read(call.outputs[0]);
      const std::string& other = reference_wiring_.producer(tensor) ? tensor : call.outputs[0];
      if (!reference_wiring_.producer(other)) continue;
      probes.push_back(
          {position, tensor, other, std::ranges::contains(model_.body.outputs, tensor)});
    }
    return probes;
  }

  static Names names_of(const std::vector<Probe>& probes, std::string Probe::* name) {
    Names names;
    names.reserve(probes.size());
    for (const Probe& probe : probes) names.push_back(probe.*name);
    return names;
  }

  Tensors run_model(const std::vector<Probe>& probes) const {
    return engine_for(model_, options_, names_of(probes, &Probe::tensor)).context().run(inputs_);
  }

  Tensors run_reference(const std::vector<Probe>& probes) const {
    ops::Model model = reference_;
    add_outputs(model, names_of(probes, &Probe::in_reference));
    const Graph graph = lower_in_fp32(std::move(model));
    std::vector<Tensor> inputs;
    for (const Port& port : graph.inputs) {
      if (!inputs_.contains(port.name)) invalid("the reference has another input, '{}'", port.name);
      const Tensor& input = inputs_.at(port.name);
      if (input.device() != Device()) invalid("input '{}' must be on the host", port.name);
      inputs.push_back(reference::cast(input, graph.type(port.value).dtype));
    }
    const std::vector<Tensor> results = evaluate(graph, inputs);
    Tensors named;
    for (size_t i = 0; i < results.size(); ++i) named.emplace(graph.outputs[i].name, results[i]);
    return named;
  }

  std::vector<Deviation> compare(const std::vector<Probe>& probes, const Tensors& actual,
                                 const Tensors& expected) const {
    std::vector<Deviation> deviations;
    for (const Probe& probe : probes) {
      Discrepancy discrepancy;
      discrepancy.add(actual.at(probe.tensor), expected.at(probe.in_reference), probe.is_output);
      const ops::Call none;
      const ops::Call& call = probe.call ? call_at(*probe.call) : none;
      deviations.push_back(
          {probe.tensor, call.name, call.op.type, discrepancy.error(), discrepancy.non_finite()});
    }
    return deviations;
  }

  const Tensors& inputs_;
  const Options& options_;
  const ops::Model model_;
  const ops::Model reference_;
  const ops::Wiring wiring_;
  const ops::Wiring reference_wiring_;
  const std::optional<double> tolerance_;
};

}  // namespace
}  // namespace precision

Verification verify(const OnnxSource& model, const Tensors& inputs, const Options& options,
                    const VerifyOptions& verifying) {
  if (verifying.tolerance && !(*verifying.tolerance >= 0 && std::isfinite(*verifying.tolerance))) {
    invalid("the tolerance must be a number that is at least 0, not {}", *verifying.tolerance);
  }
  return engine::for_caller(
      [&] { return precision::Verifier(model, inputs, options, verifying).run(); });
}

}  // namespace tenon
