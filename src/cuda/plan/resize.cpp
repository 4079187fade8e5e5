#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/addressing_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"
#include "graph/resample.h"

namespace tenon::cuda {
namespace {

constexpr int kStretchThreads = 256;
constexpr int64_t kMostBandBytes = 32 << 10;

/// A resize with its axes in the order in which the kernel sees them.
struct Job {
  Pointwise input;
  Sink sink;
  /// Absent for an axis that stays as it is.
  std::vector<std::optional<Resampling>> tables;
  bool interpolates = false;

  Shape input_shape() const { return input.views().front().shape; }
  void arrange(const Arrangement& arrangement) {
    input = input.arranged(arrangement);
    sink = sink.arranged(arrangement);
  }
};

/// The taps of all axes, the last one's first, and a description of each in that order.
std::pair<View, std::vector<ResizeAxis>> upload_tables(Planner& planner, const Job& job) {
  const Shape inputs = job.input_shape();
  std::vector<int32_t> words;
  std::vector<ResizeAxis> axes;
  for (int axis = job.sink.output.rank() - 1; axis >= 0; --axis) {
    const std::optional<Resampling>& table = job.tables[axis];
    axes.push_back({narrow(inputs[axis]), narrow(job.sink.output.shape[axis]),
                    table ? table->taps : 0, narrow(std::ssize(words) / 2)});
    for (size_t tap = 0; table && tap < table->indices.size(); ++tap) {
      const bool outside = !table->outside.empty() && table->outside[tap / table->taps];
      words.push_back(outside ? -1 : table->indices[tap]);
      words.push_back(std::bit_cast<int32_t>(table->weights[tap]));
    }
  }
  return {planner.constant(Tensor::from({std::ssize(words)}, words)), std::move(axes)};
}

/// Whether the nearest resize only shows each input a whole number of times.
bool only_repeats(const Job& job) {
  const Shape inputs = job.input_shape();
  for (size_t axis = 0; axis < inputs.size(); ++axis) {
    const std::optional<Resampling>& table = job.tables[axis];
    if (!table) continue;
    const int64_t outputs = std::ssize(table->indices);
    if (outputs % inputs[axis] != 0 || !table->outside.empty()) return false;
    for (int64_t i = 0; i < outputs; ++i) {
      if (table->indices[i] != i / (outputs / inputs[axis])) return false;
    }
  }
  return true;
}

/// Such a resize is a broadcast, once each axis is split in two.
void emit_repeats(Planner& planner, const Job& job) {
  Shape once;
  Shape repeated;
  for (size_t axis = 0; const int64_t size : job.input_shape()) {
    once.insert(once.end(), {size, 1});
    repeated.insert(repeated.end(), {size, job.sink.output.shape[axis++] / size});
  }
  const auto split = [&](const View& view) { return reshaped(view, repeated).value(); };
  const auto repeat = [&](const View& view) {
    return broadcast(reshaped(view, once).value(), repeated);
  };
  emit_map(planner, fed_by(job.sink.arranged(split), job.input.arranged(repeat)));
}

int64_t band_row_bytes(const Job& job) {
  const DType dtype = job.input.expr.dtype();
  return job.input_shape().back() *
         static_cast<int64_t>(size_of(is_float(dtype) ? real_for(dtype) : dtype));
}

bool stretches(const Job& job) {
  const auto extrapolates = [](const auto& table) { return table && !table->outside.empty(); };
  return job.tables.back() && job.tables.back()->taps <= 4 &&
         job.sink.output.shape.back() >= job.input_shape().back() &&
         band_row_bytes(job) <= kMostBandBytes && std::ranges::none_of(job.tables, extrapolates);
}

void emit_stretch(Planner& planner, const Job& job) {
  const View& output = job.sink.output;
  const int64_t rows = output.size() / output.shape.back();
  // Enough work for a block to pay for its taps, while there are blocks for every multiprocessor.
  const int64_t wanted = std::min(divide_up(8192, output.shape.back()),
                                  divide_up(rows, planner.target().multiprocessors));
  const int64_t band = std::min(wanted, kMostBandBytes / band_row_bytes(job));
  Call call =
      planner.call("resize.cuh", fmt::format("stretch_rows<{}, {}, {}, {}, {}>", kStretchThreads,
                                             band, columns_at_once(planner, {&output, 1}),
                                             job.tables.back()->taps, job.interpolates));
  const auto [table, axes] = upload_tables(planner, job);
  call.source(job.input).reads(table).sink(job.sink);
  for (const ResizeAxis& axis : std::span(axes).subspan(1)) call.sizes(axis);
  call.threads = kStretchThreads;
  call.shared_bytes = narrow(band * band_row_bytes(job));
  call.grid[0] = divide_up(rows, band);
  planner.emit({"resize stretching", std::move(call)});
}

void emit_rows(Planner& planner, Job job, float extrapolation) {
  const int count = job.tables.back() ? 1 : columns_at_once(planner, views_of(job.sink));
  if (job.tables.back()) {
    job.arrange(with_one_column);
    job.tables.emplace_back();
  }
  Call call =
      planner.call("resize.cuh", fmt::format("resize_rows<{}, {}>", count, job.interpolates));
  const auto [table, axes] = upload_tables(planner, job);
  call.source(job.input).reads(table).sink(job.sink).real(extrapolation);
  for (const ResizeAxis& axis : std::span(axes).subspan(1)) call.sizes(axis);
  cover(planner, call, job.sink.output, count);
  planner.emit({"resize", std::move(call)});
}

}  // namespace

void plan_node(Planner& planner, const Node& node, const prim::Resize& resize) {
  const DType dtype = planner.graph().type(node.inputs[0]).dtype;
  Job job{planner.source(node.inputs[0]),
          planner.sink(),
          {},
          resize.mode != prim::Resize::Mode::nearest};
  if (std::ranges::none_of(resize.axes, [](const auto& axis) { return axis.has_value(); })) {
    return emit_map(planner, fed_by(job.sink, job.input));
  }
  const View output = job.sink.output;
  const Shape inputs = job.input_shape();
  const std::vector<int> order =
      planner.exact() ? order_in_memory(output) : axes_between(0, output.rank());
  for (const int axis : order) {
    job.tables.emplace_back();
    if (resize.axes[axis]) job.tables.back() = resampling(resize, axis, inputs[axis]);
  }
  job.arrange(reordering(order));

  if (job.interpolates) {
    job.input = converted(job.input, real_for(dtype));
    job.sink = rounding_to(job.sink, dtype);
  } else if (planner.exact() && only_repeats(job)) {
    return emit_repeats(planner, job);
  }
  if (planner.exact() && stretches(job)) return emit_stretch(planner, job);
  emit_rows(planner, std::move(job),
            is_float(dtype) ? resize.extrapolation : std::rint(resize.extrapolation));
}

}  // namespace tenon::cuda
