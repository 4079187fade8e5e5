#include <bit>
#include <cmath>

#include "engine/boundary.h"
#include "engine/file/atomic_file.h"
#include "engine/options.h"
#include "onnx/export.h"
#include "onnx/export/write_model.h"
#include "onnx/standard_functions.h"
#include "passes/passes.h"
#include "precision/judge.h"
#include "precision/lower.h"
#include "precision/models.h"
#include "precision/names.h"
#include "precision/qdq.h"

namespace tenon {
namespace precision {
namespace {

using Choice = QuantizedLayer::Choice;

// One sample in so many is kept out of calibration.
constexpr int64_t kHeldOutPeriod = 4;
// Ranking the layers needs no more samples than these.
constexpr size_t kRankingSamples = 8;
// A layer that saves a smaller share of its time is not worth its error.
constexpr double kLeastSaving = 0.1;

class Quantizer {
 public:
  Quantizer(ops::Model model, const Samples& samples, const QuantizeOptions& quantizing,
            const Options& options)
      : model_(std::move(model)),
        samples_(samples),
        quantizing_(quantizing),
        pinned_(engine::pinned_nodes(options)),
        options_{.threads = options.threads},
        layers_(Layer::find(model_.body)) {
    if (layers_.empty()) invalid("the model has no convolution or product with float32 weights");
    check_pins();
    for (int64_t sample = 0; sample < samples.count; ++sample) {
      const bool is_held_out = (samples.count - 1 - sample) % kHeldOutPeriod == 0;
      (is_held_out ? held_out_ : calibrating_).push_back(sample);
    }
    report_.calibration_samples = std::ssize(calibrating_);
    report_.held_out_samples = std::ssize(held_out_);
    all_runs_ = samples.count + std::ssize(layers_) * std::ssize(ranking_samples()) +
                std::bit_width(layers_.size()) * report_.held_out_samples;
  }

  std::pair<ops::Body, QuantizeReport> run() && {
    calibrate();
    std::vector<const Calibrated*> chosen = choose_by_speed();
    Judge judge(model_, samples_, options_);
    report_.error = measure(judge, chosen, held_out_);
    if (report_.error > quantizing_.max_error) choose_by_accuracy(judge, chosen);
    advance(all_runs_);
    return {with_qdq(model_.body, chosen), std::move(report_)};
  }

 private:
  /// Other nodes are never quantised, or are folded into a layer, so their pins would do nothing.
  void check_pins() const {
    for (const std::string& pattern : pinned_.patterns) {
      if (std::ranges::none_of(layers_, [&](const Layer& layer) {
            return NodePatterns::matches(pattern, model_.body.calls[layer.call].name);
          })) {
        invalid("the pin '{}' matches no convolution or product; name one as the report does",
                pattern);
      }
    }
  }

  void advance(int64_t runs) {
    done_runs_ = std::min(done_runs_ + runs, all_runs_);
    if (quantizing_.progress) quantizing_.progress(done_runs_, all_runs_);
  }

  /// Spread evenly, since neighbouring files are often alike.
  std::vector<int64_t> ranking_samples() const {
    std::vector<int64_t> samples(std::min(kRankingSamples, calibrating_.size()));
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i] = calibrating_[i * calibrating_.size() / samples.size()];
    }
    return samples;
  }

  void calibrate() {
    std::vector<std::string> inputs(layers_.size());
    std::ranges::transform(layers_, inputs.begin(), &Layer::input);
    Context context = engine_for(model_, options_, inputs).context();
    for (const int64_t sample : calibrating_) {
      const Tensors tensors = run_sample(context, samples_.get(sample), sample);
      for (Layer& layer : layers_) layer.observe(tensors.at(layer.input));
      advance(1);
    }
  }

  std::vector<const Calibrated*> choose_by_speed() {
    std::vector<const Calibrated*> chosen;
    calibrated_.reserve(layers_.size());
    for (const Layer& layer : layers_) {
      const ops::Call& call = model_.body.calls[layer.call];
      Choice choice = Choice::int8;
      if (!layer.histogram.is_finite()) choice = Choice::not_finite;
      if (layer.saving() < kLeastSaving) choice = Choice::no_gain;
      if (!layer.has_kernel()) choice = Choice::no_kernel;
      if (pinned_.matches(call.name)) choice = Choice::pinned;
      report_.layers.push_back({call.name, call.op.type, choice, layer.multiplications()});
      if (choice != Choice::int8) continue;
      calibrated_.push_back({&layer, layer.histogram.best_steps(), layer.rounded()});
      chosen.push_back(&calibrated_.back());
    }
    return chosen;
  }

