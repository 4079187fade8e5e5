#include <algorithm>

#include "base/arithmetic.h"
#include "cuda/plan/dot/dot.h"
#include "cuda/plan/expand.h"
#include "cuda/plan/primitives.h"
#include "cuda/plan/stencil.h"

namespace tenon::cuda {
namespace {

/// Along one axis. Each is a kernel of its own.
constexpr int64_t kMostPhases = 4;

/// Gives the image of a one-dimensional layer a height of 1.
View with_height(const View& view, int axis) {
  return view.rank() > 3 ? view : split_axis(view, axis, {1, view.shape[axis]});
}

bool has_no_pads(const prim::Window& window) {
  return window.pad_before.value() == 0 && window.pad_after.value() == 0;
}

/// A transposed convolution is an ordinary one, with its taps reversed, over a spread input.
DotProblem::Axis axis_of(const prim::Window& window, bool transposed, int64_t input,
                         int64_t output) {
  const int64_t pad = window.pad_before.value();
  const int stride = narrow(window.stride);
  return {input,
          output,
          narrow(window.size),
          transposed ? 1 : stride,
          narrow(window.dilation),
          transposed ? stride : 1,
          transposed ? window.extent() - 1 - pad : pad};
}

/// All pixels of all images become one row.
void flatten(DotProblem& problem, int64_t pixels) {
  problem.images = 1;
  problem.y = {};
  problem.x = {pixels, pixels};
  problem.flat = true;
}

/// For a transposed convolution whose windows tile the output: one product for each tap.
void multiply_by_phases(Dot& dot) {
  DotProblem& problem = dot.problem;
  const int64_t height = problem.y.input;
  const int64_t width = problem.x.input;
  const int64_t down = problem.y.taps;
  const int64_t across = problem.x.taps;
  const auto for_each_phase = [&](const View& view) {
    View result = split_axis(view, 0, {1, 1, view.shape[0]});
    Shape shape = result.shape;
    shape[0] = down;
    shape[1] = across;
    return broadcast(result, shape);
  };
  dot.input = dot.input.arranged(for_each_phase);
  if (dot.bias) dot.bias->view = for_each_phase(dot.bias->view);
  dot.output = dot.output.arranged([&](const View& view) {
    return transposed(split_axis(split_axis(view, 2, {width, across}), 1, {height, down}),
                      std::array{2, 4, 0, 1, 3, 5});
  });
  dot.weights.view =
      split_axis(transposed(dot.weights.view, std::array{1, 2, 0, 3}), 2, {problem.columns, 1, 1});
  problem.batch = down * across;
  flatten(problem, problem.images * height * width);
}

/// The outputs of a transposed convolution that lie at `phase` within its stride take every few of
/// its taps, and so are an ordinary convolution. `axis` is 1 or 2, and the taps are reversed.
void keep_phase(Dot& dot, int axis, int64_t phase) {
  DotProblem::Axis& along = axis == 1 ? dot.problem.y : dot.problem.x;
  const int64_t stride = along.spread;
  const int64_t first_tap = ((along.pad - phase) % stride + stride) % stride;
  along = {.input = along.input,
           .output = divide_up(along.output - phase, stride),
           .taps = narrow(divide_up(along.taps - first_tap, stride)),
           .pad = (along.pad - phase - first_tap) / stride};
  dot.weights.view = sliced(dot.weights.view, axis, first_tap, along.taps, stride);
  dot.output = dot.output.arranged(
      [&](const View& view) { return sliced(view, axis, phase, along.output, stride); });
}

void multiply_by_groups(Dot& dot, int64_t groups) {
  DotProblem& problem = dot.problem;
  problem.batch = groups;
  problem.columns /= groups;
  const auto groups_first = [&](const View& view) {
    return transposed(split_axis(view, 3, {groups, view.shape[3] / groups}),
                      std::array{3, 0, 1, 2, 4});
  };
  dot.input = dot.input.arranged(groups_first);
  dot.output = dot.output.arranged(groups_first);
  dot.weights.view = split_axis(dot.weights.view, 0, {groups, problem.columns});
  if (dot.bias) dot.bias->view = split_axis(dot.bias->view, 0, {groups, problem.columns});
}

}  // namespace

void plan_node(Planner& planner, const Node& node, const prim::Conv& conv) {
  if (plan_expansion(planner, node)) return;
  if (is_depthwise_stencil(planner, node)) return plan_depthwise(planner, node);
  const std::optional<DType> dtype = dot_type(planner, node);
  // The tensor cores would spend all but a sliver of their work on padding.
  const bool is_thin = conv.groups > 1 && planner.shape(node.inputs[1])[1] == 1;
  if (!dtype || is_thin || conv.windows.empty() || conv.windows.size() > 2 ||
      conv.groups > kMostGridRows) {
    return plan_plainly(planner, node, conv);
  }
  std::vector<prim::Window> windows = conv.windows;
  if (windows.size() == 1) windows.insert(windows.begin(), prim::Window());
  const auto all_windows = [&](const auto& holds) { return std::ranges::all_of(windows, holds); };
  const bool is_pointwise = all_windows([&](const prim::Window& window) {
    return window.size == 1 && has_no_pads(window) && (!conv.transposed || window.stride == 1);
  });

  const auto as_image = [](const View& view) { return with_height(view, 1); };
  Dot dot = take_dot(planner, node, !is_pointwise);
  dot.input = dot.input.arranged(as_image);
  dot.output = dot.output.arranged(as_image);
  View& weights = dot.weights.view;
  weights = transposed(with_height(weights, 2), std::array{0, 2, 3, 1});
  const Shape from = dot.input.views()[0].shape;
  Shape to = planner.shape(node.outputs[0]);
  if (to.size() == 3) to.insert(to.begin() + 1, 1);
  dot.problem = {.dtype = *dtype,
                 .images = to[0],
                 .y = axis_of(windows[0], conv.transposed, from[1], to[1]),
                 .x = axis_of(windows[1], conv.transposed, from[2], to[2]),
                 .channels = weights.shape[3],
                 .columns = to[3]};

  const auto tiles_output = [](const prim::Window& window) {
    return window.size == window.stride && window.dilation == 1 && has_no_pads(window);
  };
  // A pointwise layer has no phases, and its sink may have more axes than an image.
  const bool may_have_phases = conv.transposed && !is_pointwise && conv.groups == 1;
  if (may_have_phases && all_windows(tiles_output) &&
      windows[0].size * windows[1].size <= kMostGridRows) {
    multiply_by_phases(dot);
    return emit_dot(planner, std::move(dot));
  }
  if (conv.transposed) {
    for (const int axis : {1, 2}) {
      weights = sliced(weights, axis, weights.shape[axis] - 1, weights.shape[axis], -1);
    }
  }
  const auto has_phases = [](const prim::Window& window) {
    return window.stride <= kMostPhases && window.size >= window.stride && window.dilation == 1;
  };
  if (may_have_phases && all_windows(has_phases)) {
    for (int64_t y = 0; y < std::min(windows[0].stride, to[1]); ++y) {
      for (int64_t x = 0; x < std::min(windows[1].stride, to[2]); ++x) {
        Dot part = dot;
        keep_phase(part, 1, y);
        keep_phase(part, 2, x);
        emit_dot(planner, std::move(part));
      }
    }
    return;
  }
  if (is_pointwise) {
    dot.input = dot.input.arranged([&](const View& view) {
      return sliced(sliced(view, 1, 0, to[1], windows[0].stride), 2, 0, to[2], windows[1].stride);
    });
    flatten(dot.problem, to[0] * to[1] * to[2]);
  }
  if (conv.groups > 1) multiply_by_groups(dot, conv.groups);
  emit_dot(planner, std::move(dot));
}

}  // namespace tenon::cuda
