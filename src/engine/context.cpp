#include <algorithm>

#include "base/fail.h"
#include "engine/boundary.h"
#include "engine/runner.h"
#include "tenon/engine.h"

namespace tenon {
namespace {

ProfiledStep summarize(const StepRecord& record, std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const size_t count = seconds.size();
  ProfiledStep step{.kernel = record.kernel,
                    .detail = record.detail,
                    .flops = record.flops,
                    .bytes = record.bytes,
                    .floor_seconds = record.floor_seconds,
                    .seconds = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2};
  for (const Origin& origin : record.origins) {
    step.nodes.push_back(origin.name);
    step.operators.push_back(origin.op_type);
  }
  return step;
}

}  // namespace

Context::Context(std::shared_ptr<engine::Model> model)
    : runner_(std::make_unique<engine::Runner>(std::move(model))) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

Tensors Context::run(const Tensors& inputs, const Tensors& out, const RunOptions& options) {
  return engine::for_caller([&] { return runner_->run(inputs, out, options, nullptr); });
}

std::vector<ProfiledStep> Context::profile(const Tensors& inputs, int runs) {
  if (runs < 1) invalid("a profile needs at least one run, not {}", runs);
  std::vector<StepRecord> warm_up;
  const auto run_into = [&](std::vector<StepRecord>& records) {
    engine::for_caller([&] { runner_->run(inputs, {}, {}, &records); });
  };
  run_into(warm_up);

  std::vector<std::vector<double>> seconds(warm_up.size());
  std::vector<StepRecord> records;
  for (int run = 0; run < runs; ++run) {
    records.clear();
    run_into(records);
    if (records.size() != warm_up.size()) {
      invalid("the steps differ from run to run; keep the inputs unchanged during a profile");
    }
    for (size_t i = 0; i < records.size(); ++i) seconds[i].push_back(records[i].seconds);
  }

  std::vector<ProfiledStep> steps;
  steps.reserve(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    steps.push_back(summarize(records[i], std::move(seconds[i])));
  }
  return steps;
}

}  // namespace tenon