  double measure(Judge& judge, std::span<const Calibrated* const> layers,
                 std::span<const int64_t> samples) {
    const double error = layers.empty() ? 0 : judge.error(with_qdq(model_.body, layers), samples);
    advance(std::ssize(samples));
    return error;
  }

  QuantizedLayer& entry_of(const Calibrated* each) {
    return report_.layers[each->layer - layers_.data()];
  }

  /// Independent errors add as squares, so layers are taken in the order of their squared error for
  /// the time that they save, and as many as meet the target.
  void choose_by_accuracy(Judge& judge, std::vector<const Calibrated*>& chosen) {
    const std::vector<int64_t> samples = ranking_samples();
    for (const Calibrated* each : chosen)
      entry_of(each).error = measure(judge, {&each, 1}, samples);
    std::ranges::stable_sort(chosen, {}, [&](const Calibrated* each) {
      return std::pow(*entry_of(each).error, 2) /
             (each->layer->saving() * each->layer->multiplications());
    });

    size_t passing = 0;
    report_.error = 0;
    for (size_t failing = chosen.size(); failing - passing > 1;) {
      const size_t count = (passing + failing) / 2;
      const double error = measure(judge, std::span(chosen).first(count), held_out_);
      (error <= quantizing_.max_error ? passing : failing) = count;
      if (passing == count) report_.error = error;
    }
    for (const Calibrated* each : std::span(chosen).subspan(passing)) {
      entry_of(each).choice = Choice::inaccurate;
    }
    chosen.resize(passing);
  }

  ops::Model model_;
  const Samples& samples_;
  const QuantizeOptions& quantizing_;
  const NodePatterns pinned_;
  const Options options_;
  std::vector<Layer> layers_;
  std::vector<Calibrated> calibrated_;
  std::vector<int64_t> calibrating_;
  std::vector<int64_t> held_out_;
  QuantizeReport report_;
  int64_t done_runs_ = 0;
  int64_t all_runs_ = 0;
};

QuantizeReport write_quantized(const OnnxModel& source, const std::filesystem::path& path,
                               const Samples& samples, const QuantizeOptions& quantizing,
                               const Options& options) {
  if (const ops::Call* call = quantized_call(source.model)) {
    invalid("the model is quantised already, as {} shows; give the float32 model",
            describe({{call->name, call->op.type}}));
  }
  // Opened first, so that a path that cannot be written costs no calibration.
  file::AtomicFile file(path, file::AtomicFile::Kind::onnx);

  // The optimised graph has its norms folded into weights, and exports with per-channel opsets.
  ops::Model floats{.standard = importer::standard_functions(),
                    .operators = source.model.operators};
  OnnxDraft draft = draft_onnx(optimize(lower(source.model, options)), {});
  floats.body = std::move(draft.body);
  floats.opsets = draft.document.opsets();
  for (const Port& port : draft.graph.inputs) {
    floats.body.inputs.push_back(port.name);
    floats.input_types.push_back(draft.graph.type(port.value));
  }
  restore_names(floats, draft.document, source.model, samples, {.threads = options.threads});

  auto [body, report] = Quantizer(std::move(floats), samples, quantizing, options).run();
  file.write(0, exporter::write_model(draft.graph, body, draft.document, source.metadata));
  file.commit();
  return std::move(report);
}

}  // namespace
}  // namespace precision

QuantizeReport quantize(const OnnxSource& model, const std::filesystem::path& path,
                        const Samples& samples, const QuantizeOptions& quantizing,
                        const Options& options) {
  if (options.device != "cpu") invalid("quantising runs on the CPU, not on '{}'", options.device);
  if (!(quantizing.max_error > 0))
    invalid("the largest error must be positive, not {}", quantizing.max_error);
  if (samples.count < 2 || !samples.get) {
    invalid("quantising needs at least 2 samples, one to calibrate and one to check, but has {}",
            samples.count);
  }
  std::error_code unknown;
  if (const auto* source = std::get_if<std::filesystem::path>(&model);
      source != nullptr && std::filesystem::equivalent(*source, path, unknown)) {
    invalid("'{}' is the model itself; write to another file", path.string());
  }
  return engine::for_caller([&] {
    return precision::write_quantized(precision::read(model, options), path, samples, quantizing,
                                      options);
  });
}

}  // namespace tenon
