#include "cuda/plan/arrange.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/arithmetic.h"

namespace tenon::cuda {
namespace {

std::optional<View> with_last_merged(const View& view, int axes) {
  Shape shape = view.shape;
  std::fill(shape.end() - axes, shape.end(), 1);
  shape.back() = count_between(view.shape, view.rank() - axes, view.rank());
  return reshaped(view, shape);
}

}  // namespace

std::vector<View> views_of(const Sink& sink) {
  std::vector<View> views = sink.function.views();
  views.push_back(sink.output);
  return views;
}

std::vector<int> axes_between(int first, int last) {
  std::vector<int> axes(last - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::vector<int> order_in_memory(const View& view) {
  std::vector<int> order = axes_between(0, view.rank());
  std::ranges::stable_sort(order, std::greater(), [&](int axis) {
    constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
    if (view.shape[axis] == 1) return kFar;
    return view.strides[axis] == 0 ? kFar - 1 : std::abs(view.strides[axis]);
  });
  return order;
}

Arrangement reordering(std::vector<int> order) {
  return [order = std::move(order)](const View& view) { return transposed(view, order); };
}

Arrangement moving_last(int first, int last) {
  return [=](const View& view) {
    std::vector<int> order = axes_between(0, view.rank());
    std::rotate(order.begin() + first, order.begin() + last, order.end());
    return transposed(view, order);
  };
}

Arrangement then(Arrangement first, Arrangement second) {
  return [first = std::move(first), second = std::move(second)](const View& view) {
    return second(first(view));
  };
}

View with_one_column(const View& view) {
  return repeated_along(view, view.rank(), Shape{1});
}

View repeated_along(View view, int axis, std::span<const int64_t> sizes) {
  view.shape.insert(view.shape.begin() + axis, sizes.begin(), sizes.end());
  view.strides.insert(view.strides.begin() + axis, sizes.size(), 0);
  return view;
}

Arrangement lengthening(std::span<const View> views, const Arrangement& before, int most) {
  int axes = most;
  for (const View& view : views) {
    while (axes > 1 && !with_last_merged(before(view), axes)) --axes;
  }
  if (axes <= 1) return before;
  return then(before, [axes](const View& view) { return with_last_merged(view, axes).value(); });
}

int64_t count_between(const Shape& shape, int first, int last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

int columns_at_once(const Planner& planner, std::span<const View> views) {
  int fitting = planner.exact() ? 8 : 4;
  int allowed = planner.exact() ? 1 : fitting;
  int64_t most_distinct = 0;
  const auto distinct = [](const View& view) {
    int64_t count = 1;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.strides[axis] != 0) count *= view.shape[axis];
    }
    return count;
  };
  for (const View& view : views) most_distinct = std::max(most_distinct, distinct(view));
  for (const View& view : views) {
    // An operand that repeats, such as a scale for each channel, is little of the traffic.
    if (planner.exact() && distinct(view) < most_distinct) continue;
    fitting = std::min(fitting, 16 / static_cast<int>(size_of(view.dtype)));
    allowed = std::max(allowed, vector_width(view));
  }
  return std::min(fitting, allowed);
}

void cover(const Planner& planner, Call& call, const View& view, int count) {
  const int64_t cells =
      narrow(count_between(view.shape, 0, view.rank() - 1) * divide_up(view.shape.back(), count));
  const bool is_small = planner.exact() && cells < 256 * planner.target().multiprocessors;
  call.threads = is_small ? 128 : 256;
  call.grid[0] = divide_up(cells, call.threads);
}

}  // namespace tenon::cuda
